"""A command, and how to judge its result."""

from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar

from wfm.checks.result import Result
from wfm.checks.workspace import Workspace
from wfm.process import Completed


@dataclass
class Check:
    """A command that must succeed. Subclasses instead compare it with its result on the base."""

    command: str
    base: Result | None = field(default=None, init=False)
    """Its result before any change, once that is known."""
    kind: ClassVar[str] = "passes"

    def execute(self, workspace: Workspace) -> tuple[Completed, Counter[str]]:
        return workspace.run(self.command), Counter()

    def objection(self, result: Result) -> str | None:
        """Why `result` is no pass, as words that follow the command."""
        return None if result.outcome == "passed" else result.describe()
