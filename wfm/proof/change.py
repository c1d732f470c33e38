"""The change that is to be proved: its files, its hunks, and the pieces of code in those."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from wfm import languages
from wfm.checks import test_files
from wfm.checks.statements import Source
from wfm.checks.test_edits.settings import defines_tasks
from wfm.findings import dependencies, own_change
from wfm.findings.contents import Contents
from wfm.findings.plan import Fix, Step, splices_of
from wfm.findings.tracker import Status, TrackedFinding
from wfm.git.changes import FileChange
from wfm.git.diff import changed_lines, is_binary
from wfm.git.repo import Repo
from wfm.globs import matcher
from wfm.languages.symbols import name_of

# They configure or describe the project, and no test is expected to run them.
_NOT_CODE = (
    *(".*", "/docs/", "/doc/", "*.lock", "*-lock.*", "go.sum", "MANIFEST.in", "py.typed"),
    *("*.pyi", "*.d.ts", "*.d.[cm]ts", "tsconfig*.json", "/*.config.*", "/specs/meta/"),
    *("/*.toml", "/*.cfg", "/*.ini", "mkdocs.yml", "CITATION.cff", "CODEOWNERS"),
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A hunk, or one of the functions that a hunk adds."""

    fix: Fix
    path: str
    lines: range
    """From 1. For a deletion, the line that now stands in its place."""
    written: Sequence[int]
    """Those of its lines that the change wrote."""
    symbol: str = ""


class ChangeSet:
    def __init__(self, repo: Repo, base: str, files: Sequence[FileChange]) -> None:
        entries = own_change.findings_for(repo, base, base, files)
        self.files = files
        self.before = Contents(repo, base)
        self.fixes = [Fix([entry.finding], entry.splices) for entry in entries if not entry.status]
        self.after = self.before.with_splices(splices_of(self.fixes))
        self.not_carried: list[TrackedFinding] = [e for e in entries if e.status is Status.MANUAL]
        """Symlinks, submodules and huge files, which the scratch tree has as the base does."""

    @property
    def steps(self) -> list[Step]:
        return [(self.before, self.fixes)]

    @functools.cached_property
    def needs(self) -> Mapping[Fix, set[Fix]]:
        return dependencies.needs(self.steps)

    @functools.cached_property
    def test_fixes(self) -> set[Fix]:
        return {fix for fix in self.fixes if dependencies.is_test_fix(self.before, fix)}

    @functools.cached_property
    def not_code(self) -> list[str]:
        declare = languages.collect(lambda language: language.dependency_files)
        is_listed = matcher((*_NOT_CODE, *declare))
        paths = (path for path in self.after.overlay if not test_files.is_test(path))
        return sorted(
            path
            for path in paths
            if is_listed(path) or test_files.bears_on_tests(path) or defines_tasks(path)
        )

    @functools.cached_property
    def code_fixes(self) -> list[Fix]:
        others = set(self.not_code)
        return [fix for fix in self.fixes if fix not in self.test_fixes and fix.paths - others]

    def without(self, fixes: set[Fix]) -> Contents:
        return self.before.with_splices(splices_of(f for f in self.fixes if f not in fixes))

    def pieces(self) -> Iterator[Piece]:
        written = {file.path: _written_lines(file) for file in self.files}
        for path, fixes in itertools.groupby(self.code_fixes, lambda f: f.findings[0].file_path):
            assert path is not None
            outline = _Outline(Source(path, self.after[path] or b""))
            for fix in fixes:
                finding, runs = fix.findings[0], written.get(path, [])
                if finding.line_start and finding.line_end:
                    runs = [range(finding.line_start, finding.line_end + 1)]
                elif fix.splices[0].only_sets_mode:
                    runs = []
                lines = {line for run in written.get(path, []) for line in run}
                spans = [span for run in runs for span in outline.cut(run)]
                for span, symbol in spans or [(range(1, 2), "")]:
                    own = [line for line in span if line in lines] if spans else []
                    yield Piece(fix, path, span, own, symbol)


def _written_lines(file: FileChange) -> list[range]:
    old, new = (version.data or b"" if version else b"" for version in file)
    if is_binary(old) or is_binary(new):
        return []
    return [range(run.start + 1, run.stop + 1) for _, run in changed_lines(old, new) if run]


class _Outline:
    """The outermost functions of a file, and its inline tests."""

    def __init__(self, source: Source) -> None:
        self._data = source.data
        root = source.tree.node if source.tree else None
        self._functions = list(_functions(root, source.syntax.functions)) if root else []
        syntax = source.language.tests if source.language else None
        inline = syntax.inline_places(root).values() if root and syntax else ()
        self._tests = [place for places, _ in inline for place in places]

    def cut(self, lines: range) -> Iterator[tuple[range, str]]:
        """Cut after each function that the lines hold whole. Each part comes with its name."""
        inside = [n for n in self._functions if _first(n) in lines and _last(n) in lines]
        if not inside:
            around = (n for n in self._functions if _first(n) <= lines.start <= _last(n))
            yield self._trimmed(lines), next(map(_name, around), "")
            return
        start = lines.start
        for node in inside:
            is_test = any(place.start <= node.start_byte < place.end for place in self._tests)
            stop = lines.stop if node is inside[-1] else _last(node) + 1
            if start < stop and not is_test:
                yield self._trimmed(range(start, stop)), _name(node)
            start = stop

    def _trimmed(self, lines: range) -> range:
        filled = [n for n in lines if n <= len(self._lines) and self._lines[n - 1].strip()]
        return range(filled[0], filled[-1] + 1) if filled else lines[:1]

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return self._data.split(b"\n")


def _functions(root: Node, types: frozenset[str]) -> Iterator[Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type not in types:
            pending += reversed(node.named_children)
        elif _name(node):
            yield node


def _name(function: Node) -> str:
    return (name_of(function) or b"").decode(errors="replace")


def _first(node: Node) -> int:
    return node.start_point[0] + 1


def _last(node: Node) -> int:
    return node.end_point[0] + 1
