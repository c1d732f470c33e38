"""What a release has stored must open, whole, in every later one. Never edit the samples."""

import shutil

import pytest

import wfm

from support import CHECKOUT


@pytest.fixture
def stored(project, monkeypatch):
    shutil.copytree(CHECKOUT / "tests/samples/format-1", project.root, dirs_exist_ok=True)
    project.commit()
    monkeypatch.chdir(project.root)
    return project


def test_a_bank_of_format_1_opens(stored):
    briefing = wfm.session_start()
    assert (briefing.repairs, briefing.problems) == ([], [])
    told = ("Next step: Pick the delays", "Focus: Payments", "Retry payments: done", "time out")
    assert [fact for fact in told if fact not in briefing.context] == []
    assert wfm.record_error("TimeoutError: the bank did not answer").similar[0].resolution
    assert wfm.task_done().status == "done"
    assert stored.wfm("check").returncode == 0


def test_a_run_of_format_1_can_be_reverted(stored):
    report = wfm.revert("A")
    assert report.verified
    assert stored.show(report.branch, "src/app.py") == b"retries = 0\nlimit = 1\n"


def test_workflow_runs_of_format_1_go_on_and_their_findings_land(project, monkeypatch):
    shutil.copytree(CHECKOUT / "tests/samples/format-1-runs", project.root, dirs_exist_ok=True)
    project.commit()
    monkeypatch.chdir(project.root)
    child, paused, audit = wfm.history()
    assert (child.parent, paused.status, audit.status) == (paused.run, "paused", "completed")
    assert "Tidy" in wfm.resume(yes=True).prompt
    for answer in ("{}", "[]", "{}"):
        wfm.submit(answer)
    assert wfm.submit("[]").status == "completed"
    assert project.wfm("check").returncode == 0
    report = wfm.implement(audit.run, no_verify=True, yes=True)
    assert project.show(report.branch, "src/app.py") == b"retries = 3\n"


def test_a_plan_of_format_1_goes_on_with_its_handoff(project, monkeypatch):
    shutil.copytree(CHECKOUT / "tests/samples/format-1-plan", project.root, dirs_exist_ok=True)
    project.commit()
    monkeypatch.chdir(project.root)
    assert "## Handed over by look" in wfm.resume(yes=True).prompt
    assert wfm.submit("src/app.py is right").results["handoffs"][0]["used"] == "1 of 1"
