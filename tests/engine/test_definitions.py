"""A log refers to its workflows by hash: what each clone can still do with the run."""

import shutil

import pytest

import wfm
from wfm.engine.reports.digest import digest_from_log, make_digest
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.repo import Repo
from wfm.learning import history

from helpers.runs import RunDriver, define

FLOW = """
inputs: {tone: plain, size: 1}
handoffs: {other: {notes: "[]"}}
report: [summary]
phases:
  - {id: a, output: {summary: text}, gates: [{file: src/a.txt}]}
  - {id: b, when: size > 1, role: critic, parallel_group: both}
  - {id: c, action: check, parallel_group: both}
  - {id: d}
roles: {critic: Criticise.}
"""
PROMPT = "Finish in a {{ tone }} tone, at size {{ size }}."


@pytest.fixture
def halfway(project):
    driver = RunDriver(define(project, FLOW, d=PROMPT), tone="warm")
    driver.do("a", {"src/a.txt": "a"}, summary="Wrote it")
    return driver


def as_a_clone(driver):
    """Commit the run, and delete all that git ignores."""
    driver.project.commit()
    driver.project.git("clean", "-qfdx")


def rewrite_history(project):
    """Leave only an edited workflow, as an upgrade of a built-in one does."""
    define(project, FLOW, d="Something else.")
    tree = project.git("rev-parse", "HEAD^{tree}").strip()
    project.git("reset", "-q", "--hard", project.git("commit-tree", "-m", "All", tree).strip())
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


def test_the_log_holds_no_prompt(halfway):
    (log,) = halfway.folder.glob("events-*")
    assert "Finish in" not in log.read_text()


def test_an_edit_of_the_workflow_does_not_reach_an_open_run(halfway):
    rewrite_history(halfway.project)
    assert "a warm tone, at size 1" in halfway.next_step().prompt


@pytest.mark.parametrize("is_edited", [False, True])
def test_another_clone_finds_the_workflow_and_keeps_it(halfway, is_edited):
    as_a_clone(halfway)
    if is_edited:
        define(halfway.project, FLOW, d="Something else.")
    assert "a warm tone, at size 1" in halfway.resume(yes=True).prompt
    rewrite_history(halfway.project)
    assert "a warm tone" in halfway.next_step().prompt


def test_a_workflow_that_was_committed_after_the_run_began_is_found(project):
    project.commit({"README.md": ""})
    define(project, FLOW, d=PROMPT).git("reset", "-q", "HEAD^")
    driver = RunDriver(project)
    driver.do("a", {"src/a.txt": "a"}, summary="Wrote it")
    as_a_clone(driver)
    define(project, FLOW, d="Something else.")
    assert "a plain tone" in driver.resume(yes=True).prompt


def test_an_open_run_whose_workflow_is_lost_can_be_shown_and_aborted(halfway):
    as_a_clone(halfway)
    rewrite_history(halfway.project)
    assert [(run.run, run.phase) for run in wfm.history(cwd=halfway.project.root)] == [
        (halfway.id, "d")
    ]
    assert (halfway.status().status, halfway.now.phase) == ("running", "d")
    with pytest.raises(wfm.InputError, match="a version of flow that is neither") as caught:
        halfway.resume(yes=True)
    assert f"wfm abort --run {halfway.id}" in caught.value.hint
    assert halfway.project.git("status", "--porcelain") == ""
    assert halfway.abort().status == "aborted"
    assert history.load(Repo.discover(halfway.project.root)).runs[0].outcome == "aborted"


def test_a_finished_run_whose_workflow_is_lost_is_shown_and_learnt_from(halfway, tmp_path):
    assert halfway.do("d", answer="Finished it").status == "completed"
    project = halfway.project
    run = WorkflowRun.open(Repo.discover(project.root), halfway.folder)
    whole = make_digest(run.as_stored().state, run.events)
    assert (whole.artifacts, whole.phase("b").role, len(whole.phase("d").prompt)) == (
        1,
        "critic",
        8,
    )
    as_a_clone(halfway)
    rewrite_history(project)
    assert history.load(Repo.discover(project.root)).runs == [whole]
    assert digest_from_log(run.id, run.events) == whole
    assert halfway.status().results["summary"] == "Finished it"
    shown = project.wfm("dashboard", "--out", str(tmp_path / "page.html"))
    assert (shown.returncode, "warning" in str(shown.stderr)) == (0, False)
    assert "Finished it" in (tmp_path / "page.html").read_text()


def test_a_saved_definition_with_another_hash_is_not_used(halfway):
    as_a_clone(halfway)
    halfway.resume(yes=True)
    saved = halfway.folder / ".local/definitions.json"
    saved.write_text(saved.read_text().replace("Finish in", "Stop in"))
    shutil.rmtree(halfway.folder / ".local/full", ignore_errors=True)
    assert "Finish in" in halfway.next_step().prompt
