"""Makes one change's proof: a complete run, then the blame if it is red, or else the trials."""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from wfm import languages
from wfm.checks import test_files
from wfm.checks.evidence import Assessment, Evidence
from wfm.checks.recording import OUTSIDE_TESTS, RecordedTest, Recording
from wfm.checks.suite import ChangeSuite
from wfm.checks.verifier import Candidate, Checked, Failure, Focus, Verifier
from wfm.checks.workspace import paths_with
from wfm.errors import InputError
from wfm.findings import hints
from wfm.findings.arrangements import InOnePass
from wfm.findings.culprits import CulpritSearch
from wfm.findings.evidence import assess
from wfm.findings.failing_tests import FailingTests
from wfm.findings.plan import Fix
from wfm.findings.report import Problem
from wfm.findings.syntax_check import SyntaxCheck
from wfm.findings.untested import EvidenceFinder
from wfm.proof.change import ChangeSet, Piece
from wfm.proof.changed_tests import TestChanges, judge_tests
from wfm.proof.old_code import run_on_old_code
from wfm.proof.pinning import Pinner, Pins
from wfm.proof.probes import Prober
from wfm.proof.report import Change, Culprit, Proof, Remark
from wfm.text import count, join_first, one_line

_LEAST_BUDGET, _BUDGET_SHARE = 30, 0.7
_LISTED_TESTS = 20


