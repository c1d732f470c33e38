"""Digests of real runs, wherever their records are."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from learning.sample_runs import NEEDS_A_FILE, play, prepare

import wfm
from wfm import user_dirs
from wfm.engine.reports.digest import digest_from_log
from wfm.engine.reports.retrospective import review
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.repo import Repo
from wfm.learning import history

from helpers.projects import change
from helpers.runs import RunDriver, define

REVIEWED = """
phases:
  - id: plan
  - {id: repair, gates: [passes: "{{ commands.test }}", approval: true], on_reject: plan}
"""
GIVER = """
handoffs: {taker: {places: places, goal: goal}}
phases: [{id: look, output: {places: [text], goal: optional text}}]
"""
REFINE = """
expects: {rounds: 2}
phases:
  - {id: survey, output: {gaps: gaps}}
  - {id: propose, output: {gaps: gaps}}
  - id: judge
    output: {verdicts: verdicts, gaps: gaps}
    rounds: {from: propose, until: not convergence.open, max: 2}
"""


def load(project, **options):
    return history.load(Repo.discover(project.root), **options)


def test_a_digest_has_what_went_wrong(project):
    define(
        prepare(project),
        REVIEWED,
    )
    run = RunDriver(project)
    run.ask("Which part?")
    run.answer("The parser")
    run.do("plan")
    run.do("repair", {"src/a.txt": "BAD"})
    run.do("repair", {"src/a.txt": "good"})
    run.reject("Too clever")
    run.do("plan")
    assert load(project).runs == []
    run.abort()
    (seen,) = load(project).runs
    assert (seen.outcome, seen.stopped_at, seen.stopped_by_person) == ("aborted", "repair", True)
    assert [(r.phase, r.gate, r.times, r.is_final) for r in seen.refusals] == [
        ("repair", "passes", 1, False)
    ]
    assert [(q.question, q.answer, q.is_planned) for q in seen.questions] == [
        ("Which part?", "The parser", False)
    ]
    assert [(b.phase, b.to, b.kind, b.why) for b in seen.backtracks] == [
        ("repair", "plan", "rejected", "Too clever")
    ]
    assert [(p.id, p.visits, p.edited) for p in seen.phases] == [
        ("plan", 2, False),
        ("repair", 2, True),
    ]
    assert [check.passed for check in seen.checks] == [False, True]


def test_a_refinement_that_does_not_converge(project):
    run = RunDriver(define(project, REFINE))
    run.do("survey", gaps=[{"title": "Errors", "severity": "HIGH", "category": "error"}])
    for late in ("Limits", "States"):
        run.do("propose", gaps=[{"id": "GAP-ERROR-001", "state": "PROPOSED"}])
        verdict = {"id": "GAP-ERROR-001", "verdict": "revise", "reason": "Vague"}
        run.do("judge", verdicts=[verdict], gaps=[{"title": late, "severity": "MEDIUM"}])
    (seen,) = load(project).runs
    assert [(g.title, g.phase, g.is_late) for g in seen.gaps] == [
        ("Errors", "survey", False),
        ("Limits", "judge", True),
        ("States", "judge", True),
    ]
    assert (seen.ran_out_at, seen.loop_start, seen.objected_to) == ("judge", "propose", "propose")
    page = (run.folder / "status.md").read_text()
    assert "| QUALITY | Converged | no | yes | CRITICAL |" in page
    assert r"the weight of the open gaps went 6 \> 8" in page


def test_rounds_that_were_asked_for_are_not_reported_as_extra(project):
    run = RunDriver(define(project, "expects: {minutes: 9}\nphases: [{id: a, rounds: {max: 3}}]"))
    for _ in range(3):
        run.do("a")
    assert review(load(project).runs[0]) == []


@pytest.mark.parametrize(("minutes", "remarks"), [(25, ["SLOW_RUN"]), (600, [])])
def test_a_night_between_two_steps_is_not_counted_as_work(project, minutes, remarks):
    run = RunDriver(define(project, "expects: {minutes: 5}\nphases: [id: a]"))
    run.do("a", answer="Done")
    events = WorkflowRun.open(Repo.discover(project.root), run.folder).events
    answered = next(n for n, event in enumerate(events) if event.data.get("on") == "answers")
    for n, event in list(enumerate(events))[answered:]:
        later = datetime.fromisoformat(event.at) + timedelta(minutes=minutes)
        events[n] = event._replace(at=later.isoformat())
    assert [r.kind for r in review(digest_from_log(run.id, events))] == remarks


def test_handoffs_and_the_order_of_a_chain(project):
    define(define(project, GIVER, "giver"), "phases: [id: build]", "taker")
    run = RunDriver(
        define(
            project,
            "phases: [{id: a, workflow: giver, follows: []}, {id: b, workflow: taker, follows: a}]",
        )
    )
    run.do("look", places=["one.py", "two.py"])
    run.do("build", {"one.py": ""})
    parent, first, second = load(project).runs
    assert (parent.children, second.parent, first.withheld) == (
        (first.run, second.run),
        run.id,
        ("goal",),
    )
    assert [(h.source, h.missing, h.used, h.given) for h in second.handoffs] == [
        ("giver", ("goal",), 1, 2)
    ]


def test_runs_on_branches_count_once_also_in_a_clone(project):
    prepare(project.with_values())
    wfm.init(cwd=project.root)
    project.commit()
    headless = wfm.run("Fix", workflow="flow", agent="cmd:true", cwd=project.root)
    landed = project.implement([change(0), change(1, "BAD")])
    before = load(project)
    assert [(run.run, run.branch) for run in before.runs] == [(headless.run, headless.branch)]
    assert [(t.resolved, t.failed) for t in before.implementations[0].tallies] == [(1, 1)]

    common = Repo.discover(project.root).common_dir
    for place in (user_dirs.cache_directory(common), user_dirs.runs_directory(common)):
        shutil.rmtree(place)
    assert load(project) == before
    project.git("merge", "-q", "--squash", headless.branch)
    project.commit()
    project.git("merge", "-q", "--no-edit", landed.branch)
    assert load(project) == before


def test_a_headless_run_counts_when_it_has_failed_and_not_while_it_waits(project):
    define(project, "phases: [{id: a, gates: [approval: true]}]", "waits")
    wfm.run("Wait", workflow="waits", agent="cmd:true", cwd=project.root)
    wfm.run("Write", workflow="flow", agent="cmd:true", cwd=define(project, NEEDS_A_FILE).root)
    found = load(project)
    assert ([run.outcome for run in found.runs], found.warnings) == (["failed"], [])


def test_an_implementation_that_landed_nothing_counts(project):
    project.with_values().implement([change(0, "BAD")])
    assert load(project).implementations[0].tallies[0].failed == 1


def test_a_run_is_read_once_unless_it_is_retried(project, monkeypatch):
    run = RunDriver(define(project, NEEDS_A_FILE))
    run.do("write")
    assert load(project).runs[0].outcome == "failed"
    with monkeypatch.context() as patch:
        patch.setattr(history, "read_finished", None)
        assert load(project).runs[0].refusals[0].is_final
    run.retry()
    assert load(project).runs == []
    run.do("write", {"out.txt": ""})
    assert load(project).runs[0].outcome == "completed"


def test_a_limit_on_reading_leaves_runs_for_a_later_command(project):
    for _ in range(3):
        play(prepare(project))
    assert [load(project, at_most=2).unread for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda log: log.replace(b'"format":2', b'"format":3'), "upgrade wfm"),
        (lambda log: b"<<<<<<<\n" + log, "damaged record"),
        (lambda log: log.replace(b"Do it", b"Do IT"), "broken after event"),
        (lambda log: b"", "its log cannot be read"),
        (lambda log: log.replace(b"\n", b"\r\n"), None),
    ],
)
def test_a_bad_record_is_named_and_left_out(project, spoil, warning):
    good, bad = play(prepare(project)), play(project)
    (log,) = project.root.glob(f"specs/meta/sessions/flow/{bad}/events-*")
    log.write_bytes(spoil(log.read_bytes()))
    found = load(project)
    assert [run.run for run in found.runs] == ([good] if warning else [good, bad])
    assert [(bad in said, warning in said) for said in found.warnings] == [(True, True)] * bool(
        warning
    )


def test_a_damaged_cache_is_made_again(project):
    id = play(prepare(project))
    load(project)
    cache = user_dirs.cache_directory(Repo.discover(project.root).common_dir) / "history.json"
    cache.write_text(json.dumps({"entries": 3}))
    assert [run.run for run in load(project).runs] == [id]
