"""The recorded patch of one fix, and how it is found again in order to be reversed.

Patches by line cannot separate two fixes on one line, and text alone cannot tell a fix from code
that merely reads the same. So an edit is followed through a diff from the file as it was
published, by line and then by token. Where that file is lost, as it can be after a squash, the
edit is found by a window of text that occurred nowhere else.
"""

import re
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from pydantic import BaseModel, ConfigDict, Field

from wfm.findings.editing.lines import carry, counterpart, index_lines
from wfm.findings.editing.positions import to_bytes, to_text
from wfm.findings.editing.splices import Splice
from wfm.wording import with_lf

_CONTEXT_LINES = (0, 1, 2, 4, 8, 16)
_BYTES_PER_LINE = 200
_MAX_TOKENS = 4000
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[ \t]+|.", re.DOTALL)

Range = tuple[int, int]


class RecordedEdit(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    blob: str | None = None
    """The file as it was published."""
    line: int
    """Where `before` starts, from 1."""
    before: str
    old: str | None
    """`None` if the fix created the file."""
    new: str | None
    """`None` if the fix deleted the file."""
    after: str
    distinct: bool
    """Whether the window was in the fixed file once, and not in the unfixed one."""
    start: int = Field(default=0, exclude=True)
    """Of `before`, in the fixed file."""
    old_start: int = Field(default=0, exclude=True)
    """Of `old`, in the unfixed one."""


def record(
    splice: Splice, unfixed: bytes | None, fixed: bytes | None, place: Range
) -> RecordedEdit:
    """What `splice` did to `unfixed`. Its result is at `place` in `fixed`."""
    data, (start, end) = fixed or b"", place
    lines = index_lines(data)
    own = lines.covering(start, end)
    # A deletion is known only by both its neighbours.
    for size in _CONTEXT_LINES[0 if data[start:end].strip() else 1 :]:
        reach = _BYTES_PER_LINE * (size + 1)
        first = max(lines.start(own.start - size), start - reach)
        last = min(lines.start(own.stop + size), end + reach)
        window = data[first:last]
        if distinct := data.count(window) == 1 and window not in (unfixed or b""):
            break
    return RecordedEdit(
        path=splice.path,
        line=lines.line_at(first) + 1,
        before=to_text(data[first:start]),
        old=None if unfixed is None else to_text(unfixed[splice.start : splice.end]),
        new=None if fixed is None else to_text(data[start:end]),
        after=to_text(data[end:last]),
        distinct=distinct,
        start=first,
        old_start=splice.start,
    )


def reverse(edit: RecordedEdit, data: bytes | None, published: bytes | None) -> Splice | None:
    """The splice that takes `edit` out of `data`, or `None` if it is not there as it was made."""
    if edit.new is None:
        return Splice(edit.path, 0, 0, to_bytes(edit.old or "")) if data is None else None
    if data is None:
        return None
    if edit.old is None:
        untouched = with_lf(data) == with_lf(to_bytes(edit.new))
        return Splice(edit.path, 0, len(data), None) if untouched else None
    if (place := _find(edit, with_lf(data), with_lf(published or b""))) is None:
        return None
    start, end = carry(with_lf(data), data, *place) or place
    old, window = to_bytes(edit.old), edit.before + edit.new + edit.after
    if "\n" in window and ("\r\n" in window) != (b"\r\n" in data):
        old = index_lines(data).in_local_style(old, start)
    return Splice(edit.path, start, end, old)


def follow(old: bytes, new: bytes, place: Range, *, reformatted: bool = False) -> Range | None:
    """Where a range of `old` stands unchanged in `new`. If `reformatted`, what it has become."""
    if old == new:
        return place
    if carried := carry(old, new, *place):
        return carried
    (first, last), (start, end) = counterpart(old, new, *place)
    alignment = _Alignment(old[first:last], new[start:end], place[0] - first, place[1] - first)
    found = alignment.exact() or (alignment.between_neighbours() if reformatted else None)
    return (start + found[0], start + found[1]) if found else None


def _find(edit: RecordedEdit, data: bytes, published: bytes) -> Range | None:
    texts = (edit.before, edit.old, edit.new, edit.after)
    before, old, new, after = (with_lf(to_bytes(text or "")) for text in texts)
    window, unfixed = before + new + after, before + old + after
    at = published.find(window, index_lines(published).start(edit.line - 1))
    if at >= 0 and (published or not data):
        start = at + len(before)
        if place := follow(published, data, (start, start + len(new))):
            more_unfixed = data.count(unfixed) > published.count(unfixed)
            is_gone = _trace(old, new, data, place[0]) != _trace(old, new, published, start)
            return None if more_unfixed or is_gone else place
    if edit.distinct and data.count(window) == 1 and (unfixed in window or unfixed not in data):
        start = data.index(window) + len(before)
        return start, start + len(new)
    return None


def _trace(old: bytes, new: bytes, data: bytes, start: int) -> object:
    """Some edits leave a `new` that is there without them too. This differs if they are gone."""
    if not (old + new).strip():  # Only spacing changed, so measure it.
        left, right = (
            data[max(start - _BYTES_PER_LINE, 0) : start],
            data[start : start + _BYTES_PER_LINE],
        )
        return len(left) - len(left.rstrip()) + len(right) - len(right.lstrip())
    offsets = {old.find(new), old.rfind(new)} - {-1}
    return any(start >= offset and data.startswith(old, start - offset) for offset in offsets)


class _Alignment:
    """Two versions of a few lines, matched token by token, and a range of the first."""

    def __init__(self, old: bytes, new: bytes, start: int, end: int) -> None:
        self._start, self._end, self._size = start, end, len(new)
        ours, theirs = _TOKEN.findall(old), _TOKEN.findall(new)
        blocks = []
        if len(ours) + len(theirs) <= _MAX_TOKENS:  # Matching is quadratic.
            blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        a, b = (list(accumulate(map(len, side), initial=0)) for side in (ours, theirs))
        self._tokens = [
            (a[i + n], a[i + n + 1], b[j + n], b[j + n + 1])
            for i, j, size in blocks
            for n in range(size)
        ]
        """For each token that both have: its range in the old text, then in the new."""

    def exact(self) -> Range | None:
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

    def between_neighbours(self) -> Range | None:
        left = [token[3] for token in self._tokens if token[1] <= self._start]
        right = [token[2] for token in self._tokens if token[0] >= self._end]
        return (max(left, default=0), min(right, default=self._size)) if self._tokens else None
