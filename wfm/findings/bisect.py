"""Finds the changes that break a check, and keeps the rest. It does no I/O.

Try everything at once. If that fails, look for the shortest failing prefix on top of what is
already accepted: its last change is a suspect, and all before it are accepted. Each accepted set
has itself passed, so a change that fails only together with another is caught like any other.
The `Sieve` chooses the prefixes.

Nothing is blamed on one failure. At the end each suspect is tried again on top of all that was
kept, several times in a row. One pass acquits it: the failure was a flake, or the change needed
one that came later.
"""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Self, TypeVar

# MERGED findings.verifying.odds: How likely each change is to be the next culprit. It does no I/O.
#
# The odds decide only where the search cuts, so a wrong guess costs runs and changes no verdict.
# Each source of suspicion is weighed by how well it has done so far in the same search.


Change = TypeVar("Change", bound=Hashable)

_MOST = 0.95
_OUTCOMES_TO_KNOW_A_KIND = 1
"""So many outcomes of its own kind count for as much as all else that is known of a change."""
_SHARE_OF_KIND = 0.6
"""The rest allows for culprits that have nothing to do with their kind."""
_GAPS_TO_DOUBT_DENSITY = 3


class Prior(NamedTuple):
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


def _failure_chances(
    decided: Sequence[tuple[Change, bool]],
    queue: Sequence[Change],
    hints: Mapping[Change, Prior],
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
    def __init__(self, hints: Mapping[Change, Prior], clues: Mapping[Change, float]) -> None:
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


# MERGED findings.verifying.sieve: Sorts changes into the kept and the suspects, by checking
# prefixes. It does no I/O.
#
# Every check is of what is kept with the next few changes in order, so the outcome is that of
# trying
# them one at a time, wherever the cuts fall. Each cut is where the odds of a pass are most nearly
# even, which is where a run tells the most.
#
# A sieve never changes: each answer makes a new one. So the questions after the next can be worked
# out, and run, before its answer is in.


Failure = TypeVar("Failure")

ALLOWANCE = 0.25
"""How many more runs than trying each change alone it may take at worst, as a share of those."""
SMALLEST_ALLOWED_FOR = 20
"""Fewer changes get the allowance of this many, or there would be too little to bisect them."""
_TRY_ALL_UP_TO = 0.7
"""At this chance of a failure, it still pays to try all that is left: a pass ends the search."""


@dataclass(frozen=True)
class Heuristics(Generic[Change, Failure]):
    """What the caller knows of its changes. By default, nothing."""

    hint: Callable[[Change], Prior] = lambda _: Prior()
    clues: Callable[[Sequence[Change], Failure], Mapping[Change, float]] = lambda *_: {}
    """Given changes that failed together, the chance for each that the failure points at it."""


@dataclass(frozen=True)
class _Suspect(Generic[Failure]):
    failure: Failure | None
    """`None` only in a sieve that looks ahead."""
    company: int
    """How many of the kept changes were with it when it failed."""


@dataclass(frozen=True)
class Bisection(Generic[Change, Failure]):
    kept: list[Change]
    pending: list[Change]
    queue: list[Change]
    """Those of `pending` that fit together."""
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    advice: Heuristics[Change, Failure]
    hints: Callable[[], Mapping[Change, Prior]]
    credit: float
    """How many runs may still be spent without deciding a change."""
    refund: float
    """What a suspect adds to that, as its confirmations are part of the measure."""
    suspects: Mapping[Change, _Suspect[Failure]] = field(default_factory=dict)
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
        advice: Heuristics[Change, Failure],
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
        chance, bisection = 1.0, self
        while True:
            if bisection.queue:
                fails = bisection._cut[1]
                # What follows a failure is less sure, as its output may move the next cut.
                after_failure: Callable[[], Self] = functools.partial(bisection.failed, None)
                heapq.heappush(frontier, (-chance * (1 - fails), next(order), bisection.passed))
                heapq.heappush(frontier, (-chance * fails * 0.9, next(order), after_failure))
            if not frontier:
                return
            unlikelihood, _, step = heapq.heappop(frontier)
            chance, bisection = -unlikelihood, step()
            yield bisection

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
            suspects={**self.suspects, suspect: _Suspect(self.failure, len(self.kept))},
            decided=[*self.decided, (suspect, True)],
            credit=self.credit + 1 + self.refund,
            failing=None,
        )

    @functools.cached_property
    def _cut(self) -> tuple[int, float]:
        """How many of the queue to check, and the chance that they fail."""
        if not (self.decided or self.failing):
            return len(self.queue), 0.5
        odds = _failure_chances(self.decided, self.queue[: self.failing], self.hints(), self.clues)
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


CONFIRMATIONS = 2
CONFIRMATIONS_AFTER_AN_ACQUITTAL = 5

Probe = tuple[Sequence[Change], int]
"""Changes to check, and which attempt at them it is."""


