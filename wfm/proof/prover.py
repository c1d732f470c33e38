"""Makes one change's proof: a complete run, then the blame if it is red, or else the trials."""

from collections.abc import Callable, Iterator

from wfm.checks import test_files
from wfm.checks.baseline import IF_HIDDEN
from wfm.checks.evidence import Evidence, advice_for_lines
from wfm.checks.recording import Recording
from wfm.checks.suite import ChangeSuite
from wfm.checks.verifier import Candidate, Checked, Failure, Verifier
from wfm.checks.workspace import paths_with
from wfm.errors import InputError
from wfm.findings.evidence import assess
from wfm.findings.report import Problem
from wfm.findings.untested import EvidenceFinder
from wfm.proof import blame
from wfm.proof.change import ChangeSet
from wfm.proof.changed_tests import TestChanges, judge_tests, match
from wfm.proof.levels import Levels
from wfm.proof.lost_tests import find_lost_tests
from wfm.proof.old_code import run_on_old_code
from wfm.proof.pinning import Pinner, Pins
from wfm.proof.probes import Prober
from wfm.proof.report import Change, Proof, Remark
from wfm.text import join_first

_LEAST_BUDGET, _BUDGET_SHARE = 30, 0.7
_RUN = (Evidence.EXECUTED, Evidence.LOADED)
_UNUSABLE = {
    "not_started": "check the spelling and PATH, or install it with --setup CMD",
    "no_tests": f"write a test, or name the command that runs them with --verify CMD; {IF_HIDDEN}",
    "timed_out": "allow more time with --timeout SECONDS, or turn its watch mode off",
}


