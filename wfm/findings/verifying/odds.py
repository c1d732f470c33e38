"""How likely each change is to be the next culprit. It does no I/O.

The odds decide only where the search cuts, so a wrong guess costs runs and changes no verdict.
Each source of suspicion is weighed by how well it has done so far in the same search.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

Change = TypeVar("Change", bound=Hashable)

_MOST = 0.95
_OUTCOMES_TO_KNOW_A_KIND = 1
"""So many outcomes of its own kind count for as much as all else that is known of a change."""
_SHARE_OF_KIND = 0.6
"""The rest allows for culprits that have nothing to do with their kind."""
_GAPS_TO_DOUBT_DENSITY = 3


class Hint(NamedTuple):
    """What is known of a change before any run."""

    risk: float = 1
    """Relative to that of the others."""
    kind: Hashable = None
    """Changes of one kind tend to fail together."""
    kind_failed: float = 0
    kind_tried: float = 0
    """In earlier searches."""
    suspicion: float = 0
    """The chance that it is a culprit, for a reason of its own."""


def hazards(
    decided: Sequence[tuple[Change, bool]],
    queue: Sequence[Change],
    hints: Mapping[Change, Hint],
    clues: Mapping[Change, float],
) -> Iterator[float]:
    """For each of `queue`, the chance that it fails if all before it pass.

    `decided` says which of the earlier changes failed. `clues` are the chances that the output of
    failures gives.
    """
    tally = _Tally(hints, clues)
    for change, failed in decided:
        tally.add(change, failed)
    for change in queue:
        yield tally.hazard(change)
        tally.add(change, False)


class _Tally(Generic[Change]):
    def __init__(self, hints: Mapping[Change, Hint], clues: Mapping[Change, float]) -> None:
        self._hints, self._clues = hints, clues
        self._all_risk = sum(hint.risk for hint in hints.values())
        self._failed = self._failed_in_a_row = 0
        self._risk_seen = self._risk_since_failure = 0.0
        self._kind_failed: Counter[Hashable] = Counter()
        self._kind_tried: Counter[Hashable] = Counter()
        self._pointed_at = self._pointed_rightly = 0.0

    def add(self, change: Change, failed: bool) -> None:
        hint, pointed = self._hints[change], self._pointed(change)
        self._risk_seen += hint.risk
        self._kind_tried[hint.kind] += 1
        self._pointed_at += pointed
        if failed:
            self._failed_in_a_row += self._follows_a_failure
            self._failed += 1
            self._kind_failed[hint.kind] += 1
            self._pointed_rightly += pointed
        self._risk_since_failure = 0 if failed else self._risk_since_failure + hint.risk

    def hazard(self, change: Change) -> float:
        hint = self._hints[change]
        usual = min(_MOST, hint.risk * self._density())
        if hint.kind is not None:
            failed = hint.kind_failed + self._kind_failed[hint.kind]
            tried = hint.kind_tried + self._kind_tried[hint.kind]
            own = (failed + _OUTCOMES_TO_KNOW_A_KIND * usual) / (tried + _OUTCOMES_TO_KNOW_A_KIND)
            usual += _SHARE_OF_KIND * (own - usual)
        trust = (1 + self._pointed_rightly) / (1 + self._pointed_at)
        streak = self._failed_in_a_row / (self._failed + 2) if self._follows_a_failure else 0
        return min(_MOST, max(usual + (1 - usual) * trust * self._pointed(change), streak))

    @property
    def _follows_a_failure(self) -> bool:
        return self._failed > 0 and not self._risk_since_failure

    def _pointed(self, change: Change) -> float:
        return max(self._clues.get(change, 0), self._hints[change].suspicion)

    def _density(self) -> float:
        """Culprits for each unit of risk. It starts from a guess of few, which soon fades."""
        overall = (self._failed + 0.5) / (self._risk_seen + self._all_risk / (1 + self._failed))
        # A long gap shows that the culprits so far were a cluster, and that it has ended.
        return overall / max(1, overall * self._risk_since_failure / _GAPS_TO_DOUBT_DENSITY)
