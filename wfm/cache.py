"""Caches: disposable results that are computed again whenever their key changes.

A cache file holds one value and a hash of its key. wfm's version is part of every key. A file that
is missing, damaged or not writable costs only time. Anything whose loss would change a result is
state, and belongs in `local_state`.
"""

import contextlib
import hashlib
import json
import marshal
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from wfm import user_dirs
from wfm.files import write_disposable
from wfm.paths import SESSIONS_PATH
from wfm.version import VERSION

if TYPE_CHECKING:  # An agent's hook imports this module after a tool call.
    from wfm.git.repo import Repo

Signature = tuple[int, int, int, int]
"""A file's mtime, ctime, size and inode. They show a change without reading it, as in git."""
Signatures = list[tuple[str, Signature | None]]

T = TypeVar("T")

# File times advance in ticks, so a second edit within one tick of the first would not show.
_TICK_NS, _COARSE_TICK_NS = 30_000_000, 2_000_000_000


def cached(file: Path, key: object, compute: Callable[[], T]) -> T:
    """The JSON value that `file` holds for `key`, which is computed and saved if there is none."""
    if (value := load(file, key)) is None:
        save(file, key, value := compute())
    return cast(T, value)


def load(file: Path, key: object) -> Any:
    """The value that was saved with `key`, or None."""
    try:
        return json.loads(load_json_bytes(file, key))
    except ValueError:
        return None


def save(file: Path, key: object, value: object) -> None:
    save_json_bytes(file, key, json.dumps(value).encode())


def load_json_bytes(file: Path, key: object) -> bytes:
    """Like `load`, for a caller with its own JSON parser. Empty if there is no value."""
    with contextlib.suppress(OSError):
        if (data := file.read_bytes()).startswith(header := _header(key)):
            return data[len(header) : -1]
    return b""


def save_json_bytes(file: Path, key: object, value: bytes) -> None:
    with contextlib.suppress(OSError):  # An agent's sandbox may forbid writing the cache.
        write_disposable(file, _header(key) + value + b"]")


def digest(value: Any) -> str:
    """A hash of strings, bytes, numbers, and lists, tuples and dicts of them."""
    # marshal is much faster than `repr`. From version 3, its output depends on reference counts.
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()


def signature(path: str | os.PathLike[str]) -> Signature | None:
    """The file's signature, or None if it does not exist. A symlink is not followed."""
    try:
        return _signature(os.lstat(path))
    except OSError:
        return None


def signatures(paths: Iterable[str | os.PathLike[str]]) -> Signatures:
    return [(os.fspath(path), signature(path)) for path in paths]


def tree_signatures(folder: str | os.PathLike[str], depth: int = 100) -> Signatures:
    """The signatures of a folder's files, of symlinks' targets, and of the folders at `depth`."""
    found: Signatures = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if depth > 1 and entry.is_dir(follow_symlinks=False):
                found += tree_signatures(entry.path, depth - 1)
                continue
            try:
                found.append((entry.path, _signature(entry.stat(follow_symlinks=False))))
            except FileNotFoundError:
                continue
            if entry.is_symlink():
                found += signatures([os.path.realpath(entry)])
    return found


def are_settled(found: Signatures, taken_ns: int) -> bool:
    """Whether every change after the time `taken_ns` would show in these signatures."""
    ctimes = (each[1] for _, each in found if each)
    return all(t + (_TICK_NS if t % 10**9 else _COARSE_TICK_NS) < taken_ns for t in ctimes)


class OutputCache:
    """A command's last output, which is reused until something that it depends on changes.

    Every output depends on git's refs and index, the installed packages, each run's list of files,
    and the content of the open runs. `depend_on` adds more. Create it before reading anything for
    the output, so that a change made meanwhile is noticed.
    """

    def __init__(self, repo: "Repo", name: str) -> None:
        self._root, self._created = repo.root, time.time_ns()
        self._file = user_dirs.cache_directory(repo.git_dir) / f"last-{name}.json"
        self._key: list[str] = []
        self._signatures: Signatures = []
        git_files = (repo.git_dir / name for name in ("index", "info/exclude"))
        installed = (path for path in sys.path if path.endswith("-packages"))
        self.depend_on(
            [str(repo.root), repo.ref_state()],
            signatures([*git_files, repo.common_dir / "shallow", *installed, __file__])
            + tree_signatures(repo.root / SESSIONS_PATH, depth=2),
        )

    def depend_on(self, values: list[Any], files: Signatures) -> None:
        self._key.append(digest([values, files]))
        self._signatures += files

    def load(self) -> Any:
        """The saved output, or None if it is out of date."""
        entry = load(self._file, self._key)
        is_fresh = entry and entry["signatures"] == digest(_deep_signatures(entry["watched"]))
        return entry["output"] if is_fresh else None

    def save(self, output: Any, watched: Iterable[str | Path]) -> None:
        """`watched` are further files and whole folders that the output turned out to depend on."""
        from wfm.runs import index

        paths = sorted({*map(str, watched), *index.unfinished_folders(self._root)})
        current = _deep_signatures(paths)
        if are_settled(self._signatures + current, self._created):
            entry = {"watched": paths, "signatures": digest(current), "output": output}
            save(self._file, self._key, entry)


def _header(key: object) -> bytes:
    return f'["{digest([VERSION, key])}",'.encode()


def _signature(stat: os.stat_result) -> Signature:
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino


def _deep_signatures(paths: list[str]) -> Signatures:
    return signatures(paths) + [found for path in paths for found in tree_signatures(path)]
