"""Finds the changes that break a check, and keeps the rest. It does no I/O.

All changes are tried at once. If that fails, a `Bisection` looks for the shortest failing prefix on
top of the accepted changes: its last change is a suspect, and all before it are accepted. Each
accepted set has itself passed, so a change that fails only together with another is caught too.

Nothing is blamed on one failure. At the end each suspect is tried again on top of all that was
kept, several times in a row. One pass clears it: the failure was flaky, or the change needed a
later one. Suspects that may need each other are also tried together.

Where one culprit is expected, `isolate` finds it by leaving the likeliest changes out.
"""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Self, TypeVar

Change = TypeVar("Change", bound=Hashable)

_MAX_CHANCE = 0.95
_OUTCOMES_TO_KNOW_A_KIND = 1
"""How many outcomes of a change's kind weigh as much as all its other evidence."""
_SHARE_OF_KIND = 0.6
"""The weight of a change's kind. The rest allows for culprits that are unrelated to theirs."""
_GAPS_TO_DOUBT_DENSITY = 3

Failure = TypeVar("Failure")

ALLOWANCE = 0.25
"""The worst-case excess of runs over trying each change alone, as a share of those runs."""
SMALLEST_ALLOWED_FOR = 20
"""A smaller search gets the allowance of this many changes, or it could not bisect at all."""
_TRY_ALL_UP_TO = 0.7
"""Up to this chance of a failure, all remaining changes are tried at once."""

CONFIRMATIONS = 2
CONFIRMATIONS_AFTER_A_FLAKE = 7
_MOST_GROUPS, _MOST_TO_PAIR = 40, 5

Probe = tuple[Sequence[Change], int]
"""The changes to check, and the number of the attempt."""


class Prior(NamedTuple):
    """What is known of a change before any run."""

    risk: float = 1
    """The risk of failure, relative to that of the other changes."""
    kind: Hashable = None
    """Changes of one kind tend to fail together."""
    kind_failed: float = 0
    kind_tried: float = 0
    """`kind_failed` and `kind_tried` count outcomes in earlier searches."""
    suspicion: float = 0
    """The chance that this particular change is a culprit."""


@dataclass(frozen=True)
class Heuristics(Generic[Change, Failure]):
    """What the caller knows about its changes. `prior` and `hints` only save runs."""

    prior: Callable[[Change], Prior] = lambda _: Prior()
    hints: Callable[[Sequence[Change], Failure], Mapping[Change, float]] = lambda *_: {}
    """Given changes that failed together, the chance for each that it caused the failure."""
    may_need: Callable[[Change, Change], bool] = lambda *_: False
    """Whether two changes that each fail alone might pass together."""


@dataclass(frozen=True)
class _Suspect(Generic[Failure]):
    failure: Failure | None
    """`None` only in a speculative bisection."""
    alongside: int
    """How many of the kept changes were with it when it failed."""


@dataclass
class SearchResult(Generic[Change, Failure]):
    """The result of a search. A change that is neither kept nor blamed was never tried."""

    kept: list[Change] = field(default_factory=list)
    blamed: dict[Change, Failure] = field(default_factory=dict)


