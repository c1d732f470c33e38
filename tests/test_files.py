import os
from pathlib import Path

import pytest

from wfm import files
from wfm.locks import is_locked
from wfm.runs.log import RunWriter


@pytest.fixture
def steps(monkeypatch):
    """Each flush, as the inode and size that it saw, and each rename."""
    seen, fsync, replace = [], os.fsync, Path.replace

    def flush(descriptor):
        seen.append(state(descriptor))
        fsync(descriptor)

    def rename(source, target):
        seen.append("rename")
        return replace(source, target)

    monkeypatch.setattr(os, "fsync", flush)
    monkeypatch.setattr(Path, "replace", rename)
    return seen


def state(file):
    found = os.stat(file)  # noqa: PTH116 - it may be a descriptor.
    return found.st_ino, None if os.path.isdir(file) else found.st_size  # noqa: PTH112


def test_a_file_is_on_the_disk_before_it_replaces_another_and_its_name_after(tmp_path, steps):
    (file := tmp_path / "note").write_text("old")
    files.write_atomically(file, b"newer")
    assert steps == [state(file), "rename", state(tmp_path)]


def test_a_log_is_flushed_with_each_event_and_its_new_folders_once(tmp_path, steps):
    writer = RunWriter(tmp_path, "flow", "run")
    writer.append("began")
    (log,) = writer.directory.iterdir()
    assert steps == [*map(state, (tmp_path / "flow", tmp_path, log, writer.directory))]
    writer.append("ended")
    assert steps[4:] == [state(log)]


def test_a_cache_is_not_flushed(tmp_path, steps):
    files.save_state(tmp_path / "cache/file", {"a": 1})
    assert (steps, files.load_state(tmp_path / "cache/file")) == (["rename"], {"a": 1})


def test_a_temporary_directory_can_be_locked_by_its_user_and_is_removed():
    with files.temporary_directory() as folder:
        assert (is_locked(Path(folder)), list(Path(folder).iterdir())) == (False, [])
    assert not Path(folder).parent.exists()
