"""Positions in a file: converting a tool's to byte offsets, and following them across versions."""

import bisect
import codecs
import functools
import itertools
import operator
import re
from dataclasses import dataclass, replace
from typing import Literal

from wfm.git.diff import changed_lines
from wfm.text import with_lf

BOM = "\ufeff"

_NEWLINE = re.compile(rb"\r?\n")


class OutOfRangeError(ValueError):
    """A position that the text does not have."""


@dataclass(frozen=True, slots=True)
class PositionUnits:
    """How a tool counts columns and offsets."""

    unit: Literal["byte", "codepoint", "utf16"]
    counts_bom: bool = False
    newlines: tuple[str, ...] = ("\r\n", "\n")
    encoding: str = "utf-8"


BYTES = PositionUnits("byte", counts_bom=True)


@dataclass(frozen=True, slots=True)
class Lines:
    """A range by line and column, from 1. The end is exclusive; with no column it ends the line."""

    counting: PositionUnits
    start_line: int
    start_column: int
    end_line: int
    end_column: int | None


@dataclass(frozen=True, slots=True)
class Offsets:
    """A range by offset, from 0. The end is exclusive."""

    counting: PositionUnits
    start: int
    end: int
    same_as: Lines | None = None
    """The same range by line. If the two disagree, this is not the file that was scanned."""


Span = Lines | Offsets


@dataclass(frozen=True, slots=True)
class Quote:
    """The text to replace, with its context, so that it can be found after it moves."""

    old: str
    before: str = ""
    after: str = ""
    line: int | None = None
    """The line on which `before` began."""
    last_line: int | None = None
    """If given, the text began anywhere from `line` to here."""
    whole_lines: bool = False
    ends_file: bool = False
    is_excerpt: bool = False
    """Whether it is a block of a Markdown audit, which may not match its replacement's extent."""


class ScannedText:
    """A file's bytes as one tool saw them."""

    def __init__(self, data: bytes, counting: PositionUnits) -> None:
        self._data = data
        self._counting = counting
        self._encoding = _without_bom(counting.encoding, data)
        text = data.decode(self._encoding, "surrogateescape")
        first = 0
        if text.startswith(BOM) and not counting.counts_bom:
            text, first = text[1:], len(self.encode(BOM))
        parts = _line_end(counting.newlines).split(text)
        self._bodies = parts[::2]
        self._lines = list(map(operator.add, self._bodies, [*parts[1::2], ""]))
        self._is_ascii = self._encoding == "utf-8" and data.isascii()
        if self._is_ascii:  # All units are bytes.
            self._starts = list(itertools.accumulate(map(len, self._lines), initial=0))
            self._unit_starts = self._starts
            return
        sizes = (len(self.encode(line)) for line in self._lines)
        self._starts = list(itertools.accumulate(sizes, initial=first))
        self._unit_starts = list(itertools.accumulate(map(self._width, self._lines), initial=0))

    def encode(self, text: str) -> bytes:
        return text.encode(self._encoding, "surrogateescape")

    def byte_range(self, span: Span, shift: int = 0) -> tuple[int, int]:
        """`shift` moves a range of lines that many further down."""
        if isinstance(span, Offsets):
            start, end = self._at_offset(span.start), self._at_offset(span.end)
            if span.same_as and self.byte_range(span.same_as) != (start, end):
                raise OutOfRangeError("the report's offsets are not on its lines")
        else:
            start = self._at(span.start_line + shift, span.start_column)
            end = self._at(span.end_line + shift, span.end_column)
        if end < start:
            raise OutOfRangeError("the fix ends before it starts")
        return start, end

    def _at_offset(self, offset: int) -> int:
        if not 0 <= offset <= self._unit_starts[-1]:
            raise OutOfRangeError(f"the file has no offset {offset}")
        if self._counting == BYTES:
            return offset
        line = bisect.bisect_right(self._unit_starts, offset, hi=len(self._lines))
        return self._at(line, offset - self._unit_starts[line - 1] + 1)

    def _at(self, line: int, column: int | None) -> int:
        if not 1 <= line <= len(self._lines):
            if (line, column) == (len(self._lines) + 1, 1):
                return len(self._data)  # How tools name the end of a file with no final newline.
            raise OutOfRangeError(f"the file has no line {line}")
        start = self._starts[line - 1]
        if column is None:
            return start + len(self.encode(self._bodies[line - 1]))
        if not 0 <= column - 1 <= self._unit_starts[line] - self._unit_starts[line - 1]:
            raise OutOfRangeError(f"line {line} has no column {column}")
        if self._is_ascii:
            return start + column - 1
        return start + self._size_of_prefix(self._lines[line - 1], column - 1)

    def _size_of_prefix(self, line: str, units: int) -> int:
        if self._counting.unit == "byte":
            return units
        if self._counting.unit == "codepoint" or line.isascii():
            return len(self.encode(line[:units]))
        prefix = line.encode("utf-16-le", "surrogatepass")[: 2 * units]
        characters = prefix.decode("utf-16-le", "surrogatepass")
        if not line.startswith(characters):
            raise OutOfRangeError("the position is in the middle of a character")
        return len(self.encode(characters))

    def _width(self, line: str) -> int:
        if self._counting.unit == "byte":
            return len(self.encode(line))
        if self._counting.unit == "utf16":
            return len(line.encode("utf-16-le", "surrogatepass")) // 2
        return len(line)


@functools.lru_cache(maxsize=16)
def scanned_text(data: bytes, counting: PositionUnits) -> ScannedText:
    return ScannedText(data, counting)


def quote_within(lines: str, first_line: int, span: Lines) -> Quote | None:
    """A quote of `span` cut from `lines`, the whole lines from `first_line` on, if it is there."""
    counting = replace(span.counting, encoding="utf-8")
    shift = first_line - 1
    inside = Lines(
        counting, span.start_line - shift, span.start_column, span.end_line - shift, span.end_column
    )
    if inside.end_line > lines.count("\n") + 1:
        return None
    data = to_bytes(lines)
    try:
        start, end = ScannedText(data, counting).byte_range(inside)
    except OutOfRangeError:
        return None
    before, old, after = map(to_text, (data[:start], data[start:end], data[end:]))
    return Quote(old, before, after, line=first_line, whole_lines=True)


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class LineIndex:
    """The lines of a file, from 0. A file that ends in a newline has an empty last line."""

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


@functools.lru_cache
def _line_end(newlines: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, sorted(newlines, key=len, reverse=True)))})")


def _without_bom(encoding: str, data: bytes) -> str:
    """The variant of a codec that neither drops a byte order mark nor adds one to each piece."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return f"{name}-{'le' if data.startswith(codecs.BOM_LE) else 'be'}"
    return name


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
