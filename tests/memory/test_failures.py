"""`task done` against the results that wfm has for the tree. The hook's are in tests/events."""

import pytest

import wfm

from helpers.runs import PYTEST, QUICK, RunDriver, configure, define

PERFECT = "elegant,parallel,idiomatic,minimal,edge-cases,portable"


def score(project, **options):
    task = wfm.task_start("Work", cwd=project.root).id
    return wfm.task_done("Done", task=task, cwd=project.root, **{"rewards": PERFECT} | options)


@pytest.fixture
def refused(project):
    """A project in which a gate has just failed."""
    project.write({"src/a.py": "fine\n"})
    define(
        configure(project, test=QUICK),
        "phases: [{id: a, gates: [{passes: '{{ commands.test }}'}]}]",
    )
    run = RunDriver(project)
    assert run.do("a", {"src/a.py": "BAD\n"}).refusals
    return run


def test_a_failed_gate_refuses_a_passing_score_and_leaves_the_task_open(project, refused):
    wfm.task_start("Work", cwd=project.root)
    done = project.wfm("task", "done", "All good", "--reward", PERFECT)
    assert done.returncode == 1
    assert "23/23 is refused, and the task stays open" in done.stderr
    assert f"in run {refused.id}, `{QUICK}` failed" in done.stderr
    assert "run `wfm prove`" in done.stderr
    closed = wfm.task_done(rewards=PERFECT, penalties="broken", cwd=project.root)
    assert (closed.status, closed.score) == ("failed", 13)


def test_only_a_change_to_the_work_ends_a_failure(project, refused):
    refused.abort()
    project.commit()
    project.write({"log.txt": "the output\n"})
    with pytest.raises(wfm.WfmError, match="is refused"):
        score(project)
    assert score(project, rewards=()).score is None
    project.write({"src/a.py": "good\n"})
    assert score(project).score == 23


def test_a_gate_that_then_passes_on_the_same_files_is_no_failure(project):
    ready = project.root.parent / "ready"
    run = RunDriver(
        define(configure(project), f"phases: [{{id: a, gates: [{{passes: ls {ready}}}]}}]")
    )
    assert run.do("a").refusals
    with pytest.raises(wfm.WfmError, match="is refused"):
        score(project)
    ready.touch()
    assert run.do("a").status == "completed"
    assert score(project).score == 23


def test_a_red_proof_refuses_the_score_until_a_green_one(project):
    ready = project.root.parent / "ready"
    project.write(
        {"calc.py": "def two():\n    return 2\n", "test_old.py": "def test_a(): assert 1\n"}
    )
    configure(project, test=PYTEST)
    test = f"import os, calc\n\ndef test_two():\n    assert os.path.exists('{ready}')\n"
    project.write({"test_calc.py": f"{test}    assert calc.two() == 2\n"})
    assert not wfm.prove(cwd=project.root).proved
    with pytest.raises(wfm.WfmError, match="`wfm prove` said: Not proved: 1 test failed"):
        score(project)
    ready.touch()
    assert wfm.prove(cwd=project.root, no_cache=True).proved
    assert score(project).score == 23


def test_a_refusal_of_the_prove_gate_refuses_the_score(project):
    project.write(
        {"calc.py": "def two():\n    return 2\n", "test_a.py": "def test_a(): assert 1\n"}
    )
    run = RunDriver(
        define(configure(project, test=PYTEST), "phases: [{id: a, gates: [prove: true]}]")
    )
    assert run.do("a", {"calc.py": "def two():\n    return 3\n"}).refusals
    with pytest.raises(wfm.WfmError, match=f"in run {run.id}"):
        score(project)
