"""Chooses a few mutants for each change, and tells which changes cannot matter. No I/O."""

import bisect
import pkgutil
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from wfm import languages
from wfm.checks import test_files
from wfm.checks.equivalence import edits_between
from wfm.checks.statements import Source
from wfm.languages.mutators.base import WRONG_TEXT, Kind, Mutation, Mutator, ancestors, field, text
from wfm.languages.symbols import Project

_MOST_PER_LINE = 2
_PUNCTUATION = frozenset({",", ";", ":", "->", "\n"})
_ALIASES = {"typed_default_parameter": "default_parameter"}
_WRAPPERS = frozenset({"typed_parameter", "statement_list"})


class Mutant(NamedTuple):
    """A replacement of the bytes `start:end`. `before` and `after` are its line, stripped."""

    path: str
    start: int
    end: int
    new: bytes
    line: int
    before: str
    after: str

    def apply(self, data: bytes) -> bytes:
        """The file to test: mutated, and with type checking off where the language allows that."""
        language = languages.parsable_language(self.path, data)
        preamble = pkgutil.resolve_name(language.mutator).preamble if language else b""
        mutated = data[: self.start] + self.new + data[self.end :]
        head = re.match(rb"(?:\xef\xbb\xbf)?(?:#!.*\n)?", mutated)
        at = head.end() if head else 0
        return mutated[:at] + preamble + mutated[at:]


class _Candidate(NamedTuple):
    mutant: Mutant
    kind: Kind
    function: int
    """Where the function around it starts, or -1. A function without statements does not count."""
    depth: int
    is_blunt: bool
    """Whether it puts a text in the place of a value of any type, which says little to a reader."""
    is_old: bool
    """Whether it touches code that was there before, on a line that has changed."""


def mutants(
    path: str, data: bytes, changed: Sequence[Sequence[range]], most: int = 4, old: bytes = b""
) -> list[list[Mutant]]:
    """For each change, given as ranges of lines from 1, its mutants, the most telling first."""
    source = Source(path, data)
    mutator = None if test_files.is_test(path) else _mutator(source)
    if mutator is None:
        return [[] for _ in changed]
    lines = [{line for span in change for line in span} for change in changed]
    found: dict[Mutant, _Candidate] = {}
    written = list(_written_bytes(old, data))
    try:
        for mutation in _mutations(mutator, sorted(set().union(*lines))):
            if mutation.new != text(mutation.node):
                mutant = _mutant(source, mutation)
                found.setdefault(mutant, _candidate(mutator, mutation, mutant, written))
    except RecursionError:  # The code is nested too deeply for Python's stack.
        return [[] for _ in changed]
    on_line = defaultdict(list)
    for number, mutant in enumerate(found):
        on_line[mutant.line].append(number)
    candidates = list(found.values())
    numbers = (sorted(number for line in own for number in on_line[line]) for own in lines)
    return [_choose([candidates[number] for number in own], most) for own in numbers]


def can_mutate(path: str, data: bytes) -> bool:
    return _mutator(Source(path, data)) is not None


