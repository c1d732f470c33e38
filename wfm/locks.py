"""Locks that the system holds, and frees when their process ends, so that none goes stale."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from wfm.files import HAS_FLOCK


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait for other writers."""
    with _lock(directory, wait=True):
        yield


def lock_if_free(directory: Path) -> contextlib.AbstractContextManager[bool]:
    """It gives whether the lock was got."""
    return _lock(directory)


def is_locked(directory: Path) -> bool:
    with _lock(directory, shared=True) as is_held:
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


def _lock(
    directory: Path, *, wait: bool = False, shared: bool = False
) -> contextlib.AbstractContextManager[bool]:
    return _flock(directory, wait, shared) if HAS_FLOCK else _lock_by_file(directory, wait)


@contextlib.contextmanager
def _flock(directory: Path, wait: bool, shared: bool) -> Iterator[bool]:
    """Not filelock, which must write a lock file: this works wherever an agent's sandbox reads."""
    import fcntl

    how = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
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


@contextlib.contextmanager
def _lock_by_file(directory: Path, wait: bool) -> Iterator[bool]:
    """Windows cannot lock a directory."""
    from wfm.user_dirs import cache_directory

    (stand_in := cache_directory(directory.resolve())).parent.mkdir(parents=True, exist_ok=True)
    with (held := _try_slot(stand_in, wait=wait)) or contextlib.nullcontext():
        yield held is not None


def _try_slot(
    slot: Path, *, wait: bool = False
) -> contextlib.AbstractContextManager[object] | None:
    import filelock  # Slow to import.

    try:
        lock = filelock.FileLock(slot.with_suffix(".lock"), thread_local=False)
        return lock.acquire(blocking=wait)
    except filelock.Timeout:
        return None
