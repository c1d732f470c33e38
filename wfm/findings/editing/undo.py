"""The recorded patch of one fix, and how it is found again in order to be reversed.

Patches by line cannot separate two fixes on one line. So each edit is recorded with a window of
the text around it. The window is found by its lines, and the edit within it by its tokens.
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from pydantic import BaseModel

from wfm.findings.editing.lines import index_lines, with_lf
from wfm.findings.editing.positions import to_bytes, to_text
from wfm.findings.editing.splices import Splice

_CONTEXT_LINES, _CONTEXT_BYTES = 3, 300
_TOKEN = re.compile(rb"\r\n|[\w\x80-\xff]+|.", re.DOTALL)


class RecordedEdit(BaseModel):
    path: str
    line: int
    """Where `before` starts, from 1."""
    before: str
    old: str | None
    """`None` if the fix created the file."""
    new: str | None
    """`None` if the fix deleted the file."""
    after: str
    shared_with: list[str] = []
    """The other findings whose fixes made this very edit."""


def record(path: str, old: bytes | None, fixed: bytes | None, start: int, end: int) -> RecordedEdit:
    """The edit that replaced `old`, and whose result is that range of `fixed`."""
    data = fixed or b""
    lines = index_lines(data)
    first = max(lines.start(lines.line_at(start) - _CONTEXT_LINES), start - _CONTEXT_BYTES)
    last = min(lines.start(lines.line_at(end) + _CONTEXT_LINES + 1), end + _CONTEXT_BYTES)
    return RecordedEdit(
        path=path,
        line=lines.line_at(first) + 1,
        before=to_text(data[first:start]),
        old=None if old is None else to_text(old),
        new=None if fixed is None else to_text(data[start:end]),
        after=to_text(data[end:last]),
    )


def reverse(edit: RecordedEdit, data: bytes | None) -> Splice | None:
    """The splice that takes `edit` out of `data`, or `None` if it is not there as it was made."""
    if edit.new is None:
        return Splice(edit.path, 0, 0, to_bytes(edit.old or "")) if data is None else None
    if data is None:
        return None
    if edit.old is None:
        untouched = with_lf(data) == with_lf(to_bytes(edit.new))
        return Splice(edit.path, 0, len(data), None) if untouched else None
    if (place := find(edit, data)) is None:
        return None
    old, window = to_bytes(edit.old), edit.before + edit.new + edit.after
    if "\n" in window and ("\r\n" in window) != (b"\r\n" in data):
        old = index_lines(data).in_local_style(old, place[0])
    return Splice(edit.path, *place, old)


def find(edit: RecordedEdit, data: bytes, *, reformatted: bool = False) -> tuple[int, int] | None:
    """The range of `data` that the edit wrote. If `reformatted`, whatever now stands there."""
    before, old, new, after = (
        to_bytes(t or "") for t in (edit.before, edit.old, edit.new, edit.after)
    )
    intact = _nearest(before + new + after, data, edit.line)
    # An edit at the edge of its window is also "found" inside the text that it replaced.
    if intact is not None and not (len(old) > len(new) and before + old + after in data):
        return intact + len(before), intact + len(before) + len(new)
    start, end = _neighbourhood(edit, before + new + after, data)
    region = _TOKEN.findall(data[start:end])
    fixed, unfixed = _Alignment(before, new, after, region), _Alignment(before, old, after, region)
    # Text that is part of what it replaced is there in either case, so then a tie is not enough.
    is_fixed = fixed.score > 0 and fixed.score - unfixed.score >= int(new in old)
    place = fixed.between_context() if reformatted else fixed.exact() if is_fixed else None
    return (start + place[0], start + place[1]) if place else None


def _nearest(window: bytes, data: bytes, line: int) -> int | None:
    if not window:
        return None if data else 0
    lines = index_lines(data)
    starts = (match.start() for match in re.finditer(b"(?=%s)" % re.escape(window), data))
    return min(starts, key=lambda start: abs(lines.line_at(start) + 1 - line), default=None)


def _neighbourhood(edit: RecordedEdit, window: bytes, data: bytes) -> tuple[int, int]:
    """The part of `data` in which most of the window's lines stand in their order."""
    wanted = [line.strip() for line in window.split(b"\n")]
    votes = Counter({edit.line - 1: 0})
    for number, line in enumerate(map(bytes.strip, data.split(b"\n"))):
        if line and line in wanted:
            votes.update(number - at for at, own in enumerate(wanted) if own == line)
    top = max(votes, key=lambda start: (votes[start], -abs(start + 1 - edit.line)))
    margin, lines = _CONTEXT_LINES + (edit.old or "").count("\n"), index_lines(data)
    return lines.start(top - margin), lines.start(top + len(wanted) + margin)


class _Alignment:
    """A window matched, token by token, against a region of a file."""

    def __init__(self, before: bytes, middle: bytes, after: bytes, region: list[bytes]) -> None:
        window = _TOKEN.findall(before + middle + after)
        self._start, self._end = len(before), len(before) + len(middle)
        ours, theirs = (list(accumulate(map(len, side), initial=0)) for side in (window, region))
        matcher = SequenceMatcher(None, [*map(with_lf, window)], [*map(with_lf, region)], False)
        self._tokens = [
            (ours[a + n], ours[a + n + 1], theirs[b + n], theirs[b + n + 1])
            for a, b, size in matcher.get_matching_blocks()
            for n in range(size)
        ]
        """For each token that both have: its range in the window, then in the region."""
        self.score = 2 * len(self._tokens) - len(window)

    def exact(self) -> tuple[int, int] | None:
        start, end = self._start, self._end
        if start == end:  # Either neighbour marks the spot of a deletion.
            spots = [b + start - a for a, stop, b, _ in self._tokens if a <= start < stop]
            spots += [stop for _, own, _, stop in self._tokens if own == start]
            return (spots[0], spots[0]) if spots else None
        own = [token for token in self._tokens if token[0] < end and token[1] > start]
        whole = own and own[0][0] <= start and own[-1][1] >= end
        if not whole or any((a[1], a[3]) != (b[0], b[2]) for a, b in pairwise(own)):
            return None
        return own[0][2] + start - own[0][0], own[-1][3] - (own[-1][1] - end)

    def between_context(self) -> tuple[int, int] | None:
        left = [token[3] for token in self._tokens if token[1] <= self._start]
        right = [token[2] for token in self._tokens if token[0] >= self._end]
        return self.exact() or ((left[-1], right[0]) if left and right else None)
