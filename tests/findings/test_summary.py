import pytest

from wfm.checks.evidence import Evidence
from wfm.findings import summary
from wfm.findings.model import Confidence, Finding
from wfm.findings.report import FindingReport
from wfm.findings.review import review_for
from wfm.findings.tracker import Status, TrackedFinding


@pytest.mark.parametrize(
    ("evidence", "confidence", "agent", "expected"),
    [
        (Evidence.EQUIVALENT, "LOW", "claude", None),
        (Evidence.EXECUTED, "HIGH", None, None),
        (Evidence.EXECUTED, "MEDIUM", None, "unsafe"),
        (Evidence.EXECUTED, "HIGH", "claude", "agent"),
        (Evidence.LOADED, "HIGH", None, "loaded"),
        (Evidence.UNTESTED, "HIGH", "claude", "untested"),
        (None, "MEDIUM", None, "unsafe"),
    ],
)
def test_what_deserves_review(evidence, confidence, agent, expected):
    assert review_for(evidence, Confidence(confidence), agent) == expected


def test_only_a_long_list_is_grouped_and_only_by_rules_that_recur():
    findings = [
        Finding(id=f"F{n}", title="T", category=rule, file_path=f"{n % 2}.py", line_start=1)
        for n, rule in enumerate("AAABB")
    ]
    reports = [FindingReport.of(TrackedFinding(f, status=Status.RESOLVED), "") for f in findings]
    assert len(summary.rows(reports, 5)) == 5
    assert summary.rows(reports, 4) == [
        ("A (3)", "2 files", "T"),
        ("F3", "1.py:1", "T"),
        ("F4", "0.py:1", "T"),
    ]