@dataclass(frozen=True)
class Bisection(Generic[Change, Failure]):
    """Sorts changes into the kept and the suspects, by checking prefixes of a queue.

    Each check is of the kept changes with the next few in order, so the result is that of trying
    them one at a time. Each split is where a pass and a failure are about equally likely.

    The state is immutable, so later probes can be worked out and run before an answer is in.
    """

    kept: list[Change]
    pending: list[Change]
    queue: list[Change]
    """The pending changes that fit together."""
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    heuristics: Heuristics[Change, Failure]
    priors: Callable[[], Mapping[Change, Prior]]
    credit: float
    """How many runs may still be spent without deciding a change."""
    refund: float
    """The credit that a suspect earns, since the baseline includes its confirmations."""
    suspects: Mapping[Change, _Suspect[Failure]] = field(default_factory=dict)
    decided: Sequence[tuple[Change, bool]] = ()
    hints: Mapping[Change, float] = field(default_factory=dict)
    failing: int | None = None
    """The length of the shortest prefix of `queue` that is known to fail."""
    failure: Failure | None = None

    @classmethod
    def start(
        cls,
        kept: list[Change],
        pending: list[Change],
        select: Callable[[Sequence[Change], Sequence[Change]], list[Change]],
        heuristics: Heuristics[Change, Failure],
        confirmations: int,
    ) -> Self:
        queue = select(kept, pending)
        # Computed lazily, since most searches end with their first run.
        priors = functools.cache(lambda: {change: heuristics.prior(change) for change in pending})
        credit = ALLOWANCE * max(len(queue), SMALLEST_ALLOWED_FOR)
        return cls(
            kept, pending, queue, select, heuristics, priors, credit, ALLOWANCE * confirmations
        )

    @property
    def probe(self) -> list[Change]:
        """The changes to check next. It is valid while `queue` is not empty."""
        return [*self.kept, *self.queue[: self._split[0]]]

    def passed(self) -> Self:
        size, _ = self._split
        return replace(
            self,
            kept=self.probe,
            pending=_without(self.pending, self.queue[:size]),
            queue=self.queue[size:],
            decided=[*self.decided, *((change, False) for change in self.queue[:size])],
            credit=self.credit + size - 1,
            failing=self.failing and self.failing - size,
        )._with_suspect_isolated()

    def failed(self, failure: Failure | None) -> Self:
        size, _ = self._split
        hints = self.hints
        if failure is not None:
            found = self.heuristics.hints(self.probe, failure)
            hints = {**hints, **{change: found.get(change, 0) for change in self.queue[:size]}}
        narrowed = replace(self, failing=size, failure=failure, hints=hints, credit=self.credit - 1)
        return narrowed._with_suspect_isolated()

    def futures(self) -> Iterator[Self]:
        """The states that may follow this one, likeliest first."""
        order = itertools.count()
        frontier: list[tuple[float, int, Callable[[], Self]]] = []
        chance, bisection = 1.0, self
        while True:
            if bisection.queue:
                fails = bisection._split[1]
                # What follows a failure is less sure, as its output may move the next split.
                after_failure: Callable[[], Self] = functools.partial(bisection.failed, None)
                heapq.heappush(frontier, (-chance * (1 - fails), next(order), bisection.passed))
                heapq.heappush(frontier, (-chance * fails * 0.9, next(order), after_failure))
            if not frontier:
                return
            unlikelihood, _, step = heapq.heappop(frontier)
            chance, bisection = -unlikelihood, step()
            yield bisection

    def _with_suspect_isolated(self) -> Self:
        """Make the first change of the queue a suspect, if it is known to fail."""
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
    def _split(self) -> tuple[int, float]:
        """How many of the queue to check, and the chance that they fail."""
        if not (self.decided or self.failing):
            return len(self.queue), 0.5
        chances = _failure_chances(
            self.decided, self.queue[: self.failing], self.priors(), self.hints
        )
        fails = list(
            itertools.accumulate(chances, lambda so_far, next: so_far + next - so_far * next)
        )
        if self.failing:
            fails = [chance / fails[-1] for chance in fails[:-1]]
        if self.credit < 1:
            return 1, fails[0]  # Only a single change is sure to be decided by its run.
        if not self.failing and fails[-1] <= _TRY_ALL_UP_TO:
            return len(fails), fails[-1]
        size = 1 + min(range(len(fails)), key=lambda at: _waste(fails, at))
        return size, fails[size - 1]


def search(
    changes: Sequence[Change],
    check: Callable[[Sequence[Change], int], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]] = lambda _, c: list(c),
    *,
    confirmations: int = CONFIRMATIONS,
    heuristics: Heuristics[Change, Failure] | None = None,
) -> SearchResult[Change, Failure]:
    """Keep as many of `changes` as `check` allows. The empty set is taken to pass.

    `check(changes, attempt)` gives a failure or `None`; each attempt must be a run of its own.
    `select(kept, candidates)` picks candidates that fit with `kept` and with those picked before.
    """
    return search_ahead(
        changes,
        lambda now, _: check(*now),
        select,
        confirmations=confirmations,
        heuristics=heuristics,
    )


def search_ahead(
    changes: Sequence[Change],
    ask: Callable[[Probe[Change], Iterator[Probe[Change]]], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]],
    *,
    confirmations: int = CONFIRMATIONS,
    heuristics: Heuristics[Change, Failure] | None = None,
) -> SearchResult[Change, Failure]:
    """Like `search`, but each probe comes with those that may follow it, likeliest first.

    `ask` may start any of them early. That does not change which probes the search asks for.
    """
    return _Search(list(changes), ask, select, confirmations, heuristics or Heuristics()).run()


def isolate(
    chances: Mapping[Change, float],
    passes_without: Callable[[Sequence[Change], Iterator[Sequence[Change]]], bool],
) -> Change | None:
    """The one change without which a failing check passes, or `None` if there is no such change.

    Each probe leaves out the likeliest suspects, up to an even chance, and comes with the two that
    may follow it. So a change that stands out is settled by one run.
    """

    def halves(suspects: list[Change]) -> tuple[list[Change], list[Change]]:
        sums = list(itertools.accumulate(chances[change] for change in suspects))
        size = 1 + min(range(len(sums) - 1 or 1), key=lambda at: abs(sums[at] - sums[-1] / 2))
        return suspects[:size], suspects[size:]

    suspects = sorted(chances, key=lambda change: -chances[change])
    while suspects:
        out, rest = halves(suspects)
        following = (halves(each)[0] for each in (out if out[1:] else [], rest) if each)
        if not passes_without(out, following):
            suspects = rest
        elif len(suspects := out) == 1:
            return out[0]
    return None


