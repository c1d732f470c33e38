"""Decides when two findings are the same, for `implement` and for workflow runs alike.

The engine replays this rule whenever it reads a log, so it imports nothing that is slow to load.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar

Value = TypeVar("Value")

_SHARED_WORDS = 0.6
"""Two titles are similar if they share more than this part of the shorter one's words."""
_MAX_LINES = 50
"""A longer finding is compared by its first lines."""


class Identity(NamedTuple):
    """The parts of a finding that `is_duplicate` compares."""

    path: str | None
    line_start: int | None
    line_end: int | None
    category: str
    subject: str
    """The finding's title, or the code that it quotes."""
    fix: Hashable = None
    """`None` if the finding has no fix, or if a repeat may bring another one."""

    @classmethod
    def from_record(cls, finding: Mapping[str, Any], subject: str, fix: Hashable = None) -> Self:
        """The identity of a finding as a run's log stores it."""
        place = finding["file_path"], finding["line_start"], finding.get("line_end")
        return cls(*place, finding["category"], subject, fix)

    @property
    def exact_key(self) -> Hashable:
        return self.path, self.line_start, self.category, self.subject

    @property
    def lines(self) -> range:
        first = self.line_start or 0
        return range(first, min(self.line_end or first, first + _MAX_LINES) + 1)


def is_duplicate(a: Identity, b: Identity, *, reworded: bool = False) -> bool:
    """Two findings with fixes are the same if their fixes are. Otherwise their wording decides.

    `reworded` is for findings from different authors, who may describe one problem in different
    words. Those must share a line, and then the category or a similar title is enough.
    """
    if reworded and (a.path != b.path or set(a.lines).isdisjoint(b.lines)):
        return False
    if a.fix is not None and b.fix is not None:
        return a.fix == b.fix
    if reworded:
        return a.category == b.category or _are_similar(a.subject, b.subject)
    return a.exact_key == b.exact_key


class DuplicateIndex(Generic[Value]):
    """Looks up a finding's duplicates without comparing it with every known finding."""

    def __init__(self, *, reworded: bool = False) -> None:
        self._reworded = reworded
        self._known: defaultdict[Hashable, list[tuple[Identity, Value]]] = defaultdict(list)

    def add(self, identity: Identity, value: Value) -> None:
        for key in self._keys(identity):
            self._known[key].append((identity, value))

    def find(self, identity: Identity) -> Iterator[Value]:
        """The values that were added for duplicates of `identity`. One may come several times."""
        for key in self._keys(identity):
            for other, value in self._known.get(key, ()):
                if is_duplicate(other, identity, reworded=self._reworded):
                    yield value

    def _keys(self, identity: Identity) -> list[Hashable]:
        if self._reworded:
            return [(identity.path, line) for line in identity.lines]
        return [identity.exact_key, *([] if identity.fix is None else [identity.fix])]


def _are_similar(title: str, other: str) -> bool:
    ours, theirs = (set(re.findall(r"\w{3,}", text.lower())) for text in (title, other))
    return len(ours & theirs) > _SHARED_WORDS * min(len(ours), len(theirs))
