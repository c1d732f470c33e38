"""Real runs set off each detector. `test_detectors.py` has the thresholds and the near misses."""

import pytest
from learning.sample_runs import FLOW, play, prepare

import wfm
from wfm.learning.detectors import efficiency, fixes
from wfm.learning.learn import learn
from wfm.learning.proposals.decide import decide_proposal

from helpers.projects import change
from helpers.runs import RunDriver, define


@pytest.fixture
def project(project, monkeypatch):
    """Any time at all is worth saving here."""
    monkeypatch.setattr(efficiency, "MIN_PHASE_SECONDS", 0)
    monkeypatch.setattr(efficiency, "MIN_CHECK_SECONDS", 0)
    return prepare(project)


def learned(project):
    """The kinds of pattern that are ready, and the types of what is proposed."""
    found = learn(cwd=project.root)
    kinds = {pattern.seen.kind for pattern in found.survey.patterns if pattern.is_ready}
    return kinds, [proposal.type for proposal in found.proposals]


def started(project, front, name="flow", times=3):
    define(project, front, name)
    return (RunDriver(project, name) for _ in range(times))


def test_questions(project):
    for run in started(project, "phases: [id: a]"):
        run.ask("Are test files included?")
        run.answer("No")
        run.do("a")
    assert learned(project) == ({"FREQUENT_USER_QUESTIONS"}, ["PROMPT_REFINEMENT"])


def test_aborts(project):
    for run in started(project, "phases: [id: a]"):
        run.abort()
    assert learned(project) == ({"ABORT_POINTS"}, ["NEW_CHECKPOINT"])


def test_switches(project):
    for run in started(project, "phases: [id: a]", "old"):
        wfm.abort(run=run.switch("flow").run, cwd=project.root)
    assert "DEPRECATION" in learned(project)[1]


def test_backtracks(project):
    for run in started(project, "phases: [{id: a, gates: [approval: true]}]"):
        run.do("a")
        run.reject("It has no docstring")
        run.do("a")
        run.approve()
    assert learned(project) == ({"BACKTRACK_TRIGGERS"}, ["PROMPT_REFINEMENT"])


def test_independent_phases(project):
    for run in started(project, "phases: [id: risks, id: costs]"):
        run.do("risks", answer="Few")
        run.do("costs", answer="Low")
    assert learned(project) == ({"PARALLELIZABLE_PHASES"}, ["PARALLELIZATION"])


def test_a_check_that_another_workflow_has_made(project):
    define(project, FLOW, "after")
    for n in range(3):
        RunDriver(project).do("repair", {"src/a.txt": f"{n}\n"})
        RunDriver(project, "after").do("repair")
    assert learned(project) == ({"REDUNDANT_CHECKS"}, ["PHASE_REORDER"])


def test_skips(project):
    for run in started(project, "phases: [id: a, id: b]"):
        run.skip()
        run.do("b")
    assert learned(project) == ({"SHORTCUT_OPPORTUNITIES"}, ["PHASE_REORDER"])


def test_a_review_that_finds_nothing_is_healthy(project):
    front = "phases: [id: build, {id: review, output: {findings: findings}}]"
    for n, run in enumerate(started(project, front, times=5)):
        run.do("build", {"src/a.txt": f"{n}\n"})
        run.do("review", findings=[])
    assert learned(project) == (set(), [])


def test_gaps(project):
    for run in started(project, "phases: [{id: a, output: {gaps: gaps}}]"):
        run.do("a", gaps=[{"title": "No timeout", "severity": "MEDIUM", "category": "errors"}])
    assert learned(project) == ({"RECURRING_GAP_TYPES"}, ["PROMPT_REFINEMENT"])


def test_requests_that_nothing_fits(project):
    for thing in ("team", "party", "guests"):
        assert project.wfm("run", f"Order pizza for the {thing}").returncode == 1
    assert learned(project) == ({"MISSING_WORKFLOW_COVERAGE"}, ["NEW_WORKFLOW"])


