"""The answers to a shell. Real shells ask for them in tests/integration/install."""

import shlex

import pytest
from learning import sample_runs

import wfm
from wfm.cli import main
from wfm.cli.commands import completion

from helpers.projects import change
from helpers.runs import RunDriver, define


@pytest.fixture
def offered(monkeypatch, capfd, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    def complete(line):
        words = ["wfm", *shlex.split(f"{line}''")]
        monkeypatch.setenv("COMP_WORDS", shlex.join(words))
        monkeypatch.setenv("COMP_CWORD", str(len(words) - 1))
        before = files()
        capfd.readouterr()
        completion.complete(main.cli, "bash_complete")
        out, err = capfd.readouterr()
        assert (err, files()) == ("", before)
        return [row.removeprefix("plain,") for row in out.split()]

    return complete


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("re", ["remember", "recall", "resume", "reject", "retry", "revert"]),
        ("task d", ["done"]),
        ("implement --ver", ["--verify", "--verify-commits"]),
        ("implement --severity h", ["high"]),
        ("implement a.json b", ["file,b"]),
        ("start td", ["tdd"]),
        ("start tdd ", []),
        ("explain ga", ["gates"]),
        ("run --workflow td", ["tdd"]),
        ("run --agent ", ["claude", "codex", "gemini", "opencode", "copilot", "self"]),
        ("run --autonomy a", ["assist", "autonomous"]),
        ("connect claude cu", ["cursor"]),
        ("task done --reward m", ["minimal"]),
        ("approve --run ", []),
        ("proposals approve ", []),
    ],
)
def test_outside_a_repository(offered, line, values):
    assert offered(line) == values


def test_a_projects_own_names(offered, project, monkeypatch):
    define(project.with_values(), "phases: [{id: work}]")
    project.write({"specs/meta/f$(true)_workflow.md": ""})
    wfm.init(cwd=project.root)
    landed = project.apply([change(0), change(1, suggested_fix=None)])
    task = wfm.task_start("Expire tokens", cwd=project.root)
    monkeypatch.chdir(project.root / "src")
    assert offered("task resume ") == offered("task done --task ") == [task.path[-11:-3]]
    run = RunDriver(project).id
    assert offered("switch f") == ["faber", "feature", "flow"]
    assert offered("approve --run ") == offered("explain 2") == [run]
    assert offered("skip --phase ") == ["work"]
    assert (offered("revert "), offered("revert --run ")) == (["F0"], [landed.run])
    assert offered("check --base m") == ["main"]


def test_patterns_and_proposals(offered, project, monkeypatch):
    sample_runs.prepare(project)
    for _ in range(3):
        sample_runs.play(project, refusals=2)
    monkeypatch.chdir(project.root)
    wfm.learn()
    proposals = [
        proposal["id"] for proposal in sample_runs.answer(project, "proposals")["proposals"]
    ]
    patterns = [
        pattern["id"] for pattern in sample_runs.answer(project, "patterns", "--all")["patterns"]
    ]
    assert offered("proposals show ") == proposals != []
    assert sorted(offered("patterns confirm ")) == sorted(patterns)
