import sys

import pytest
from learning.sample_runs import play, prepare

import wfm
from wfm.cli.commands.status import cached_status

from helpers.projects import tick
from helpers.runs import RunDriver


@pytest.fixture
def status(project, monkeypatch):
    """The status once the files have settled. `status.computed` counts the cache misses."""
    monkeypatch.chdir(prepare(project).root)

    def render(now, suggestions):
        status.computed += 1
        return f"{now.status} {now.notices} {[each.command for each in suggestions]}"

    def status(run=None):
        for _ in range(2):  # The first may fill a cache that the status depends on.
            tick()
            tick()
            said = cached_status(render, run=run, with_prompt=False)
        return said

    status.computed = 0
    return status


def test_it_follows_a_run_and_is_computed_once_for_each_step(project, status):
    assert status().startswith("None")
    run = RunDriver(project)
    assert status().startswith("running")
    run.checkpoint()
    assert status().startswith("paused")
    (run.folder / ".local/heads").write_text("")
    assert "last written elsewhere" in status()
    assert status.computed == 4


def test_it_follows_what_is_learned_and_decided(project, status):
    first, *_ = (play(project, refusals=2) for _ in range(3))
    assert "wfm learn" in status()
    proposals = wfm.learn().proposals
    assert "wfm proposals" in status()
    assert status(first) == "completed [] []"
    for proposal in proposals:
        wfm.decide_proposal(proposal.id, "rejected", why="No.")
    assert "wfm proposals" not in status()


def test_a_cached_status_needs_no_slow_import(project, status):
    RunDriver(project)
    tick()
    tick()
    script = (
        "import sys; from wfm.cli.commands.status import cached_status;"
        "print(cached_status(lambda now, _: now.status, run=None, with_prompt=True),"
        "'pydantic' in sys.modules)"
    )
    said = [project.run(sys.executable, "-c", script).stdout for _ in range(2)]
    assert said == [b"running True\n", b"running False\n"]


@pytest.mark.parametrize(
    ("command", "unneeded"), [("status", "wfm.findings.model"), ("next", "wfm.findings.report")]
)
def test_a_workflow_command_does_not_import_what_implement_needs(project, command, unneeded):
    RunDriver(prepare(project))
    done = project.run(sys.executable, "-X", "importtime", "-m", "wfm", command, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "wfm.engine.state.model" in imported
    assert not {"pygit2", unneeded} & imported
