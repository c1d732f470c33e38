"""Writing files safely."""

import contextlib
import errno
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from wfm.tempfiles import PARTIAL, partial_file
from wfm.versions import FORMAT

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


def load_cached(path: Path) -> dict[str, Any]:
    """Disposable JSON, which is empty if it is missing, damaged or of another format."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(document, dict) and document.pop(_FORMAT_KEY, FORMAT) == FORMAT
    return document if is_ours else {}


def save_cached(path: Path, document: dict[str, Any], *, needs_room: bool = False) -> None:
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
