"""Lines of a file's bytes, and how they correspond between two versions of it."""

import bisect
import functools
import itertools
import re

from wfm.git.diff import changed_lines
from wfm.wording import with_lf

_NEWLINE = re.compile(rb"\r?\n")


class LineIndex:
    """Lines are counted from 0 here. A file that ends in a newline has an empty last line."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        sizes = (len(line) + 1 for line in data.split(b"\n")[:-1])
        self._starts = list(itertools.accumulate(sizes, initial=0))

    def __len__(self) -> int:
        return len(self._starts)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def start(self, line: int) -> int:
        return self._starts[max(line, 0)] if line < len(self) else len(self.data)

    def text(self, first: int, stop: int) -> bytes:
        return self.data[self.start(first) : self.start(stop)]

    def covering(self, start: int, end: int) -> range:
        """The lines that hold a byte of the range, or the line of an insertion."""
        return range(self.line_at(start), self.line_at(max(start, end - 1)) + 1)

    def in_local_style(self, text: bytes, offset: int) -> bytes:
        """`text` with the line ends that the file has at `offset`."""
        line = min(self.line_at(offset), len(self) - 2)
        if line < 0:
            return text
        return _NEWLINE.sub(b"\r\n" if self.text(line, line + 1).endswith(b"\r\n") else b"\n", text)


@functools.lru_cache(maxsize=16)
def index_lines(data: bytes) -> LineIndex:
    return LineIndex(data)


def carry(old: bytes, new: bytes, start: int, end: int) -> tuple[int, int] | None:
    """Where a range of `old` is in `new`, if the lines that hold it are as they were."""
    before, after = index_lines(old), index_lines(new)
    lines = before.covering(start, end)
    shift = _shift(old, new, lines)
    if shift is None:
        return None

    def moved(offset: int) -> int:
        line = before.line_at(offset)
        return after.start(line + shift) + offset - before.start(line)

    carried = moved(start), moved(end)
    # Differing line ends could otherwise split a CRLF.
    return carried if with_lf(new[slice(*carried)]) == with_lf(old[start:end]) else None


def counterpart(
    old: bytes, new: bytes, start: int, end: int
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The lines of `old` around a range that has changed, and the lines of `new` in their place."""
    before, after = index_lines(old), index_lines(new)
    lines = before.covering(start, end)
    ours, theirs = [lines.start, lines.stop], [lines.start, lines.stop]
    for removed, added in _hunks(old, new):
        if removed.start >= lines.stop:
            break
        growth = len(added) - len(removed)
        if removed.stop <= lines.start:
            theirs = [line + growth for line in theirs]
        elif growth:  # Otherwise its lines correspond one to one.
            above, below = max(ours[0] - removed.start, 0), max(removed.stop - ours[1], 0)
            ours = [ours[0] - above, ours[1] + below]
            theirs = [theirs[0] - above, theirs[1] + below + growth]
    return (before.start(ours[0]), before.start(ours[1])), (
        after.start(theirs[0]),
        after.start(theirs[1]),
    )


def _shift(old: bytes, new: bytes, lines: range) -> int | None:
    shift = 0
    for removed, added in _hunks(old, new):
        if removed.start >= lines.stop:
            break
        if removed.stop > lines.start:
            return _shift_of_moved(with_lf(old), with_lf(new), lines)
        shift = added.stop - removed.stop
    return shift


def _shift_of_moved(old: bytes, new: bytes, lines: range) -> int | None:
    """A diff shows moved lines as removed. They count as found if both files have them once."""
    text = b"\n" + index_lines(old).text(lines.start, lines.stop)
    old, new = b"\n" + old, b"\n" + new
    if not text.strip() or not text.endswith(b"\n") or (old.count(text), new.count(text)) != (1, 1):
        return None
    return new.count(b"\n", 0, new.index(text)) - lines.start


@functools.lru_cache(maxsize=16)
def _hunks(old: bytes, new: bytes) -> list[tuple[range, range]]:
    return list(changed_lines(with_lf(old), with_lf(new)))