class Prover:
    def __init__(
        self, change: ChangeSet, verifier: Verifier, proof: Proof, redact: Callable[[str], str]
    ) -> None:
        """It fills in `proof`."""
        self._change, self._verifier, self._proof, self._redact = change, verifier, proof, redact
        self._suites = [suite for suite in verifier.suites if isinstance(suite, ChangeSuite)]

    def run(self, budget: float | None) -> None:
        """`budget` is the time for undoing and mutants. By default it follows the tests' time."""
        proof, verifier = self._proof, self._verifier
        whole = Candidate(self._change.after.overlay, "the change")
        verifier.check_base([whole])
        edits = self._judge_tests()
        checked = verifier.check(whole)
        if checked.failure:
            checked = self._explain(checked.failure) or checked
        if not checked.failure:
            self._require_tests(checked)
            proof.green, proof.tests_passed = True, len(checked.recording.having("passed"))
            proof.weakened += self._switched_off(checked)
            proof.changes = self._judge_code(checked, edits, budget)
        verifier.expect_failures()
        proof.failing_on_base = self._failing_on_base(checked)
        proof.flaky_tests = sorted(set[str]().union(*verifier.flaky.values()))
        proof.verify_runs, proof.tests_run = verifier.runs, verifier.tests_run

    def _judge_tests(self) -> TestChanges:
        before, after = self._change.before, self._change.after
        files = {path: (before[path], data) for path, data in after.overlay.items()}
        tests = filter(test_files.is_test, paths_with(before.repo, before.base, after.overlay))
        edits = judge_tests(files, before.__getitem__, after.__getitem__, tests)
        self._proof.weakened = [Remark(**note._asdict()) for note in edits.weakened]
        self._proof.review = [Remark(**note._asdict()) for note in edits.review]
        return edits

    def _explain(self, failure: Failure) -> Checked | None:
        """Note the culprits. Returns a passing run instead if the failure was a flake."""
        proof, verifier, change = self._proof, self._verifier, self._change
        suite = next(suite for suite in self._suites if suite.command == failure.command)
        if not ((failure.tests and suite.can_select) or verifier.prepare(Focus(suite.command))):
            if failure.outcome in _UNUSABLE:
                raise InputError(failure.reason, _UNUSABLE[failure.outcome], detail=failure.output)
            hint = "it fails on the base too, so no hunk is blamed; it may need --setup or --copy"
            proof.error = Problem(message=failure.reason, hint=hint, detail=failure.output)
            proof.failing = list(failure.tests)
            return None
        arrangement = InOnePass([], change.before, [], SyntaxCheck(change.before), hints.prior)
        (search := CulpritSearch(verifier, arrangement, list(change.fixes))).run()
        blamed, whole = search.verdict.blamed, Candidate(change.after.overlay, "the change")
        if not (blamed or (again := verifier.check(whole)).failure):
            return again
        run = FailingTests(failure, change.steps, change.after)
        proof.failing = list(failure.tests)
        others = [
            name for name in failure.tests if all(name not in w.tests for w in blamed.values())
        ]
        for fix, why in blamed.items():
            also = [name for name in others if len(blamed) == 1 or run.is_run_by(fix, name)]
            proof.culprits.append(_culprit(fix, why, also))
        proof.error = Problem(message=failure.reason, detail=failure.output)
        return None

    def _require_tests(self, checked: Checked) -> None:
        for suite, result in zip(self._suites, checked.results, strict=True):
            if result.recording.tests and not result.recording.having("passed"):
                hint = "they fail on the base too: they may need --setup or --copy"
                raise InputError(f"`{suite.command}` passes no test", hint, detail=result.output)
            if suite.was_cut_short(result):
                self._proof.warnings.append(
                    f"`{suite.command}` stops before its last `&&`; give each step its own --verify"
                )

    def _failing_on_base(self, checked: Checked) -> list[str]:
        runs = [checked.recording, *([checked.failure.recording] if checked.failure else [])]
        failing = {name for recording in runs for name in recording.having("failed")}
        return sorted(failing.intersection(n for s in self._suites for n in s.failing_on_base))

    def _switched_off(self, checked: Checked) -> Iterator[Remark]:
        """Tests that no longer run, although their own files are as they were."""
        if any(remark.kind == "switched_off" for remark in self._proof.weakened):
            return
        for suite, result in zip(self._suites, checked.results, strict=True):
            ran = {name.partition("[")[0] for name in result.recording.having("passed")}
            gone = [n for n in suite.no_longer_run(result) if self._is_untouched(n, ran)]
            self._verifier.settle(suite, gone)
            by_file = defaultdict(list)
            for name in (name for name in gone if suite.on_base.get(name) == "passed"):
                by_file[name.partition("::")[0]].append(name.partition("::")[2])
            for path, names in by_file.items():
                detail = (
                    f"{count(len(names), 'test')} of this file passed on the base, and did not run"
                )
                yield Remark(path=path, test=names[0], kind="switched_off", detail=detail)

    def _is_untouched(self, name: str, ran: set[str]) -> bool:
        path = name.partition("::")[0]
        language = languages.parsable_language(path)
        is_own_file = language is not None and language.code.runs_top_level
        return (
            is_own_file
            and path not in self._change.after.overlay
            and name.partition("[")[0] not in ran
        )

    def _judge_code(
        self, checked: Checked, edits: TestChanges, budget: float | None
    ) -> list[Change]:
        change, proof, recording = self._change, self._proof, checked.recording
        found = assess(change.steps, change.after, recording)
        code = {fix: found[fix] for fix in change.code_fixes}
        found |= EvidenceFinder(self._verifier).settle(code, change.after, checked)
        pieces = _judged_pieces(change.pieces(), found, recording)
        prober, known = (
            Prober(self._verifier, checked),
            {n for s in self._suites for n in s.on_base},
        )
        new_tests = (2 << n for n, test in enumerate(recording.tests) if test.name not in known)
        old = run_on_old_code(
            change,
            prober,
            recording,
            edits.written,
            run_code=_union(self._tests_mask(found[fix], recording) for fix in change.code_fixes),
            are_changed=_union([*new_tests, *(found[fix].tests for fix in change.test_fixes)]),
        )
        proof.hollow = old.hollow
        pins = {
            piece: Pins(self._tests_of(piece, found[piece.fix], recording))
            for piece, each in pieces.items()
            if each.evidence in (Evidence.EXECUTED, Evidence.LOADED)
        }
        if budget is None:
            budget = max(_LEAST_BUDGET, _BUDGET_SHARE * sum(r.seconds for r in checked.results))
        pinner = Pinner(
            change, prober, recording, pins, likeliest=old.fail_to_pass, hollow=old.assert_nothing
        )
        pinner.run(budget, old.outcome)
        # A test may fail whenever it runs alone, and then it has noticed nothing.
        noticed = {*old.fail_to_pass, *(name for each in pins.values() for name in each.held_by)}
        tests = (test for test in recording.tests if test.name in noticed)
        pinner.conclude(unreliable := prober.failing_alone(change.after, tests))
        self._verifier.stop_speculating()
        proof.fail_to_pass = [name for name in old.fail_to_pass if name not in unreliable]
        proof.need_new_names = [name for name in old.need_new_names if name not in unreliable]
        if unreliable:
            names = join_first(sorted(unreliable), 3)
            proof.warnings.append(f"{names} cannot run without the other tests, and pin nothing")
        return [self._with_pins(each, pins.get(piece)) for piece, each in pieces.items()]

    def _tests_mask(self, found: Assessment, recording: Recording) -> int:
        """A control run does not tell which tests load a file."""
        is_unknown = found.evidence is Evidence.LOADED and found.unobserved
        return recording.mask_of("passed") if is_unknown else found.tests

    def _tests_of(
        self, piece: Piece, found: Assessment, recording: Recording
    ) -> list[RecordedTest]:
        """Those that ran the piece's own lines, or else all that ran its hunk."""
        file, passed = recording.files.get(piece.path), recording.mask_of("passed")
        spans = (s for s in (file and file.spans) or () if _touches(s.start[0], s.end, piece.lines))
        own = _union(s.tests for s in spans if not s.tests & OUTSIDE_TESTS) if piece.written else 0
        return recording.tests_in((own & passed) or self._tests_mask(found, recording) & passed)

    def _with_pins(self, change: Change, pins: Pins | None) -> Change:
        if pins is None:
            return change
        names = (pins.held_by if pins.is_pinned else []) or [test.name for test in pins.tests]
        for survivor in pins.survivors:
            for field in ("before", "after", "diff"):
                setattr(survivor, field, self._redact(getattr(survivor, field)))
        return change.model_copy(
            update={
                "evidence": Evidence.PINNED if pins.is_pinned else change.evidence,
                "tests": names[:_LISTED_TESTS],
                "test_count": len(names),
                "survivors": pins.survivors,
                "unchecked": pins.unchecked,
                "can_be_pinned": pins.matters,
            }
        )


