"""What a person decides, and how much a run may do without one."""

import pytest

import wfm
from wfm.engine.reports.digest import make_digest
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.repo import Repo

from helpers.runs import RunDriver, define

APPROVED = "phases: [{id: a, attempts: 2, gates: [file: made, approval: %s]}, {id: b}]"
RELEASED = """
phases:
  - {id: build, gates: [passes: "{{ commands.test }}"]}
  - {id: ship, run: touch shipped, release: true}
"""


def waiting(project):
    driver = RunDriver(define(project, APPROVED % "true"))
    assert driver.do("a", {"made": ""}, answer="Made it").status == "waiting"
    return driver


def test_an_approval_shows_the_work_and_is_on_record(quick):
    driver = waiting(quick)
    assert all(said in driver.now.message for said in ("Made it", "Changed: made", "Then: b"))
    assert driver.submit().status == "waiting"
    assert driver.approve().phase == "b"
    assert driver.events("approved")[0]["person"] == "Test"
    with pytest.raises(wfm.InputError, match="nothing waits for approval"):
        driver.approve()


def test_a_rejection_is_for_one_phase_and_a_change_for_the_rest_of_the_run(quick):
    driver = waiting(quick)
    assert "## Rejected\nToo long" in driver.reject("Too long").prompt
    driver.do("a")
    assert "In French" in driver.modify("In French").prompt
    driver.do("a")
    prompt = driver.approve().prompt
    assert ("In French" in prompt, "Too long" in prompt) == (True, False)


def test_a_new_run_leaves_a_waiting_one_alone(quick):
    first = waiting(quick)
    second = RunDriver(quick)
    assert second.now.other_runs == [first.id]
    with pytest.raises(wfm.InputError, match="several runs are open"):
        wfm.approve(cwd=quick.root)
    assert wfm.submit(cwd=quick.root).run == second.id
    wfm.approve(run=second.id[-8:], cwd=quick.root)
    assert (first.status().status, first.events("approved", "resumed")) == ("waiting", [])


def test_a_run_out_of_attempts_fails_until_a_person_retries_or_skips(quick):
    driver = RunDriver(define(quick, APPROVED % "false"))
    driver.do("a")
    assert (driver.do("a").status, driver.now.exit_code) == ("failed", 1)
    with pytest.raises(wfm.InputError, match="is failed"):
        driver.submit()
    assert driver.retry().status == "running"
    driver.do("a")
    driver.do("a")
    assert driver.skip("Not needed").phase == "b"
    driver.do("b")
    assert "| skipped | a | Test |" in (driver.folder / "status.md").read_text()


def test_a_committed_failure_stays_as_it_is(quick):
    driver = RunDriver(define(quick, APPROVED % "false"))
    driver.do("a")
    driver.do("a")
    quick.commit()
    with pytest.raises(wfm.InputError, match="never changes"):
        driver.retry()
    assert quick.git("status", "--porcelain") == ""


def test_a_person_can_go_back(quick):
    driver = waiting(quick)
    driver.approve()
    assert driver.retry(phase="a").phase == "a"


def test_abort_and_switch_keep_the_work(quick):
    driver = waiting(quick)
    assert (driver.abort("Enough").status, driver.now.exit_code) == ("aborted", 0)
    assert driver.file("execution_metrics.json")["reason"] == "Enough"
    define(quick, "phases: [id: other]", "other", other="Again: {{ request }}")
    assert "Again: Do it" in RunDriver(quick).switch("other").prompt
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["running", "aborted", "aborted"]
    assert (quick.root / "made").exists()


def test_a_switch_records_the_new_workflow_as_a_field(quick):
    define(quick, "phases: [id: other]", "other")
    first = waiting(quick).now
    wfm.switch("other", cwd=quick.root)
    run = WorkflowRun.open(Repo.discover(quick.root), quick.root / first.folder)
    assert run.state.ending["switched_to"] == "other"
    assert make_digest(run.state, run.events).switched_to == "other"


def test_a_dry_run_executes_and_writes_nothing(quick):
    before = define(quick, RELEASED).snapshot()
    now = RunDriver(quick, autonomy="dry-run").now
    assert now.run is None
    assert "touch shipped" in now.commands
    assert quick.snapshot() == before


@pytest.mark.parametrize(
    ("level", "status"), [("assist", "paused"), ("guarded", "waiting"), ("autonomous", "completed")]
)
def test_autonomy_decides_about_a_release(quick, level, status):
    driver = RunDriver(define(quick, RELEASED), autonomy=level)
    assert driver.do("build").status == status
    assert (quick.root / "shipped").exists() == (level == "autonomous")


def test_an_assisted_run_releases_only_once_a_person_raises_it(quick):
    driver = RunDriver(define(quick, RELEASED), autonomy="assist")
    driver.do("build")
    assert driver.resume().status == "paused"
    assert driver.resume(autonomy="guarded").status == "waiting"
    assert driver.approve().status == "completed"


def test_code_that_breaks_while_a_release_waits_is_not_released(quick):
    driver = RunDriver(define(quick, RELEASED))
    driver.do("build")
    quick.write({"src/a.txt": "BAD"})
    assert driver.approve().exit_code == 1
    assert not (quick.root / "shipped").exists()
    assert driver.do("ship", {"src/a.txt": "good"}).status == "waiting"


@pytest.mark.parametrize(("approval", "status"), [("true", "running"), ("always", "waiting")])
def test_an_autonomous_run_waives_an_approval_on_record(quick, approval, status):
    driver = RunDriver(define(quick, APPROVED % approval), autonomy="autonomous")
    assert driver.do("a", {"made": ""}).status == status
    assert [event.get("waived") for event in driver.events("passed")] == [True] * (
        approval == "true"
    )


def test_a_release_that_failed_is_checked_and_approved_again_if_the_code_changes(quick):
    driver = RunDriver(define(quick, RELEASED.replace("touch shipped", "cat notes")))
    driver.do("build")
    assert driver.approve().exit_code == 1
    driver.do("ship", {"notes": "", "src/a.txt": "BAD"})
    assert "build passed on an older tree" in driver.refusal
    assert driver.do("ship", {"src/a.txt": "good"}).status == "waiting"


def test_an_end_that_the_workflow_chose_is_retried_from_the_agents_phase(quick):
    flow = """
    phases:
      - {id: a, output: {ok: boolean}}
      - {id: b, action: check, then: [{when: not ok, end: failed}]}
    """
    driver = RunDriver(define(quick, flow))
    assert driver.do("a", ok=False).status == "failed"
    assert driver.retry().phase == "a"
    assert driver.do("a", ok=True).status == "completed"
