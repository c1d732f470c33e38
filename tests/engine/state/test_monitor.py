import pytest

from helpers.runs import RunDriver, define

ROUNDS = """
phases:
  - {id: engineer, output: {gaps: gaps}}
  - id: reviewer
    output: {verdicts: verdicts}
    rounds: {from: engineer, until: "convergence.open == 0", max: 9}
"""


def play_round(driver, *, new=0, close=(), severity="LOW"):
    gaps = [{"title": "A gap", "severity": severity}] * new
    ids = [f"GAP-GEN-{number:03}" for number in close]
    driver.do("engineer", gaps=gaps + [{"id": id, "state": "PROPOSED"} for id in ids])
    return driver.do("reviewer", verdicts=[{"id": id, "verdict": "accept"} for id in ids])


def signals(driver):
    return [(event["signal"], event["level"]) for event in driver.events("signalled")]


def stalled(project):
    driver = RunDriver(define(project, ROUNDS))
    play_round(driver, new=2, severity="HIGH")
    assert play_round(driver).status == "running"
    assert play_round(driver).status == "waiting"
    return driver


def test_three_rounds_without_progress_block_until_a_person_chooses(quick):
    driver = stalled(quick)
    assert signals(driver) == [("ROUND_STALL", "blocking")]
    choices = [choice.split()[1] for choice in driver.now.choices]
    assert choices == ["approve", "modify", "switch", "abort"]
    assert driver.submit("{}").status == "waiting"
    assert driver.approve().phase == "engineer"
    assert play_round(driver).status == "running"


def test_the_scope_can_be_adjusted(quick):
    driver = stalled(quick)
    assert "Only the first" in driver.modify("Only the first", defer="gap-gen-002").prompt
    assert play_round(driver, close=[1]).status == "completed"
    assert driver.file("execution_metrics.json")["convergence"]["weight"] == 2


@pytest.mark.parametrize(("new", "raised"), [(2, []), (3, [("GAP_EXPLOSION", "advisory")])])
def test_more_than_twice_as_many_new_gaps_as_closed_ones_is_advisory(quick, new, raised):
    driver = RunDriver(define(quick, ROUNDS))
    play_round(driver, new=5)
    now = play_round(driver, new=new, close=[1])
    assert (now.status, signals(driver), len(now.notices)) == ("running", raised, 1 + len(raised))
    assert now.notices[0].startswith(
        f"flow has done round 2: 1 of {5 + new} gaps closed, {new} new"
    )


@pytest.mark.parametrize(("new", "raised"), [(0, []), (1, [("CONVERGENCE_FAIL", "advisory")])])
def test_a_weight_that_does_not_fall_in_three_rounds_is_advisory(quick, new, raised):
    driver = RunDriver(define(quick, ROUNDS))
    play_round(driver, new=5)
    for number in (1, 2, 3):
        play_round(driver, new=new, close=[number])
    assert signals(driver) == raised


def test_a_run_past_its_time_is_stopped_with_its_work_kept(quick):
    define(quick, "limits: {minutes: 0.001}\nphases: [{id: a, run: sleep 0.1}, {id: b}]")
    driver = RunDriver(quick)
    assert (driver.at, signals(driver)) == (("waiting", "b"), [("TIMEOUT", "blocking")])


def test_three_faults_in_a_row_halt_the_run_and_cost_no_attempt(quick):
    driver = RunDriver(define(quick, "phases: [{id: a, attempts: 1, gates: [passes: ./tool]}]"))
    assert [driver.do("a").status for _ in range(3)] == ["running", "running", "waiting"]
    assert "ERROR_CASCADE" in driver.now.message
    assert "could not start" in driver.now.message
    driver.approve()
    assert driver.do("a").status == "running"


def test_a_budget_warns_then_suggests_then_forces_a_fresh_context(quick):
    driver = RunDriver(define(quick, "phases: [{id: a, tokens: 1000, gates: [file: made]}]"))
    assert driver.submit(tokens=740).notices == []
    assert "76%" in driver.submit(tokens=20).notices[0]
    assert "fresh context" in driver.submit(tokens=100).notices[0]
    assert driver.submit(tokens=50).status == "paused"
    assert driver.submit().exit_code == 3
    assert "Do a." in driver.resume().prompt
    assert driver.do("a", {"made": ""}).status == "completed"


def test_tokens_are_estimated_from_the_text_until_they_are_reported(quick):
    driver = RunDriver(define(quick, "limits: {tokens: 1000}\nphases: [id: a, id: b, id: c]"))
    prompt = driver.now.prompt
    assert driver.next_step().tokens["total"] == -(-len(prompt) // 4)
    assert driver.do("a", answer="word " * 720).status == "paused"
    assert driver.resume().phase == "b"


def test_a_file_that_is_renamed_in_mid_run_is_followed(quick):
    define(quick, "phases: [{id: a, output: {spec: path}}, {id: b}]", b="Read {{ spec }}")
    driver = RunDriver(quick, request="Look at src/a.txt.")
    driver.do("a", spec="src/a.txt")
    quick.git("mv", "src/a.txt", "src/b.txt")
    commit = quick.commit()
    now = driver.next_step()
    assert f"src/a.txt was renamed to src/b.txt in {commit[:10]}" in now.notices[0]
    assert "src/a.txt" not in now.prompt.partition("## Where you are")[0]
    (quick.root / "src/b.txt").rename(quick.root / "c.txt")
    assert "Read c.txt" in driver.next_step().prompt
    assert driver.next_step().notices == []


def test_a_rename_that_a_phase_may_not_make_is_not_excused_by_being_followed(quick):
    driver = RunDriver(
        define(quick, "phases: [{id: a, gates: [unchanged: true]}]"), request="src/a.txt"
    )
    quick.git("mv", "src/a.txt", "src/b.txt")
    quick.commit()
    assert driver.do("a", {"src/mine.txt": ""}).waiting_for == "decision"
    driver.approve()
    assert driver.refusal.strip() == "this phase may not change src/mine.txt; undo that"
