"""File locks. The system releases them when their process ends, so none can go stale.

Where there is `flock`, a directory or file is locked directly. filelock must write a lock file,
which an agent's read-only sandbox forbids, so it serves only slots and Windows.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

try:
    import fcntl
except ImportError:  # Windows
    HAS_FLOCK = False
else:
    HAS_FLOCK = True


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Lock a directory, waiting for any other holder."""
    with _lock(directory, wait=True):
        yield


def lock_if_free(directory: Path) -> contextlib.AbstractContextManager[bool]:
    """Lock a directory without waiting. The context's value says whether that succeeded."""
    return _lock(directory)


def is_locked(directory: Path) -> bool:
    with _lock(directory, shared=True) as acquired:
        return not acquired


@contextlib.contextmanager
def open_locked(path: Path) -> Iterator[IO[bytes]]:
    """Open and lock a file. A child that inherits it keeps the lock if this process is killed."""
    with path.open("rb") as file:
        if HAS_FLOCK:
            lock_descriptor(file.fileno())
        yield file


def lock_descriptor(descriptor: int, *, wait: bool = True, shared: bool = False) -> bool:
    """Lock an open file until it is closed, and return whether that succeeded. Needs `flock`."""
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    try:
        fcntl.flock(descriptor, mode)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def claim_slot(parent: Path) -> Iterator[Path]:
    """Lock the first numbered directory in `parent` that no running process holds.

    A killed process's slot is free again, so the next one takes it over with its leftovers.
    """
    for number in itertools.count():
        slot = parent / str(number)
        slot.mkdir(parents=True, exist_ok=True)
        if lock := _acquire_lock_file(slot):
            with lock:
                yield slot
            return


def abandoned_slots(parent: Path) -> Iterator[Path]:
    """The slots in which a killed process has left something. Each is yielded locked."""
    for slot in parent.glob("*"):
        if slot.is_dir() and any(slot.iterdir()) and (lock := _acquire_lock_file(slot)):
            with lock:
                yield slot


@contextlib.contextmanager
def _lock(directory: Path, *, wait: bool = False, shared: bool = False) -> Iterator[bool]:
    if HAS_FLOCK:
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            yield lock_descriptor(descriptor, wait=wait, shared=shared)
        finally:
            os.close(descriptor)
        return
    from wfm.user_dirs import cache_directory  # Windows cannot lock a directory.

    (proxy := cache_directory(directory.resolve())).parent.mkdir(parents=True, exist_ok=True)
    with (lock := _acquire_lock_file(proxy, wait=wait)) or contextlib.nullcontext():
        yield lock is not None


def _acquire_lock_file(
    path: Path, *, wait: bool = False
) -> contextlib.AbstractContextManager[object] | None:
    """Lock a `.lock` file beside `path`. None if another process holds it."""
    import filelock  # Slow to import, and hooks take no slot.

    try:
        lock = filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
        return lock.acquire(blocking=wait)
    except filelock.Timeout:
        return None
