"""Atomic writes, and temporary files and folders that do not pile up when a process is killed.

A temporary file or folder is locked by its owner, so one that nobody has locked can be deleted.
Windows has no such lock, so leftovers there are left to the system.
"""

import contextlib
import errno
import functools
import itertools
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from wfm.locks import HAS_FLOCK, lock_descriptor
from wfm.version import FORMAT

PARTIAL = ".wfm-partial"
"""The name of a file that is being written, before it is renamed."""
_TEMPORARY_PREFIX = "wfm-scratch-"
_FORMAT_KEY = "wfm format"


def write_atomically(path: Path, data: bytes | Iterator[bytes], *, mode: int | None = None) -> None:
    """Write so that a reader sees the old content or the new, even after a kill or a power cut.

    Without `mode`, an existing file keeps its own.
    """
    _make_folder(path.parent)
    with _replace(path, mode) as file:
        _write_and_sync(file, data)
    _sync_folder(path.parent)


def write_disposable(path: Path, data: bytes) -> None:
    """Write atomically but without syncing, so a power cut may leave the file empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _replace(path, None) as file:
        file.write(data)


def append(path: Path, data: bytes) -> None:
    """Append to a log, which need not exist, and sync it to the disk."""
    _make_folder(path.parent)
    with path.open("ab") as file:
        is_new = file.tell() == 0
        _write_and_sync(file, data)
    if is_new:
        _sync_folder(path.parent)


def load_state(path: Path) -> dict[str, Any]:
    """Read unversioned JSON state. It is empty if missing, damaged or in another format."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    is_readable = isinstance(document, dict) and document.pop(_FORMAT_KEY, FORMAT) == FORMAT
    return document if is_readable else {}


def save_state(path: Path, document: dict[str, Any], *, needs_room: bool = False) -> bool:
    """Write unversioned JSON state, and return whether it could: a sandbox may forbid it.

    A full disk is an error only with `needs_room`.
    """
    try:
        write_disposable(path, json.dumps({_FORMAT_KEY: FORMAT} | document).encode())
    except OSError as error:
        if needs_room and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


@contextlib.contextmanager
def partial_file(directory: Path) -> Iterator[Path]:
    """A new, empty file to fill and rename. Its name is fixed, so it replaces any leftover."""
    if not HAS_FLOCK:  # Windows cannot rename an open file either.
        unlocked = directory / f"{PARTIAL}-{os.urandom(4).hex()}"
        try:
            yield unlocked
        finally:
            unlocked.unlink(missing_ok=True)
        return
    descriptor = _create_locked(partial := directory / PARTIAL)
    try:
        yield partial
    finally:
        if _is_same_file(descriptor, partial):
            partial.unlink()
        os.close(descriptor)


def clear_partial_files(root: Path, *, within: Iterable[str]) -> None:
    """Delete the partial files that killed writers have left in these folders, at any depth."""
    for folder, _, names in itertools.chain.from_iterable(os.walk(root / top) for top in within):
        if PARTIAL in names:
            with contextlib.suppress(OSError), partial_file(Path(folder)):
                pass


@contextlib.contextmanager
def temporary_directory() -> Iterator[Path]:
    if not HAS_FLOCK:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as unlocked:
            yield Path(unlocked).resolve()
        return
    _sweep(tempfile.gettempdir())
    descriptor = None
    while descriptor is None:  # Another process may delete it before it is locked.
        descriptor = _lock_existing(folder := Path(tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX)))
    try:
        # The caller gets a subfolder, since locking the locked folder again would block for ever.
        (own := folder / "own").mkdir()
        yield own.resolve()
    finally:
        remove_tree(folder)
        os.close(descriptor)


def remove_tree(folder: Path) -> bool:
    """Delete a folder, even with read-only folders inside. Returns whether it is gone."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        make_writable(folder)
        shutil.rmtree(folder, ignore_errors=True)
    return not os.path.lexists(folder)


def make_writable(folder: Path) -> None:
    """Give the owner full access to a folder and every folder inside, following no symlink."""
    pending = [folder]
    while pending:
        with contextlib.suppress(OSError):  # It belongs to another user.
            (current := pending.pop()).chmod(current.stat().st_mode | stat.S_IRWXU)
            with os.scandir(current) as entries:
                pending += [Path(e) for e in entries if e.is_dir(follow_symlinks=False)]


@contextlib.contextmanager
def _replace(path: Path, mode: int | None) -> Iterator[IO[bytes]]:
    with partial_file(path.parent) as partial:
        with partial.open("wb") as file:
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(mode or path.stat().st_mode)
            yield file
        partial.replace(path)


def _write_and_sync(file: IO[bytes], data: bytes | Iterator[bytes]) -> None:
    file.writelines(data if isinstance(data, Iterator) else [data])
    file.flush()
    os.fsync(file.fileno())


def _make_folder(folder: Path) -> None:
    missing = list(itertools.takewhile(lambda each: not each.is_dir(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        _sync_folder(made.parent)


def _sync_folder(folder: Path) -> None:
    """A new name is durable only once its folder is synced. Not every system can do that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@functools.cache
def _sweep(parent: str) -> None:
    """Delete the temporary folders of killed processes, once per process."""
    for folder in Path(parent).glob(f"{_TEMPORARY_PREFIX}*"):
        with contextlib.suppress(OSError):  # It is in use, or belongs to another user.
            is_own = folder.lstat().st_uid == os.getuid()
            if is_own and (descriptor := _lock_existing(folder, wait=False)):
                remove_tree(folder)
                os.close(descriptor)


def _create_locked(path: Path) -> int:
    """Create and lock a file. One in the way is deleted once its owner has released it."""
    while True:
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            lock_descriptor(descriptor)
            if _is_same_file(descriptor, path):
                return descriptor
            os.close(descriptor)
        if path.is_symlink():
            path.unlink(missing_ok=True)
        elif (leftover := _lock_existing(path)) is not None:
            try:
                path.unlink()
            finally:
                os.close(leftover)


def _lock_existing(path: Path, *, wait: bool = True) -> int | None:
    """A locked descriptor for `path`. None if it has gone meanwhile, or another holds the lock."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    if lock_descriptor(descriptor, wait=wait) and _is_same_file(descriptor, path):
        return descriptor
    os.close(descriptor)
    return None


def _is_same_file(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False
