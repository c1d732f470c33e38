"""Locks that the system holds, and frees when their process ends, so that none goes stale."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait for other writers."""
    with _flock(directory, fcntl.LOCK_EX):
        yield


def lock_if_free(directory: Path) -> contextlib.AbstractContextManager[bool]:
    """It gives whether the lock was got."""
    return _flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)


def is_locked(directory: Path) -> bool:
    with _flock(directory, fcntl.LOCK_SH | fcntl.LOCK_NB) as is_held:
        return not is_held


@contextlib.contextmanager
def claim_slot(parent: Path) -> Iterator[Path]:
    """The first numbered directory that no running process holds.

    The system frees a killed run's lock, so the next run takes its slot and its debris.
    """
    for number in itertools.count():
        slot = parent / str(number)
        slot.mkdir(parents=True, exist_ok=True)
        if held := _try_slot(slot):
            with held:
                yield slot
            return


def abandoned_slots(parent: Path) -> Iterator[Path]:
    """The slots in which a killed run has left something. Each is held in its turn."""
    for slot in parent.glob("*"):
        if slot.is_dir() and any(slot.iterdir()) and (held := _try_slot(slot)):
            with held:
                yield slot


@contextlib.contextmanager
def _flock(directory: Path, how: int) -> Iterator[bool]:
    """Not filelock, which must write a lock file: this works wherever an agent's sandbox reads."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, how)
            is_held = True
        except BlockingIOError:
            is_held = False
        yield is_held
    finally:
        os.close(descriptor)


def _try_slot(slot: Path) -> contextlib.AbstractContextManager[object] | None:
    import filelock  # Slow to import, and only this needs it.

    try:
        lock = filelock.FileLock(slot.with_suffix(".lock"), thread_local=False)
        return lock.acquire(blocking=False)
    except filelock.Timeout:
        return None
