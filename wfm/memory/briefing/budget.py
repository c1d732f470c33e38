"""Chooses the pieces of a briefing that fit its budget, and lays them out. It does no I/O."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from wfm.wording import UNSAFE

_LEFT_OUT = "## Left out\n\nRead these, or ask `wfm recall QUERY`: "


@dataclass(frozen=True)
class Piece:
    """It is shown whole or not at all."""

    part: str
    text: str
    priority: float
    source: str = ""
    """The file that it comes from, if any."""


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def fit(
    title: str, pieces: Sequence[Piece], unread: Sequence[str], budget: int
) -> tuple[str, list[str]]:
    """The briefing, and the files that it lacks all or part of. `pieces` are in reading order."""
    title = title if size(title) < budget // 4 else "# Briefing"
    chosen = _choose(pieces, budget - size(title) - 1)
    if unread or len(chosen) < len(pieces):
        chosen = _choose(pieces, budget - size(title) - 1 - max(size(_LEFT_OUT) + 40, budget // 12))
    blocks = [title]
    for part, in_part in itertools.groupby((pieces[n] for n in sorted(chosen)), lambda p: p.part):
        blocks.append(f"## {part}")
        for source, own in itertools.groupby(in_part, lambda p: p.source):
            blocks += [*([_credit(source)] if source else []), *(piece.text for piece in own)]
    dropped = sorted(
        (p for n, p in enumerate(pieces) if n not in chosen), key=lambda p: -p.priority
    )
    omitted = list(dict.fromkeys([*(piece.source for piece in dropped if piece.source), *unread]))
    text = "\n\n".join(blocks)
    if omitted:
        text += f"\n\n{_LEFT_OUT}"
        text += _names(omitted, budget - size(text) - 1)
    return UNSAFE.sub("?", text) + "\n", omitted


def _choose(pieces: Sequence[Piece], room: int) -> set[int]:
    chosen: set[int] = set()
    labels: set[tuple[str, str]] = set()
    for n, piece in sorted(enumerate(pieces), key=lambda item: -item[1].priority):
        needed = {(piece.part, f"## {piece.part}")}
        needed |= {(piece.part, _credit(piece.source))} if piece.source else set()
        cost = sum(
            size(text) + 2 for text in (piece.text, *(label for _, label in needed - labels))
        )
        if cost <= room:
            room -= cost
            chosen.add(n)
            labels |= needed
    return chosen


def _credit(source: str) -> str:
    return f"From {source}:"


def _names(paths: Sequence[str], room: int) -> str:
    shown, room = [], room - len(f", and {len(paths):,} more files")
    for path in paths:
        if (room := room - size(path) - 2) < 0:
            break
        shown.append(path)
    rest = len(paths) - len(shown)
    return ", ".join(
        [*shown, *([f"and {rest:,} more files" if shown else f"{rest:,} files"] if rest else [])]
    )
