"""The splices of a history of fixes, each with the words around it. Nothing here parses."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix, Step, splices_of
from wfm.languages.names import words
from wfm.languages.symbols import Project, Source

Link = tuple[Fix, Fix]
"""A fix, and one that it needs."""

_MAX_LINE, _MAX_LINES_ABOVE = 400, 60
_CONTINUES = re.compile(
    rb"[(,][ \t]*(?:(?:#|//).*)?\r?$|^\s*(?:#|//)|\b(?:import|export|use)\b[^()=]*\{\r?$"
)
_OPEN_IMPORT = re.compile(rb"from \S+ import \([^)]*\Z|use [\w:]+\{[^;]*\Z")
_IMPORT = re.compile(
    rb"""(?m)^\s*(?:import\b|from \S+ import\b|(?:pub\S* )?(?:use|mod) |(?:\S+ )?"[\w./-]+"\r?$)"""
    rb"""|\brequire\(|\bfrom ['"]|\bimport\("""
)
_STRING_OR_COMMENT = re.compile(rb""""[^"\n]*"|'[^'\n]*'|(?:\# |//|/\*).*""")
_CLOSING = re.compile(rb"[);]")
_DOTTED = re.compile(rb"[A-Za-z_$][\w$\x80-\xff]*(?:(?:\.|::)[A-Za-z_$][\w$\x80-\xff]*)*")


@dataclass(eq=False, slots=True)
class Edit:
    """One splice of one fix."""

    fix: Fix
    step: int
    splice: Splice
    top: int
    old: bytes
    """Its lines, from the start of the list of arguments, parameters or imports that it is in."""
    new: bytes
    """The same lines with this splice alone."""
    changed: set[bytes]
    """The words that only one of the two has, or has as code. In an import, all words."""
    is_import: bool = False
    """Whether its lines hold an import."""


class Side(NamedTuple):
    """An edit's place in its file, before its step or after it."""

    source: Source
    project: Project
    start: int
    end: int
    lines: range

    def touches(self, node: Node) -> bool:
        """Whether the edit has a part in the node's text."""
        return node.start_byte < self.end and self.start < node.end_byte

    def touches_name(self, node: Node) -> bool:
        """Like `touches`, but an edit at either end of a word changes it too."""
        return node.start_byte <= self.end and self.start <= node.end_byte


class _Version:
    """The files before a step, or after the last. Only those that are read get spliced."""

    def __init__(self, contents: Contents, pending: dict[str, list[Splice]]) -> None:
        self._contents, self._pending = contents, pending

    def __contains__(self, path: str) -> bool:
        if path in self._pending:
            return self._pending[path][0].new is not None
        return path in self._contents

    def __getitem__(self, path: str) -> bytes | None:
        data = self._contents[path] if path in self else None
        return splices.apply(data, self._pending[path]) if path in self._pending else data


class History:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.edits: list[Edit] = []
        for step, (before, fixes) in enumerate(steps):
            before.prefetch({splice.path for splice in splices_of(fixes)} - before.overlay.keys())
            for fix in fixes:
                self.edits += [_edit(fix, step, s, before[s.path] or b"") for s in fix.splices]
        self._places: dict[tuple[int, str], dict[Splice, tuple[int, int]]] = {}

    @functools.cached_property
    def by_word(self) -> dict[bytes, list[Edit]]:
        """The edits that change each word."""
        grouped = defaultdict(list)
        for edit in self.edits:
            for word in edit.changed:
                grouped[word].append(edit)
        return dict(grouped)

    @functools.cached_property
    def owners(self) -> dict[tuple[int, Splice], set[Fix]]:
        """The fixes that have each splice of each step."""
        grouped = defaultdict(set)
        for edit in self.edits:
            grouped[edit.step, edit.splice].add(edit.fix)
        return grouped

    @functools.cached_property
    def _ordered(self) -> list[dict[str, list[Splice]]]:
        return [dict(splices.by_path(splices_of(fixes))) for _, fixes in self.steps]

    @functools.cached_property
    def _projects(self) -> list[Project]:
        known = sorted({edit.splice.path for edit in self.edits})
        versions = [_Version(before, {}) for before, _ in self.steps]
        versions.append(_Version(self.steps[-1][0], self._ordered[-1]))
        return [Project(version, known) for version in versions]

    def sides(self, edit: Edit) -> tuple[Side, Side] | None:
        """The edit before and after its step. `None` if the file has no grammar."""
        path, start, end, new = edit.splice
        before, after = self._projects[edit.step : edit.step + 2]
        if not ((old_source := before.source(path)) and (new_source := after.source(path))):
            return None
        if (edit.step, path) not in self._places:
            self._places[edit.step, path] = splices.applied_ranges(self._ordered[edit.step][path])
        first, last = self._places[edit.step, path][edit.splice] if new is not None else (0, 0)
        top = max(first - (start - edit.top), 0)
        return (
            Side(old_source, before, start, end, range(edit.top, edit.top + len(edit.old))),
            Side(new_source, after, first, last, range(top, top + len(edit.new))),
        )


def mutual(fixes: Iterable[Fix]) -> Iterator[Link]:
    """Links by which all of these fixes need each other, through the first."""
    first = None
    for fix in fixes:
        first = first or fix
        yield from ((first, fix), (fix, first))


def _edit(fix: Fix, step: int, splice: Splice, data: bytes) -> Edit:
    _, start, end, text = splice
    top = line = _line_start(data, start)
    for _ in range(_MAX_LINES_ABOVE):
        if not (top and _CONTINUES.search(data[(above := _line_start(data, top - 1)) : top - 1])):
            break
        top = above
    bottom = end
    if not (_ends_line(data[line:end]) and _ends_line(data[line:start] + (text or b""))):
        bottom = data.find(b"\n", end, end + _MAX_LINE) + 1 or min(len(data), end + _MAX_LINE)
    if _OPEN_IMPORT.match(data, line, bottom) and (closing := _CLOSING.search(data, bottom)):
        bottom = closing.end()
    old = data[top:bottom]
    new = b"" if text is None else data[top:start] + text + data[end:bottom]
    if b"\0" in old or b"\0" in new:
        return Edit(fix, step, splice, top, b"", b"", set())
    if _IMPORT.search(old) or _IMPORT.search(new):
        return Edit(fix, step, splice, top, old, new, words(old) | words(new), is_import=True)
    # Another use of a word on the same lines must not hide that this one comes or goes.
    changed = _differing(old, new) | _differing(data[splice.start : splice.end], splice.new or b"")
    if (code := (_STRING_OR_COMMENT.sub(b"", old), _STRING_OR_COMMENT.sub(b"", new))) != (old, new):
        changed |= _differing(*code)
    return Edit(fix, step, splice, top, old, new, changed)


def _differing(old: bytes, new: bytes) -> set[bytes]:
    """`a.f` and `b.f` differ in `f` too."""
    return words(b" ".join(set(_DOTTED.findall(old)).symmetric_difference(_DOTTED.findall(new))))


def _line_start(data: bytes, at: int) -> int:
    limit = max(at - _MAX_LINE, 0)
    return data.rfind(b"\n", limit, at) + 1 or limit


def _ends_line(text: bytes) -> bool:
    return not text or text.endswith(b"\n")
