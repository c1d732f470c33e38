"""The change that is to be proved: its files, its hunks, and the pieces of code in those."""

import bisect
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from tree_sitter import Node

from wfm import languages
from wfm.checks import test_files
from wfm.checks.equivalence import is_prose
from wfm.checks.recording import Recording
from wfm.checks.statements import Source
from wfm.checks.test_edits.settings import defines_tasks
from wfm.findings import dependencies, own_change
from wfm.findings.contents import Contents
from wfm.findings.plan import Fix, Step, splices_of
from wfm.findings.tracker import Status, TrackedFinding
from wfm.git.changes import FileChange
from wfm.git.diff import changed_lines, is_binary
from wfm.globs import matcher
from wfm.languages.symbols import name_of

# They configure or describe the project, unless the tests turn out to execute them.
_NOT_CODE = (
    *(".*", "/docs/", "/doc/", "*.lock", "go.sum", "MANIFEST.in", "py.typed"),
    *("*-lock.json", "*-lock.yaml", "*-lock.toml"),
    *("*.pyi", "*.d.ts", "*.d.[cm]ts", "tsconfig*.json", "/*.config.*", "/specs/meta/"),
    *("/*.toml", "/*.cfg", "/*.ini", "mkdocs.yml", "CITATION.cff", "CODEOWNERS"),
    *("changelog.d/", "newsfragments/", "/changelog/", "/changes/", "/news/", "/releasenotes/"),
    *("/specs/**/*.txt", "/specs/**/*.mdx", "*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.pdf"),
)
_TARGET_FIELDS = ("name", "key", "property", "left")


@dataclass(frozen=True, eq=False)
class Piece:
    """A hunk, or its part in one of several functions."""

    fix: Fix
    path: str
    lines: range
    """From 1. For a deletion, the line that now stands in its place."""
    written: Sequence[int]
    """Those of its lines that the change wrote."""
    symbol: str
    test_lines: Set[int]
    """The lines of its file's inline tests."""


class ChangeSet:
    def __init__(self, before: Contents, files: Sequence[FileChange]) -> None:
        entries = own_change.findings_of(files)
        self.files = files
        self.before = before
        self.fixes = [Fix([entry.finding], entry.splices) for entry in entries if not entry.status]
        self.after = self.before.with_splices(splices_of(self.fixes))
        left_out = [entry for entry in entries if entry.status not in (None, Status.SKIPPED)]
        self.not_carried: dict[str, TrackedFinding] = {
            e.finding.file_path or "": e for e in left_out
        }
        """Symlinks, submodules and huge files, which the scratch tree has as the base does."""
        paths = (path for path in self.after.overlay if not test_files.is_test(path))
        self.not_code = {path for path in paths if is_not_code(path)}
        self.not_code |= {path for path in self.not_carried if is_not_code(path) or is_prose(path)}

    def count_as_code(self, recording: Recording) -> None:
        """Judge the files that only their place or name made seem like settings or docs."""
        executed = (path for path, file in recording.files.items() if file.spans)
        self.not_code -= {path for path in executed if not _is_settings(path)}

    @property
    def steps(self) -> list[Step]:
        return [(self.before, self.fixes)]

    @functools.cached_property
    def needs(self) -> Mapping[Fix, set[Fix]]:
        return dependencies.needs(self.steps)

    @functools.cached_property
    def test_fixes(self) -> set[Fix]:
        return {fix for fix in self.fixes if dependencies.is_test_fix(self.before, fix)}

    @property
    def code_fixes(self) -> list[Fix]:
        others = self.test_fixes
        return [fix for fix in self.fixes if fix not in others and fix.paths - self.not_code]

    def without(self, fixes: set[Fix]) -> Contents:
        return self.before.with_splices(splices_of(f for f in self.fixes if f not in fixes))

    def pieces(self) -> Iterator[Piece]:
        files = {file.path: file for file in self.files}
        for path, fixes in itertools.groupby(self.code_fixes, lambda f: f.findings[0].file_path):
            assert path is not None
            outline = _Outline(Source(path, self.after[path] or b""))
            written = _written_lines(files[path]) if path in files else []
            lines = {line for run in written for line in run}
            for fix in fixes:
                finding, runs = fix.findings[0], written
                if finding.line_start and finding.line_end:
                    runs = [range(finding.line_start, finding.line_end + 1)]
                elif fix.splices[0].only_sets_mode:
                    runs = []
                spans = [span for run in runs for span in outline.cut(run)]
                for span, symbol in spans or [(range(1, 2), "")]:
                    own = [line for line in span if line in lines] if spans else []
                    yield Piece(fix, path, span, own, symbol, outline.test_lines)


def is_not_code(path: str) -> bool:
    return matcher(_NOT_CODE)(path) or _is_settings(path)


def _is_settings(path: str) -> bool:
    declare = languages.collect(lambda language: language.dependency_files)
    return matcher(declare)(path) or test_files.bears_on_tests(path) or defines_tasks(path)


def _written_lines(file: FileChange) -> list[range]:
    old, new = (version.data or b"" if version else b"" for version in file)
    if is_binary(old) or is_binary(new):
        return []
    return [range(run.start + 1, run.stop + 1) for _, run in changed_lines(old, new) if run]


def inline_test_lines(source: Source) -> set[int]:
    root = source.tree.node if source.tree else None
    syntax = source.language.tests if source.language else None
    inline = syntax.inline_places(root).values() if root and syntax else ()
    places = (place for some, _ in inline for place in some)
    line_at = functools.partial(bisect.bisect_right, source.line_starts)
    return {n for p in places for n in range(line_at(p.start), line_at(p.end - 1) + 1)}


class _Outline:
    """The outermost functions of a file, and its inline tests."""

    def __init__(self, source: Source) -> None:
        self._data = source.data
        root = source.tree.node if source.tree else None
        self._functions = list(_functions(root, source.syntax.functions)) if root else []
        self.test_lines = inline_test_lines(source)

    def cut(self, lines: range) -> Iterator[tuple[range, str]]:
        """Cut after each function that the lines touch. Each part comes with its name."""
        first = bisect.bisect_left(self._functions, lines.start, key=_last)
        touched = self._functions[
            first : bisect.bisect_left(self._functions, lines.stop, key=_first)
        ]
        if not (inside := [node for node in touched if _first(node) not in self.test_lines]):
            yield self._trimmed(lines), ""
        start = lines.start
        for node in inside:
            stop = lines.stop if node is inside[-1] else _last(node) + 1
            if start < stop:
                yield self._trimmed(range(start, stop)), _name(node)
            start = stop

    def _trimmed(self, lines: range) -> range:
        """Without blank lines and inline tests at its ends."""
        code = (n for n in lines if n <= len(self._lines) and n not in self.test_lines)
        filled = [n for n in code if self._lines[n - 1].strip()]
        return range(filled[0], filled[-1] + 1) if filled else lines[:1]

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return self._data.split(b"\n")


def _functions(root: Node, types: frozenset[str]) -> Iterator[Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type in types and _name(node):
            yield node
        else:
            pending += reversed(node.named_children)


def _name(function: Node) -> str:
    """Its own, or that of the constant, property or field whose value it is."""
    name, holder = name_of(function), function.parent
    if not name and holder:
        target = next(filter(None, map(holder.child_by_field_name, _TARGET_FIELDS)), None)
        name = (target and target.text) or b""
    return name.decode(errors="replace")


def _first(node: Node) -> int:
    return node.start_point[0] + 1


def _last(node: Node) -> int:
    return node.end_point[0] + 1
