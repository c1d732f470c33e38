"""The places where checks run: a scratch tree here, or one on another machine."""

import time
from collections.abc import Hashable
from typing import Protocol

from wfm.checks.check import Check
from wfm.checks.mentions import mentions
from wfm.checks.result import Result, classify
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay


class SiteLostError(UnverifiableError):
    """A site can run nothing more. That says nothing of the tree that it was given."""


class Site(Hashable, Protocol):
    """It does one thing at a time, but for `stop`."""

    name: str

    def show(self, overlay: Overlay) -> str:
        """Take the base with `overlay` as the tree to check, and return its id."""

    def execute(self, check: Check) -> Result: ...

    def stop(self) -> None:
        """End what it is running, from any thread. It runs nothing after that."""


class Tree:
    def __init__(self, workspace: Workspace, name: str = "the work tree") -> None:
        self.name = name
        self._workspace = workspace
        self._overlay: Overlay = {}

    def show(self, overlay: Overlay) -> str:
        self._overlay = overlay
        return self._workspace.show(overlay)

    def execute(self, check: Check) -> Result:
        workspace, started = self._workspace, time.monotonic()
        done, tally = check.execute(workspace)
        seconds = time.monotonic() - started
        if done.exceeded == "stop":
            raise SiteLostError(f"{self.name} was stopped")
        rewrote = workspace.tidy().keys() & self._overlay.keys()
        outcome = classify(done)
        return Result(
            outcome="rewrote" if rewrote and outcome in ("passed", "failed") else outcome,
            exit_code=done.exit_code,
            output=workspace.redact(done.output),
            tally=tally,
            mentions=mentions(done.output, self._overlay) if done.exit_code else {},
            seconds=seconds,
            ended_at=time.time(),
        )

    def stop(self) -> None:
        self._workspace.stop.set()
