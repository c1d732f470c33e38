"""Reorders a history of fixes so that some of them come last, with the same final contents.

The steps are taken in order. The kept splices of each move back past the held splices of its own
step and of every earlier one, and both sides shift. A fix that cannot move is held as well.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice, applied_ranges, by_path
from wfm.findings.plan import Fix, Step, splices_of

_Shifted = dict[Splice, Splice]
"""One file's splices in order, each as its fix has it and as it now stands."""
_Layer = dict[str, _Shifted]
"""Splices that are applied together, by path."""


class Reordered(NamedTuple):
    first: list[Step]
    last: list[Step]
    original: dict[Fix, Fix]
    """For each fix in these steps, the one that it came from."""


class _Entry(NamedTuple):
    """A splice among the kept and held splices of one file, all relative to the same text."""

    is_held: bool
    original: Splice
    splice: Splice


class _StuckError(Exception):
    def __init__(self, splices: Iterable[Splice]) -> None:
        self.splices = set(splices)
        """The kept splices that cannot go first."""


def hold_back(steps: Sequence[Step], held: Collection[Fix]) -> Reordered:
    """The same history with `held` last, and with them the fixes that cannot go before them.

    A splice that a held fix shares with a kept one lands with the kept one. A held fix that has
    no other gets a splice that changes nothing, in a final step.
    """
    if not steps:
        return Reordered([], [], {})
    late = set(held)
    kept_layers: list[_Layer] = []
    held_layers: list[_Layer] = []
    created_or_deleted: set[str] = set()
    for before, fixes in steps:
        late.update(fix for fix in fixes if not created_or_deleted.isdisjoint(fix.paths))
        kept, held_layers = _move_back(fixes, late, held_layers)
        kept_layers.append(kept)
        created_or_deleted.update(
            splice.path
            for shifted in held_layers[-1].values()
            for splice in shifted
            if splice.new is None or before[splice.path] is None
        )
    result, contents = Reordered([], [], {}), steps[0][0]
    emptied = []
    for is_held, layers in enumerate((kept_layers, held_layers)):
        for (_, fixes), layer in zip(steps, layers, strict=True):
            moved = {fix: _splices_in(layer, fix) for fix in fixes if (fix in late) == is_held}
            emptied += [fix for fix, splices in moved.items() if fix.splices and not splices]
            moved = {fix: splices for fix, splices in moved.items() if splices or not fix.splices}
            contents = _add_step(result, contents, moved, is_held=bool(is_held))
    unchanged = {fix: (_no_change(contents, min(fix.paths)),) for fix in emptied}
    _add_step(result, contents, unchanged, is_held=True)
    return result


def _add_step(
    result: Reordered, before: Contents, moved: Mapping[Fix, tuple[Splice, ...]], *, is_held: bool
) -> Contents:
    if not moved:
        return before
    copies = {Fix(list(fix.findings), own, fix.blockers): fix for fix, own in moved.items()}
    result.original.update(copies)
    (result.last if is_held else result.first).append((before, list(copies)))
    return before.with_splices(splices_of(copies))


def _splices_in(layer: _Layer, fix: Fix) -> tuple[Splice, ...]:
    return tuple(layer[s.path][s] for s in fix.splices if s in layer.get(s.path, ()))


def _no_change(contents: Contents, path: str) -> Splice:
    return Splice(path, 0, 0, None if contents[path] is None else b"")


def _move_back(
    fixes: Sequence[Fix], late: set[Fix], earlier: list[_Layer]
) -> tuple[_Layer, list[_Layer]]:
    """One step's kept splices, and the held layers that follow them. Adds to `late`."""
    while True:
        try:
            kept, own = _separate(fixes, late)
            layers = [own]
            for layer in reversed(earlier):
                kept, shifted = _swap(layer, kept)
                layers.append(shifted)
        except _StuckError as stuck:
            late.update(fix for fix in fixes if not stuck.splices.isdisjoint(fix.splices))
        else:
            return kept, layers[::-1]


def _separate(fixes: Sequence[Fix], late: set[Fix]) -> tuple[_Layer, _Layer]:
    kept = set(splices_of(fix for fix in fixes if fix not in late))
    return _kept_then_held(
        {
            path: [_Entry(splice not in kept, splice, splice) for splice in ordered]
            for path, ordered in by_path(splices_of(fixes))
        }
    )


def _swap(held: _Layer, kept: _Layer) -> tuple[_Layer, _Layer]:
    """Turn "held, then kept" into "kept, then held"."""
    stuck: list[Splice] = []
    files = {path: _merged(held[path], kept[path], stuck) for path in held.keys() & kept.keys()}
    if stuck:
        raise _StuckError(stuck)
    first, second = _kept_then_held(files)
    return kept | first, held | second


def _merged(held: _Shifted, kept: _Shifted, stuck: list[Splice]) -> list[_Entry]:
    """Both in order, relative to the text before `held`. Adds to `stuck` what cannot move."""
    written = applied_ranges(held.values())
    waiting = [_Entry(True, *pair) for pair in reversed(held.items())]
    entries, growth = [], 0
    for original, splice in kept.items():
        while waiting and written[waiting[-1].splice][1] <= splice.start:
            entries.append(waiting.pop())
            growth += _growth(entries[-1].splice)
        edits_held_text = bool(waiting) and written[waiting[-1].splice][0] < splice.end
        if edits_held_text or (splice.new is None and held):
            stuck.append(original)
        entries.append(_Entry(False, original, _shift(splice, -growth)))
    return [*entries, *reversed(waiting)]


def _kept_then_held(files: dict[str, list[_Entry]]) -> tuple[_Layer, _Layer]:
    kept: _Layer = {}
    held: _Layer = {}
    stuck: list[Splice] = []
    for path, entries in files.items():
        kept[path], held[path], growth = {}, {}, 0
        shifted = []
        for entry in entries:
            splice = _shift(entry.splice, growth) if entry.is_held else entry.splice
            growth += 0 if entry.is_held else _growth(splice)
            (held if entry.is_held else kept)[path][entry.original] = splice
            shifted.append(entry._replace(splice=splice))
        stuck += _colliding(shifted)
    if stuck:
        raise _StuckError(stuck)
    return kept, held


def _colliding(entries: list[_Entry]) -> Iterator[Splice]:
    """The kept splices that put two insertions of one layer at one point."""
    for is_held in (False, True):
        side = [n for n, entry in enumerate(entries) if entry.is_held == is_held]
        for left, right in itertools.pairwise(side):
            if entries[left].splice.start == entries[right].splice.end:
                yield from (e.original for e in entries[left : right + 1] if not e.is_held)


def _growth(splice: Splice) -> int:
    return len(splice.new or b"") - (splice.end - splice.start)


def _shift(splice: Splice, by: int) -> Splice:
    return Splice(splice.path, splice.start + by, splice.end + by, splice.new) if by else splice
