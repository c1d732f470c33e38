"""What a person decides, and how much a run may do without one."""

import pytest

import wfm
from wfm.engine.reports.digest import make_digest
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.repo import Repo

from helpers.runs import Player, define

APPROVED = "phases: [{id: a, attempts: 2, gates: [file: made, approval: %s]}, {id: b}]"
RELEASED = """
phases:
  - {id: build, gates: [passes: "{{ commands.test }}"]}
  - {id: ship, run: touch shipped, release: true}
"""


def waiting(project):
    player = Player(define(project, APPROVED % "true"))
    assert player.do("a", {"made": ""}, answer="Made it").status == "waiting"
    return player


def test_an_approval_shows_the_work_and_is_on_record(quick):
    player = waiting(quick)
    assert all(said in player.now.message for said in ("Made it", "Changed: made", "Then: b"))
    assert player.submit().status == "waiting"
    assert player.approve().phase == "b"
    assert player.events("approved")[0]["person"] == "Test"
    with pytest.raises(wfm.InputError, match="nothing waits for approval"):
        player.approve()


def test_a_rejection_is_for_one_phase_and_a_change_for_the_rest_of_the_run(quick):
    player = waiting(quick)
    assert "## Rejected\nToo long" in player.reject("Too long").prompt
    player.do("a")
    assert "In French" in player.modify("In French").prompt
    player.do("a")
    prompt = player.approve().prompt
    assert ("In French" in prompt, "Too long" in prompt) == (True, False)


def test_a_new_run_leaves_a_waiting_one_alone(quick):
    first = waiting(quick)
    second = Player(quick)
    assert second.now.other_runs == [first.id]
    with pytest.raises(wfm.InputError, match="several runs are open"):
        wfm.approve(cwd=quick.root)
    assert wfm.submit(cwd=quick.root).run == second.id
    wfm.approve(run=second.id[-8:], cwd=quick.root)
    assert (first.status().status, first.events("approved", "resumed")) == ("waiting", [])


def test_a_run_out_of_attempts_fails_until_a_person_retries_or_skips(quick):
    player = Player(define(quick, APPROVED % "false"))
    player.do("a")
    assert (player.do("a").status, player.now.exit_code) == ("failed", 1)
    with pytest.raises(wfm.InputError, match="is failed"):
        player.submit()
    assert player.retry().status == "running"
    player.do("a")
    player.do("a")
    assert player.skip("Not needed").phase == "b"
    player.do("b")
    assert "| skipped | a | Test |" in (player.folder / "status.md").read_text()


def test_a_committed_failure_stays_as_it_is(quick):
    player = Player(define(quick, APPROVED % "false"))
    player.do("a")
    player.do("a")
    quick.commit()
    with pytest.raises(wfm.InputError, match="never changes"):
        player.retry()
    assert quick.git("status", "--porcelain") == ""


def test_a_person_can_go_back(quick):
    player = waiting(quick)
    player.approve()
    assert player.retry(phase="a").phase == "a"


def test_abort_and_switch_keep_the_work(quick):
    player = waiting(quick)
    assert (player.abort("Enough").status, player.now.exit_code) == ("aborted", 0)
    assert player.file("execution_metrics.json")["reason"] == "Enough"
    define(quick, "phases: [id: other]", "other", other="Again: {{ request }}")
    assert "Again: Do it" in Player(quick).switch("other").prompt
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
    now = Player(quick, autonomy="dry-run").now
    assert now.run is None
    assert "touch shipped" in now.commands
    assert quick.snapshot() == before


@pytest.mark.parametrize(
    ("level", "status"), [("assist", "paused"), ("guarded", "waiting"), ("autonomous", "completed")]
)
def test_autonomy_decides_about_a_release(quick, level, status):
    player = Player(define(quick, RELEASED), autonomy=level)
    assert player.do("build").status == status
    assert (quick.root / "shipped").exists() == (level == "autonomous")


def test_an_assisted_run_releases_only_once_a_person_raises_it(quick):
    player = Player(define(quick, RELEASED), autonomy="assist")
    player.do("build")
    assert player.resume().status == "paused"
    assert player.resume(autonomy="guarded").status == "waiting"
    assert player.approve().status == "completed"


def test_code_that_breaks_while_a_release_waits_is_not_released(quick):
    player = Player(define(quick, RELEASED))
    player.do("build")
    quick.write({"src/a.txt": "BAD"})
    assert player.approve().exit_code == 1
    assert not (quick.root / "shipped").exists()
    assert player.do("ship", {"src/a.txt": "good"}).status == "waiting"


@pytest.mark.parametrize(("approval", "status"), [("true", "running"), ("always", "waiting")])
def test_an_autonomous_run_waives_an_approval_on_record(quick, approval, status):
    player = Player(define(quick, APPROVED % approval), autonomy="autonomous")
    assert player.do("a", {"made": ""}).status == status
    assert [event.get("waived") for event in player.events("passed")] == [True] * (
        approval == "true"
    )


def test_a_release_that_failed_is_checked_and_approved_again_if_the_code_changes(quick):
    player = Player(define(quick, RELEASED.replace("touch shipped", "cat notes")))
    player.do("build")
    assert player.approve().exit_code == 1
    player.do("ship", {"notes": "", "src/a.txt": "BAD"})
    assert "build passed on an older tree" in player.refusal
    assert player.do("ship", {"src/a.txt": "good"}).status == "waiting"


def test_an_end_that_the_workflow_chose_is_retried_from_the_agents_phase(quick):
    flow = """
    phases:
      - {id: a, output: {ok: boolean}}
      - {id: b, action: check, then: [{when: not ok, end: failed}]}
    """
    player = Player(define(quick, flow))
    assert player.do("a", ok=False).status == "failed"
    assert player.retry().phase == "a"
    assert player.do("a", ok=True).status == "completed"