_UNUSABLE = {
    "not_started": "check the spelling and PATH, or install it with --setup CMD",
    "no_tests": "write a test, or name the command that runs them with --verify CMD",
    "timed_out": "allow more time with --timeout SECONDS, or turn its watch mode off",
}


def _judged_pieces(
    pieces: Iterable[Piece], found: dict[Fix, Assessment], recording: Recording
) -> dict[Piece, Change]:
    """A hunk's untested lines make only the pieces that hold them untested."""
    by_fix = defaultdict(list)
    for piece in pieces:
        by_fix[piece.fix].append(piece)
    judged = {}
    for fix, own in by_fix.items():
        evidence, lines = found[fix].evidence, defaultdict(list)
        assert evidence
        for _, line in found[fix].untested_lines:
            lines[next((piece for piece in own if line < piece.lines.stop), own[-1])].append(line)
        file = recording.files.get(own[0].path)
        is_partly_run = bool(lines and file and file.spans)
        for piece in own:
            judged[piece] = Change(
                path=piece.path,
                line_start=piece.lines.start,
                line_end=piece.lines.stop - 1,
                symbol=piece.symbol,
                evidence=Evidence.EXECUTED if is_partly_run and not lines[piece] else evidence,
                untested_lines=lines[piece],
            )
    return judged


def _culprit(fix: Fix, failure: Failure, more_tests: Iterable[str]) -> Culprit:
    finding, failed = fix.findings[0], failure.recording.having("failed")
    said = next((failed[name].message for name in failure.tests if name in failed), "")
    return Culprit(
        path=finding.file_path or "",
        line_start=finding.line_start or 1,
        line_end=finding.line_end or finding.line_start or 1,
        tests=[*failure.tests, *more_tests],
        message=one_line(said.partition("\n")[0], 200) or failure.reason,
    )


def _touches(first: int, end: tuple[int, int], lines: range) -> bool:
    return first < lines.stop and end > (lines.start, 0)


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)
