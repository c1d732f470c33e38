"""Writing files safely."""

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

from wfm.version import FORMAT

# MERGED tempfiles: Temporary files and folders that do not pile up when their owner is killed.
#
# Each is held by a lock that the system frees with its process, so one that nobody holds is debris.


try:
    import fcntl
except ImportError:  # Windows, where debris is left to the system.
    HAS_FLOCK = False
else:
    HAS_FLOCK = True

_PREFIX = "wfm-scratch-"
PARTIAL = ".wfm-partial"


@contextlib.contextmanager
def temporary_directory() -> Iterator[Path]:
    if not HAS_FLOCK:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as unheld:
            yield Path(unheld).resolve()
        return
    _sweep(tempfile.gettempdir())
    held = None
    while held is None:  # Another process may sweep it away before it is held.
        held = _hold(folder := Path(tempfile.mkdtemp(prefix=_PREFIX)))
    try:
        # Not the held folder itself, or whoever locks the one that they are given waits for ever.
        (own := folder / "own").mkdir()
        yield own.resolve()
    finally:
        remove_tree(folder)
        os.close(held)


@contextlib.contextmanager
def partial_file(directory: Path) -> Iterator[Path]:
    """A new, empty file to fill and rename. A folder has one, so each write clears the last's."""
    if not HAS_FLOCK:  # Nor can an open file be renamed there.
        unheld = directory / f"{PARTIAL}-{os.urandom(4).hex()}"
        try:
            yield unheld
        finally:
            unheld.unlink(missing_ok=True)
        return
    partial = directory / PARTIAL
    while True:
        with contextlib.suppress(FileExistsError):
            held = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            fcntl.flock(held, fcntl.LOCK_EX)
            if _is_at(held, partial):
                break
            os.close(held)
        if partial.is_symlink():
            partial.unlink(missing_ok=True)
        elif (debris := _hold(partial)) is not None:
            try:
                partial.unlink()
            finally:
                os.close(debris)
    try:
        yield partial
    finally:
        if _is_at(held, partial):
            partial.unlink()
        os.close(held)


@contextlib.contextmanager
def open_locked(path: Path) -> Iterator[IO[bytes]]:
    """Once nobody else holds it. A child that is given it holds it too, even if this is killed."""
    with path.open("rb") as file:
        if HAS_FLOCK:
            fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def remove_tree(folder: Path) -> bool:
    """Delete it, with any read-only folders inside. Returns whether it is gone."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        make_writable(folder)
        shutil.rmtree(folder, ignore_errors=True)
    return not os.path.lexists(folder)


def make_writable(folder: Path) -> None:
    """Give the owner full access to it and to every folder inside. No symlink is followed."""
    pending = [folder]
    while pending:
        with contextlib.suppress(OSError):  # It is another user's.
            (current := pending.pop()).chmod(current.stat().st_mode | stat.S_IRWXU)
            with os.scandir(current) as entries:
                pending += [Path(e) for e in entries if e.is_dir(follow_symlinks=False)]


@functools.cache
def _sweep(parent: str) -> None:
    for folder in Path(parent).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # It is in use, or another user's.
            if folder.lstat().st_uid == os.getuid() and (held := _hold(folder, wait=False)):
                remove_tree(folder)
                os.close(held)


def _hold(path: Path, *, wait: bool = True) -> int | None:
    """A locked descriptor, unless what was at `path` has gone meanwhile or is another's to keep."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        if _is_at(descriptor, path):
            return descriptor
    os.close(descriptor)
    return None


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


_FORMAT_KEY = "wfm format"


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """A reader sees the old content or the new, also after a kill or a power cut.

    Without `mode`, the file keeps the one that it has.
    """
    _make_folder(path.parent)
    with _replacing(path, mode) as file:
        _write_through(file, data)
    _flush_folder(path.parent)


def write_disposable(path: Path, data: bytes) -> None:
    """For a cache. It is atomic too, but not flushed, so a power cut may leave it empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _replacing(path, None) as file:
        file.write(data)


def append(path: Path, data: bytes) -> None:
    """Add to a log, which need not exist, and flush it to the disk."""
    _make_folder(path.parent)
    with path.open("ab") as file:
        is_new = file.tell() == 0
        _write_through(file, data)
    if is_new:
        _flush_folder(path.parent)


def clear_partial_files(root: Path, *, within: Iterable[str]) -> None:
    """What killed writers have left in these folders, at any depth."""
    for folder, _, names in itertools.chain.from_iterable(os.walk(root / top) for top in within):
        if PARTIAL in names:
            with contextlib.suppress(OSError), partial_file(Path(folder)):
                pass


def load_state(path: Path) -> dict[str, Any]:
    """Disposable JSON, which is empty if it is missing, damaged or of another format."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(document, dict) and document.pop(_FORMAT_KEY, FORMAT) == FORMAT
    return document if is_ours else {}


def save_state(path: Path, document: dict[str, Any], *, needs_room: bool = False) -> None:
    """An agent's sandbox may forbid this. A full disk is an error only if it `needs_room`."""
    try:
        write_disposable(path, json.dumps({_FORMAT_KEY: FORMAT} | document).encode())
    except OSError as error:
        if needs_room and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise


@contextlib.contextmanager
def _replacing(path: Path, mode: int | None) -> Iterator[IO[bytes]]:
    with partial_file(path.parent) as partial:
        with partial.open("wb") as file:
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(mode or path.stat().st_mode)
            yield file
        partial.replace(path)


def _write_through(file: IO[bytes], data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _make_folder(folder: Path) -> None:
    missing = list(itertools.takewhile(lambda each: not each.is_dir(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        _flush_folder(made.parent)


def _flush_folder(folder: Path) -> None:
    """A name is on the disk only once its folder is. Not every system can open or flush one."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
