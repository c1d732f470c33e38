"""Where wfm keeps what is not versioned. None of it is inside a repository."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import filelock
import platformdirs


def cache_directory(git_dir: Path) -> Path:
    return platformdirs.user_cache_path("wfm").resolve() / _name(git_dir)


def runs_directory(git_dir: Path) -> Path:
    return platformdirs.user_state_path("wfm") / _name(git_dir) / "sessions"


def crash_directory() -> Path:
    return platformdirs.user_log_path("wfm")


@contextlib.contextmanager
def claim_slot(parent: Path) -> Iterator[Path]:
    """The first numbered directory that no running process holds.

    The system frees a killed run's lock, so the next run takes its slot and its debris.
    """
    for number in itertools.count():
        slot = parent / str(number)
        slot.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(slot.with_suffix(".lock")).acquire(blocking=False)
        except filelock.Timeout:
            continue
        with held:
            yield slot
        return


def _name(git_dir: Path) -> str:
    return hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]
