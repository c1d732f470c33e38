"""The exact text that points links at their files' new places.

A finding names its place by a line and a quote. So each quote must be the only one of its kind on
its line, and overlap no other. Quotes are widened until they are, and joined where they then meet.
They stay short, since a long text that is mostly replaced reads as advice rather than as a fix.
"""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from wfm.specs.links import Reference

_LABEL = re.compile(r"\[`?([^\[\]`\s]+)`?\]\(<?$")
_OPENING = re.compile(r"(?:\]\(|\]:[ \t]*)<?$|\b\w+=[\"']$")


class Mend(NamedTuple):
    references: Sequence[Reference]
    old: str
    new: str
    check: str | None = None
    """A command that passes once the links are mended."""


class _Edit(NamedTuple):
    start: int
    end: int
    new: str


def mends(text: str, references: Sequence[Reference]) -> Iterator[Mend]:
    """For the links of one file whose targets have been traced, given in their order."""
    for _, group in itertools.groupby(references, key=lambda reference: reference.link.line):
        on_line = list(group)
        start = text.rfind("\n", 0, on_line[0].link.start) + 1
        line = text[start:].partition("\n")[0].rstrip()
        edits = {reference: _edit(line, start, reference) for reference in on_line}
        for first, last in _joined(sorted(_unique(line, e.start, e.end) for e in edits.values())):
            inside = {r: edit for r, edit in edits.items() if first <= edit.start < last}
            new = line[:last]
            for edit in reversed(inside.values()):
                new = new[: edit.start] + edit.new + new[edit.end :]
            yield Mend(list(inside), line[first:last], new[first:])


def _unique(line: str, start: int, end: int) -> tuple[int, int]:
    """The range, with as many words before it as set it apart, and failing that after it."""
    words = [word.span() for word in re.finditer(r"\S+", line)]
    leftwards = [(first, end) for first, _ in reversed(words) if first < start]
    rightwards = [(0, last) for _, last in words if last > end]
    for first, last in [(start, end), *leftwards, *rightwards]:
        if line.find(line[first:last]) == line.rfind(line[first:last]):
            return first, last
    return 0, len(line)


def _joined(ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in ranges:
        if joined and start < joined[-1][1]:
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, end))
    return joined


def _edit(line: str, line_start: int, reference: Reference) -> _Edit:
    assert reference.move is not None
    start, end = reference.link.start - line_start, reference.link.end - line_start
    old = re.split(r"[#?]", line[start:end])[0]
    new = _path(reference, reference.move.new_path, old)
    before, after = line[:start], line[start + len(old) : end]
    if line[end : end + 1] in (")", ">", '"', "'"):
        after, end = after + line[end], end + 1
    spelled = _escaped(new, like=old, may_hold_spaces=before.endswith("<")) + after
    # A link whose text is its path would otherwise go on naming the old one.
    names = {
        posixpath.basename(reference.path): posixpath.basename(reference.move.new_path),
        reference.path: reference.move.new_path,
        old: new,
    }
    if (label := _LABEL.search(before)) and "." in label[1] and label[1] in names:
        opening = label[0].replace(label[1], names[label[1]], 1)
        return _Edit(label.start(), end, opening + spelled)
    opening = match[0] if (match := _OPENING.search(before)) else ""
    return _Edit(start - len(opening), end, opening + spelled)


def _path(reference: Reference, target: str, old: str) -> str:
    """In the manner of the old one: from the root or not, with `./`, with a final slash."""
    if old.startswith("/"):
        path = f"/{target}"
    elif reference.link.kind == "relation" and old == reference.path:
        path = target
    else:
        path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(reference.source)}")
        if old.startswith("./") and not path.startswith("../"):
            path = f"./{path}"
    return f"{path}/" if old.endswith("/") else path


def _escaped(path: str, *, like: str, may_hold_spaces: bool) -> str:
    if like.isascii() and not unquote(like).isascii():
        return quote(path, errors="surrogateescape")
    special = r"[%#?&:<>\"'`|\\\x00-\x1f]" + ("" if may_hold_spaces else r"|[\s()]")
    return re.sub(special, lambda match: quote(match[0]), path)
