"""Finds the changes that break a check, and keeps the rest. It does no I/O.

Try everything at once. If that fails, bisect for the shortest failing prefix on top of what is
already accepted: its last change is a suspect, and all before it are accepted. Each accepted set
has itself passed, so a change that fails only together with another is caught like any other.
A suspect costs about log2(n) + 1 checks; when suspects are dense, batches shrink towards one.

Nothing is blamed on one failure. At the end each suspect is tried again on top of all that was
kept, several times in a row. One pass acquits it: the failure was a flake, or the change needed
one that came later.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Change = TypeVar("Change", bound=Hashable)
Failure = TypeVar("Failure")

CONFIRMATIONS = 2
CONFIRMATIONS_AFTER_AN_ACQUITTAL = 5
_SUSPECTS_TO_JUDGE_DENSITY = 4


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
) -> Verdict[Change, Failure]:
    """Keep as many of `changes` as `check` allows. The empty set is taken to pass.

    `check(changes, attempt)` gives a failure or `None`; each attempt must be a run of its own.
    `select(kept, candidates)` picks candidates that fit with `kept` and with those picked before.
    """
    return _Search(list(changes), check, select, confirmations).run()


@dataclass
class _Search(Generic[Change, Failure]):
    pending: list[Change]
    check: Callable[[Sequence[Change], int], Failure | None]
    select: Callable[[Sequence[Change], Sequence[Change]], list[Change]]
    confirmations: int
    verdict: Verdict[Change, Failure] = field(default_factory=Verdict)
    failing_sets: dict[Change, int] = field(default_factory=dict)
    """For each suspect, how many of the kept changes were with it when it failed."""

    def run(self) -> Verdict[Change, Failure]:
        while True:
            self._sift()
            if not self._acquit_someone():
                return self.verdict

    def _sift(self) -> None:
        kept, since_suspect = self.verdict.kept, 0
        while batch := self.select(kept, self.pending)[: self._batch_size(since_suspect)]:
            good, failure = self._longest_passing_prefix(batch)
            kept += batch[:good]
            since_suspect += good
            decided = set(batch[: good + 1])
            self.pending = [change for change in self.pending if change not in decided]
            if failure is not None:
                self.verdict.blamed[batch[good]] = failure
                self.failing_sets[batch[good]] = len(kept)
                since_suspect = 0

    def _batch_size(self, since_suspect: int) -> int | None:
        """About the size that passes half the time, and so tells the most."""
        suspects = len(self.verdict.blamed)
        if suspects < _SUSPECTS_TO_JUDGE_DENSITY:
            return None
        return max(1, int(0.7 * len(self.verdict.kept) / suspects), since_suspect)

    def _longest_passing_prefix(self, batch: list[Change]) -> tuple[int, Failure | None]:
        kept = self.verdict.kept
        failure = self.check([*kept, *batch], 0)
        if failure is None:
            return len(batch), None
        passing, failing = 0, len(batch)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if (found := self.check([*kept, *batch[:middle]], 0)) is None:
                passing = middle
            else:
                failing, failure = middle, found
        return passing, failure

    def _acquit_someone(self) -> bool:
        kept, blamed = self.verdict.kept, self.verdict.blamed
        before = len(blamed)
        for suspect in list(blamed):
            # If an overlapping change has taken its place, retry it as it stood then.
            fits = bool(self.select(kept, [suspect]))
            company = kept if fits else kept[: self.failing_sets[suspect]]
            if fits and self._passes_with_followers(suspect):
                del blamed[suspect]
            elif not self._confirm(suspect, company):
                del blamed[suspect]
                (kept if fits else self.pending).append(suspect)
                self.confirmations = max(self.confirmations, CONFIRMATIONS_AFTER_AN_ACQUITTAL)
        return len(blamed) < before

    def _passes_with_followers(self, suspect: Change) -> bool:
        """A rename fails until its callers, which wait for it, have followed."""
        kept = self.verdict.kept
        together = self.select(kept, [suspect, *self.pending])
        if len(together) < 2 or self.check([*kept, *together], 0) is not None:
            return False
        kept += together
        self.pending = [change for change in self.pending if change not in together]
        return True

    def _confirm(self, suspect: Change, company: Sequence[Change]) -> bool:
        for attempt in range(1, self.confirmations + 1):
            if (failure := self.check([*company, suspect], attempt)) is None:
                return False
            self.verdict.blamed[suspect] = failure
        return True