def cannot_matter(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions differ only in logging, messages, type hints, comments and imports.

    An import does matter if it gives another meaning to a name that the code uses.
    """
    versions = []
    for data in (old, new):
        source = Source(path, data or b"")
        if source.language is None or (mutator := _mutator(source)) is None:
            return False
        try:
            versions.append(list(_essence(mutator, source.language.directive)))
        except RecursionError:
            return False
    if versions[0] != versions[1]:
        return False
    was, now = _imports(path, old), _imports(path, new)
    return all(was[name] == now[name] for name in was.keys() & now.keys() if name in versions[1])


def _imports(path: str, data: bytes | None) -> dict[str, set[tuple[str, tuple[bytes, ...]]]]:
    """What each imported name stands for."""
    source, meanings = Project({path: data}, [path]).source(path), defaultdict(set)
    for _, each in source.imports if source else ():
        meanings[each.bound.decode(errors="replace")].add((each.module, each.names))
    return meanings


def _mutator(source: Source) -> Mutator | None:
    if not (source.language and source.language.mutator and source.tree and source.tree.node):
        return None
    mutator: type[Mutator] = pkgutil.resolve_name(source.language.mutator)
    return mutator(source.tree.node, source.syntax)


def _mutations(mutator: Mutator, lines: Sequence[int]) -> Iterator[Mutation]:
    """Those of the nodes that touch any of the sorted lines."""
    pending = [mutator.root]
    while pending:
        node = pending.pop()
        at = bisect.bisect_right(lines, node.start_point[0])
        if at < len(lines) and lines[at] <= node.end_point[0] + 1 and not mutator.is_exempt(node):
            yield from mutator.mutations(node)
            if node.type not in mutator.strings:
                pending += reversed(node.named_children)


def _mutant(source: Source, mutation: Mutation) -> Mutant:
    """It starts at the first byte that differs, so that its line shows the difference."""
    data, node = source.data, mutation.node
    new = mutation.new.encode(errors="surrogateescape")
    old = data[node.start_byte : node.end_byte]
    same = _common_length(old, new)
    start, end, new = node.start_byte + same, node.end_byte, new[same:]
    line = bisect.bisect_right(source.line_starts, start)
    head = data[source.line_starts[line - 1] : start]
    before, after = (
        (head + rest).partition(b"\n")[0].decode(errors="replace").strip()
        for rest in (_rest_of_line(data, start), new + _rest_of_line(data, end))
    )
    return Mutant(source.path, start, end, new, line, before, after)


def _candidate(
    mutator: Mutator, mutation: Mutation, mutant: Mutant, written: Sequence[range]
) -> _Candidate:
    syntax = mutator.syntax
    around = [mutation.node, *ancestors(mutation.node)]
    bodies = [field(node, "body") for node in around if node.type in syntax.functions]
    start = next((body.start_byte for body in bodies if body and body.type in syntax.blocks), -1)
    node = mutation.node
    is_blunt = mutation.new == WRONG_TEXT and node.type not in mutator.strings
    at = bisect.bisect_right(written, node.start_byte, key=lambda span: span.start)
    is_new = at > 0 and node.end_byte <= written[at - 1].stop
    return _Candidate(mutant, mutation.kind, start, len(bodies), is_blunt, not is_new)


def _written_bytes(old: bytes, new: bytes) -> Iterator[range]:
    """The parts of `new` that differ from `old`, without the ends that a changed line has kept."""
    growth = 0
    for start, end, made in edits_between(old, new):
        kept = _common_length(old[start:end], made)
        ending = _common_length(old[start + kept : end][::-1], made[kept:][::-1])
        yield range(start + growth + kept, start + growth + len(made) - ending)
        growth += len(made) - (end - start)


def _common_length(first: bytes, second: bytes) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _rest_of_line(data: bytes, start: int) -> bytes:
    end = data.find(b"\n", start)
    return data[start:end] if end >= 0 else data[start:]


def _choose(candidates: list[_Candidate], most: int) -> list[Mutant]:
    """Spread over lines, functions and kinds. A function's first mutant is of its last result."""
    candidates = [each for each in candidates if each.kind < Kind.FALLBACK] or candidates
    chosen: list[Mutant] = []
    lines: Counter[int] = Counter()
    functions: Counter[int] = Counter()
    kinds: Counter[tuple[int, Kind]] = Counter()

    def cost(each: _Candidate) -> tuple[int, ...]:
        line, function = each.mutant.line, each.function
        distance = min((abs(line - other) for other in lines), default=line)
        uses = lines[line], functions[function], kinds[function, each.kind]
        return *uses, each.is_old, each.is_blunt, each.kind, each.depth, -distance

    while candidates and len(chosen) < most:
        best = min(candidates, key=cost)
        chosen.append(best.mutant)
        lines[best.mutant.line] += 1
        functions[best.function] += 1
        kinds[best.function, best.kind] += 1
        candidates = [
            each
            for each in candidates
            if each is not best and lines[each.mutant.line] < _MOST_PER_LINE
        ]
    return chosen


def _essence(mutator: Mutator, directive: str) -> Iterator[object]:
    """The file's tokens and their nesting, without what cannot matter."""
    syntax = mutator.syntax
    pending: list[Node | None] = [*reversed(mutator.root.children)]
    while pending:
        node = pending.pop()
        if node is None:
            yield None
        elif node.is_extra:
            yield from [text(node)] if re.match(directive, text(node)) else ()
        elif not node.is_named:
            is_slice = node.type == ":" and node.parent and "slice" in node.parent.type
            yield from [text(node)] if is_slice or node.type not in _PUNCTUATION else ()
        elif mutator.is_incidental(node) or (node.type in syntax.prefixes and syntax.is_hint(node)):
            continue
        elif mutator.is_message(node):
            yield "<message>"
        elif not node.child_count or node.type in syntax.leaves | mutator.strings:
            yield syntax.value(node) or text(node)
        elif node.type in _WRAPPERS:
            pending += reversed(node.children)
        else:
            yield (_ALIASES.get(node.type, node.type),)
            pending += [None, *reversed(node.children)]
