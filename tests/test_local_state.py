import contextlib
import os
import shutil
from pathlib import Path

import pytest

from wfm import user_dirs
from wfm.local_state import LocalState


@pytest.fixture
def git_dir(project, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return project.root / ".git"


@contextlib.contextmanager
def read_only(folders):
    """File modes would not bind the tests where they run as root."""
    access, unlink = os.access, os.unlink

    def is_forbidden(path):
        return any(map(Path(path).is_relative_to, folders))

    def guarded_unlink(path, **options):
        if is_forbidden(path):
            raise PermissionError(path)
        unlink(path, **options)

    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            os, "access", lambda p, how: access(p, how) and not (how & os.W_OK and is_forbidden(p))
        )
        patch.setattr(os, "unlink", guarded_unlink)
        yield


@pytest.mark.parametrize("forbidden", [["state"], ["cache"], ["state", "cache"]], ids="+".join)
def test_a_sandbox_and_a_hook_outside_it_see_what_the_other_saved(git_dir, forbidden):
    usual = {
        "state": user_dirs.state_directory(git_dir),
        "cache": user_dirs.cache_directory(git_dir),
    }

    def save(name, by):
        for copy in filter(os.path.exists, LocalState(git_dir).paths(name)):
            os.utime(copy, (1, 1))  # Two commands do not run within one tick of the clock.
        LocalState(git_dir).save(name, {"by": by})

    save("edited", "hook")
    save("deleted", "hook")
    with read_only([usual[kind] for kind in forbidden]):
        assert LocalState(git_dir).load("edited") == {"by": "hook"}
        assert LocalState(git_dir).folder not in [usual[kind] for kind in forbidden]
        save("edited", "sandbox")
        os.utime(usual["state"] / "deleted", (1, 1))
        LocalState(git_dir).delete("deleted")
    save("other", "hook")
    assert LocalState(git_dir).load("edited") == {"by": "sandbox"}
    assert LocalState(git_dir).load("deleted") == {}
    save("edited", "hook again")
    with read_only([usual[kind] for kind in forbidden]):
        assert LocalState(git_dir).load("edited") == {"by": "hook again"}


def test_a_memory_file_that_was_accepted_in_the_cache_stays_accepted(project, git_dir):
    """Version 0.1.0 had all its local state there."""
    project.commit({"a.py": ""})
    assert project.wfm("init").returncode == 0
    project.commit({})
    project.git("switch", "-qc", "topic")
    brief = next(project.root.rglob("projectbrief.md"))
    brief.write_text(brief.read_text() + "\nZebras.\n")
    project.wfm("memory", "seal")
    project.git("restore", str(next(project.root.rglob("memory-index.md"))))
    state, cache = user_dirs.state_directory(git_dir), user_dirs.cache_directory(git_dir)
    shutil.copytree(state / "memory", cache / "memory", dirs_exist_ok=True)
    shutil.rmtree(state)
    assert project.wfm("memory", "verify").returncode == 0
    shutil.rmtree(cache)
    assert project.wfm("memory", "verify").returncode == 1


def test_a_deletion_that_is_cut_short_leaves_the_newest_copy(project, monkeypatch):
    state = LocalState(project.root / ".git")
    state.save("a.json", {"is": "new"})
    own, other, *_ = state.paths("a.json")
    other.parent.mkdir(parents=True, exist_ok=True)
    other.write_bytes(own.read_bytes().replace(b"new", b"old"))
    os.utime(other, (1, 1))
    monkeypatch.setattr("wfm.local_state._delete", _killed_before_last)
    with pytest.raises(KeyboardInterrupt):
        state.delete("a.json")
    assert state.load("a.json") == {"is": "new"}


def _killed_before_last(files):
    for file in files[:-1]:
        file.unlink(missing_ok=True)
    raise KeyboardInterrupt
