"""Keeps a command's last answer, and gives it again while nothing that it rests on has changed."""

import hashlib
import marshal
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wfm.git.checkout import Checkout
from wfm.layout import SESSIONS_PATH
from wfm.store import places, stamps, standings
from wfm.store.files import load_cached, save_cached
from wfm.store.stamps import Stamped

# A file's times move in steps, so a second edit within a step of the first would not show.
_STEP_NS, _COARSE_STEP_NS = 30_000_000, 2_000_000_000


class Shelf:
    """Make it before anything is read for the answer, so that a change made meanwhile counts.

    Every answer rests on git's refs and index, on what is installed, on which files each run has,
    and on the content of the open runs. `depend_on` adds to that.
    """

    def __init__(self, checkout: Checkout, name: str) -> None:
        self._root, self._began = checkout.root, time.time_ns()
        self._file = places.cache_directory(checkout.git_dir) / f"last-{name}.json"
        self._key, self._stamped = hashlib.sha256(), Stamped()
        listing = ("--format=%(objectname) %(refname) %(symref)", "refs/heads", "refs/remotes")
        own = (checkout.git_dir / name for name in ("index", "HEAD", "info/exclude"))
        installed = (path for path in sys.path if path.endswith("-packages"))
        self.depend_on(
            [str(checkout.root), checkout.head, checkout.git("for-each-ref", *listing)],
            stamps.each([*own, checkout.common_dir / "shallow", *installed, __file__])
            + stamps.within(checkout.root / SESSIONS_PATH, depth=2),
        )

    def depend_on(self, values: list[Any], stamped: Stamped) -> None:
        self._key.update(_bytes([values, stamped]))
        self._stamped += stamped

    def take(self) -> Any:
        kept = load_cached(self._file)
        if kept.get("key") != self._key.hexdigest():
            return None
        return kept["answer"] if kept["stamp"] == _digest(_stamped(kept["watched"])) else None

    def put(self, answer: Any, watched: Iterable[str | Path]) -> None:
        """`watched` are the files, and the whole folders, that turned out to matter too."""
        paths = sorted({*map(str, watched), *standings.unfinished(self._root)})
        later = _stamped(paths)
        changes = (stamp[1] for _, stamp in self._stamped + later if stamp)
        if all(at + (_STEP_NS if at % 10**9 else _COARSE_STEP_NS) < self._began for at in changes):
            kept = {"key": self._key.hexdigest(), "watched": paths, "stamp": _digest(later)}
            save_cached(self._file, kept | {"answer": answer})


def _stamped(paths: list[str]) -> Stamped:
    return stamps.each(paths) + [found for path in paths for found in stamps.within(path)]


def _digest(stamped: Stamped) -> str:
    return hashlib.sha256(_bytes(stamped)).hexdigest()


def _bytes(value: list[Any]) -> bytes:
    # Its later versions write an object differently if something else refers to it too.
    return marshal.dumps(value, 2)
