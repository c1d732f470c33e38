"""Sorts changes into the kept and the suspects, by checking prefixes. It does no I/O.

Every check is of what is kept with the next few changes in order, so the outcome is that of trying
them one at a time, wherever the cuts fall. Each cut is where the odds of a pass are most nearly
even, which is where a run tells the most.

A sieve never changes: each answer makes a new one. So the questions after the next can be worked
out, and run, before its answer is in.
"""

import functools
import heapq
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

from wfm.findings.verifying.odds import Change, Hint, hazards

Failure = TypeVar("Failure")

ALLOWANCE = 0.25
"""How many more runs than trying each change alone it may take at worst, as a share of those."""
SMALLEST_ALLOWED_FOR = 20
"""Fewer changes get the allowance of this many, or there would be too little to bisect them."""
_TRY_ALL_UP_TO = 0.7
"""At this chance of a failure, it still pays to try all that is left: a pass ends the search."""


@dataclass(frozen=True)
class Advice(Generic[Change, Failure]):
    """What the caller knows of its changes. By default, nothing."""

    hint: Callable[[Change], Hint] = lambda _: Hint()
    clues: Callable[[Sequence[Change], Failure], Mapping[Change, float]] = lambda *_: {}
    """Given changes that failed together, the chance for each that the failure points at it."""


@dataclass(frozen=True)
class Suspect(Generic[Failure]):
    failure: Failure | None
    """`None` only in a sieve that looks ahead."""
    company: int
    """How many of the kept changes were with it when it failed."""


@dataclass(frozen=True)
class Sieve(Generic[Change, Failure]):
    kept: list[Change]
    pending: list[Change]
    queue: list[Change]
    """Those of `pending` that fit together."""
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    advice: Advice[Change, Failure]
    hints: Callable[[], Mapping[Change, Hint]]
    credit: float
    """How many runs may still be spent without deciding a change."""
    refund: float
    """What a suspect adds to that, as its confirmations are part of the measure."""
    suspects: Mapping[Change, Suspect[Failure]] = field(default_factory=dict)
    decided: Sequence[tuple[Change, bool]] = ()
    clues: Mapping[Change, float] = field(default_factory=dict)
    failing: int | None = None
    """The length of the shortest prefix of `queue` that is known to fail."""
    failure: Failure | None = None

    @classmethod
    def of(
        cls,
        kept: list[Change],
        pending: list[Change],
        select: Callable[[Sequence[Change], Sequence[Change]], list[Change]],
        advice: Advice[Change, Failure],
        confirmations: int,
    ) -> Self:
        queue = select(kept, pending)
        # Not before a failure: most searches end with their first run.
        hints = functools.cache(lambda: {change: advice.hint(change) for change in pending})
        credit = ALLOWANCE * max(len(queue), SMALLEST_ALLOWED_FOR)
        return cls(kept, pending, queue, select, advice, hints, credit, ALLOWANCE * confirmations)

    @property
    def question(self) -> list[Change]:
        """What to check next, for as long as there is a `queue`."""
        return [*self.kept, *self.queue[: self._cut[0]]]

    def passed(self) -> Self:
        size, _ = self._cut
        return replace(
            self,
            kept=self.question,
            pending=_without(self.pending, self.queue[:size]),
            queue=self.queue[size:],
            decided=[*self.decided, *((change, False) for change in self.queue[:size])],
            credit=self.credit + size - 1,
            failing=self.failing and self.failing - size,
        )._settled()

    def failed(self, failure: Failure | None) -> Self:
        size, _ = self._cut
        clues = self.clues
        if failure is not None:
            found = self.advice.clues(self.question, failure)
            clues = {**clues, **{change: found.get(change, 0) for change in self.queue[:size]}}
        narrowed = replace(self, failing=size, failure=failure, clues=clues, credit=self.credit - 1)
        return narrowed._settled()

    def futures(self) -> Iterator[Self]:
        """The sieves that may follow this one, likeliest first."""
        order = itertools.count()
        frontier: list[tuple[float, int, Callable[[], Self]]] = []
        chance, sieve = 1.0, self
        while True:
            if sieve.queue:
                fails = sieve._cut[1]
                # What follows a failure is less sure, as its output may move the next cut.
                after_failure: Callable[[], Self] = functools.partial(sieve.failed, None)
                heapq.heappush(frontier, (-chance * (1 - fails), next(order), sieve.passed))
                heapq.heappush(frontier, (-chance * fails * 0.9, next(order), after_failure))
            if not frontier:
                return
            unlikelihood, _, step = heapq.heappop(frontier)
            chance, sieve = -unlikelihood, step()
            yield sieve

    def _settled(self) -> Self:
        """With the first of the queue set aside, if it is known to fail."""
        if self.failing != 1:
            return self
        suspect = self.queue[0]
        pending = _without(self.pending, [suspect])
        return replace(
            self,
            pending=pending,
            queue=self.select(self.kept, pending),
            suspects={**self.suspects, suspect: Suspect(self.failure, len(self.kept))},
            decided=[*self.decided, (suspect, True)],
            credit=self.credit + 1 + self.refund,
            failing=None,
        )

    @functools.cached_property
    def _cut(self) -> tuple[int, float]:
        """How many of the queue to check, and the chance that they fail."""
        if not (self.decided or self.failing):
            return len(self.queue), 0.5
        odds = hazards(self.decided, self.queue[: self.failing], self.hints(), self.clues)
        fails = list(itertools.accumulate(odds, lambda so_far, next: so_far + next - so_far * next))
        if self.failing:
            fails = [chance / fails[-1] for chance in fails[:-1]]
        if self.credit < 1:
            return 1, fails[0]  # Only a single change is sure to be decided by its run.
        if not self.failing and fails[-1] <= _TRY_ALL_UP_TO:
            return len(fails), fails[-1]
        size = 1 + min(range(len(fails)), key=lambda at: _waste(fails, at))
        return size, fails[size - 1]


def _waste(fails: Sequence[float], at: int) -> float:
    """How far a cut is from even odds. One beside a likely culprit will be needed anyway."""
    before = fails[at] - (fails[at - 1] if at else 0)
    after = (fails[at + 1] if at + 1 < len(fails) else 1) - fails[at]
    return abs(fails[at] - 0.5) - max(before, after) / 2


def _without(changes: Sequence[Change], unwanted: Sequence[Change]) -> list[Change]:
    gone = set(unwanted)
    return [change for change in changes if change not in gone]
