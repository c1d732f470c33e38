"""Keeps a command's last answer, and gives it again while nothing that it rests on has changed."""

import contextlib
import hashlib
import marshal
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wfm import user_dirs
from wfm.files import load_state, save_state
from wfm.git.repo import Repo
from wfm.paths import SESSIONS_PATH
from wfm.runs import index

# MERGED store.stamps: Signs that a file has changed, which cost no reading of it. git goes by the
# same.


Signature = tuple[int, int, int, int]
"""The times of modification and of change, the size and the inode."""
Signatures = list[tuple[str, Signature | None]]


def signature(path: str | os.PathLike[str]) -> Signature | None:
    try:
        return _stamp(os.lstat(path))
    except OSError:
        return None


def signatures(paths: Iterable[str | os.PathLike[str]]) -> Signatures:
    return [(os.fspath(path), signature(path)) for path in paths]


def tree_signatures(folder: str | os.PathLike[str], depth: int = 100) -> Signatures:
    """Of its files, and of the folders that are `depth` levels down. A symlink has two."""
    found: Signatures = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if depth > 1 and entry.is_dir(follow_symlinks=False):
                found += tree_signatures(entry.path, depth - 1)
                continue
            try:
                found.append((entry.path, _stamp(entry.stat(follow_symlinks=False))))
            except FileNotFoundError:
                continue
            if entry.is_symlink():
                found += signatures([os.path.realpath(entry)])
    return found


def _stamp(facts: os.stat_result) -> Signature:
    return facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino


# A file's times move in steps, so a second edit within a step of the first would not show.
_STEP_NS, _COARSE_STEP_NS = 30_000_000, 2_000_000_000


class OutputCache:
    """Make it before anything is read for the answer, so that a change made meanwhile counts.

    Every answer rests on git's refs and index, on what is installed, on which files each run has,
    and on the content of the open runs. `depend_on` adds to that.
    """

    def __init__(self, checkout: Repo, name: str) -> None:
        self._root, self._began = checkout.root, time.time_ns()
        self._file = user_dirs.cache_directory(checkout.git_dir) / f"last-{name}.json"
        self._key, self._stamped = hashlib.sha256(), Signatures()
        own = (checkout.git_dir / name for name in ("index", "info/exclude"))
        installed = (path for path in sys.path if path.endswith("-packages"))
        self.depend_on(
            [str(checkout.root), checkout.ref_state()],
            signatures([*own, checkout.common_dir / "shallow", *installed, __file__])
            + tree_signatures(checkout.root / SESSIONS_PATH, depth=2),
        )

    def depend_on(self, values: list[Any], stamped: Signatures) -> None:
        self._key.update(_bytes([values, stamped]))
        self._stamped += stamped

    def take(self) -> Any:
        kept = load_state(self._file)
        if kept.get("key") != self._key.hexdigest():
            return None
        return kept["answer"] if kept["stamp"] == _digest(_stamped(kept["watched"])) else None

    def put(self, answer: Any, watched: Iterable[str | Path]) -> None:
        """`watched` are the files, and the whole folders, that turned out to matter too."""
        paths = sorted({*map(str, watched), *index.unfinished_folders(self._root)})
        later = _stamped(paths)
        changes = (stamp[1] for _, stamp in self._stamped + later if stamp)
        if all(at + (_STEP_NS if at % 10**9 else _COARSE_STEP_NS) < self._began for at in changes):
            kept = {"key": self._key.hexdigest(), "watched": paths, "stamp": _digest(later)}
            save_state(self._file, kept | {"answer": answer})


def _stamped(paths: list[str]) -> Signatures:
    return signatures(paths) + [found for path in paths for found in tree_signatures(path)]


def _digest(stamped: Signatures) -> str:
    return hashlib.sha256(_bytes(stamped)).hexdigest()


def _bytes(value: list[Any]) -> bytes:
    # Its later versions write an object differently if something else refers to it too.
    return marshal.dumps(value, 2)