class Prover:
    def __init__(
        self, change: ChangeSet, verifier: Verifier, proof: Proof, redact: Callable[[str], str]
    ) -> None:
        """It fills in `proof`."""
        self._change, self._verifier, self._proof, self._redact = change, verifier, proof, redact
        self._suites = [suite for suite in verifier.suites if isinstance(suite, ChangeSuite)]
        self._whole = Candidate(change.after.overlay, "the change")

    def run(self, budget: float | None) -> None:
        """`budget` is the time for undoing and mutants. By default it follows the tests' time."""
        proof, verifier = self._proof, self._verifier
        verifier.check_base([self._whole])
        edits = self._judge_tests()
        checked = verifier.check(self._whole)
        if checked.failure:
            checked = self._explain(checked.failure, edits) or checked
        self._change.count_as_code(_recording_of(checked))
        if checked.failure:
            proof.changes = self._judge_red_code(checked, checked.failure)
        else:
            self._judge_suites(checked, edits)
            proof.passing = list(checked.recording.having("passed"))
            proof.green, proof.tests_passed = True, len(proof.passing)
            usual = max(_LEAST_BUDGET, _BUDGET_SHARE * sum(r.seconds for r in checked.results))
            proof.changes = self._judge_code(checked, edits, usual if budget is None else budget)
        verifier.expect_failures()
        failing = _recording_of(checked).having("failed").keys()
        proof.failing_on_base = sorted(
            failing & {n for s in self._suites for n in s.failing_on_base}
        )
        proof.review += self._still_failing(_recording_of(checked), edits)
        proof.flaky_tests = sorted(set[str]().union(*verifier.flaky.values()))
        proof.verify_runs, proof.tests_run = verifier.runs, verifier.tests_run

    def _judge_tests(self) -> TestChanges:
        before, after = self._change.before, self._change.after
        files = {path: (before[path], data) for path, data in after.overlay.items()}
        paths = paths_with(before.repo, before.base, {**before.earlier, **after.overlay})
        tests = test_files.tests_among(paths)
        edits = judge_tests(files, before.__getitem__, after.__getitem__, tests)
        self._proof.weakened = [Remark(**note._asdict()) for note in edits.weakened]
        self._proof.review = [Remark(**note._asdict()) for note in edits.review]
        return edits

    def _explain(self, failure: Failure, edits: TestChanges) -> Checked | None:
        """Note the culprits. Returns a passing run instead if the failure was a flake."""
        proof, hint = self._proof, None
        if blame.is_new_failure(self._verifier, failure):
            proof.culprits = blame.find_culprits(
                self._change, self._verifier, failure, edits.written
            )
            if not (proof.culprits or (again := self._verifier.check(self._whole)).failure):
                return again
        elif failure.outcome in _UNUSABLE:
            raise InputError(failure.reason, _UNUSABLE[failure.outcome], detail=failure.output)
        else:
            proof.is_broken_on_base = not failure.tests
            hint = "it fails on the base too, so no hunk is blamed; it may need --setup or --copy"
        proof.failing = list(failure.tests)
        proof.error = Problem(message=failure.reason, hint=hint, detail=failure.output)
        return None

    def _judge_suites(self, checked: Checked, edits: TestChanges) -> None:
        """Each must pass some test, and run those that it ran on the base."""
        proof = self._proof
        for suite, result in zip(self._suites, checked.results, strict=True):
            if result.recording.tests and not result.recording.having("passed"):
                hint = "they fail on the base too: they may need --setup or --copy"
                raise InputError(f"`{suite.command}` passes no test", hint, detail=result.output)
            if suite.was_cut_short(result):
                proof.warnings.append(
                    f"`{suite.command}` stops before its last `&&`; give each step its own --verify"
                )
            proof.weakened += find_lost_tests(self._change, self._verifier, suite, result, edits)

    def _still_failing(self, recording: Recording, edits: TestChanges) -> Iterator[Remark]:
        """The change worked on these tests, so their failure on the base is a poor excuse."""
        failed = recording.having("failed")
        tests = [failed[name] for name in self._proof.failing_on_base]
        for each in edits.written:
            if any(match(each, test) for test in tests):
                yield Remark(
                    path=each.path,
                    test=each.name,
                    kind="still_failing",
                    line=each.line_start,
                    detail="the change edits it, and it still fails",
                )

    def _judge_red_code(self, checked: Checked, failure: Failure) -> list[Change]:
        """Coverage says nothing unless every test has had its turn."""
        causes = {test.cause for test in failure.recording.having("failed").values()}
        is_last = failure.command == self._suites[-1].command
        if not (causes and is_last) or causes & {"load error", "unfinished"}:
            return []
        change, recording = self._change, _recording_of(checked)
        levels = Levels(assess(change.steps, change.after, recording), recording)
        changes = levels.changes(change.pieces())
        for piece, each in changes.items():
            if each.evidence in _RUN:
                pins = Pins(levels.tests_of(piece), levels.is_per_test(piece), unchecked=True)
                pins.add_to(each, self._redact)
        return list(changes.values())

    def _judge_code(self, checked: Checked, edits: TestChanges, budget: float) -> list[Change]:
        change, proof, recording = self._change, self._proof, checked.recording
        found = assess(change.steps, change.after, recording)
        code = {fix: found[fix] for fix in change.code_fixes}
        found |= EvidenceFinder(self._verifier).settle(code, change.after, checked)
        levels, prober = Levels(found, recording), Prober(self._verifier, change.after, checked)
        known = {name for suite in self._suites for name in suite.on_base}
        altered = {test.name for test in levels.tests_of_hunks(change.test_fixes)}
        old = run_on_old_code(
            change,
            prober,
            recording,
            edits.written,
            relevant=levels.tests_of_hunks(change.code_fixes),
            changed=altered | (recording.having("passed").keys() - known),
        )
        changes = levels.changes(change.pieces())
        pins = {
            piece: Pins(levels.tests_of(piece), levels.is_per_test(piece))
            for piece, each in changes.items()
            if each.evidence in _RUN
        }
        pinner = Pinner(
            change, prober, recording, pins, likeliest=old.fail_to_pass, hollow=old.assert_nothing
        )
        pinner.run(budget - old.budget_used, old.outcome)
        # A test may fail whenever it runs alone, and then it has noticed nothing.
        held = {name for each in pins.values() for name in each.held_by}
        noticed = {*old.fail_to_pass, *old.crash_to_pass, *held}
        tests = (test for test in recording.tests if test.name in noticed)
        alone = prober.failing_alone(tests)
        pinner.conclude(unreliable := alone.union(*self._verifier.flaky.values()))
        self._verifier.stop_speculating()
        # A test that notices an edit shows something, even if it passes on the old code.
        pinning = [test for test in recording.tests if test.name in held]
        useful = {(w.path, w.name) for w in edits.written if any(match(w, t) for t in pinning)}
        proof.hollow = [note for note in old.hollow if (note.path, note.test) not in useful]
        proof.warnings += advice_for_lines(recording, (piece.path for piece in pins))
        proof.fail_to_pass = [name for name in old.fail_to_pass if name not in unreliable]
        proof.need_new_names = [name for name in old.need_new_names if name not in unreliable]
        proof.crash_to_pass = [name for name in old.crash_to_pass if name not in unreliable]
        if alone:
            names = join_first(sorted(alone), 3)
            proof.warnings.append(f"{names} cannot run without the other tests, and pin nothing")
        for piece, each in pins.items():
            each.add_to(changes[piece], self._redact, proof.fail_to_pass)
        return list(changes.values())


def _recording_of(checked: Checked) -> Recording:
    """With the command that failed."""
    if not checked.failure:
        return checked.recording
    merged = Recording()
    merged.merge(checked.recording)
    merged.merge(checked.failure.recording)
    return merged
