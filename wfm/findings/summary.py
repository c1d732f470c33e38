"""What the terminal, the record and the pull request all say about a run, as plain text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wfm.checks.evidence import Evidence, no_test_runs
from wfm.findings.model import rank
from wfm.findings.report import FindingReport, Report
from wfm.findings.review import Review
from wfm.findings.tracker import Status
from wfm.text import count, format_location, join_first

_LEAST_IN_A_GROUP = 3
_HELD_BACK = "held back"


class Row(NamedTuple):
    """One finding, or several of one rule."""

    name: str
    place: str
    text: str


def fixes_by_evidence(findings: Sequence[FindingReport]) -> str:
    """Such as `5 fixes (3 executed, 2 equivalent)`."""
    levels = Counter(finding.evidence for finding in findings)
    known = ", ".join(f"{levels[level]:,} {level}" for level in Evidence if levels[level])
    return count(len(findings), "fix") + (f" ({known})" if known else "")


def findings_by_status(findings: Iterable[FindingReport]) -> str:
    totals = Counter(_HELD_BACK if f.held_back else f.status.value for f in findings)
    names = dict.fromkeys([Status.RESOLVED.value, _HELD_BACK, *(each.value for each in Status)])
    return ", ".join(f"{totals[name]:,} {name}" for name in names if totals[name])


def cost(report: Report) -> str:
    if not report.verify_runs:
        return "cached results"
    runs = count(report.verify_runs, "run")
    if not report.tests_run:
        return runs
    executed = f"{count(report.tests_run, 'test')} executed in {runs}"
    if size := report.suite_size:
        return f"{executed}, {report.tests_run / size:.1f} times the suite of {size:,}"
    return executed


def to_review(report: Report) -> Iterator[tuple[Review, list[FindingReport]]]:
    """The fixes on the branch that deserve review, riskiest first."""
    landed = sorted(
        report.having(Status.RESOLVED), key=lambda f: (-rank(f.confidence), rank(f.severity))
    )
    for review in Review:
        if findings := [finding for finding in landed if finding.review is review]:
            yield review, findings


def rows(findings: Sequence[FindingReport], limit: int) -> list[Row]:
    """A row for each finding. If those are over `limit`, the many of one rule share a row."""
    sizes, groups = Counter(finding.category for finding in findings), defaultdict(list)
    for finding in findings:
        is_grouped = len(findings) > limit and sizes[finding.category] >= _LEAST_IN_A_GROUP
        groups[finding.category, None if is_grouped else finding.id].append(finding)
    return list(map(_row, groups.values()))


def why_untested(finding: FindingReport) -> str:
    """What keeps a fix from being verified: its own lines, or else its reason."""
    if finding.evidence is not Evidence.UNTESTED:
        return finding.reason or ""
    if not finding.untested_lines:
        return "no test is seen to load its file"
    prefix = f"{finding.file_path}:"
    if all(line.startswith(prefix) for line in finding.untested_lines):
        numbers = [line.removeprefix(prefix) for line in finding.untested_lines]
        # The finding's own line is that of the base, and other fixes may have moved it.
        where = "" if str(finding.line_start) in numbers else " of the fixed file"
        return no_test_runs(numbers) + where
    return f"no test runs {join_first(finding.untested_lines, 3)}"


def why_rolled_back(finding: FindingReport) -> str:
    """The test that the fix fails. One that hangs or no longer runs has no error of its own."""
    if finding.test_error:
        named = ["the root package" if test == "." else test for test in finding.failing_tests]
        return f"fails {join_first(named, 1)}"
    reason, tests = finding.reason or "", finding.failing_tests
    is_named = not tests or any(name in reason for name in tests)
    return reason if is_named else f"{reason}, at {join_first(tests, 1)}"


def _row(findings: Sequence[FindingReport]) -> Row:
    first = findings[0]
    is_untested = first.held_back or first.evidence is Evidence.UNTESTED
    if len(findings) == 1:
        return Row(
            first.id, format_location(first), why_untested(first) if is_untested else first.title
        )
    files = {finding.file_path or "-" for finding in findings}
    lines = list(dict.fromkeys(line for finding in findings for line in finding.untested_lines))
    example = "such as: " * any(finding.title != first.title for finding in findings) + first.title
    return Row(
        f"{first.category} ({len(findings):,})",
        min(files) if len(files) == 1 else count(len(files), "file"),
        f"no test runs {join_first(lines, 2)}" if lines else example,
    )