class _FailureModel(Generic[Change]):
    def __init__(self, priors: Mapping[Change, Prior], hints: Mapping[Change, float]) -> None:
        self._priors, self._hints = priors, hints
        self._all_risk = sum(prior.risk for prior in priors.values())
        self._failed = self._failed_in_a_row = 0
        self._risk_seen = self._risk_since_failure = 0.0
        self._kind_failed: Counter[Hashable] = Counter()
        self._kind_tried: Counter[Hashable] = Counter()
        self._hinted_total = self._hinted_rightly = 0.0

    def add(self, change: Change, failed: bool) -> None:
        prior, hinted = self._priors[change], self._hinted(change)
        self._risk_seen += prior.risk
        self._kind_tried[prior.kind] += 1
        self._hinted_total += hinted
        if failed:
            self._failed_in_a_row += self._follows_a_failure
            self._failed += 1
            self._kind_failed[prior.kind] += 1
            self._hinted_rightly += hinted
        self._risk_since_failure = 0 if failed else self._risk_since_failure + prior.risk

    def chance(self, change: Change) -> float:
        prior = self._priors[change]
        usual = min(_MAX_CHANCE, prior.risk * self._density())
        if prior.kind is not None:
            failed = prior.kind_failed + self._kind_failed[prior.kind]
            tried = prior.kind_tried + self._kind_tried[prior.kind]
            own = (failed + _OUTCOMES_TO_KNOW_A_KIND * usual) / (tried + _OUTCOMES_TO_KNOW_A_KIND)
            usual += _SHARE_OF_KIND * (own - usual)
        trust = (1 + self._hinted_rightly) / (1 + self._hinted_total)
        streak = self._failed_in_a_row / (self._failed + 2) if self._follows_a_failure else 0
        return min(_MAX_CHANCE, max(usual + (1 - usual) * trust * self._hinted(change), streak))

    @property
    def _follows_a_failure(self) -> bool:
        return self._failed > 0 and not self._risk_since_failure

    def _hinted(self, change: Change) -> float:
        return max(self._hints.get(change, 0), self._priors[change].suspicion)

    def _density(self) -> float:
        """The estimated culprits per unit of risk. It starts from a low prior, which soon fades."""
        overall = (self._failed + 0.5) / (self._risk_seen + self._all_risk / (1 + self._failed))
        # A long gap shows that the culprits so far were a cluster, and that it has ended.
        return overall / max(1, overall * self._risk_since_failure / _GAPS_TO_DOUBT_DENSITY)


