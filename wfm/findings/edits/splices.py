"""The editing core: replacements of byte ranges. It does no I/O.

Every range refers to the original bytes, so the order in which fixes are chosen never moves
another fix's target, and any compatible subset can be applied in one sweep. Two splices are
compatible if they are identical, and then land once, or if they share no byte. Two different
insertions at one point are not, as nothing says which goes first.
"""

import bisect
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from wfm.git.modes import mode_of, with_mode

Owner = TypeVar("Owner")

_position = operator.attrgetter("path", "start", "end")


class Splice(NamedTuple):
    path: str
    start: int
    end: int
    new: bytes | None
    """`None` deletes the file. `WithMode` also sets the file's mode."""

    @property
    def only_sets_mode(self) -> bool:
        return self.start == self.end and not self.new and mode_of(self.new) is not None


def overlaps(a: Splice, b: Splice) -> bool:
    if a.path != b.path or a == b:
        return False
    if a.new is None or b.new is None:
        return True
    if a.only_sets_mode or b.only_sets_mode:
        return False
    return (a.start < b.end and b.start < a.end) or a.start == a.end == b.start == b.end


def consolidate(splices: Iterable[Splice]) -> tuple[Splice, ...]:
    """One fix's splices, sorted, with insertions at one point joined in the order given."""
    joined: list[Splice] = []
    for splice in sorted(splices, key=_position):
        last = joined[-1] if joined else None
        if last and last.path == splice.path and (last.only_sets_mode or splice.only_sets_mode):
            joined.append(splice)
        elif last and _position(last) == _position(splice) and splice.start == splice.end:
            joined[-1] = last._replace(new=(last.new or b"") + (splice.new or b""))
        elif last and overlaps(last, splice):
            raise ValueError("the fix's own edits overlap")
        elif splice != last:
            joined.append(splice)
    return tuple(joined)


def by_path(splices: Iterable[Splice]) -> Iterator[tuple[str, list[Splice]]]:
    """Compatible splices, file by file, each once and in order."""
    ordered = sorted(set(splices), key=_position)
    for path, group in itertools.groupby(ordered, key=operator.attrgetter("path")):
        yield path, list(group)


def apply(data: bytes | None, ordered: Iterable[Splice]) -> bytes | None:
    """`data` with one file's compatible splices. `None` is a file that does not exist."""
    original, pieces, position = data or b"", [], 0
    for splice in ordered:
        if splice.new is None:
            return None
        pieces += [original[position : splice.start], splice.new]
        position = splice.end
    return with_mode(b"".join([*pieces, original[position:]]), mode_of(data, *pieces))


def applied_ranges(ordered: Iterable[Splice]) -> dict[Splice, tuple[int, int]]:
    """The range that each of one file's splices occupies once they are all applied."""
    places, growth = {}, 0
    for splice in ordered:
        start, size = splice.start + growth, len(splice.new or b"")
        places[splice] = (start, start + size)
        growth += size - (splice.end - splice.start)
    return places


class TakenRanges(Generic[Owner]):
    """The byte ranges that a set of compatible fixes edits."""

    def __init__(self) -> None:
        self._taken: defaultdict[str, list[Splice]] = defaultdict(list)
        self._owners: dict[Splice, Owner] = {}

    def overlapping_owner(self, splices: Iterable[Splice]) -> Owner | None:
        """The owner of a range that overlaps one of `splices`."""
        for splice in splices:
            taken = self._taken[splice.path]
            # Taken ranges are disjoint and sorted, so only the neighbours can overlap first.
            index = bisect.bisect_left(taken, _position(splice), key=_position)
            for neighbour in taken[max(index - 1, 0) : index + 2]:
                if overlaps(splice, neighbour):
                    return self._owners[neighbour]
        return None

    def take(self, splices: Iterable[Splice], owner: Owner) -> None:
        for splice in splices:
            if splice not in self._owners:
                self._owners[splice] = owner
                bisect.insort(self._taken[splice.path], splice, key=_position)
