"""The points at which a person decides."""

import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from wfm.findings.model import Finding


class PlannedCommand(BaseModel):
    purpose: str
    command: str


class Plan(BaseModel):
    """What `implement` would try, and every command that it would run."""

    base: str
    branch: str
    findings: list[str]
    """The ids of those to be tried, in order."""
    commands: list[PlannedCommand]
    agent: str | None = None
    for_agent: list[str] = []
    """Those of `findings` whose fix the agent is to write."""


class Choice(enum.Enum):
    """What to do with a plan."""

    PROCEED = enum.auto()
    REVIEW_EACH = enum.auto()
    REVIEW_MEDIUM = enum.auto()
    SKIP = enum.auto()


class Remedy(enum.Enum):
    """What to do about a CRITICAL fix that failed."""

    SKIP = enum.auto()
    RETRY = enum.auto()
    EDIT = enum.auto()


class Reviewer(Protocol):
    """Answers what a terminal would ask a person."""

    def choose(self, plan: Plan, findings: Sequence[Finding], left_out: int) -> Choice:
        """`findings` are the plan's; `left_out` counts the others."""

    def approves(self, finding: Finding, patch: str) -> bool: ...

    def remedy(self, finding: Finding, reason: str, output: str) -> Remedy:
        """Asked when the fix for a CRITICAL finding has failed."""

    def edit(self, files: Sequence[Path]) -> None:
        """Return once the person has corrected the failed fix in these scratch files."""
