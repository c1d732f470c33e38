"""Fits the briefing's pieces into a budget of bytes, with room reserved for each part.

Urgent pieces go in first. Then the parts take turns, each at a rate set by its share, so that no
part can crowd out another. A part stops at its limit even if room is left.
"""

import functools
import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wfm.memory.documents import clean_line
from wfm.text import UNSAFE_CHARACTERS

LISTED = 8
_NOTE_ID = re.compile(r"\[\w+ [0-9a-f]{8}\]$")
_LEFT_OUT = "## Left out\n\nRead these, or ask `wfm recall QUERY`: "


class Part(NamedTuple):
    title: str
    share: float
    """The fraction of the budget that is reserved for it. With 0, it gets what is left."""
    limit: float
    """The fraction past which it takes no further piece."""


@dataclass(frozen=True)
class Piece:
    """Text that is shown whole or not at all."""

    text: str
    labels: tuple[str, ...] = ()
    """The lines that it stands under, outermost first. Pieces share them."""
    source: str = ""
    position: int = 0
    """Orders the pieces that have the same labels."""
    urgency: int = 0


Parts = Sequence[tuple[Part, Sequence[Piece]]]
"""The parts in reading order, each with its pieces, best first."""


def fit(title: str, parts: Parts, unread: Sequence[str], budget: int) -> tuple[str, list[str]]:
    """Lay out the pieces that fit. Returns the text, and the files that it omits wholly or partly.

    `unread` are the files that have more than their pieces.
    """
    title = title if size(title) < budget // 4 else "# Briefing"
    room, for_list = budget - size(title) - 1, max(size(_LEFT_OUT) + 40, budget // 20)
    selection = _Selection(parts, room, budget)
    if unread or selection.omitted():
        selection = _Selection(parts, room - for_list, budget)
    blocks = [title]
    for p, (part, pieces) in enumerate(parts):
        if shown := [piece for n, piece in enumerate(pieces) if (p, n) in selection.chosen]:
            blocks += [f"## {part.title}", "\n".join(_lines(shown, 0)).strip("\n")]
    omitted, text = list(dict.fromkeys([*selection.omitted(), *unread])), "\n\n".join(blocks)
    if omitted:
        text += f"\n\n{_LEFT_OUT}{_list_paths(omitted, for_list - size(_LEFT_OUT) - 2)}"
    return UNSAFE_CHARACTERS.sub("?", text) + "\n", omitted


def bullet_list(
    rows: Sequence[str], *labels: str, urgency: int = 0, limit: int = LISTED, rest: str = ""
) -> Iterator[Piece]:
    """The first rows of a list, and how many more there are. Only the very first is urgent."""
    more = [f"and {len(rows) - limit:,} more{rest}"] if len(rows) > limit else []
    for n, row in enumerate([*rows[:limit], *more]):
        yield Piece(f"- {clean_line(row, 400)}", labels, urgency=0 if n else urgency)


@functools.lru_cache(maxsize=4096)
def gist(text: str) -> str:
    """The text without markup, case or a note's id. A file's text is shown once for each gist."""
    return " ".join(re.findall(r"[^\W_]+|[<>=]", _NOTE_ID.sub("", text).lower()))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


class _Selection:
    """The pieces that fit in `room` bytes, each by the index of its part and its own."""

    def __init__(self, parts: Parts, room: int, budget: int) -> None:
        self._parts, self._room = parts, room
        self._used = [0] * len(parts)
        self._labels: set[tuple[object, ...]] = set()
        self._said: set[str] = set()
        self.chosen: set[tuple[int, int]] = set()
        places = [(p, n) for p, (_, pieces) in enumerate(parts) for n in range(len(pieces))]
        for p, n in sorted(places, key=lambda at: -parts[at[0]][1][at[1]].urgency):
            if parts[p][1][n].urgency:
                self._add(p, n)
        waiting = {p: deque(range(len(pieces))) for p, (_, pieces) in enumerate(parts) if pieces}
        while waiting:
            p = min(waiting, key=self._turn)
            if waiting[p] and self._used[p] < parts[p][0].limit * budget:
                self._add(p, waiting[p].popleft())
            else:
                del waiting[p]

    def omitted(self) -> list[str]:
        """The files with a piece whose text is not shown."""
        pieces = (piece for _, pieces in self._parts for piece in pieces if piece.source)
        return [piece.source for piece in pieces if gist(piece.text) not in self._said]

    def _turn(self, p: int) -> float:
        share = self._parts[p][0].share
        return self._used[p] / share if share else math.inf

    def _add(self, p: int, n: int) -> None:
        part, piece = self._parts[p][0], self._parts[p][1][n]
        if (p, n) in self.chosen or (piece.source and gist(piece.text) in self._said):
            return
        lines = (f"## {part.title}\n", *piece.labels)
        labels = {(p, *lines[: depth + 1]): line for depth, line in enumerate(lines)}
        new = (line for key, line in labels.items() if key not in self._labels)
        if (cost := size(piece.text) + 1 + sum(size(line) + 2 for line in new)) <= self._room:
            self._room -= cost
            self._used[p] += cost
            self._labels.update(labels)
            self._said.add(gist(piece.text))
            self.chosen.add((p, n))


def _lines(pieces: Sequence[Piece], depth: int) -> Iterator[str]:
    """The pieces that have no further label, and then the rest under theirs."""
    own = (piece for piece in pieces if len(piece.labels) == depth)
    yield from (piece.text for piece in sorted(own, key=lambda piece: piece.position))
    deeper = [piece for piece in pieces if len(piece.labels) > depth]
    for label in dict.fromkeys(piece.labels[depth] for piece in deeper):
        yield label if depth else f"\n{label}"
        yield from _lines([piece for piece in deeper if piece.labels[depth] == label], depth + 1)


def _list_paths(paths: Sequence[str], room: int) -> str:
    shown, room = [], room - len(f", and {len(paths):,} more files")
    for path in paths:
        if (room := room - size(path) - 2) < 0:
            break
        shown.append(path)
    rest = len(paths) - len(shown)
    return ", ".join(
        [*shown, *([f"and {rest:,} more files" if shown else f"{rest:,} files"] if rest else [])]
    )
