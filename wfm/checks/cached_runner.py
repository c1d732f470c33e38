"""Runs a check at most once for each tree, request and environment."""

import hashlib
import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from wfm.checks.pool import WorkerTask
from wfm.checks.recording import Request
from wfm.checks.result import Result, ResultCache
from wfm.checks.run import Check
from wfm.checks.time_limit import TimeLimit
from wfm.git.worktree import Overlay


class Question(NamedTuple):
    """One run of one check."""

    check: Check
    overlay: Overlay
    request: Request
    limit: TimeLimit
    attempt: int | None = 0
    """Each attempt is cached separately. `None` always runs the check again."""
    is_control: bool = False
    """Whether the tree was corrupted, to see the check fail."""


Observer = Callable[[Question, str, Result, bool], None]
"""Called after each real run of a check, with the id of its tree and whether it passed."""


class CachedRunner:
    def __init__(
        self, environment: str, cache: ResultCache | None, observe: Observer, *, is_shared: bool
    ) -> None:
        """`is_shared` says that several workers use it at once."""
        self.flaky: dict[str, set[str]] = {}
        """The commands that have both passed and failed on one tree, each with those tests."""
        self._environment = environment
        self._cache = cache
        self._observe = observe
        self._is_shared = is_shared
        self._known: dict[str, Result] = {}
        self._cut_at: dict[str, float] = {}
        self._repeats: defaultdict[str, list[tuple[bool, Result]]] = defaultdict(list)
        """The runs of each check on each tree, with their verdicts."""
        self._unconfirmed: defaultdict[str, list[str]] = defaultdict(list)
        self._confirmed: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(self, task: WorkerTask, question: Question, passes: Callable[[Result], bool]) -> Result:
        """`passes` judges a new result. It may use the worker for other questions."""
        check, overlay, request, limit, attempt, _ = question
        if check.skips_linters:
            request = replace(request, skips_linters=True)
        tree = task.worker.check_out(overlay)
        key, first = (self._key(task, check, request, tree, n) for n in (attempt, 0))
        is_outgrown = limit.seconds > self._cut_at.get(key, limit.seconds)
        if attempt is not None and not is_outgrown and (known := self._find(key)):
            return known
        task.mark_started()
        result = task.worker.execute(check, request, limit)
        cut_at, has_passed = limit.seconds, passes(result)
        with self._lock:
            self._observe(question, tree, result, has_passed)
            self._known[key] = result
            self._cut_at.pop(key, None)
            if result.outcome == "timed_out":
                self._cut_at[key] = cut_at
            else:
                alike = self._key(task, check, replace(request, measure=()), tree, 0)
                self._compare(check, alike, result, has_passed)
            if has_passed:
                self._known[first] = result
                self._cut_at.pop(first, None)
                for failures in (self._unconfirmed, self._confirmed):
                    failures[check.command] = [k for k in failures[check.command] if k != first]
                self._store([key, first])
                if not self._is_shared:
                    self.trust(check)
            else:
                # A failure may be the machine's, say a stopped database. It is stored for later
                # runs only when the same command has passed since, wherever it may have failed.
                self._unconfirmed[check.command].append(key)
        return result

    def failed_last(self, check: Check) -> bool:
        return bool(self._unconfirmed[check.command])

    def trust(self, check: Check) -> None:
        """Store the failures of `check` that were held back, unless it has been flaky."""
        keys = self._unconfirmed.pop(check.command, [])
        self._confirmed[check.command] += keys
        if check.command not in self.flaky:
            self._store([key for key in keys if key not in self._cut_at])

    def forget_failures(self, *, even_confirmed: bool = False) -> None:
        """Drop the failures that were held back, as their trees may not have caused them."""
        for failures in (self._unconfirmed, *([self._confirmed] if even_confirmed else [])):
            for key in itertools.chain(*failures.values()):
                self._known.pop(key, None)
            failures.clear()
        if even_confirmed:
            self._cache = None
        self._repeats.clear()
        self.flaky.clear()

    def _compare(self, check: Check, key: str, result: Result, has_passed: bool) -> None:
        for had_passed, earlier in self._repeats[key]:
            names = _repaired(earlier, result) | _repaired(result, earlier)
            # Equal results may be judged differently, as more becomes known of the base.
            if names or (had_passed != has_passed and _summary(earlier) != _summary(result)):
                self.flaky.setdefault(check.command, set()).update(names)
                if self._cache:
                    self._cache.drop(self._confirmed[check.command])
        self._repeats[key].append((has_passed, result))

    def _find(self, key: str) -> Result | None:
        if key not in self._known and self._cache and (stored := self._cache.get(key)):
            self._known[key] = stored
        return self._known.get(key)

    def _store(self, keys: list[str]) -> None:
        if self._cache:
            for key in self._known.keys() & keys:
                self._cache.put(key, self._known[key])

    def _key(
        self, task: WorkerTask, check: Check, request: Request, tree: str, attempt: int | None
    ) -> str:
        parts = (tree, check.kind, check.command, request, attempt, task.pinned_to)
        return hashlib.sha256(ascii((*parts, self._environment)).encode()).hexdigest()


def _repaired(before: Result, after: Result) -> set[str]:
    return before.recording.having("failed").keys() & after.recording.having("passed").keys()


def _summary(result: Result) -> object:
    statuses = Counter(test.status for test in result.recording.tests)
    return result.outcome, result.exit_code, result.tally, statuses
