"""Which runs the page shows, and what it says of each."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from dashboard.reading import Page

import wfm
from wfm.dashboard import board, needs, runs
from wfm.git.repo import Repo

from helpers.projects import change
from helpers.runs import QUICK, RunDriver, configure, define

FIX = """
phases:
  - {id: red, gates: [fails: "{{ commands.test }}"]}
  - {id: green, attempts: 2, gates: [passes: "{{ commands.test }}", approval: true]}
"""
RED = {"src/b": "BAD\n", "tests/t": "t"}


@pytest.fixture
def quick(project):
    return configure(project.write({"src/a": "fine\n"}), test=QUICK)


def test_a_run_shows_each_check_refusal_and_decision_with_its_tree(quick):
    run = RunDriver(define(quick, FIX), request="Fix b")
    run.do("red", RED)
    run.do("green", answer="All pass")
    run.do("green", {"src/b": "ok\n"})
    page = Page(quick)
    assert page["needs"] == (
        "Approve Fix b flow: green has passed its checks, and waits for a person's approval. "
        f"wfm approve --run {run.id}"
    )
    run.reject("Too terse")
    run.do("green", {"src/b": "all right\n"})
    run.approve()
    page, (_, refused, *_, last) = Page(quick), run.events("checked")
    shown = page[f"run-{run.id}"]
    assert page["overview"].startswith("Nothing needs you 1 of the last 1 run completed")
    assert "Right first time 0 of 1" in page["overview"]
    assert f"Failed as expected red {QUICK}" in shown
    assert f"Check failed green {QUICK} tree {refused['tree'][:10]} · exit 1" in shown
    assert re.search("Refused green Gate passes ?: [^:]* Output src/b:1:BAD", shown)
    assert "Rejected green By Test: Too terse" in shown
    assert f"Approved green By Test tree {last['tree'][:10]}" in shown


def test_a_waived_approval_is_not_shown_as_a_persons(project):
    define(project, "phases: [{id: work, gates: [approval: true]}]")
    RunDriver(project, autonomy="autonomous").do("work")
    assert "Nobody approved" in Page(project)["runs"]


def test_a_failure_needs_a_person_until_its_request_is_made_again(quick, monkeypatch):
    run = RunDriver(define(quick, "phases: [{id: work, attempts: 1, gates: [file: missing]}]"))
    run.do("work")
    RunDriver(quick, request="Something else")
    shown = Page(quick)["needs"]
    assert shown.startswith("Failed Do it flow: work was refused 1 time")
    assert shown.endswith(f"wfm retry --run {run.id}")
    with monkeypatch.context() as patch:
        patch.setattr(needs, "_FAILURE_LIFETIME", timedelta(0))
        assert "needs" not in Page(quick)
    RunDriver(quick)
    assert "needs" not in Page(quick)


def test_a_check_that_could_not_start_needs_a_person(project):
    define(project.with_values(), "phases: [{id: work, gates: [passes: no-such-tool]}]")
    RunDriver(project).do("work")
    project.implement([change(0)], verify="no-other-tool -q")
    shown = Page(project)["needs"]
    assert "Blocked Do it flow: no-such-tool could not start" in shown
    assert re.search("implement: no-other-tool -q could not start.* no-other-tool -q$", shown)
    project.implement([change(0)])
    assert "no-other-tool" not in Page(project)["needs"]


def test_a_verified_run_ends_in_green_and_a_blind_one_in_red(project):
    verified = project.with_values().implement([change(0), change(1, "BAD")], branch="good")
    blind = project.implement([change(2)], verify="true", branch="blind")
    page = Page(project)
    shown = page[f"run-{verified.run}"]
    assert shown.count("sh check.sh") == 2  # Once for all its runs, and once for the rollback.
    assert "Rolled back 1 fix of Refactor. Change v1" in shown
    assert "Show 2 findings of this run" in shown
    assert re.search("Failed as expected The checks notice .* Verified The checks pass", shown)
    assert re.search("Did not fail The checks still pass .* Not verified", page[f"run-{blind.run}"])
    rows = board.gather(Repo.discover(project.root)).runs.rows
    ends = [(r.timeline.lanes["checks"][-1].kind, r.evidence[-1].tone) for r in rows]
    assert ends == [("refused", "bad"), ("work", "good")]
    assert "Runs completed 1 of 2" in page["overview"]
    assert "blind is not verified, as the tests do not run" in page["needs"]
    assert "good has passed its checks" in page["needs"]


def test_a_branch_is_not_called_checked_beyond_what_was(project):
    project.with_values().apply([change(0)], branch="unchecked")
    project.implement([change(1)], branch="edited")
    project.git("checkout", "-q", "edited")
    project.commit({"src/m0.py": "BAD\n"})
    project.git("checkout", "-q", "main")
    shown = Page(project)["needs"]
    assert "unchecked was not verified" in shown
    assert "edited has 1 commit that wfm did not make or check" in shown
    assert "passed" not in shown


def test_a_refusal_keeps_its_output_and_leads_with_the_failing_test(project):
    warnings = "DeprecationWarning: unrelated\n" * 30
    said = f"___ test_b ___\nE   assert 1 == 2\n{warnings}FAILED test_a.py::test_b - asse...\n"
    gates = ", ".join(f"passes: echo pass {n}" for n in range(9))
    define(project, f"phases: [{{id: a, gates: [passes: sh t.sh]}}, {{id: b, gates: [{gates}]}}]")
    run = RunDriver(project.write({"said": said}))
    run.do("a", {"t.sh": "cat said; false"})
    run.do("a", {"t.sh": "true"})
    run.do("b")
    shown = Page(project)[f"run-{run.id}"]
    assert "FAILED test_a.py::test_b - assert 1 == 2 Output ___ test_b ___ E assert" in shown
    assert ("Output pass 0" in shown, "Output pass 8" in shown) == (False, True)


def test_sub_workflows_are_shown_under_their_parent_whether_it_is_open_or_not(project):
    define(project, "phases: [{id: work}]", "part")
    run = RunDriver(define(project, "phases: [{id: a, workflow: part}, {id: b, workflow: part}]"))
    for _ in range(2):
        run.do("work")
        page = Page(project)
        for child in run.events("delegated"):
            assert page[f"run-{child['child']}"] in page[f"run-{run.id}"]
            assert page.source.count(f'id="run-{child["child"]}"') == 1
    assert "1 of the last 1 run completed" in page["overview"]


def test_a_headless_run_is_shown_from_its_branch_until_that_is_merged(quick):
    define(quick, "phases: [{id: work, gates: [approval: true]}]")
    now = wfm.run("Add c", workflow="flow", agent="cmd:echo c > src/c", cwd=quick.root)
    assert Page(quick)["needs"].endswith(f"wfm approve --run {now.run}")
    assert quick.wfm("approve").returncode == 0
    shutil.rmtree(Path.home() / ".cache")
    page = Page(quick)
    assert page["needs"].endswith(f"git log -p ..{now.branch}")
    assert "Agent cmd:echo c > src/c Changed src/c" in page[f"run-{now.run}"]
    quick.git("merge", "--squash", now.branch)
    quick.commit()
    assert "needs" not in Page(quick)


def test_beyond_the_limits_the_open_and_the_newest_are_kept_and_the_rest_counted(
    project, monkeypatch
):
    monkeypatch.setattr(runs, "MAX_FINISHED", 2)
    still_open, *ended = [RunDriver(define(project, "phases: [{id: work}]")) for _ in range(5)]
    for run in ended:
        run.do("work")
    page = Page(project)
    assert [r for r in (still_open, *ended) if f"run-{r.id}" in page] == [still_open, *ended[2:]]
    assert "Left out: 2 older runs" in page["runs"]
    assert "4 of the last 4 runs completed" in page["overview"]


def test_of_many_open_runs_those_that_wait_are_kept(project, monkeypatch):
    monkeypatch.setattr(runs, "MAX_OPEN", 1)
    waiting = RunDriver(define(project, "phases: [{id: work}]"))
    waiting.ask("Which?")
    RunDriver(project)
    page = Page(project)
    assert page["needs"] == f'Answer Do it flow: Which? wfm answer "TEXT" --run {waiting.id}'
    assert "2 runs are open" in page["overview"]


def test_in_a_fresh_clone_the_runs_that_are_not_yet_read_are_counted(project, monkeypatch):
    monkeypatch.setattr(board, "MAX_UNCACHED", 2)
    for _ in range(3):
        RunDriver(define(project, "phases: [{id: work}]")).do("work")
    shutil.rmtree(Path.home() / ".cache", ignore_errors=True)
    assert "1 older run" in Page(project)["unread"]
    assert "unread" not in Page(project)


def test_convergence_is_the_weight_of_the_gaps_at_first_and_after_each_round(project):
    front = """
    phases:
      - {id: survey, output: {gaps: gaps}}
      - {id: close, output: {gaps: gaps}, rounds: {from: close, until: not gaps, max: 5}}
    """
    run = RunDriver(define(project, front))
    run.do("survey", gaps=[{"title": "a", "severity": s} for s in ("MEDIUM", "LOW", "LOW")])
    for number in (1, 2, 3):
        run.do("close", gaps=[{"id": f"GAP-GEN-00{number}", "state": "WONT_FIX"}])
    labels = [attributes.get("aria-label") for _, attributes in Page(project).tags]
    assert "At the start and after each round: 4, 2, 1, 0" in labels
    assert f"Tokens of each run, oldest first: {run.now.tokens['total']}" in labels
