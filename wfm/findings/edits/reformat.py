"""Takes from a formatter's output what concerns the lines that fixes changed. It does no I/O."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.git.diff import changed_lines

_LAYOUT = re.compile(rb"""[\s"',;()\\]+""")


class _Piece(NamedTuple):
    """Some lines, and what the formatter makes of them."""

    lines: range
    old: list[bytes]
    new: list[bytes]

    @property
    def is_blank(self) -> bool:
        return not b"".join([*self.old, *self.new]).strip()

    @property
    def reindents(self) -> bool:
        firsts = [side[0] for side in (self.old, self.new) if side and side[0].strip()]
        return len({line[: len(line) - len(line.lstrip())] for line in firsts}) > 1


def without_layout(text: bytes) -> bytes:
    """`text` less what formatters change: spacing, quotes, parentheses and separators."""
    return _LAYOUT.sub(b"", text)


def format_changes(base: bytes, base_formatted: bytes, fixed: bytes, formatted: bytes) -> bytes:
    """`fixed` as formatted, except for the lines that were unformatted and that no fix changed."""
    if base == base_formatted:
        return formatted
    untidy, changed = _untidy_lines(base, base_formatted), list(changed_lines(base, fixed))
    lines, origin = _lines(fixed), dict(_unchanged_lines(changed, len(_lines(base))))
    near = {n for _, added in changed for n in range(added.start - 1, added.stop + 1)}
    protected = {n for n, was in origin.items() if was in untidy}
    gaps = {n + side for n, was in origin.items() for side in (0, 1) if was + side - 0.5 in untidy}

    def is_wanted(piece: _Piece) -> bool:
        if not piece.lines:
            return piece.lines.start not in gaps and (
                piece.lines.start in near or not piece.is_blank
            )
        return protected.isdisjoint(piece.lines) and not (
            piece.is_blank and near.isdisjoint(piece.lines)
        )

    for hunk in reversed(list(_hunks(fixed, formatted))):
        # A line keeps the indentation of the block around it.
        keeps_indent = any(piece.reindents and not is_wanted(piece) for piece in hunk)
        for piece in reversed(hunk):
            if is_wanted(piece) and not (keeps_indent and piece.reindents):
                lines[piece.lines.start : piece.lines.stop] = piece.new
    return b"".join(lines)


def _untidy_lines(data: bytes, formatted: bytes) -> set[float]:
    """The lines that the formatter changes. Where it inserts one, the number is halfway."""
    pieces = (piece for hunk in _hunks(data, formatted) for piece in hunk)
    return {n for piece in pieces for n in piece.lines or [piece.lines.start - 0.5]}


def _unchanged_lines(changed: list[tuple[range, range]], size: int) -> Iterator[tuple[int, int]]:
    """Each line that both versions have: its new number, then its old."""
    old = new = 0
    for removed, added in [*changed, (range(size, size), range(0))]:
        yield from ((new + n, old + n) for n in range(removed.start - old))
        old, new = removed.stop, added.stop


def _hunks(data: bytes, formatted: bytes) -> Iterator[list[_Piece]]:
    ours, theirs = _lines(data), _lines(formatted)
    for removed, added in changed_lines(data, formatted):
        old, new = ours[removed.start : removed.stop], theirs[added.start : added.stop]
        yield list(_pieces(old, new, removed.start))


def _pieces(old: list[bytes], new: list[bytes], first: int) -> Iterator[_Piece]:
    """Cut a hunk at each line end where both sides have had the same amount of code."""
    i = j = 0
    while i < len(old) or j < len(new):
        a, b = _past_blank(old, i), _past_blank(new, j)
        if (a, b) == (i, j):
            a, b = _next_cut(old, new, i, j)
        if old[i:a] != new[j:b]:
            yield _Piece(range(first + i, first + a), old[i:a], new[j:b])
        i, j = a, b


def _next_cut(old: list[bytes], new: list[bytes], i: int, j: int) -> tuple[int, int]:
    lead, start = 0, i
    while i == start or lead:
        if lead <= 0 and i < len(old):
            lead, i = lead + len(without_layout(old[i])), i + 1
        elif lead > 0 and j < len(new):
            lead, j = lead - len(without_layout(new[j])), j + 1
        else:
            return len(old), len(new)
    return _past_punctuation(old, i), _past_punctuation(new, j)


def _past_blank(lines: list[bytes], at: int) -> int:
    return next((n for n in range(at, len(lines)) if lines[n].strip()), len(lines))


def _past_punctuation(lines: list[bytes], at: int) -> int:
    """A closing parenthesis on a line of its own goes with the lines before it."""
    rest = (n for n in range(at, len(lines)) if without_layout(lines[n]) or not lines[n].strip())
    return next(rest, len(lines))


def _lines(data: bytes) -> list[bytes]:
    """As git splits them, at LF only."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