@dataclass
class SearchResult(Generic[Change, Failure]):
    """A change in neither never had its turn."""

    kept: list[Change] = field(default_factory=list)
    blamed: dict[Change, Failure] = field(default_factory=dict)


def search(
    changes: Sequence[Change],
    check: Callable[[Sequence[Change], int], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]] = lambda _, c: list(c),
    *,
    confirmations: int = CONFIRMATIONS,
    advice: Heuristics[Change, Failure] | None = None,
) -> SearchResult[Change, Failure]:
    """Keep as many of `changes` as `check` allows. The empty set is taken to pass.

    `check(changes, attempt)` gives a failure or `None`; each attempt must be a run of its own.
    `select(kept, candidates)` picks candidates that fit with `kept` and with those picked before.
    """
    return search_ahead(
        changes, lambda now, _: check(*now), select, confirmations=confirmations, advice=advice
    )


def search_ahead(
    changes: Sequence[Change],
    ask: Callable[[Probe[Change], Iterator[Probe[Change]]], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]],
    *,
    confirmations: int = CONFIRMATIONS,
    advice: Heuristics[Change, Failure] | None = None,
) -> SearchResult[Change, Failure]:
    """`search`, where each question comes with those that may follow it, likeliest first.

    `ask` may start on as many of them as it likes. The search asks the same whatever it does.
    """
    return _Search(list(changes), ask, select, confirmations, advice or Heuristics()).run()


@dataclass
class _Search(Generic[Change, Failure]):
    pending: list[Change]
    ask: Callable[[Probe[Change], Iterator[Probe[Change]]], Failure | None]
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    confirmations: int
    advice: Heuristics[Change, Failure]
    verdict: SearchResult[Change, Failure] = field(default_factory=SearchResult)
    failing_sets: dict[Change, int] = field(default_factory=dict)
    """For each suspect, how many of the kept changes were with it when it failed."""

    def run(self) -> SearchResult[Change, Failure]:
        while True:
            self._sift()
            if not self._acquit_someone():
                return self.verdict

    def _sift(self) -> None:
        kept = self.verdict.kept
        bisection = Bisection.of(kept, self.pending, self.select, self.advice, self.confirmations)
        while bisection.queue:
            failure = self.ask((bisection.question, 0), self._after(bisection))
            bisection = bisection.passed() if failure is None else bisection.failed(failure)
        self.verdict.kept, self.pending = bisection.kept, bisection.pending
        for change, suspect in bisection.suspects.items():
            assert suspect.failure is not None
            self.verdict.blamed[change] = suspect.failure
            self.failing_sets[change] = suspect.company

    def _after(self, bisection: Bisection[Change, Failure]) -> Iterator[Probe[Change]]:
        for future in bisection.futures():
            if future.queue:
                yield future.question, 0
            else:
                yield from self._confirming(future.kept, future.suspects)

    def _confirming(
        self, kept: Sequence[Change], suspects: Iterable[Change]
    ) -> Iterator[Probe[Change]]:
        for suspect in suspects:
            if self.select(kept, [suspect]):
                yield from self._attempts(kept, suspect)

    def _attempts(self, company: Sequence[Change], suspect: Change) -> list[Probe[Change]]:
        changes = [*company, suspect]
        return [(changes, attempt) for attempt in range(1, self.confirmations + 1)]

    def _acquit_someone(self) -> bool:
        kept, blamed = self.verdict.kept, self.verdict.blamed
        suspects = list(blamed)
        for turn, suspect in enumerate(suspects, start=1):
            # If an overlapping change has taken its place, retry it as it stood then.
            fits = bool(self.select(kept, [suspect]))
            company = kept if fits else kept[: self.failing_sets[suspect]]
            if fits and self._passes_with_followers(suspect):
                del blamed[suspect]
            elif not self._confirm(suspect, company, suspects[turn:]):
                del blamed[suspect]
                (kept if fits else self.pending).append(suspect)
                self.confirmations = max(self.confirmations, CONFIRMATIONS_AFTER_AN_ACQUITTAL)
        return len(blamed) < len(suspects)

    def _passes_with_followers(self, suspect: Change) -> bool:
        """A rename fails until its callers, which wait for it, have followed."""
        kept = self.verdict.kept
        together = self.select(kept, [suspect, *self.pending])
        if len(together) < 2:
            return False
        if self.ask(([*kept, *together], 0), iter(self._attempts(kept, suspect))) is not None:
            return False
        kept += together
        self.pending = [change for change in self.pending if change not in together]
        return True

    def _confirm(self, suspect: Change, company: Sequence[Change], later: list[Change]) -> bool:
        attempts = self._attempts(company, suspect)
        for made, question in enumerate(attempts, start=1):
            likely = itertools.chain(attempts[made:], self._confirming(self.verdict.kept, later))
            if (failure := self.ask(question, likely)) is None:
                return False
            self.verdict.blamed[suspect] = failure
        return True
