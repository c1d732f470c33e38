"""Conditions, dependencies, loops and phases that no agent does."""

import pytest

import wfm
from wfm.git import snapshot

from helpers.runs import Player, define


def test_a_condition_takes_c_style_operators(quick):
    define(
        quick,
        """
        phases:
          - {id: frame, output: {work_type: feature | bug, touches_auth_code: boolean}}
          - {id: scan, condition: "work_type == 'feature' && touches_auth_code"}
          - {id: other, when: "!touches_auth_code || work_type != 'feature'"}
        """,
    )
    assert Player(quick).do("frame", work_type="Feature", touches_auth_code=True).phase == "scan"
    assert Player(quick).do("frame", work_type="bug", touches_auth_code=True).phase == "other"


def test_a_group_is_open_at_once_and_the_next_phase_waits_for_all(quick):
    define(
        quick,
        """
        phases:
          - {id: unit, parallel_group: testing}
          - {id: integration, parallel_group: testing}
          - {id: deploy}
          - {id: docs, depends_on: [unit]}
        """,
    )
    player = Player(quick)
    assert player.now.open_phases == ["unit", "integration"]
    assert "Do integration" in player.next_step(phase="integration").prompt
    assert player.do("unit").open_phases == ["integration", "docs"]
    assert player.do("integration").open_phases == ["deploy", "docs"]
    with pytest.raises(wfm.InputError, match='"unit" is not open'):
        player.submit(phase="unit")


def test_a_phase_sees_its_own_guide_and_the_results_before_as_toon(quick):
    define(
        quick,
        """
        roles: {coder: You write little.}
        phases:
          - {id: first}
          - {id: plan, output: {tasks: [{name: text, hours: number}]}}
          - {id: build, role: coder}
        """,
    )
    player = Player(quick)
    player.do("first", answer="Long ago")
    prompt = player.do("plan", tasks=[{"name": "a", "hours": 1}, {"name": "b", "hours": 2}]).prompt
    assert "tasks[2]{name,hours}:\n  a,1\n  b,2" in prompt
    assert "You write little." in prompt
    assert "Do plan" not in prompt
    assert "Long ago" not in prompt


LOOP = """
phases:
  - {id: build}
  - id: evaluate
    action: check
    gates: [{passes: "{{ commands.test }}", into: go}]
    then: [{when: "not go", goto: build, max: 2, why: NO-GO}]
"""


def test_a_jump_back_carries_the_complaint_and_ends_at_its_bound(quick):
    player = Player(define(quick, LOOP))
    assert "src/a.txt:1:BAD" in player.do("build", {"src/a.txt": "BAD"}).prompt
    player.do("build")
    assert player.do("build").status == "failed"
    assert len(player.file("execution_metrics.json")["backtracks"]) == 2
    assert player.retry().phase == "build"
    assert player.do("build", {"src/a.txt": "good"}).status == "completed"
    assert player.file("execution_metrics.json")["outcome"] == "completed"


def test_rounds_end_at_their_goal_or_their_bound(quick):
    define(
        quick,
        """
        inputs: {most: 3}
        phases:
          - {id: draft}
          - {id: review, output: {good: boolean}, rounds: {from: draft, until: good, max: most}}
        """,
        draft="Round {{ round }}",
    )
    player = Player(quick, most="2")
    player.do("draft")
    assert "Round 2" in player.do("review", good=False).prompt
    player.do("draft")
    assert "used up" in player.do("review", good=False).notices[0]
    assert player.now.status == "completed"
    player = Player(quick)
    player.do("draft")
    assert player.do("review", good=True).status == "completed"


def test_jumps_forward_and_ends(quick):
    define(
        quick,
        """
        phases:
          - id: triage
            output: {verdict: none | easy | hard | hopeless}
            then:
              - {when: "verdict == 'none'", end: completed}
              - {when: "verdict == 'hopeless'", end: failed, why: "It is {{ verdict }}"}
              - {when: "verdict == 'easy'", goto: fix}
          - {id: study}
          - {id: fix}
        """,
    )
    ends = {v: Player(quick).do("triage", answer=v) for v in ("none", "easy", "hard", "hopeless")}
    assert [(now.status, now.phase) for now in ends.values()] == [
        ("completed", None),
        ("running", "fix"),
        ("running", "study"),
        ("failed", "triage"),
    ]
    assert ends["hopeless"].message == "It is hopeless"


