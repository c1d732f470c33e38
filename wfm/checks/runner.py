"""Runs checks on trees, at most once for each tree, check and environment."""

import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from wfm.checks.cache import ResultCache
from wfm.checks.mentions import mentions
from wfm.checks.result import Result, classify
from wfm.checks.workspace import Workspace
from wfm.git.worktree import Overlay
from wfm.process import Completed


@dataclass
class Check:
    """A command that must succeed. Subclasses instead compare it with its result on the base."""

    command: str
    kind: ClassVar[str] = "passes"

    def execute(self, workspace: Workspace) -> tuple[Completed, Counter[str]]:
        return workspace.run(self.command), Counter()

    def objection(self, result: Result) -> str | None:
        """Why `result` is no pass, as words that follow the command."""
        return None if result.outcome == "passed" else result.describe()

    def calibrate(self, base: Result) -> None:
        """Take note of the result before any change."""


Observer = Callable[[Check, str, Result, float], None]
"""Told of each real run: the check, the tree, the result and the seconds that it took."""


class Runner:
    def __init__(self, workspace: Workspace, cache: ResultCache, observe: Observer) -> None:
        self.workspace = workspace
        self.executions = 0
        self._cache = cache
        self._observe = observe
        self._known: dict[str, Result] = {}
        self._doubtful: defaultdict[str, list[str]] = defaultdict(list)

    def run(self, check: Check, overlay: Overlay, attempt: int | None = 0) -> Result:
        """Each `attempt` is a run of its own. `None` asks for a new one in any case."""
        tree = self.workspace.show(overlay)
        key = self._key(check, tree, attempt)
        if attempt is not None and (known := self._known.get(key) or self._cache.get(key)):
            return known
        result = self._execute(check, tree, overlay)
        self._known[key] = result
        if check.objection(result) is None:
            self._known[self._key(check, tree, 0)] = result
            self._doubtful[check.command] += [key, self._key(check, tree, 0)]
            self.trust(check)
        else:
            # A failure may be the machine's, say a stopped database. It is stored for later
            # runs only when the same command has passed since.
            self._doubtful[check.command].append(key)
        return result

    def failed_last(self, check: Check) -> bool:
        return bool(self._doubtful[check.command])

    def trust(self, check: Check) -> None:
        """Store the failures of `check` that were held back."""
        for key in self._doubtful.pop(check.command, []):
            self._cache.put(key, self._known[key])

    def _execute(self, check: Check, tree: str, overlay: Overlay) -> Result:
        started = time.monotonic()
        done, tally = check.execute(self.workspace)
        seconds = time.monotonic() - started
        rewrote = self.workspace.tidy().keys() & overlay.keys()
        outcome = classify(done)
        result = Result(
            outcome="rewrote" if rewrote and outcome in ("passed", "failed") else outcome,
            exit_code=done.exit_code,
            output=self.workspace.redact(done.output),
            tally=tally,
            mentions=mentions(done.output, overlay) if done.exit_code else {},
            ended_at=time.time(),
        )
        self.executions += 1
        self._observe(check, tree, result, seconds)
        return result

    def _key(self, check: Check, tree: str, attempt: int | None) -> str:
        workspace = self.workspace
        parts = (tree, check.kind, check.command, attempt, workspace.furnishing.timeout)
        return hashlib.sha256(ascii((parts, workspace.fingerprint)).encode()).hexdigest()
