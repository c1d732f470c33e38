"""Gives each landed fix its evidence, and separates the untested fixes from the proved ones.

The tree without them must pass by itself, and still execute what stays in it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wfm.checks.control import loaded_files
from wfm.checks.evidence import Assessment, Evidence, advice_for_lines
from wfm.checks.recording import Request
from wfm.checks.verifier import Checked, Verifier
from wfm.errors import UnverifiableError
from wfm.findings.arrangements import AcrossPasses, candidate_for, fixes_in, result_of
from wfm.findings.contents import Contents
from wfm.findings.culprits import CulpritSearch
from wfm.findings.evidence import assess
from wfm.findings.plan import Fix, Step
from wfm.findings.reorder import hold_back


@dataclass
class EvidenceFinder:
    """Completes what a recording shows with control runs."""

    verifier: Verifier
    _unloaded: set[str] = field(default_factory=set)
    """These are not tried again. A file that is loaded in one tree may not be in the next."""

    def find(
        self, steps: Sequence[Step], tested: Contents, passed: Checked
    ) -> dict[Fix, Assessment]:
        return self.settle(assess(steps, tested, passed.recording), tested, passed)

    def settle(
        self, found: Mapping[Fix, Assessment], tested: Contents, passed: Checked
    ) -> dict[Fix, Assessment]:
        open_ = (each for each in found.values() if each.evidence is None)
        paths = {path for each in open_ for path in each.unobserved} - self._unloaded
        # The tests depended on a deleted file if they notice its corruption on the base.
        present = {path for path in paths if path in tested}
        loaded = loaded_files(self.verifier, tested.overlay, tested.__getitem__, present, passed)
        loaded |= loaded_files(self.verifier, {}, tested.original, paths - present, passed)
        self._unloaded |= paths - loaded
        return {fix: each if each.evidence else self._settled(each) for fix, each in found.items()}

    def is_unused(self, found: Assessment) -> bool:
        """Whether the tests are known to run and to load no part of a fix."""
        return not found.tests and found.unobserved <= self._unloaded

    def _settled(self, found: Assessment) -> Assessment:
        is_loaded = self._unloaded.isdisjoint(found.unobserved)
        return replace(found, evidence=Evidence.LOADED if is_loaded else Evidence.UNTESTED)


@dataclass(frozen=True)
class Separation:
    first: Sequence[Step]
    last: Sequence[Step] = ()
    """The untested fixes, and those that need them."""


class Separator:
    def __init__(
        self, verifier: Verifier, steps: Sequence[Step], formatted: Callable[[Contents], Contents]
    ) -> None:
        """The formatted result of `steps` has passed, so its recording comes from the cache."""
        self._formatted, result = formatted, formatted(result_of(steps))
        passed = verifier.check(candidate_for(result, fixes_in(steps), "all fixes"))
        if failure := passed.failure:
            raise UnverifiableError(
                f"{failure.reason} on a tree that passed", detail=failure.output
            )
        self._verifier, self._steps, self._finder = verifier, steps, EvidenceFinder(verifier)
        self.evidence = self._finder.find(steps, result, passed)
        self.advice = advice_for_lines(passed.recording, result.overlay)
        self.held: set[Fix] = set()
        self.reasons: dict[Fix, str] = {}
        """Why a fix that is not itself untested is held."""

    @property
    def untested(self) -> set[Fix]:
        return {fix for fix, each in self.evidence.items() if each.evidence is Evidence.UNTESTED}

    def separate(self, *, must_pass: bool, also: Collection[Fix] = ()) -> Separation:
        """With `must_pass`, the first part passes the checks. `also` are held in any case."""
        if not self.untested or len(self.untested) == len(self.evidence):
            self.held = self.untested
            return Separation((), self._steps) if self.held else Separation(self._steps)
        arrangement = AcrossPasses(self._steps)
        self._hold(arrangement, also, "a commit hook rejects it without the untested fixes")
        self._hold(arrangement, self.untested, "")
        while must_pass and self._hold_more(arrangement):
            pass
        moved = hold_back(self._steps, self.held)
        return Separation(moved.first, moved.last)

    def _hold_more(self, arrangement: AcrossPasses) -> bool:
        if not (kept := [fix for fix in arrangement.fixes if fix not in self.held]):
            return False
        steps, unformatted = arrangement.history(kept)
        tested = self._formatted(unformatted)
        candidate = arrangement.candidate(kept)._replace(overlay=tested.overlay)
        # If no test ran any part of the held fixes, the tests run the same code without them.
        if is_alike := all(self._finder.is_unused(self.evidence[fix]) for fix in self.held):
            candidate = candidate._replace(request=Request(on_failure="continue"))
        checked = self._verifier.check(candidate)
        if checked.failure and is_alike:
            checked, is_alike = self._verifier.check(candidate._replace(request=None)), False
        if checked.failure:
            reason = "the checks fail on it without the untested fixes"
            self._hold(arrangement, self._culprits(arrangement, kept), reason)
            return True
        if is_alike:
            return False
        by_id = {fix.ids[0]: fix for fix in kept}
        for moved, found in self._finder.find(steps, tested, checked).items():
            self.evidence[by_id[moved.ids[0]]] = found
        return self._hold(arrangement, self.untested, "")

    def _culprits(self, arrangement: AcrossPasses, kept: list[Fix]) -> Iterable[Fix]:
        """All of them, if none is to blame: an untested fix may have repaired a red base."""
        search = CulpritSearch(self._verifier, arrangement, kept)
        try:
            search.run()
        except UnverifiableError:
            return kept
        return search.verdict.removed or kept  # They may fail only once they are formatted.

    def _hold(self, arrangement: AcrossPasses, fixes: Iterable[Fix], reason: str) -> bool:
        """Returns whether any was not held before."""
        if not (new := set(fixes) - self.held):
            return False
        held, self.held = self.held, arrangement.held_with(self.held | new)
        self.reasons |= dict.fromkeys(new, reason)
        for fix in self.held - held - new:
            needed = sorted(
                other.ids[0] for other in arrangement.needed.get(fix, set()) & self.held
            )
            self.reasons[fix] = f"it needs {needed[0]}" if needed else "it edits an untested fix"
        return True
