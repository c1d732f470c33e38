"""Applies fixes in passes: search the waiting ones, keep those that pass, scan again, repeat.

At first only the last pass's result gets a complete run. If that fails, the passes are done again
with its failing tests as probes. If that is not enough, each pass gets complete runs.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wfm.checks.verifier import Candidate, Failure, Verifier
from wfm.checks.workspace import Workspace
from wfm.findings import hints, plan
from wfm.findings.agent_fixes.fixer import AgentFixer
from wfm.findings.agent_fixes.patches import difference
from wfm.findings.arrangements import InOnePass, candidate_for
from wfm.findings.bisect import Prior
from wfm.findings.blame import Verdict
from wfm.findings.contents import Contents
from wfm.findings.culprits import CulpritSearch
from wfm.findings.edits.positions import index_lines, to_text
from wfm.findings.edits.splices import Splice, applied_ranges, by_path
from wfm.findings.failing_tests import FailingTests
from wfm.findings.model import Confidence, Severity
from wfm.findings.plan import Choice, Fix, Remedy, Reviewer, Step, findings_of, splices_of
from wfm.findings.syntax_check import Fault, SyntaxCheck
from wfm.findings.tracker import ErrorType, FindingTracker, SkipCause, Status, TrackedFinding
from wfm.text import count

MAX_PASSES = 4
_MOST_REPEATS = 2


@dataclass
class Pass:
    before: Contents
    fixes: list[Fix]
    entries_before: dict[str, TrackedFinding]
    landed: list[Fix] = field(init=False)
    after: Contents = field(init=False)
    places: dict[Splice, tuple[int, int]] = field(init=False)
    """Where in `after` each splice that landed is."""
    syntax: SyntaxCheck = field(init=False)

    def __post_init__(self) -> None:
        self.syntax = SyntaxCheck(self.before)
        self.land([])

    @classmethod
    def of(cls, step: Step) -> "Pass":
        made = cls(step[0], list(step[1]), {})
        made.land(made.fixes)
        return made

    def land(self, fixes: list[Fix]) -> None:
        self.landed, self.after = fixes, self.before.with_splices(splices_of(fixes))
        self.places = {}
        for _, ordered in by_path(splices_of(fixes)):
            self.places |= applied_ranges(ordered)


@dataclass
class PassRunner:
    tracker: FindingTracker
    rescan: Callable[[Sequence[Pass]], list[Fix]]
    """Gives the fixes for the next pass."""
    find_faults: Callable[[Sequence[Pass], bool], dict[Fix, Fault]]
    """The fixes after which a scanner reports a new error, given whether no pass will follow."""
    verifier: Verifier | None = None
    workspace: Workspace | None = None
    reviewer: Reviewer | None = None
    choice: Choice = Choice.PROCEED
    agent_fixer: AgentFixer | None = None
    prior: Callable[[Fix], Prior] = hints.prior
    max_passes: int = MAX_PASSES
    formatted: Callable[[Contents], Contents] = lambda contents: contents
    find_undone: Callable[[Contents, Sequence[Fix]], Iterable[Fix]] = lambda contents, fixes: ()
    """The fixes that the project's formatter would turn back."""
    passes: list[Pass] = field(default_factory=list)
    _defers: bool = field(default=False, init=False)
    """Whether the complete run waits until the last pass is done."""
    _failures: list[FailingTests] = field(default_factory=list, init=False)

    @property
    def steps(self) -> list[Step]:
        return [(done.before, done.landed) for done in self.passes]

    @property
    def candidate(self) -> Candidate:
        """The tree with all that has landed."""
        return candidate_for(self.passes[-1].after, self.landed, count(len(self.landed), "fix"))

    @property
    def landed(self) -> list[Fix]:
        return [fix for done in self.passes for fix in done.landed]

    def run(self, contents: Contents, fixes: list[Fix]) -> None:
        # A person who reviews each fix would be asked again when a pass is repeated.
        self._defers = self.choice is Choice.PROCEED
        self._begin(contents, fixes)
        self._finish()

    def reject(self, culprits: dict[Fix, Failure]) -> None:
        """Remove fixes that had landed, and redo the passes that were built on them."""
        current = self._rewind(culprits)
        for fix in [fix for fix in current.landed if fix in culprits]:
            failure = culprits[fix]
            if failure.is_blameless:
                self._rule_out(fix, failure.reason, failure.output)
            elif not self._blame(current, fix, failure):
                for id in fix.ids:
                    self.tracker.update(id, ruled_out=True)
        self._finish()

    def _rewind(self, culprits: Iterable[Fix]) -> Pass:
        """Go back to the start of the first pass that landed one of `culprits`."""
        unwanted = set(culprits)
        first = next(n for n, done in enumerate(self.passes) if unwanted & set(done.landed))
        retained = {entry.id: entry for entry in self.tracker if entry.ruled_out}
        corrected = [entry.id for entry in self.tracker if entry.fix_modified]
        del self.passes[first + 1 :]
        current = self.passes[first]
        # Fixes that failed a check get another try: they may have failed only beside these.
        self.tracker.entries = current.entries_before | retained
        for id in self.tracker.entries.keys() & corrected:
            self.tracker.update(id, fix_modified=True)
        return current

    def _begin(self, contents: Contents, fixes: list[Fix]) -> None:
        self._review(contents, fixes)
        self.passes.append(Pass(contents, fixes, dict(self.tracker.entries)))

    def _extend(self, current: Pass, fixes: list[Fix]) -> None:
        """Add the agent's fixes to a pass, where they replace the failed ones."""
        self._review(current.before, fixes)
        ids = {id for fix in fixes for id in fix.ids}
        ids.update([id for fix in current.fixes if ids & set(fix.ids) for id in fix.ids])
        current.fixes = [*(fix for fix in current.fixes if fix.ids[0] not in ids), *fixes]
        current.entries_before |= {id: self.tracker[id] for id in ids}

    def _review(self, contents: Contents, fixes: list[Fix]) -> None:
        for fix in fixes:
            if not self._approved(contents, fix):
                self._rule_out(fix, "declined")
        waiting = [fix for fix in fixes if self.tracker[fix.ids[0]].status is None]
        for fix in self.find_undone(contents, waiting):
            self._rule_out(fix, "the project's formatter would undo it")

    def _finish(self) -> None:
        while True:
            current = self.passes[-1]
            has_grown = self._search(current)
            if current.landed and any(
                p.before.overlay == current.after.overlay for p in self.passes
            ):
                for fix in current.landed:
                    self._rule_out(fix, "it would only undo other fixes")
                current.land([])
            if self._remove_faulty(is_last=False):
                continue
            has_more = (has_grown and current.landed) or any(
                entry.skip_cause is SkipCause.WAITS for entry in self.tracker
            )
            may_rescan = has_more and len(self.passes) < self.max_passes
            if may_rescan and (fixes := self.rescan(self.passes)):
                self._begin(current.after, fixes)
            elif not (
                self._remove_faulty(is_last=True)
                or self._start_again_if_failing()
                or self._add_agent_fixes(current)
            ):
                return

    def _start_again_if_failing(self) -> bool:
        """Make the deferred complete run. Returns whether it has failed."""
        defers, self._defers = self._defers, False
        if not (defers and self.verifier and self.landed):
            return False
        tested = self.formatted(self.passes[-1].after)
        failure = self.verifier.check(self.candidate._replace(overlay=tested.overlay)).failure
        if failure is None:
            return False
        # The search of a lone pass would begin with this very tree, whose result is cached.
        is_reused = not self.passes[1:] and tested.overlay == self.passes[0].after.overlay
        if failure.tests and self.verifier.can_select(failure.command) and not is_reused:
            known = {name for each in self._failures for name in each.failure.tests}
            self._defers = len(self._failures) < _MOST_REPEATS and not known >= {*failure.tests}
            self._failures.append(FailingTests(failure, self.steps, tested))
        self._rewind(self.landed)
        return True

    def _remove_faulty(self, *, is_last: bool) -> bool:
        """Remove the fixes that cause a new scanner error. Returns whether there were any."""
        if not (faults := self.find_faults(self.passes, is_last)):
            return False
        current = self._rewind(faults)
        for fix, fault in faults.items():
            self._skip_or_fail(current, fix, fault)
            current.entries_before |= {id: self.tracker[id] for id in fix.ids}
        return True

    def _skip_or_fail(self, current: Pass, fix: Fix, fault: Fault) -> None:
        """Skip a fix that fails only with others, since the next scan may offer it again.

        Any other fix fails, and so does an agent's, because only a failure makes it try again.
        """
        if fault.needs_others and not self.tracker[fix.ids[0]].written_by:
            for id in fix.ids:
                self.tracker.set_status(id, Status.SKIPPED, fault.reason, ErrorType.CONFLICT)
        else:
            self._blame(current, fix, Failure(fault.reason, ""))

    def _add_agent_fixes(self, current: Pass) -> bool:
        """Ask the agent for fixes.

        It goes last, as a mechanical fix may resolve a finding for free.
        """
        offer = self.agent_fixer and self.agent_fixer.propose(
            current.before, current.landed, current.after
        )
        if offer and offer[0] is current.before:
            self._extend(current, offer[1])
        elif offer:
            self._begin(*offer)
        return bool(offer)

    def _rule_out(self, fix: Fix, reason: str, output: str = "") -> None:
        for id in fix.ids:
            self.tracker.set_status(id, Status.SKIPPED, reason)
            self.tracker.update(id, output=output, ruled_out=True)

    def _approved(self, contents: Contents, fix: Fix) -> bool:
        sure = all(finding.confidence is Confidence.HIGH for finding in fix.findings)
        sure = sure and not self.tracker[fix.ids[0]].written_by
        unasked = self.choice is Choice.PROCEED or (self.choice is Choice.REVIEW_MEDIUM and sure)
        if unasked or self.reviewer is None:
            return True
        return self.reviewer.approves(fix.findings[0], to_text(contents.patch_for(fix.splices)))

    def _search(self, current: Pass) -> bool:
        """Search the pass's waiting fixes. Returns whether any has landed."""
        retained = [f for f in current.landed if self.tracker[f.ids[0]].status is Status.RESOLVED]
        while True:
            waiting = [fix for fix in current.fixes if self.tracker[fix.ids[0]].status is None]
            kept, verdict, waiting = self._find_culprits(current, retained, waiting)
            current.land([*retained, *kept])
            # A list, so that every culprit is dealt with before any is tried again.
            if any([self._blame(current, fix, why) for fix, why in verdict.blamed.items()]):  # noqa: C419
                continue
            decided = {*kept, *verdict.blamed, *self._skip_followers(verdict)}
            if not self._settle_untried(current, [fix for fix in waiting if fix not in decided]):
                break
        for finding in findings_of(kept):
            attempts = self.tracker[finding.id].attempts + 1
            self.tracker.update(finding.id, status=Status.RESOLVED, attempts=attempts, output="")
        return bool(kept)

    def _find_culprits(
        self, current: Pass, retained: list[Fix], waiting: list[Fix]
    ) -> tuple[list[Fix], Verdict, list[Fix]]:
        """The fixes that pass, the verdict on the others, and `waiting` with its hunks split."""
        arrangement = InOnePass(
            self.steps[:-1], current.before, retained, current.syntax, self.prior
        )
        if self.verifier is None:
            return arrangement.fit(waiting), Verdict(), waiting
        known = self._failures if self._defers else []
        divide = functools.partial(self._divide, current)
        search = CulpritSearch(self.verifier, arrangement, waiting, known, divide)
        search.run(is_complete=not self._defers)
        return search.kept, search.verdict, search.fixes

    def _divide(
        self, current: Pass, fix: Fix, bad: Sequence[Splice], good: Sequence[Splice]
    ) -> tuple[Fix, Fix]:
        """Make two findings of a hunk. The part that fails keeps its id."""
        whole, parts = self.tracker[fix.ids[0]], []
        for splices in (bad, good):
            line = index_lines(current.before[splices[0].path] or b"").line_at(splices[0].start) + 1
            entry = whole._replace(splices=tuple(splices)).with_finding(
                line_start=line, line_end=None
            )
            if splices is good:
                entry = self.tracker.add(
                    entry.with_finding(title=f"the rest of {whole.finding.title}")
                )
            self.tracker.entries[entry.id] = current.entries_before[entry.id] = entry
            parts.append(Fix([entry.finding], entry.splices, fix.blockers))
        parts[0].findings += fix.findings[1:]
        at = current.fixes.index(fix)
        current.fixes[at : at + 1] = parts
        return parts[0], parts[1]

    def _skip_followers(self, verdict: Verdict) -> list[Fix]:
        """Those with a blocker that has gone are left to `plan.explain_leftovers`."""
        gone = {id for fix in verdict.removed for id in fix.ids}
        followers = [fix for fix in verdict.followers if gone.isdisjoint(fix.blockers)]
        for fix in followers:
            other = verdict.followers[fix]
            how = "was rolled back" if other in verdict.blamed else "did not land"
            for id in fix.ids:
                reason = f"it goes with {other.ids[0]}, which {how}"
                self.tracker.set_status(id, Status.SKIPPED, reason, cause=SkipCause.FOLLOWS)
        return followers

    def _settle_untried(self, current: Pass, leftovers: list[Fix]) -> bool:
        """Give each untried fix a status. Returns whether a person wants one tried again."""
        plan.explain_leftovers(self.tracker, current.landed, leftovers)
        unsound = [fix for fix in leftovers if self.tracker[fix.ids[0]].status is None]
        for fix in unsound:
            self._skip_or_fail(current, fix, current.syntax.faults[fix])
        if all(self.tracker[fix.ids[0]].status for fix in unsound):
            return False
        for finding in findings_of(set(leftovers) - set(unsound)):
            self.tracker.update(finding.id, status=None, reason=None, error_type=None)
        return True

    def _blame(self, current: Pass, fix: Fix, failure: Failure) -> bool:
        """Fail `fix`, unless a person wants it tried again. Returns whether they do."""
        retry = self._wants_retry(current, fix, failure)
        for id in fix.ids:
            self.tracker.update(id, attempts=self.tracker[id].attempts + 1, regressed=True)
            if not retry:
                self.tracker.set_status(
                    id, Status.FAILED, failure.reason, ErrorType.VERIFICATION_FAILED
                )
                self.tracker.update(
                    id,
                    output=failure.output,
                    failing_tests=failure.tests,
                    test_error=failure.test_error,
                    patch=to_text(current.before.patch_for(fix.splices)),
                    file_hash=hashlib.sha256(current.before[min(fix.paths)] or b"").hexdigest(),
                )
        return retry

    def _wants_retry(self, current: Pass, fix: Fix, failure: Failure) -> bool:
        critical = next((f for f in fix.findings if f.severity is Severity.CRITICAL), None)
        if not (critical and self.reviewer and self.workspace):
            return False
        if self.agent_fixer and self.agent_fixer.will_retry(critical.id):
            return False  # A person is asked only after the agent's last attempt.
        remedy = self.reviewer.remedy(critical, failure.reason, failure.output)
        if remedy is Remedy.RETRY and self.verifier:
            self.verifier.forget_failures()
        if remedy is Remedy.EDIT:
            workspace, attempted = self.workspace, current.before.with_splices(fix.splices)
            workspace.check_out(attempted.overlay)
            self.reviewer.edit([workspace.path / path for path in sorted(fix.paths)])
            corrected = attempted.with_files(workspace.clean_up())
            if not (splices := tuple(difference(current.before, corrected))):
                return False
            fix.splices = splices
            for id in fix.ids:
                self.tracker.update(id, splices=splices, fix_modified=True)
        return remedy is not Remedy.SKIP


def first_candidate(base: Contents, fixes: Sequence[Fix]) -> Iterator[Candidate]:
    """The first candidate that a search of `fixes` will check, if there is one."""
    if fitting := SyntaxCheck(base).select([], fixes):
        contents = base.with_splices(splices_of(fitting))
        yield candidate_for(contents, fitting, count(len(fitting), "fix"))
