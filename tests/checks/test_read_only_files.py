"""Folders that a check leaves read-only, as Go's module cache is, stop no later command."""

import json
from pathlib import Path

import pytest

from helpers.projects import VERIFY, change


@pytest.mark.parametrize(
    "leaving",
    [
        "test -d out || { mkdir -p out/ro; touch out/ro/f; chmod 555 out/ro; }",
        "mkdir -p left/ro; touch left/ro/f; chmod 0 left/ro; chmod 555 left",
        "touch src/new; chmod 555 src",
    ],
    ids=["ignored", "untracked", "tracked"],
)
def test_the_search_goes_on_and_the_scratch_tree_is_removed(project, leaving):
    project.with_values().commit({".gitignore": "out/\n"})
    findings = project.report([change(0), change(1, "BAD")])
    done = project.wfm_unprivileged(
        "implement", findings, "--verify", f"{leaving}; {VERIFY}", "--yes", "--json"
    )
    report = json.loads(done.stdout)
    assert (done.returncode, [f["status"] for f in report["findings"]]) == (
        0,
        ["resolved", "failed"],
    )
    assert not list(Path.home().glob(".cache/wfm/*/trees/0/*"))


def test_another_users_files_are_set_aside_and_prune_names_them(project):
    if project.run("id", "-u").stdout != b"0\n":
        pytest.skip("only root can make another user's files")
    findings = project.with_values().report([change(0)])
    implement = ("implement", findings, "--verify", VERIFY, "--yes")
    assert project.wfm_unprivileged(*implement).returncode == 0
    [slot] = Path.home().glob(".cache/wfm/*/trees/0")
    (left := slot / "project/container").mkdir(parents=True)
    (left / "file").touch()
    project.run("chown", "-R", "nobody", left, check=True)
    assert project.wfm_unprivileged(*implement).returncode == 0
    assert "undeletable; delete that folder as root" in project.wfm_unprivileged("prune").stderr
