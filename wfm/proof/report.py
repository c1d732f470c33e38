"""What `prove` returns, and `--json` prints."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from wfm.checks.evidence import Evidence
from wfm.findings.report import Problem

Requirement = Literal["executed", "pinned"]


class Survivor(BaseModel):
    """An edit that no test notices."""

    kind: Literal["mutant", "undo"]
    line: int
    before: str
    """The line as it is. Empty if the edit only puts a deleted line back."""
    after: str
    diff: str


class Change(BaseModel):
    """One changed piece of code. Its lines are those of the file as it is now."""

    path: str
    line_start: int
    line_end: int
    symbol: str = ""
    evidence: Evidence
    tests: list[str] = []
    """Those that pin it, or else that execute it. Only the first are listed.

    Where a runner does not tell single tests apart, these may be test files or packages.
    """
    test_count: int = 0
    noticed: bool = False
    """Whether the tests noticed at least one edit to it."""
    survivors: list[Survivor] = []
    untested_lines: list[int] = []
    unchecked: bool = False
    """Whether its undoing or some of its mutants were not tried."""
    can_be_pinned: bool = True
    """False if it has no edit to try, as with logging, type hints, or a new data file."""

    def meets(self, requirement: Requirement) -> bool:
        if requirement == "pinned" and self.can_be_pinned:
            return self.evidence in (Evidence.PINNED, Evidence.EQUIVALENT)
        return self.evidence is not Evidence.UNTESTED


class Remark(BaseModel):
    """Something that the change does to a test, or that it does because of one."""

    path: str
    test: str | None
    kind: str
    line: int | None = None
    detail: str = ""


class Culprit(BaseModel):
    """A hunk without which these failing tests pass."""

    path: str
    line_start: int
    line_end: int
    tests: list[str]
    message: str = ""


class Proof(BaseModel):
    """The result of `prove`."""

    proved: bool = False
    exit_code: int = 1
    require: Requirement = "executed"
    base: str
    tree: str
    """The id of the tree that was tested, with the uncommitted work."""
    commands: list[str]
    test_source: str | None = None
    """Where the project states the command, if it was detected there."""
    green: bool = False
    """Whether the tests pass, apart from those that fail on the base too."""
    is_broken_on_base: bool = Field(default=False, exclude=True)
    """Whether the command fails without the change too, in a step that is no test."""
    tests_passed: int = 0
    passing: list[str] = Field(default=[], exclude=True)
    """Their names, which are too many to print."""
    changes: list[Change] = []
    fail_to_pass: list[str] = []
    """The tests that fail on the old code, for the right reason, and pass on the new."""
    need_new_names: list[str] = []
    """Those of them that only fail because the old code lacks a name that they use."""
    crash_to_pass: list[str] = Field(default=[], exclude=True)
    """The tests that assert nothing, and in which the old code raised."""
    hollow: list[Remark] = []
    """New tests that assert nothing, are skipped, or pass either way."""
    weakened: list[Remark] = []
    review: list[Remark] = []
    failing: list[str] = []
    culprits: list[Culprit] = []
    failing_on_base: list[str] = []
    flaky_tests: list[str] = []
    not_code: list[str] = []
    """Changed settings and manifests, which are not judged."""
    error: Problem | None = None
    warnings: list[str] = []
    verify_runs: int = 0
    tests_run: int = 0
    cached: bool = False
    commented_on: str | None = None
    """With `pr`, the address of the pull request that has this proof in a comment."""
    patches: dict[str, str] = Field(default={}, exclude=True)
    """The masked patch of each changed file that is not a setting."""

    def in_full(self) -> dict[str, Any]:
        """All of it, for a store."""
        unprinted = (name for name, field in Proof.model_fields.items() if field.exclude)
        return self.model_dump() | {name: getattr(self, name) for name in unprinted}

    def judged(self, require: Requirement) -> "Proof":
        proved = self.green and not self.weakened and all(c.meets(require) for c in self.changes)
        verdict = {"require": require, "proved": proved, "exit_code": int(not proved)}
        return self.model_copy(update=verdict)
