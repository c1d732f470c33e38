"""Finds the changes that break a check, and keeps the rest. It does no I/O.

Try everything at once. If that fails, look for the shortest failing prefix on top of what is
already accepted: its last change is a suspect, and all before it are accepted. Each accepted set
has itself passed, so a change that fails only together with another is caught like any other.
The `Sieve` chooses the prefixes.

Nothing is blamed on one failure. At the end each suspect is tried again on top of all that was
kept, several times in a row. One pass acquits it: the failure was a flake, or the change needed
one that came later.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic

from wfm.findings.verifying.odds import Change
from wfm.findings.verifying.sieve import Advice, Failure, Sieve

CONFIRMATIONS = 2
CONFIRMATIONS_AFTER_AN_ACQUITTAL = 5

Question = tuple[Sequence[Change], int]
"""Changes to check, and which attempt at them it is."""


@dataclass
class Verdict(Generic[Change, Failure]):
    """A change in neither never had its turn."""

    kept: list[Change] = field(default_factory=list)
    blamed: dict[Change, Failure] = field(default_factory=dict)


def search(
    changes: Sequence[Change],
    check: Callable[[Sequence[Change], int], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]] = lambda _, c: list(c),
    *,
    confirmations: int = CONFIRMATIONS,
    advice: Advice[Change, Failure] | None = None,
) -> Verdict[Change, Failure]:
    """Keep as many of `changes` as `check` allows. The empty set is taken to pass.

    `check(changes, attempt)` gives a failure or `None`; each attempt must be a run of its own.
    `select(kept, candidates)` picks candidates that fit with `kept` and with those picked before.
    """
    return search_ahead(
        changes, lambda now, _: check(*now), select, confirmations=confirmations, advice=advice
    )


def search_ahead(
    changes: Sequence[Change],
    ask: Callable[[Question[Change], Iterator[Question[Change]]], Failure | None],
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]],
    *,
    confirmations: int = CONFIRMATIONS,
    advice: Advice[Change, Failure] | None = None,
) -> Verdict[Change, Failure]:
    """`search`, where each question comes with those that may follow it, likeliest first.

    `ask` may start on as many of them as it likes. The search asks the same whatever it does.
    """
    return _Search(list(changes), ask, select, confirmations, advice or Advice()).run()


@dataclass
class _Search(Generic[Change, Failure]):
    pending: list[Change]
    ask: Callable[[Question[Change], Iterator[Question[Change]]], Failure | None]
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    confirmations: int
    advice: Advice[Change, Failure]
    verdict: Verdict[Change, Failure] = field(default_factory=Verdict)
    failing_sets: dict[Change, int] = field(default_factory=dict)
    """For each suspect, how many of the kept changes were with it when it failed."""

    def run(self) -> Verdict[Change, Failure]:
        while True:
            self._sift()
            if not self._acquit_someone():
                return self.verdict

    def _sift(self) -> None:
        kept = self.verdict.kept
        sieve = Sieve.of(kept, self.pending, self.select, self.advice, self.confirmations)
        while sieve.queue:
            failure = self.ask((sieve.question, 0), self._after(sieve))
            sieve = sieve.passed() if failure is None else sieve.failed(failure)
        self.verdict.kept, self.pending = sieve.kept, sieve.pending
        for change, suspect in sieve.suspects.items():
            assert suspect.failure is not None
            self.verdict.blamed[change] = suspect.failure
            self.failing_sets[change] = suspect.company

    def _after(self, sieve: Sieve[Change, Failure]) -> Iterator[Question[Change]]:
        for future in sieve.futures():
            if future.queue:
                yield future.question, 0
            else:
                yield from self._confirming(future.kept, future.suspects)

    def _confirming(
        self, kept: Sequence[Change], suspects: Iterable[Change]
    ) -> Iterator[Question[Change]]:
        for suspect in suspects:
            if self.select(kept, [suspect]):
                yield from self._attempts(kept, suspect)

    def _attempts(self, company: Sequence[Change], suspect: Change) -> list[Question[Change]]:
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
