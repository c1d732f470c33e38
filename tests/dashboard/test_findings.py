"""Findings by outcome."""

import shutil
from pathlib import Path

from dashboard.reading import Page

import wfm

from helpers.projects import VERIFY, change
from helpers.runs import RunDriver, define


def test_each_is_under_its_outcome_with_its_diff_and_what_rejected_it(project):
    manual = {"id": "M", "file_path": "src/m0.py", "title": "Think again"}
    project.with_values().implement([change(1, "BAD"), change(2), manual])
    page = Page(project)
    assert '-v1 = 1 +v1 = "BAD"' in page["findings-failed"]
    assert 'src/m0.py:2:v1 = "BAD"' in page["findings-failed"]
    assert 'src/m0.py @@ +3 @@ -v2 = 2 +v2 = "ok"' in page["findings-resolved"]
    assert "Think again" in page["findings-manual"]
    assert "Fixes landed 1 of 2" in page["overview"]


def test_one_that_is_met_again_counts_once_with_its_latest_outcome(project):
    project.with_values().implement([change(1, "BAD")])
    project.implement([change(1)])
    page = Page(project)
    assert "findings-failed" not in page
    assert page["findings-resolved"].startswith("Resolved 1 landed")


def test_the_branch_alone_has_all_that_is_shown(project):
    wfm.init(cwd=project.with_values().root)
    project.commit()
    project.implement([change(1, "BAD"), change(2)])
    shutil.rmtree(Path.home() / ".local/state")
    assert '+v1 = "BAD"' in Page(project)["findings-failed"]


def test_an_audits_finding_is_reported_until_it_is_implemented(project):
    front = "kind: analysis\nphases: [{id: look, output: {findings: findings}}]"
    run = RunDriver(define(project.with_values(), front))
    run.do("look", findings=[change(2, severity="HIGH")])
    assert '-v2 = 2 +v2 = "ok"' in Page(project)["findings-reported"]
    wfm.implement(run.id, verify=VERIFY, yes=True, cwd=project.root)
    page = Page(project)
    assert "findings-reported" not in page
    assert "Change v2" in page["findings-resolved"]


def test_of_many_the_most_severe_are_shown_and_all_are_counted(project):
    findings = [{"file_path": "src/m0.py", "title": f"Item {n}"} for n in range(130)]
    project.with_values().implement(
        [*findings, findings[0] | {"title": "Grave", "severity": "HIGH"}]
    )
    shown = Page(project)["findings-manual"]
    assert shown.startswith("Manual 131 no fix was suggested High Other Grave")
    assert "Left out: 31 more findings" in shown


def test_damaged_failures_cost_only_their_diffs(project):
    report = project.with_values().implement([change(1, "BAD")])
    Path(report.record, ".failures.json").unlink()  # As in another clone.
    Path(report.record, "implementation_failures.json").write_text("{")
    page = Page(project)
    assert "implementation_failures.json: damaged record" in page["damage"]
    assert "Change v1" in page["findings-failed"]


def test_a_fix_that_was_taken_out_is_no_longer_resolved(project):
    report = project.with_values(3, files=3).implement(
        [change(n, files=3) for n in range(3)], group="finding"
    )
    wfm.revert("F0", cwd=project.root)
    assert "Change v0" in Page(project)["findings-reverted"]
    project.git("merge", "-q", report.branch)
    project.git("branch", "-d", report.branch)
    project.git("revert", "--no-edit", next(c.id for c in report.commits if c.findings == ["F1"]))
    page = Page(project)
    assert page["findings-reverted"].startswith("Reverted 2 landed, and later undone")
    assert "Fixes landed 1 of 3" in page["overview"]
