"""Patterns and proposals on the page."""

import pytest
from dashboard.reading import Page

from wfm.learning.learn import decide_pattern, learn
from wfm.learning.patterns import patterns
from wfm.learning.proposals.decide import decide_proposal
from wfm.paths import MANAGER_PATH

from helpers.runs import RunDriver, define


def play(project, *, slips):
    (project.root / "made").unlink(missing_ok=True)
    run = RunDriver(project)
    for _ in range(slips):
        run.do("work")
    run.do("work", {"made": ""})
    return run


@pytest.fixture
def with_refusals(project):
    define(project, "version: 1.0.0\nphases: [{id: work, attempts: 3, gates: [file: made]}]")
    return [play(project, slips=1) for _ in range(3)]


def test_a_pattern_cites_its_runs_and_the_page_itself_proposes_nothing(project, with_refusals):
    (pattern,) = patterns(cwd=project.root).patterns
    before = project.snapshot()
    shown = Page(project)[f"pattern-{pattern.seen.id}"]
    assert project.snapshot() == before
    assert shown.startswith("Confirmed flow the file gate of work refused 3 times")
    assert [run.id for run in with_refusals if run.id not in shown] == []
    decide_pattern(pattern.seen.id, "dismissed", why="A <b>fluke</b>", cwd=project.root)
    assert "Dismissed by Test A <b>fluke</b>" in Page(project)["patterns"]


def test_a_proposal_needs_a_person_and_then_shows_whether_it_helped(project, with_refusals):
    (raised,) = learn(cwd=project.root).proposals
    page = Page(project)
    assert page["needs"].endswith(f"wfm proposals approve {raised.id}")
    assert "-version: 1.0.0 +version: 1.1.0" in page[f"proposal-{raised.id}"]
    decide_proposal(raised.id, "approved", cwd=project.root)
    page = Page(project)
    assert "needs" not in page
    assert "Too few runs to tell 3 runs before 1.0 0 runs after -" in page["proposals"]
    for _ in range(3):
        play(project, slips=0)
    assert (
        "Refusals per run Better 3 runs before 1.0 3 runs after 0.0" in Page(project)["proposals"]
    )
    next(project.root.glob(f"{MANAGER_PATH}/proposals/*raised*")).write_text("{")
    assert "damaged record" in Page(project)["damage"]
