import pytest

from helpers.runs import Player, define

ROUNDS = """
phases:
  - {id: engineer, output: {gaps: gaps}}
  - id: reviewer
    output: {verdicts: verdicts}
    rounds: {from: engineer, until: "convergence.open == 0", max: 9}
"""


def play_round(player, *, new=0, close=(), severity="LOW"):
    gaps = [{"title": "A gap", "severity": severity}] * new
    ids = [f"GAP-GEN-{number:03}" for number in close]
    player.do("engineer", gaps=gaps + [{"id": id, "state": "PROPOSED"} for id in ids])
    return player.do("reviewer", verdicts=[{"id": id, "verdict": "accept"} for id in ids])


def signals(player):
    return [(event["signal"], event["level"]) for event in player.events("signalled")]


def stalled(project):
    player = Player(define(project, ROUNDS))
    play_round(player, new=2, severity="HIGH")
    assert play_round(player).status == "running"
    assert play_round(player).status == "waiting"
    return player


def test_three_rounds_without_progress_block_until_a_person_chooses(quick):
    player = stalled(quick)
    assert signals(player) == [("ROUND_STALL", "blocking")]
    choices = [choice.split()[1] for choice in player.now.choices]
    assert choices == ["approve", "modify", "switch", "abort"]
    assert player.submit("{}").status == "waiting"
    assert player.approve().phase == "engineer"
    assert play_round(player).status == "running"


def test_the_scope_can_be_adjusted(quick):
    player = stalled(quick)
    assert "Only the first" in player.modify("Only the first", defer="gap-gen-002").prompt
    assert play_round(player, close=[1]).status == "completed"
    assert player.file("execution_metrics.json")["convergence"]["weight"] == 2


@pytest.mark.parametrize(("new", "raised"), [(2, []), (3, [("GAP_EXPLOSION", "advisory")])])
def test_more_than_twice_as_many_new_gaps_as_closed_ones_is_advisory(quick, new, raised):
    player = Player(define(quick, ROUNDS))
    play_round(player, new=5)
    now = play_round(player, new=new, close=[1])
    assert (now.status, signals(player), len(now.notices)) == ("running", raised, 1 + len(raised))
    assert now.notices[0].startswith(
        f"flow has done round 2: 1 of {5 + new} gaps closed, {new} new"
    )


@pytest.mark.parametrize(("new", "raised"), [(0, []), (1, [("CONVERGENCE_FAIL", "advisory")])])
def test_a_weight_that_does_not_fall_in_three_rounds_is_advisory(quick, new, raised):
    player = Player(define(quick, ROUNDS))
    play_round(player, new=5)
    for number in (1, 2, 3):
        play_round(player, new=new, close=[number])
    assert signals(player) == raised


def test_a_run_past_its_time_is_stopped_with_its_work_kept(quick):
    define(quick, "limits: {minutes: 0.001}\nphases: [{id: a, run: sleep 0.1}, {id: b}]")
    player = Player(quick)
    assert (player.at, signals(player)) == (("waiting", "b"), [("TIMEOUT", "blocking")])


def test_three_faults_in_a_row_halt_the_run_and_cost_no_attempt(quick):
    player = Player(define(quick, "phases: [{id: a, attempts: 1, gates: [passes: ./tool]}]"))
    assert [player.do("a").status for _ in range(3)] == ["running", "running", "waiting"]
    assert "ERROR_CASCADE" in player.now.message
    assert "could not start" in player.now.message
    player.approve()
    assert player.do("a").status == "running"


def test_a_budget_warns_then_suggests_then_forces_a_fresh_context(quick):
    player = Player(define(quick, "phases: [{id: a, tokens: 1000, gates: [file: made]}]"))
    assert player.submit(tokens=740).notices == []
    assert "76%" in player.submit(tokens=20).notices[0]
    assert "fresh context" in player.submit(tokens=100).notices[0]
    assert player.submit(tokens=50).status == "paused"
    assert player.submit().exit_code == 3
    assert "Do a." in player.resume().prompt
    assert player.do("a", {"made": ""}).status == "completed"


def test_tokens_are_estimated_from_the_text_until_they_are_reported(quick):
    player = Player(define(quick, "limits: {tokens: 1000}\nphases: [id: a, id: b, id: c]"))
    prompt = player.now.prompt
    assert player.next_step().tokens["total"] == -(-len(prompt) // 4)
    assert player.do("a", answer="word " * 720).status == "paused"
    assert player.resume().phase == "b"


def test_a_file_that_is_renamed_in_mid_run_is_followed(quick):
    define(quick, "phases: [{id: a, output: {spec: path}}, {id: b}]", b="Read {{ spec }}")
    player = Player(quick, request="Look at src/a.txt.")
    player.do("a", spec="src/a.txt")
    quick.git("mv", "src/a.txt", "src/b.txt")
    commit = quick.commit()
    now = player.next_step()
    assert f"src/a.txt was renamed to src/b.txt in {commit[:10]}" in now.notices[0]
    assert "src/a.txt" not in now.prompt
    (quick.root / "src/b.txt").rename(quick.root / "c.txt")
    assert "Read c.txt" in player.next_step().prompt
    assert player.next_step().notices == []


def test_a_rename_that_a_phase_may_not_make_is_not_excused_by_being_followed(quick):
    player = Player(
        define(quick, "phases: [{id: a, gates: [unchanged: true]}]"), request="src/a.txt"
    )
    quick.git("mv", "src/a.txt", "src/b.txt")
    quick.commit()
    assert player.do("a", {"src/mine.txt": ""}).waiting_for == "decision"
    player.approve()
    assert player.refusal.strip() == "this phase may not change src/mine.txt; undo that"
