"""Runs checks on trees, at most once for each tree, check and environment."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable

from wfm.checks.cache import ResultCache
from wfm.checks.check import Check
from wfm.checks.crew import Turn
from wfm.checks.result import Result
from wfm.git.worktree import Overlay

Observer = Callable[[Check, str, Result], None]
"""Told of each real run, with its tree."""


class Runner:
    def __init__(
        self, environment: str, cache: ResultCache | None, observe: Observer, *, is_shared: bool
    ) -> None:
        """It `is_shared` if several sites use it at once."""
        self._environment = environment
        self._cache = cache
        self._observe = observe
        self._is_shared = is_shared
        self._known: dict[str, Result] = {}
        self._doubtful: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(self, turn: Turn, check: Check, overlay: Overlay, attempt: int | None = 0) -> Result:
        """Each `attempt` is a run of its own. `None` asks for a new one in any case."""
        tree = turn.site.show(overlay)
        key = self._key(turn, check, tree, attempt)
        if attempt is not None and (known := self._known.get(key) or self._stored(key)):
            return known
        turn.begin()
        result = turn.site.execute(check)
        with self._lock:
            self._observe(check, tree, result)
            self._known[key] = result
            if check.objection(result) is None:
                first = self._key(turn, check, tree, 0)
                self._known[first] = result
                self._store([key, first])
                if not self._is_shared:
                    self.trust(check)
            else:
                # A failure may be the machine's, say a stopped database. It is stored for later
                # runs only when the same command has passed since, wherever it may have failed.
                self._doubtful[check.command].append(key)
        return result

    def failed_last(self, check: Check) -> bool:
        return bool(self._doubtful[check.command])

    def trust(self, check: Check) -> None:
        """Store the failures of `check` that were held back."""
        self._store(self._doubtful.pop(check.command, []))

    def forget_failures(self) -> None:
        """Those that were held back have proved to be no fault of their trees."""
        for keys in self._doubtful.values():
            for key in keys:
                self._known.pop(key, None)
        self._doubtful.clear()

    def _stored(self, key: str) -> Result | None:
        return self._cache.get(key) if self._cache else None

    def _store(self, keys: list[str]) -> None:
        if self._cache:
            for key in dict.fromkeys(keys):
                self._cache.put(key, self._known[key])

    def _key(self, turn: Turn, check: Check, tree: str, attempt: int | None) -> str:
        parts = (tree, check.kind, check.command, attempt, turn.about, self._environment)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
