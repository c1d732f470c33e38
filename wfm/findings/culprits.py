"""Finds the smallest set of fixes without which the checks pass.

A complete run names the failing tests. Each is then a cheap probe, with which `blame` explains one
failure at a time. A failure that no test reproduces alone is probed with its whole command.

A test that passed with all the fixes, and fails once a culprit has gone, has found a hunk that
needs the culprit. In a rewrite most hunks do, so past a budget of runs they go together.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wfm.checks.verifier import Failure, Focus, Verifier
from wfm.errors import UnverifiableError
from wfm.findings.blame import Arrangement, Blame, Verdict
from wfm.findings.edits.splices import Splice
from wfm.findings.evidence import equivalent_fixes
from wfm.findings.failing_tests import FailingTests
from wfm.findings.plan import Fix, splices_of
from wfm.findings.split import split

_MOST_ATTEMPTS = 12
_RUNS_BESIDE_ONE_A_FIX = 20

Divide = Callable[[Fix, Sequence[Splice], Sequence[Splice]], tuple[Fix, Fix]]
"""Makes two fixes of one: the part that goes, and the part that stays."""


class _Round(NamedTuple):
    """One explained failure."""

    focus: Focus
    verdict: Verdict
    was_flaky: bool
    """Whether the probe was known to be flaky at the time."""


@dataclass
class CulpritSearch:
    verifier: Verifier
    arrangement: Arrangement
    fixes: list[Fix]
    known: Sequence[FailingTests] = ()
    """Failures of trees that had these fixes, and perhaps later ones."""
    divide: Divide | None = None
    """Without it, no hunk is split."""
    verdict: Verdict = field(default_factory=Verdict, init=False)
    _rounds: list[_Round] = field(default_factory=list, init=False)
    _first: FailingTests | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._budget = self.verifier.runs + len(self.fixes) + _RUNS_BESIDE_ONE_A_FIX

    @property
    def kept(self) -> list[Fix]:
        gone = self.verdict.removed
        return self.arrangement.fit([fix for fix in self.fixes if fix not in gone])

    def run(self, *, is_complete: bool = True) -> None:
        """Unless `is_complete`, only the `known` tests are run, and the kept fixes may yet fail."""
        while True:
            self._search(is_complete=is_complete)
            foci = [each.focus for each in self._rounds]
            doubtful = (r for r in self._rounds if self._is_flaky(r.focus) and not r.was_flaky)
            if foci and not self.verifier.confirm_blame(
                self.arrangement.candidate(self.kept), foci
            ):
                self._rounds = []
            elif first := next(doubtful, None):
                del self._rounds[self._rounds.index(first) :]
            else:
                return
            self.verdict = Verdict()
            for each in self._rounds:
                self.verdict.add(each.verdict)

    def _search(self, *, is_complete: bool) -> None:
        # Removing a culprit can make room for a fix that breaks a test which had passed again.
        while True:
            rounds, had = len(self._rounds), set(self.kept if self.known else ())
            for failing in self.known:
                self._probe(failing)
            explained = len(self._rounds) - rounds
            if explained == 0 or (explained == 1 and had.issuperset(self.kept)):
                break
        attempt, tried_alone = 0, set[str]()
        while is_complete and (kept := self.kept):
            candidate = self.arrangement.candidate(kept)._replace(attempt=attempt)
            if (failure := self.verifier.check(candidate).failure) is None:
                return
            failing = FailingTests(failure, *self.arrangement.history(kept))
            if self.verifier.can_select(failure.command) and not tried_alone >= {*failure.tests}:
                tried_alone.update(failure.tests)
                has_blamed = self._probe(failing)
            else:
                has_blamed = self._probe_command(failing)
            if has_blamed:
                attempt, tried_alone = 0, set()
            elif (attempt := attempt + 1) == _MOST_ATTEMPTS:
                raise UnverifiableError(
                    f"{failure.reason} in {attempt} runs, and no fix is the cause",
                    "the tests are too flaky to judge by: fix or deselect those that fail",
                    detail=failure.output,
                )

    def _probe(self, failing: FailingTests) -> bool:
        """Explain the failing tests one by one. Returns whether any fix was blamed."""
        command, names, has_blamed = failing.failure.command, failing.probes, False
        while names and (kept := self.kept):
            whole = self.arrangement.candidate(kept)
            label = f"the failing tests with {whole.label}"
            focused = whole._replace(focus=Focus(command, tuple(names)), label=label)
            is_known_to_hang = failing.failure.has_hung and not has_blamed
            failure = failing.failure if is_known_to_hang else self.verifier.check(focused).failure
            if not (failure and failure.tests):
                break
            test, passed = failure.tests[0], failure.recording.having("passed")
            rest = [name for name in names if name != test and name not in passed]
            if verdict := self._explain(Focus(command, (test,)), failure, failing):
                # Finding now that a test needs what has gone saves a complete run.
                gone = (fix for fix in verdict.removed if not fix.is_standalone)
                has_blamed, rest = True, list(dict.fromkeys([*rest, *failing.relying_on(gone)]))
            elif test not in names or failure.has_hung:
                break
            else:  # If the same run now passes it, the verifier knows it to be flaky.
                self.verifier.check(focused._replace(attempt=1))
            names = rest
        return has_blamed

    def _probe_command(self, failing: FailingTests) -> bool:
        failure = failing.failure
        # A lint step or a build that fails does so without any test.
        if not failure.tests and self.verifier.prepare(build := Focus(failure.command, ())):
            candidate = self.arrangement.candidate(self.kept)._replace(
                focus=build, label="the build alone"
            )
            if again := self.verifier.check(candidate).failure:
                return bool(self._explain(build, again, failing))
        return bool(self._explain(Focus(failure.command), failure, failing))

    def _explain(self, focus: Focus, failure: Failure, failing: FailingTests) -> Verdict | None:
        # One test is cheap to probe with, and a probe that passes saves its run on the base.
        can_wait = focus.tests and not failure.has_hung
        if not (can_wait or self.verifier.prepare(focus, is_hang=bool(focus.tests))):
            return None
        kept, was_flaky = self.kept, self._is_flaky(focus)
        earlier = [each.verdict for each in self._rounds]
        blame = Blame(
            self.verifier, self.arrangement, kept, focus, failure, failing, earlier, was_flaky
        )
        self._first = self._first or failing
        cause = self._earlier_culprit(focus, self._first.failure)
        if (
            cause
            and self.verifier.runs > self._budget
            and (verdict := blame.all_that_ran()).removed
        ):
            verdict = verdict.following(cause)
        elif (verdict := blame.find(kept)).removed:
            if self.divide and not cause and (parts := self._parts(verdict.removed)):
                verdict = self._save_good_parts(blame, verdict, parts, self.divide)
            is_hunks = all(fix.is_hunk for fix in verdict.blamed)
            verdict = verdict.following(cause) if cause and is_hunks else verdict
        else:
            return None
        self.verdict.add(verdict)
        self._rounds.append(_Round(focus, verdict, was_flaky))
        return verdict

    def _earlier_culprit(self, focus: Focus, first: Failure) -> Fix | None:
        """The last one, if the test passed, or its file loaded, before any fix was removed."""
        if not (focus.tests and self.verdict.blamed) or focus.tests[0] in first.tests:
            return None
        name, passed = focus.tests[0], first.recording.having("passed")
        worked = name in passed or any(each.startswith(f"{name}::") for each in passed)
        return [*self.verdict.blamed][-1] if worked else None

    def _parts(self, fixes: Iterable[Fix]) -> dict[Fix, list[Fix]]:
        before, parts = self.arrangement.before, {}
        for fix in fixes:
            if fix.is_hunk and len(pieces := split(before, fix)) > 1:
                finding = fix.findings[0]
                named = [
                    finding.model_copy(update={"id": f"{finding.id}/{n}"})
                    for n in range(len(pieces))
                ]
                parts[fix] = [
                    Fix([f], own, fix.blockers) for f, own in zip(named, pieces, strict=True)
                ]
        return parts

    def _save_good_parts(
        self, blame: Blame, whole: Verdict, parts: Mapping[Fix, list[Fix]], divide: Divide
    ) -> Verdict:
        """Explain the same failure again, with the removed hunks in parts."""
        suspects = [part for fix in whole.removed for part in parts.get(fix, [fix])]
        if not (finer := blame.with_parts(parts).find(suspects)).removed:
            return whole
        gone, merged = set(finer.removed), dict[Fix, Fix]()
        for fix, own in parts.items():
            bad, good = [p for p in own if p in gone], [p for p in own if p not in gone]
            rest = fix
            if bad and set(good) - equivalent_fixes(self.arrangement.before, good):
                rest, saved = divide(fix, splices_of(bad), splices_of(good))
                at = self.fixes.index(fix)
                self.fixes[at : at + 1] = [rest, saved]
            merged |= dict.fromkeys(bad, rest)
        return finer.replaced(merged)

    def _is_flaky(self, focus: Focus) -> bool:
        tests = self.verifier.flaky.get(focus.command)
        return tests is not None and (not focus.tests or focus.tests[0] in tests)
