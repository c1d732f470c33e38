"""The level of evidence that a recording of the tests gives to changed statements."""

import enum
import functools
import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wfm import languages
from wfm.checks.equivalence import Need, Site
from wfm.checks.recording import OUTSIDE_TESTS, FileCoverage, Recording
from wfm.checks.statements import NESTED, Form, Statement
from wfm.text import join_first


class Evidence(enum.StrEnum):
    PINNED = "pinned"
    EXECUTED = "executed"
    LOADED = "loaded"
    EQUIVALENT = "equivalent"
    UNTESTED = "untested"


@dataclass(frozen=True)
class Assessment:
    evidence: Evidence | None
    """`None` if it depends on whether the tests load the `unobserved` files."""
    unobserved: frozenset[str] = frozenset()
    """The changed files of which the recording says nothing."""
    tests: int = 0
    """The mask of the tests, failing ones too, that ran or loaded any changed part."""
    untested_lines: tuple[tuple[str, int], ...] = ()


class _Seen(NamedTuple):
    tests: int
    level: Evidence = Evidence.EXECUTED
    """The level if one of the tests passed."""


class Assessor:
    """Judges changes to the tree that was recorded."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._passed = recording.mask_of("passed") | OUTSIDE_TESTS
        self._doctests: defaultdict[str, int] = defaultdict(int)
        for number, test in enumerate(recording.tests, 1):
            if test.is_doctest and test.status in ("passed", "failed"):
                self._doctests[test.path] |= 1 << number
        self._files = {path: _File(coverage) for path, coverage in recording.files.items()}

    def is_loaded(self, path: str) -> bool:
        return path in self._files and self._files[path].loaded_by != 0

    def assess(self, sites: Iterable[Site], deleted: Collection[str] = ()) -> Assessment:
        """The level of the weakest site. A change with no site and no deletion is equivalent."""
        levels, unobserved, untested, tests = set(), set(deleted), set(), 0
        for site in sites:
            path = site.statement.source.path
            if (seen := self._seen(path, site)) is None:
                unobserved.add(path)
                continue
            tests |= seen.tests
            if seen.tests & OUTSIDE_TESTS:
                tests |= self._files[path].loaded_by
            if seen.tests & self._passed:
                levels.add(seen.level)
            else:
                untested.add((path, site.statement.position[0]))
        weakest = (level for level in (Evidence.LOADED, Evidence.EXECUTED) if level in levels)
        known = None if unobserved else next(weakest, Evidence.EQUIVALENT)
        evidence = Evidence.UNTESTED if untested else known
        return Assessment(evidence, frozenset(unobserved), tests, tuple(sorted(untested)))

    def _seen(self, path: str, site: Site) -> _Seen | None:
        file = self._files.get(path)
        is_known = path in self._doctests or (file and site.statement.source.language)
        if site.need is Need.DOCTEST and is_known:
            return _Seen(self._doctests.get(path, 0))
        if file is None:
            return None
        if file.coverage.spans is None:
            return _Seen(file.loaded_by, Evidence.LOADED)
        try:
            return file.seen(site)
        except RecursionError:  # A statement beside it is nested too deeply to be read.
            return _Seen(0)


def no_test_runs(lines: Sequence[int | str]) -> str:
    """Names the untested lines of one file."""
    return f"no test runs line{'s' * (len(lines) > 1)} {join_first(list(map(str, lines)), 5)}"


def advice_for_lines(recording: Recording, paths: Iterable[str]) -> list[str]:
    """What to install, if tests loaded some of these files and wfm could see no line of them."""
    files = ((languages.language_of(path), file) for path, file in recording.files.items())
    seen = {language for language, file in files if file.spans}
    loaded = (path for path in paths if (file := recording.files.get(path)) and file.loaded_by)
    blind = {languages.language_of(path) for path in loaded} - seen
    return sorted(each.coverage_advice for each in blind if each and each.coverage_advice)


class _File:
    """Which tests ran each statement of one file."""

    def __init__(self, coverage: FileCoverage) -> None:
        self.coverage = coverage
        self._counted = None if coverage.counted_lines is None else set(coverage.counted_lines)
        self.seen = functools.cache(self._seen)  # Many changes may be in one long statement.

    @functools.cached_property
    def _ran_anything(self) -> int:
        return _union(span.tests for span in self.coverage.spans or ())

    @functools.cached_property
    def loaded_by(self) -> int:
        return self.coverage.loaded_by | self._ran_anything

    def _seen(self, site: Site) -> _Seen:
        statement, source = site.statement, site.statement.source
        if not source.syntax.runs_top_level and _is_declarative(statement):
            body = _function_body(statement) if site.need is Need.RAN else None
            if body and (tests := self._ran(body)):
                return _Seen(tests)
            is_used = self._ran_anything or not source.has_functions
            return _Seen(self.loaded_by if is_used else 0, Evidence.LOADED)
        is_guess = self._counted is not None and statement.position[0] not in self._counted
        level = Evidence.LOADED if is_guess else Evidence.EXECUTED
        if site.need is Need.FINISHED:
            return _Seen(self._after(statement), level)
        if site.need is Need.REACHED and statement.parent and not _has_code(statement):
            return _Seen(self._by_neighbours(statement, statement.parent), level)
        return _Seen(self._ran(statement), level)

    def _ran(self, statement: Statement) -> int:
        parent, node, syntax = statement.parent, statement.node, statement.source.syntax
        if parent is None:
            return self.loaded_by
        if node is None:
            return self._line_ran(statement)
        if statement.is_block:
            return self._entered(statement, parent)
        if syntax.is_for_type_checkers(node) and parent.parent:
            return self._ran(parent.parent)
        if _is_declaration(statement):
            return self._ran(parent)
        if syntax.is_silent(node):
            return self._shown(statement) or self._by_neighbours(statement, parent)
        if statement.type in syntax.labels and statement.children:
            return self._ran(next((c for c in statement.children if c.is_block), parent))
        return self._shown(statement)

    def _entered(self, block: Statement, owner: Statement) -> int:
        definition = owner.definition
        if definition and definition.type in block.source.syntax.classes:
            return self._ran(owner)
        if first := next(filter(_has_code, block.children), None):
            return self._ran(first)
        if self.coverage.has_columns and block.node:
            row, column = block.node.end_point
            return self.coverage.tests_at((row + 1, column - 1))
        return _union(map(self._shown, block.children or [block]))

    def _by_neighbours(self, statement: Statement, block: Statement) -> int:
        siblings, at = block.children, statement.index
        if block.parent is None:
            return self.loaded_by
        if following := _first_with_code(siblings, range(at + 1, len(siblings))):
            return self._ran(following)
        previous = _first_with_code(siblings, range(at - 1, -1, -1))
        return self._finished(previous) if previous else self._ran(block)

    def _after(self, statement: Statement) -> int:
        """The tests that reached the place after a statement."""
        if (block := statement.parent) is None or (block.parent is None and block.node):
            return self.loaded_by
        siblings, at = block.children, statement.index
        following = _first_with_code(siblings, range(at + 1, len(siblings)))
        if following and block.is_block:
            return self._ran(following)
        return self._finished(statement)

    def _finished(self, statement: Statement) -> int:
        """The tests that ran the end of a statement, or of one of its branches."""
        syntax, node = statement.source.syntax, statement.definition
        if node is None:
            is_jump = re.match(rb"\s*(?:return|raise|throw|break|continue)\b", statement.text)
            return 0 if is_jump else self._ran(statement)
        if statement.is_jump:
            return 0
        if statement.is_block:
            children = statement.children
            last = _first_with_code(children, range(len(children) - 1, -1, -1))
            return self._finished(last) if last else self._ran(statement)
        branches = [child for child in statement.children if not _is_function_body(child)]
        if not branches or node.type in syntax.classes:
            return self._ran(statement)
        return _union(map(self._finished, branches))

    def _shown(self, statement: Statement) -> int:
        """What the coverage itself says."""
        if self.coverage.has_columns:
            return self.coverage.tests_at(statement.position)
        lines = list(_own_lines(statement))
        inline = (
            0
            if statement.position[0] in lines
            else self.coverage.inline_bodies.get(statement.position[0], 0)
        )
        return inline | _union(self.coverage.tests_at((line, 0)) for line in lines)

    def _line_ran(self, line: Statement) -> int:
        """In a file that is not parsed. A line with only brackets goes by the one before it."""
        siblings = line.parent.children if line.parent else ()
        for index in range(line.index, -1, -1):
            if tests := self.coverage.tests_at(siblings[index].position):
                return tests
            if re.search(rb"\w", siblings[index].text):
                break
        return 0


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)


def _is_declaration(statement: Statement) -> bool:
    node = statement.definition
    return node is not None and node.type in statement.source.syntax.declarations


def _has_code(statement: Statement) -> bool:
    if (node := statement.node) is None or statement.is_block:
        return True
    return not (_is_declaration(statement) or statement.source.syntax.is_silent(node))


def _first_with_code(statements: Sequence[Statement], order: range) -> Statement | None:
    return next((statements[n] for n in order if _has_code(statements[n])), None)


def _is_function_body(block: Statement) -> bool:
    owner = block.node and block.node.parent
    return block.is_block and owner is not None and owner.type in block.source.syntax.functions


def _function_body(statement: Statement) -> Statement | None:
    if statement.type not in statement.source.syntax.functions:
        return None
    return next(filter(_is_function_body, statement.children), None)


def _is_declarative(statement: Statement) -> bool:
    """Whether it is outside every function."""
    if statement.node is None:
        return statement.parent is None or statement.source.is_outside_functions(statement)
    return not any(map(_is_function_body, (statement, *statement.ancestors())))


def _own_lines(statement: Statement) -> Iterator[int]:
    """Its lines, without those of the statements inside it and of the header above it."""
    if (node := statement.node) is None:
        return
    last = node.end_point[0] + 1
    if statement.children and not statement.is_block:
        end = _header_end(statement.form.children, statement.children[0].start)
        last = statement.position[0] + statement.source.data.count(b"\n", statement.start, end)
    block = statement if statement.is_block else statement.parent
    header = _header_line(block) if block and block.is_block else 0
    yield from range(max(statement.position[0], header + 1), last + 1)


def _header_end(forms: Sequence[Form], limit: int) -> int:
    """The end of the last token before `limit`."""
    for form in reversed(forms):
        if form.start < limit and form.type != NESTED:
            return _header_end(form.children, limit) if form.children else form.end
    return limit


def _header_line(block: Statement) -> int:
    """The line on which the header of a block ends."""
    if block.parent is None or (node := block.node) is None:
        return 0
    if block.source.data[block.start : block.start + 1] == b"{" and node.type != "block":
        return block.position[0]
    previous = node.prev_sibling
    while previous and previous.is_extra:
        previous = previous.prev_sibling
    return previous.end_point[0] + 1 if previous else 0
