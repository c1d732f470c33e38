"""Signs that a file has changed, which cost no reading of it. git goes by the same."""

import contextlib
import os
from collections.abc import Iterable

Stamp = tuple[int, int, int, int]
"""The times of modification and of change, the size and the inode."""
Stamped = list[tuple[str, Stamp | None]]


def of(path: str | os.PathLike[str]) -> Stamp | None:
    try:
        return _stamp(os.lstat(path))
    except OSError:
        return None


def each(paths: Iterable[str | os.PathLike[str]]) -> Stamped:
    return [(os.fspath(path), of(path)) for path in paths]


def within(folder: str | os.PathLike[str], depth: int = 100) -> Stamped:
    """Of its files, and of the folders that are `depth` levels down. A symlink has two."""
    found: Stamped = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if depth > 1 and entry.is_dir(follow_symlinks=False):
                found += within(entry.path, depth - 1)
                continue
            try:
                found.append((entry.path, _stamp(entry.stat(follow_symlinks=False))))
            except FileNotFoundError:
                continue
            if entry.is_symlink():
                found += each([os.path.realpath(entry)])
    return found


def _stamp(facts: os.stat_result) -> Stamp:
    return facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino
