"""Finds the hunks to blame when the tests of a change are red."""

from collections.abc import Iterable

from wfm.checks.verifier import Failure, Focus, Verifier
from wfm.findings import hints
from wfm.findings.arrangements import InOnePass
from wfm.findings.culprits import CulpritSearch
from wfm.findings.failing_tests import FailingTests
from wfm.findings.plan import Fix
from wfm.findings.syntax_check import SyntaxCheck
from wfm.proof.change import ChangeSet
from wfm.proof.report import Culprit
from wfm.text import one_line


def is_new_failure(verifier: Verifier, failure: Failure) -> bool:
    """Whether the base is free of it, so that some hunk can be the cause."""
    has_names = bool(failure.tests) and verifier.can_select(failure.command)
    return has_names or verifier.prepare(Focus(failure.command))


def find_culprits(change: ChangeSet, verifier: Verifier, failure: Failure) -> list[Culprit]:
    """There are none if the failure was a flake."""
    arrangement = InOnePass([], change.before, [], SyntaxCheck(change.before), hints.prior)
    (search := CulpritSearch(verifier, arrangement, list(change.fixes))).run()
    blamed, run = search.verdict.blamed, FailingTests(failure, change.steps, change.after)
    explained = {name for why in blamed.values() for name in why.tests}
    others = [name for name in failure.tests if name not in explained]
    return [
        _culprit(
            fix, why, (name for name in others if len(blamed) == 1 or run.is_run_by(fix, name))
        )
        for fix, why in blamed.items()
    ]


def _culprit(fix: Fix, failure: Failure, more_tests: Iterable[str]) -> Culprit:
    finding = fix.findings[0]
    return Culprit(
        path=finding.file_path or "",
        line_start=finding.line_start or 1,
        line_end=finding.line_end or finding.line_start or 1,
        tests=[*failure.tests, *more_tests],
        message=one_line(failure.test_error, 200) or failure.reason,
    )
