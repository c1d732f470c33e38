"""wfm for a user whose home cannot be written."""

import json
import os
import pwd
import shutil
import stat

import pytest

import wfm
from wfm import user_dirs

from helpers.projects import VERIFY, change

FLOW = """---
name: flow
phases: [{id: work, gates: [file: out]}, {id: more, gates: [approval: true]}]
---
## work
Do it.
## more
Do more.
"""
RUN = ("run", "Expire tokens", "--workflow", "flow", "--agent", "cmd:cat >out")


@pytest.fixture(autouse=True)
def fallback(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / f"tmp/wfm-{os.getuid()}"


@pytest.fixture
def home(tmp_path, project):
    class Home:
        def lock(self):
            assert project.run("chmod", "-R", "a-w", tmp_path / "home").returncode == 0

        def unlock(self):
            assert project.run("chmod", "-R", "u+rwX", tmp_path / "home").returncode == 0

    yield Home()
    Home().unlock()


@pytest.fixture
def ask(project):
    assert project.with_values().wfm("init", "--test", VERIFY).returncode == 0
    project.commit({"specs/meta/flow_workflow.md": FLOW})

    def ask(*words, code=0):
        done = project.wfm_unprivileged(*words, "--json")
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    return ask


def test_the_commands_work_with_a_read_only_home(ask, project, home, fallback):
    home.lock()
    landed = ask("implement", project.report([change(0), change(1, "BAD")]), "--yes")
    assert [finding["status"] for finding in landed["findings"]] == ["resolved", "failed"]
    project.git("merge", "-q", landed["branch"])
    project.git("merge", "-q", ask("revert", "F0")["branch"])
    assert (project.root / "src/m0.py").read_text().startswith("v0 = 0\n")
    assert ask(*RUN, code=3)["phase"] == "more"
    assert ask("approve")["status"] == "completed"
    ask("remember", "A note about zebras")
    assert len(ask("recall", "zebras")["results"]) == 1
    assert ask("dashboard")["path"].startswith(str(fallback))
    assert ask("doctor")["healthy"]
    assert ask("prune")["warnings"] == []
    assert stat.S_IMODE(fallback.stat().st_mode) == 0o700


def test_a_home_that_cannot_be_entered(ask, project, home, tmp_path):
    for key, value in {"user.name": "Test", "user.email": "test@example.invalid"}.items():
        project.git("config", key, value)
    (tmp_path / "home").chmod(0)
    assert ask("implement", project.report([change(0)]), "--yes")["branch"]
    assert ask(*RUN, code=3)["phase"] == "more"
    assert ask("status")["phase"] == "more"


def test_a_user_without_a_home(project, monkeypatch, fallback):
    for key, value in {"user.name": "Test", "user.email": "test@example.invalid"}.items():
        project.git("config", key, value)
    project.with_values()
    monkeypatch.delenv("HOME")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert project.implement([change(0)]).branch in project.branches()
    assert {folder.name for folder in fallback.iterdir()} == {"cache", "state"}
    assert project.git("status", "--short") == ""


def test_a_run_is_found_where_a_sandbox_makes_its_cache_read_only(ask, project, home):
    waiting = json.loads(project.wfm(*RUN, "--json").stdout)
    home.lock()
    assert ask("status")["folder"] == waiting["folder"]
    assert "set XDG_CACHE_HOME" in ask("approve", code=1)["error"]["hint"]


def test_a_run_is_found_once_the_home_can_be_written_again(ask, project, home):
    home.lock()
    waiting = ask(*RUN, code=3)
    home.unlock()
    assert ask("status")["folder"] == waiting["folder"]
    assert ask("approve")["status"] == "completed"


def test_an_ignored_note_is_restored_from_a_copy_in_a_read_only_home(ask, project, home):
    project.commit({".gitignore": "notes/\n"})
    note = project.root / ask("remember", "A note about zebras")["path"]
    note.write_text("")
    home.lock()
    ask("memory", "restore", note)
    assert "zebras" in note.read_text()


def test_state_saved_outside_a_sandbox_is_seen_inside(project, monkeypatch, fallback):
    git_dir = project.root / ".git"
    (usual := user_dirs.memory_directory(git_dir)).mkdir(parents=True)
    (usual / "first").write_text("1")
    can_write = os.access
    monkeypatch.setattr(os, "access", lambda p, how: "/home/" not in f"{p}" and can_write(p, how))
    ((inside := user_dirs.memory_directory(git_dir)) / "own").touch()
    assert inside.is_relative_to(fallback)
    assert (user_dirs.memory_directory(git_dir) / "own").exists()
    (usual / "first").rename(usual / "second")
    os.utime(usual, ns=(1, 1))
    assert (user_dirs.memory_directory(git_dir) / "second").read_text() == "1"
    assert not (inside / "first").exists()


@pytest.mark.parametrize("kind", ["open to others", "a symlink", "another user's"])
def test_a_fallback_folder_that_is_not_private_is_not_used(
    project, monkeypatch, fallback, tmp_path, kind
):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    monkeypatch.setattr(user_dirs, "_fallbacks", lambda: [fallback])
    (folder := tmp_path / "prepared").mkdir(mode=0o700)
    if kind == "a symlink":
        fallback.symlink_to(folder)
    elif kind == "open to others":
        folder.rename(fallback).chmod(0o777)
    else:
        folder.rename(fallback)
        monkeypatch.setattr(os, "getuid", lambda: fallback.stat().st_uid + 1)
    assert user_dirs.cache_directory(project.root).is_relative_to("/dev/null/cache")


def test_clearing_the_cache_does_not_forget_what_was_sealed(project):
    wfm.init(cwd=project.root)
    project.commit()
    project.git("switch", "-c", "topic")
    (project.root / ".cline/core/progress.md").write_text("# Progress\n\nEdited by hand.\n")
    assert wfm.verify_memory(cwd=project.root).problems
    wfm.seal_memory(cwd=project.root)
    shutil.rmtree(user_dirs.home() / ".cache", ignore_errors=True)
    assert wfm.verify_memory(cwd=project.root).problems == []
