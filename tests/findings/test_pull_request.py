"""`implement --pr` in cases that need a fake forge. integration/forge has the usual ones."""

import json

import pytest
from forges.fake import Answer
from forges.fake_gitlab import FakeGitLab

import wfm
from wfm.errors import InputError
from wfm.findings import pull_request
from wfm.git.history import LogEntry
from wfm.memory.seal import propose_seal

from helpers.projects import CHECKOUT, VERIFY, change, statuses

SAMPLE = CHECKOUT / "tests/samples/format-1/forge/pull-request.md"


@pytest.fixture
def hosted(tmp_path, monkeypatch, sealed_environment):
    monkeypatch.setattr("wfm.forges.api.sleep", lambda _: None)
    with FakeGitLab(tmp_path, monkeypatch) as fake:
        fake.project.with_values()
        fake.push()
        yield fake


def test_with_no_forge_a_local_branch_serves(project):
    report = project.with_values().implement([change(0)], pr=True)
    assert (report.exit_code, report.pull_request) == (0, None)
    assert report.branch in project.branches()
    assert "forge" in report.warnings[0]


def test_with_no_forge_the_seal_is_on_a_local_branch(project):
    wfm.init(cwd=project.with_values().root)
    project.commit()
    project.commit({".cline/core/techContext.md": "Edited.\n"})
    before = project.snapshot()
    for _ in range(2):
        sealed = propose_seal(cwd=project.root)
        assert project.git("diff", "--name-only", "main", sealed.branch) == sealed.path
    assert project.snapshot() == before


def test_nothing_is_lost_when_the_forge_fails_afterwards(hosted):
    hosted.override("POST", "/merge_requests", Answer(503), times=2)
    failed = hosted.project.implement([change(0)], pr=True)
    assert (failed.exit_code, failed.pull_request) == (1, None)
    assert failed.branch in failed.error.hint
    assert b"ok" in hosted.project.show(failed.branch, "src/m0.py")
    assert hosted.project.implement([change(0)], pr=True).pull_request.action == "opened"
    assert len(hosted.pulls) == 1


def test_the_fixes_of_a_closed_pull_request_come_back_only_when_asked_for(hosted):
    both, apply = [change(0), change(3)], hosted.project.apply
    closed = apply(both[:1], pr=True).pull_request
    hosted.close(closed.number)
    again = apply(both[:1], pr=True)
    assert (again.exit_code, again.pull_request) == (0, None)
    assert closed.url in again.findings[0].reason
    assert statuses(apply(both, pr=True)) == {"F0": "skipped", "F3": "resolved"}
    apply(both, pr=True, ids=["F0", "F3"])
    assert statuses(apply(both, pr=True)) == {"F0": "resolved", "F3": "resolved"}


def test_it_does_not_propose_into_its_own_branch(hosted):
    hosted.project.git("switch", "-q", hosted.project.apply([change(0)], pr=True).branch)
    with pytest.raises(InputError, match="cannot rebuild"):
        hosted.project.apply([change(1)], pr=True)


def test_the_checks_do_not_see_the_token(hosted):
    verify = f"! printenv WFM_FORGE_TOKEN && {VERIFY}"
    assert hosted.project.implement([change(0)], verify=verify).verified


def test_a_revert_is_noted_before_the_push_that_removes_it(hosted):
    findings = [change(0), change(3)]
    hosted.project.implement(findings, pr=True, group="finding")
    clone = hosted.clone("--branch", "wfm/fixes")
    clone.git("revert", "--no-edit", "HEAD")
    hosted.push("wfm/fixes", clone)
    hosted.override("PUT", "/1", Answer(200, hosted._show(hosted.pulls[1])), carried_out=True)
    hosted.override("PUT", "/1", Answer(403))
    assert hosted.project.implement(findings, pr=True).exit_code == 1
    assert statuses(hosted.clone().implement(findings, pr=True))["F3"] == "skipped"


def test_the_notes_of_format_1_are_read_and_newer_ones_refused(hosted):
    pull = hosted.add_pull(
        "wfm/fixes", body=SAMPLE.read_text().replace("\n", "\r\n"), state="merged"
    )
    report = hosted.project.implement([change(n) for n in range(3)], pr=True, dry_run=True)
    assert statuses(report) == {"F0": "skipped", "F1": "skipped", "F2": "resolved"}
    pull.body = pull.body.replace("format 1", "format 2")
    with pytest.raises(InputError, match="written in format 2"):
        hosted.project.implement([change(0)], pr=True)


def test_reverting_a_revert_puts_the_fix_back_and_other_edits_are_peoples():
    def revert(id, of):
        return LogEntry(id * 40, False, f"Revert\n\nThis reverts commit {of * 40}.\n")

    fix = LogEntry("a" * 40, False, "fix: x\n\nWfm-Finding: F1\nWfm-Fix: key\n")
    out, back = revert("b", "a"), revert("c", "b")
    assert pull_request.find_reverts([fix, out], lambda _: {"f"}) == pull_request.Reverts(
        {"key"}, [out]
    )
    assert pull_request.find_reverts([fix, out, back], lambda _: {"f"}).fixes == set()
    assert pull_request.find_reverts([fix, out], lambda id: {id}).commits == []
    assert (
        pull_request.find_reverts([fix, revert("d", "e")], lambda _: {"f"})
        == pull_request.Reverts()
    )


def test_doctor_asks_the_forge(hosted, monkeypatch):
    told = json.loads(hosted.project.wfm("doctor", "--forge", "--json").stdout)["forge"]
    assert told == {"url": hosted.page, "name": "GitLab", "user": "wfm-bot", "problem": None}
    monkeypatch.delenv("WFM_FORGE_TOKEN")
    done = hosted.project.wfm("doctor", "--forge")
    assert (done.returncode, "WFM_FORGE_TOKEN" in done.stdout) == (1, True)