def test_each_item_is_a_step_with_a_result(quick):
    define(
        quick,
        """
        report: [phases.work.results]
        phases:
          - {id: plan, output: {tasks: [{file: text}]}}
          - {id: work, each: tasks, gates: [{file: "{{ item.file }}", into: made}]}
        """,
        work="Make {{ item.file }}",
    )
    player = Player(quick)
    assert "Make x" in player.do("plan", tasks=[{"file": "x"}, {"file": "y"}]).prompt
    assert "2 of 2" in player.do("work", {"x": ""}).prompt
    results = player.do("work").results["phases.work.results"]
    assert [(result["file"], result["made"]) for result in results] == [("x", True), ("y", False)]


def test_a_command_does_a_phase_and_an_agent_fixes_its_failure(quick):
    define(
        quick,
        """
        phases:
          - {id: count, run: cat counted.json, output: {lines: number}}
          - {id: use}
        """,
        use="There are {{ lines }}",
    )
    player = Player(quick)
    assert (player.at, player.now.exit_code) == (("running", "count"), 1)
    assert "No such file" in player.now.prompt
    assert "There are 7" in player.do("count", {"counted.json": '{"lines": 7}'}).prompt
    assert player.do("use").status == "completed"


NESTED = """
report: [verdict, outcome]
phases:
  - id: consult
    workflow: inner
    may_fail: %s
    with: {request: "About: {{ request }}", depth: "{{ 1 + 1 }}"}
    output: {verdict: text}
  - {id: act}
"""
INNER = (
    "inputs: {depth: 1}\nphases: [{id: think, output: {verdict: text}, gates: [approval: true]}]"
)


def test_a_workflow_does_a_phase_in_a_run_of_its_own(quick):
    define(quick, INNER, "inner", think="{{ request }} at depth {{ depth + 1 }}")
    player = Player(define(quick, NESTED % "false"))
    assert "About: Do it at depth 3" in player.now.prompt
    assert player.now.subworkflow["workflow"] == "inner"
    assert player.do("think", verdict="yes").status == "waiting"
    assert player.approve().phase == "act"
    assert player.do("act").results == {"verdict": "yes", "outcome": "completed"}
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["completed"] * 2


@pytest.mark.parametrize(("may_fail", "status"), [("true", "running"), ("false", "failed")])
def test_a_child_that_is_aborted(quick, may_fail, status):
    player = Player(define(define(quick, INNER, "inner"), NESTED % may_fail))
    assert wfm.abort(run=player.now.subworkflow["run"], cwd=quick.root).status == status


def test_aborting_a_run_aborts_its_child(quick):
    Player(define(define(quick, INNER, "inner"), NESTED % "true")).abort()
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["aborted"] * 2


def test_a_person_answers_a_phase_and_an_agents_question(quick):
    define(quick, "phases: [{id: pick, ask: Which colour}, {id: paint}]", paint="In {{ answer }}")
    player = Player(quick)
    assert (player.now.status, player.now.message) == ("waiting", "Which colour")
    assert "In red" in player.answer("red").prompt
    assert player.ask("Gloss?").exit_code == 3
    assert player.submit().status == "waiting"
    assert "Gloss? Matt" in player.answer("Matt").prompt
    player.do("paint")
    assert len(player.file("execution_metrics.json")["questions"]) == 2


@pytest.mark.parametrize(
    "template", ["{{ request }}", '"{{ request }}"', "'{{ request }}'", '"$(echo "{{ request }}")"']
)
def test_a_request_stays_one_argument(quick, template):
    request = "a b'; touch x; ' \"; touch x; \" $(touch x) `touch x` * {{ 1 }}\n#"
    define(quick, f"phases:\n- id: echo\n  run: |\n    printf '<%s>' {template} > said")
    assert Player(quick, request=request).now.status == "completed"
    assert (quick.root / "said").read_text() == f"<{request}>"
    assert not (quick.root / "x").exists()


def test_a_submit_that_runs_no_command_takes_one_snapshot(quick, monkeypatch):
    player = Player(define(quick, "phases: [{id: a, gates: [unchanged: true]}, {id: b}]"))
    taken, take = [], snapshot.take
    monkeypatch.setattr(snapshot, "take", lambda *a, **k: taken.append(a) or take(*a, **k))
    assert (player.submit().phase, len(taken)) == ("b", 1)