@dataclass
class _Search(Generic[Change, Failure]):
    pending: list[Change]
    ask: Callable[[Probe[Change], Iterator[Probe[Change]]], Failure | None]
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    confirmations: int
    heuristics: Heuristics[Change, Failure]
    verdict: SearchResult[Change, Failure] = field(default_factory=SearchResult)
    failing_sets: dict[Change, int] = field(default_factory=dict)
    """For each suspect, how many of the kept changes were with it when it failed."""

    def run(self) -> SearchResult[Change, Failure]:
        while True:
            self._bisect()
            if not (self._clear_a_group() or self._clear_a_suspect()):
                return self.verdict

    def _bisect(self) -> None:
        kept = self.verdict.kept
        bisection = Bisection.start(
            kept, self.pending, self.select, self.heuristics, self.confirmations
        )
        while bisection.queue:
            failure = self.ask((bisection.probe, 0), self._after(bisection))
            bisection = bisection.passed() if failure is None else bisection.failed(failure)
        self.verdict.kept, self.pending = bisection.kept, bisection.pending
        for change, suspect in bisection.suspects.items():
            assert suspect.failure is not None
            self.verdict.blamed[change] = suspect.failure
            self.failing_sets[change] = suspect.alongside

    def _after(self, bisection: Bisection[Change, Failure]) -> Iterator[Probe[Change]]:
        for future in bisection.futures():
            if future.queue:
                yield future.probe, 0
            else:
                yield from self._confirming(future.kept, future.suspects)

    def _confirming(
        self, kept: Sequence[Change], suspects: Iterable[Change]
    ) -> Iterator[Probe[Change]]:
        for suspect in suspects:
            if self.select(kept, [suspect]):
                yield from self._attempts(kept, suspect)

    def _attempts(self, alongside: Sequence[Change], suspect: Change) -> list[Probe[Change]]:
        changes = [*alongside, suspect]
        return [(changes, attempt) for attempt in range(1, self.confirmations + 1)]

    def _clear_a_suspect(self) -> bool:
        kept, blamed = self.verdict.kept, self.verdict.blamed
        suspects = list(blamed)
        for done, suspect in enumerate(suspects, start=1):
            # If an overlapping change has taken its place, retry it with the changes kept at that
            # time.
            fits = bool(self.select(kept, [suspect]))
            alongside = kept if fits else kept[: self.failing_sets[suspect]]
            if fits and self._passes_with_followers(suspect):
                del blamed[suspect]
            elif not self._confirm(suspect, alongside, suspects[done:]):
                del blamed[suspect]
                if self._was_a_flake(suspect, alongside):
                    self.confirmations = max(self.confirmations, CONFIRMATIONS_AFTER_A_FLAKE)
                (kept if fits else self.pending).append(suspect)
        return len(blamed) < len(suspects)

    def _was_a_flake(self, cleared: Change, alongside: Sequence[Change]) -> bool:
        """Otherwise the change needed one that was kept later."""
        first = self.verdict.kept[: self.failing_sets[cleared]]
        return len(first) == len(alongside) or self.ask(([*first, cleared], 1), iter(())) is None

    def _clear_a_group(self) -> bool:
        kept, blamed = self.verdict.kept, self.verdict.blamed
        for group in itertools.islice(self._groups(), _MOST_GROUPS):
            together = self.select(kept, [*group, *self.pending])
            if set(group) <= set(together) and self.ask(([*kept, *together], 0), iter(())) is None:
                kept += together
                self.pending = _without(self.pending, together)
                self.verdict.blamed = {c: why for c, why in blamed.items() if c not in group}
                return True
        return False

    def _groups(self) -> Iterator[Sequence[Change]]:
        """Sets of suspects that may need each other: all, all but one, and then pairs."""
        blamed, may_need = self.verdict.blamed, self.heuristics.may_need
        pairs = [pair for pair in itertools.combinations(blamed, 2) if may_need(*pair)]
        paired = {change for pair in pairs for change in pair}
        if not (related := [change for change in blamed if change in paired]):
            return
        yield related
        if len(related) > 2:
            likeliest = sorted(related, key=lambda change: -self.heuristics.prior(change).suspicion)
            yield from (_without(related, [suspect]) for suspect in likeliest)
        if 3 < len(related) <= _MOST_TO_PAIR:
            yield from pairs

    def _passes_with_followers(self, suspect: Change) -> bool:
        """Try the suspect with the changes that wait for it, as a rename needs its callers."""
        kept = self.verdict.kept
        together = self.select(kept, [suspect, *self.pending])
        if len(together) < 2:
            return False
        if self.ask(([*kept, *together], 0), iter(self._attempts(kept, suspect))) is not None:
            return False
        kept += together
        self.pending = [change for change in self.pending if change not in together]
        return True

    def _confirm(self, suspect: Change, alongside: Sequence[Change], later: list[Change]) -> bool:
        attempts = self._attempts(alongside, suspect)
        for made, probe in enumerate(attempts, start=1):
            likely = itertools.chain(attempts[made:], self._confirming(self.verdict.kept, later))
            if (failure := self.ask(probe, likely)) is None:
                return False
            self.verdict.blamed[suspect] = failure
        return True


def _failure_chances(
    decided: Sequence[tuple[Change, bool]],
    queue: Sequence[Change],
    priors: Mapping[Change, Prior],
    hints: Mapping[Change, float],
) -> Iterator[float]:
    """For each change of `queue`, the chance that it fails if all before it pass.

    `decided` says which earlier changes failed, and `hints` are the chances that their output
    gives. Each source is weighted by how well it has predicted so far. The chances decide only
    where the search splits, so a wrong guess costs runs and never changes the result.
    """
    model = _FailureModel(priors, hints)
    for change, failed in decided:
        model.add(change, failed)
    for change in queue:
        yield model.chance(change)
        model.add(change, False)


def _waste(fails: Sequence[float], at: int) -> float:
    """How far a split is from an even chance. One beside a likely culprit is needed anyway."""
    before = fails[at] - (fails[at - 1] if at else 0)
    after = (fails[at + 1] if at + 1 < len(fails) else 1) - fails[at]
    return abs(fails[at] - 0.5) - max(before, after) / 2


def _without(changes: Sequence[Change], unwanted: Sequence[Change]) -> list[Change]:
    gone = set(unwanted)
    return [change for change in changes if change not in gone]
