"""Finds the hunks to blame when the tests of a change are red."""

from collections.abc import Iterable, Iterator, Sequence

from wfm.checks.output import main_line
from wfm.checks.verifier import Failure, Focus, Verifier
from wfm.findings import hints
from wfm.findings.arrangements import InOnePass
from wfm.findings.culprits import CulpritSearch
from wfm.findings.failing_tests import FailingTests
from wfm.findings.plan import Fix
from wfm.findings.syntax_check import SyntaxCheck
from wfm.proof.change import ChangeSet
from wfm.proof.changed_tests import WrittenTest, match
from wfm.proof.report import Culprit
from wfm.text import one_line

_MESSAGE_WIDTH = 200


def is_new_failure(verifier: Verifier, failure: Failure) -> bool:
    """Whether the base is free of it, so that some hunk can be the cause."""
    has_names = bool(failure.tests) and verifier.can_select(failure.command)
    return has_names or verifier.prepare(Focus(failure.command))


def find_culprits(
    change: ChangeSet, verifier: Verifier, failure: Failure, written: Sequence[WrittenTest]
) -> list[Culprit]:
    """There are none if the failure was a flake."""
    mistaken = list(_mistaken_tests(failure, written))
    explained = {name for culprit in mistaken for name in culprit.tests}
    if explained and explained.issuperset(failure.tests):
        return mistaken
    hunks = [
        each.model_copy(update={"tests": [name for name in each.tests if name not in explained]})
        for each in _search(change, verifier, failure)
        if not (each.tests and explained.issuperset(each.tests))
    ]
    return hunks + mistaken


def _mistaken_tests(failure: Failure, written: Sequence[WrittenTest]) -> Iterator[Culprit]:
    """A new test that uses a name which does not exist has caught no bug."""
    failed = failure.recording.having("failed")
    tests = [failed[n] for n in failure.tests if n in failed and failed[n].cause == "missing name"]
    for each in written:
        if each.is_new and (own := [test for test in tests if match(each, test)]):
            yield Culprit(
                path=each.path,
                line_start=each.line_start,
                line_end=each.line_end,
                tests=[test.name for test in own],
                message=one_line(own[0].message.strip().partition("\n")[0], _MESSAGE_WIDTH),
            )


def _search(change: ChangeSet, verifier: Verifier, failure: Failure) -> Iterator[Culprit]:
    arrangement = InOnePass([], change.before, [], SyntaxCheck(change.before), hints.prior)
    (search := CulpritSearch(verifier, arrangement, list(change.fixes))).run()
    blamed, run = search.verdict.blamed, FailingTests(failure, change.steps, change.after)
    explained = {name for why in blamed.values() for name in why.tests}
    others = [name for name in failure.tests if name not in explained]
    for fix, why in blamed.items():
        yield _culprit(fix, why, (n for n in others if len(blamed) == 1 or run.is_run_by(fix, n)))


def _culprit(fix: Fix, failure: Failure, more_tests: Iterable[str]) -> Culprit:
    finding = fix.findings[0]
    return Culprit(
        path=finding.file_path or "",
        line_start=finding.line_start or 1,
        line_end=finding.line_end or finding.line_start or 1,
        tests=[*failure.tests, *more_tests],
        message=one_line(failure.test_error or _said(failure), _MESSAGE_WIDTH),
    )


def _said(failure: Failure) -> str:
    """The reason, with the most telling line of the output, as of a lint step or a compiler."""
    return ": ".join(filter(None, [failure.reason, main_line(failure.output.splitlines())]))
