import shlex

import pytest
from learning.sample_runs import answer, play, prepare

import wfm
from wfm.learning.learn import learn
from wfm.learning.suggestions import suggest

from helpers.projects import change
from helpers.runs import RunDriver, define

LOOK = "kind: analysis\nphases: [id: look]"


def commands(project):
    return [each.command for each in suggest(cwd=project.root)]


def test_it_is_quiet_when_there_is_nothing_to_say(project):
    assert commands(project) == []
    for _ in range(3):
        play(prepare(project))
    project.commit({"src/b.py": "", "README.md": ""})
    assert "Suggested commands" not in project.wfm("status").stdout


def test_specs_that_changed_since_their_maintenance(project):
    define(project, LOOK, "spec_maintenance")
    RunDriver(project, "spec_maintenance").do("look", {"specs/own.md": "Its own edit"})
    project.commit()
    assert commands(project) == []
    project.commit({"specs/views/a.md": "New"})
    before = project.snapshot()
    (said,) = answer(project, "status")["suggestions"]
    assert said["workflow"] == "spec_maintenance"
    assert said["why"].startswith("1 spec changed since it last ran")
    assert said["why"].endswith(": specs/views/a.md")
    assert project.snapshot() == before
    project.wfm(*shlex.split(said["command"])[1:]).check_returncode()
    assert answer(project, "status")["suggestions"] == []  # The open run comes first.


def test_specs_that_were_never_maintained(project):
    prepare(project.write({"specs/old.md": ""})).commit({"docs/guide.md": ""})
    assert commands(project) == []
    project.commit({"specs/b.md": ""})
    assert "1 spec changed and it has never run" in suggest(cwd=project.root)[0].why


@pytest.mark.parametrize(
    ("files", "expected"), [(24, []), (25, ["wfm start flow 'It'\"'\"'s $big'"])]
)
def test_any_analysis_after_much_change(project, files, expected):
    RunDriver(define(project, LOOK), request="It's $big").do("look")
    project.commit({f"src/{n}.py": "" for n in range(files)})
    assert commands(project) == expected


def test_findings_that_were_never_implemented(project):
    run = RunDriver(define(project.with_values(), LOOK))
    run.do("look", findings=[change(0, severity="LOW")])
    assert commands(project) == [f"wfm implement {run.id}"]
    wfm.implement(run.id, no_verify=True, yes=True, cwd=project.root)
    assert commands(project) == []


def test_a_ready_pattern_is_suggested_and_then_its_proposal(project):
    play(prepare(project), refusals=5)
    assert commands(project) == ["wfm learn"]
    learn(cwd=project.root)
    assert commands(project) == ["wfm proposals"]


def test_what_usually_comes_next(project):
    define(prepare(project), "phases: [id: repair]", "after")
    for workflow in ("flow", "after") * 2 + ("flow",):
        play(project, workflow=workflow)
    assert commands(project) == []
    for workflow in ("after", "flow"):
        play(project, workflow=workflow)
    assert commands(project) == ["wfm start after 'Do it'"]


def test_a_pattern_that_no_amendment_fits_says_why_and_is_not_suggested(project):
    define(project, "phases: [{id: a, gates: [approval: true]}, id: b]")
    for _ in range(3):
        run = RunDriver(project)
        run.skip()
        run.do("b")
    assert "no amendment fits: a person decides at a" in project.wfm("learn").stdout
    assert commands(project) == []


def test_a_run_that_waits_does_not_hide_them(project):
    play(prepare(project), refusals=5)
    run = RunDriver(project)
    assert answer(project, "status")["suggestions"] == []
    run.checkpoint()
    assert [each["command"] for each in answer(project, "status")["suggestions"]] == ["wfm learn"]