def test_a_handoff_that_is_not_used(project):
    giver = "handoffs: {taker: {places: places}}\nphases: [{id: look, output: {places: [text]}}]"
    define(define(project, giver, "giver"), "phases: [id: build]", "taker")
    both = "phases: [{id: a, workflow: giver, follows: []}, {id: b, workflow: taker, follows: a}]"
    for run in started(project, both):
        run.do("look", places=["one.py", "two.py"])
        run.do("build")
    assert learned(project) == ({"HANDOFF_FAILURES"}, ["CONTEXT_SCHEMA"])


def test_a_workflow_that_goes_better_after_another(project):
    for _ in range(3):
        play(project, refusals=1)
    for run in started(project, "phases: [id: a]", "survey"):
        run.do("a")
        play(project)
    kinds, types = learned(project)
    assert ("OPTIMAL_SEQUENCES" in kinds, "NEW_WORKFLOW" in types) == (True, True)


def test_a_better_wording(project):
    for _ in range(3):
        play(project, refusals=1)
    define(project, FLOW, repair="Take out what is bad.")
    for _ in range(3):
        play(project)
    assert "EFFECTIVE_PROMPTS" in learned(project)[0]


def test_small_changes_that_complete(project):
    for n, run in enumerate(started(project, "phases: [id: a, id: b]", times=6)):
        run.do("a", {f"src/m{n}_{file}.py": "" for file in range(5 if n % 2 else 1)})
        run.abort() if n % 2 else run.do("b")
    assert "IDEAL_SCOPE_SIZES" in learned(project)[0]


def audited(project, findings):
    front = "kind: analysis\nphases: [{id: look, output: {findings: findings}}]"
    run = RunDriver(define(project, front, "audit"), "audit")
    assert run.do("look", findings=findings).status == "completed"
    return run.id


def implement(project, run, **options):
    return wfm.implement(run, verify="sh check.sh", yes=True, cwd=project.root, **options)


def test_fixes_that_fail_and_a_slow_check(project, monkeypatch):
    monkeypatch.setattr(fixes, "SLOW_SECONDS", 0)
    run = audited(project.with_values(), [change(0, "BAD", severity="LOW")])
    for _ in range(3):
        implement(project, run, no_cache=True)
    assert learned(project) == ({"LOW_SUCCESS_RATE", "SLOW_VERIFICATION"}, ["PROMPT_REFINEMENT"])


def test_findings_that_are_stale(project):
    run = audited(project.with_values(), [change(0, severity="LOW")])
    project.commit({"src/m0.py": "rewritten = True\n"})
    for _ in range(3):
        implement(project, run)
    assert learned(project) == ({"FREQUENT_CONFLICTS"}, ["PROMPT_REFINEMENT"])


def test_fixes_that_an_agent_has_to_write_again(project):
    run = audited(project.with_values(), [change(0, "BAD", severity="LOW")])
    for _ in range(3):
        implement(project, run, agent="cmd:sed -i 's/v0 = 0/v0 = 5/' src/m0.py")
    kinds = {"FIXES_RARELY_USED", "HIGH_MODIFICATION_RATE"}
    assert learned(project) == (kinds, ["PROMPT_REFINEMENT"])


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (
            "== FAILURES ==\nE assert 0\nFAILED test_a.py::test_b\n1 failed",
            "FAILED test_a.py::test_b",
        ),
        ("Compiling\na.c:1: error: {{ x }} is unknown\nstop", "a.c:1: error: {{ x }} is unknown"),
        ("--\na.py:1: E501 too long", "a.py:1: E501 too long"),
    ],
)
def test_the_next_run_is_told_what_the_check_complained_of(project, output, cause):
    project.write({"said.txt": output})
    for run in started(project, "phases: [{id: a, gates: [passes: cat said.txt; false]}]"):
        run.do("a")
        run.abort()
    (proposal,) = learn(cwd=project.root).proposals
    assert "+Learned from earlier runs" in proposal.diff
    decide_proposal(proposal.id, "approved", cwd=project.root)
    assert f'exit code 1: {cause}"' in RunDriver(project).now.prompt
