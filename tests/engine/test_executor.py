"""Conditions, dependencies, loops and phases that no agent does."""

import pytest

import wfm
from wfm.git import snapshot

from helpers.runs import RunDriver, define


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
    assert RunDriver(quick).do("frame", work_type="Feature", touches_auth_code=True).phase == "scan"
    assert RunDriver(quick).do("frame", work_type="bug", touches_auth_code=True).phase == "other"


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
    driver = RunDriver(quick)
    assert driver.now.open_phases == ["unit", "integration"]
    assert "Do integration" in driver.next_step(phase="integration").prompt
    assert driver.do("unit").open_phases == ["integration", "docs"]
    assert driver.do("integration").open_phases == ["deploy", "docs"]
    with pytest.raises(wfm.InputError, match='"unit" is not open'):
        driver.submit(phase="unit")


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
    driver = RunDriver(quick)
    driver.do("first", answer="Long ago")
    prompt = driver.do("plan", tasks=[{"name": "a", "hours": 1}, {"name": "b", "hours": 2}]).prompt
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
    driver = RunDriver(define(quick, LOOP))
    assert "src/a.txt:1:BAD" in driver.do("build", {"src/a.txt": "BAD"}).prompt
    driver.do("build")
    assert driver.do("build").status == "failed"
    assert len(driver.file("execution_metrics.json")["backtracks"]) == 2
    assert driver.retry().phase == "build"
    assert driver.do("build", {"src/a.txt": "good"}).status == "completed"
    assert driver.file("execution_metrics.json")["outcome"] == "completed"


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
    driver = RunDriver(quick, most="2")
    driver.do("draft")
    assert "Round 2" in driver.do("review", good=False).prompt
    driver.do("draft")
    assert "used up" in driver.do("review", good=False).notices[0]
    assert driver.now.status == "completed"
    driver = RunDriver(quick)
    driver.do("draft")
    assert driver.do("review", good=True).status == "completed"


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
    ends = {
        v: RunDriver(quick).do("triage", answer=v) for v in ("none", "easy", "hard", "hopeless")
    }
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
    driver = RunDriver(quick)
    assert "Make x" in driver.do("plan", tasks=[{"file": "x"}, {"file": "y"}]).prompt
    assert "2 of 2" in driver.do("work", {"x": ""}).prompt
    results = driver.do("work").results["phases.work.results"]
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
    driver = RunDriver(quick)
    assert (driver.at, driver.now.exit_code) == (("running", "count"), 1)
    assert "No such file" in driver.now.prompt
    assert "There are 7" in driver.do("count", {"counted.json": '{"lines": 7}'}).prompt
    assert driver.do("use").status == "completed"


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
    driver = RunDriver(define(quick, NESTED % "false"))
    assert "About: Do it at depth 3" in driver.now.prompt
    assert driver.now.subworkflow["workflow"] == "inner"
    assert driver.do("think", verdict="yes").status == "waiting"
    assert driver.approve().phase == "act"
    assert driver.do("act").results == {"verdict": "yes", "outcome": "completed"}
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["completed"] * 2


@pytest.mark.parametrize(("may_fail", "status"), [("true", "running"), ("false", "failed")])
def test_a_child_that_is_aborted(quick, may_fail, status):
    driver = RunDriver(define(define(quick, INNER, "inner"), NESTED % may_fail))
    assert wfm.abort(run=driver.now.subworkflow["run"], cwd=quick.root).status == status


def test_aborting_a_run_aborts_its_child(quick):
    RunDriver(define(define(quick, INNER, "inner"), NESTED % "true")).abort()
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["aborted"] * 2


def test_a_person_answers_a_phase_and_an_agents_question(quick):
    define(quick, "phases: [{id: pick, ask: Which colour}, {id: paint}]", paint="In {{ answer }}")
    driver = RunDriver(quick)
    assert (driver.now.status, driver.now.message) == ("waiting", "Which colour")
    assert "In red" in driver.answer("red").prompt
    assert driver.ask("Gloss?").exit_code == 3
    assert driver.submit().status == "waiting"
    assert "Gloss? Matt" in driver.answer("Matt").prompt
    driver.do("paint")
    assert len(driver.file("execution_metrics.json")["questions"]) == 2


@pytest.mark.parametrize(
    "template", ["{{ request }}", '"{{ request }}"', "'{{ request }}'", '"$(echo "{{ request }}")"']
)
def test_a_request_stays_one_argument(quick, template):
    request = "a b'; touch x; ' \"; touch x; \" $(touch x) `touch x` * {{ 1 }}\n#"
    define(quick, f"phases:\n- id: echo\n  run: |\n    printf '<%s>' {template} > said")
    assert RunDriver(quick, request=request).now.status == "completed"
    assert (quick.root / "said").read_text() == f"<{request}>"
    assert not (quick.root / "x").exists()


def test_a_submit_that_runs_no_command_takes_one_snapshot(quick, monkeypatch):
    driver = RunDriver(define(quick, "phases: [{id: a, gates: [unchanged: true]}, {id: b}]"))
    taken, take = [], snapshot.take
    monkeypatch.setattr(snapshot, "take", lambda *a, **k: taken.append(a) or take(*a, **k))
    assert (driver.submit().phase, len(taken)) == ("b", 1)
