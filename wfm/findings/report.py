"""What `implement` and `revert` return, and `--json` prints."""

import enum
from typing import Any

from pydantic import BaseModel

from wfm.agents.base import Usage
from wfm.base_models import compacted
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.evidence import Evidence
from wfm.errors import WfmError
from wfm.findings.model import Confidence, Severity
from wfm.findings.plan import Plan
from wfm.findings.review import Review, review_for
from wfm.findings.tracker import ErrorType, Status, TrackedFinding
from wfm.forges.pull_requests import Published
from wfm.text import count


class Outcome(enum.StrEnum):
    VERIFIED = "verified"
    NOT_VERIFIED = "not_verified"
    BLIND = "blind"
    DRY_RUN = "dry_run"
    NO_FINDINGS = "no_findings"
    NOTHING_LANDED = "nothing_landed"
    UNVERIFIABLE = "unverifiable"
    DECLINED = "declined"
    WAITING = "waiting"
    ACCEPTED = "accepted"
    """Nothing has landed yet: the caller is to write the fixes."""

    @property
    def exit_code(self) -> int:
        done = (Outcome.VERIFIED, Outcome.NOT_VERIFIED, Outcome.DRY_RUN, Outcome.NO_FINDINGS)
        if self in (*done, Outcome.ACCEPTED):
            return 0
        return 3 if self is Outcome.WAITING else 1


class Problem(BaseModel):
    message: str
    hint: str | None = None
    detail: str | None = None

    @classmethod
    def of(cls, error: WfmError) -> "Problem":
        return cls(message=error.message, hint=error.hint, detail=error.detail)


class AgentUsage(BaseModel):
    """What the agent used. Each figure but `calls` is `None` if the agent does not report it."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    turns: int | None = None

    def plus(self, usage: Usage) -> "AgentUsage":
        sums = {
            name: round((getattr(self, name) or 0) + figure, 6)
            for name, figure in usage._asdict().items()
            if figure is not None
        }
        return self.model_copy(update=sums | {"calls": self.calls + 1})

    def describe(self) -> str:
        tokens = (self.input_tokens or 0) + (self.output_tokens or 0)
        parts = [count(self.calls, "call"), *([count(tokens, "token")] if tokens else [])]
        return ", ".join([*parts, *([f"${self.cost:.2f}"] if self.cost else [])])


class CommitReport(BaseModel):
    id: str
    subject: str
    findings: list[str]


class FindingReport(BaseModel):
    id: str
    file_path: str | None
    line_start: int | None
    category: str
    severity: Severity
    confidence: Confidence
    title: str
    status: Status
    error_type: ErrorType | None
    reason: str | None
    output: str | None
    """The output of the command that rejected the fix."""
    suggested_fix: str | None
    duplicates: list[str]
    attempts: int
    written_by: str | None
    """The agent's name, if the fix did not come from the report."""
    evidence: Evidence | None = None
    """What the tests show of a fix that is on either branch."""
    untested_lines: list[str] = []
    """As `path:line`, in the files with all of the fixes."""
    held_back: bool = False
    """Whether the fix is on the branch of untested fixes."""
    review: Review | None = None
    """Why a fix that is on either branch deserves review, if it does."""
    failing_tests: list[str] = []
    test_error: str | None = None
    """The error of the first of those, in one line."""

    @classmethod
    def of(cls, entry: TrackedFinding, untried: str) -> "FindingReport":
        """`untried` is the reason to give if the finding has no status yet."""
        held_back, has_failed = entry.is_held_back, entry.status is Status.FAILED
        review = review_for(entry.evidence, entry.finding.confidence, entry.written_by)
        report = cls.model_validate(
            vars(entry.finding)
            | {
                "status": entry.status or Status.SKIPPED,
                "error_type": entry.error_type,
                "reason": entry.reason if entry.status else untried,
                "output": entry.output or None,
                "attempts": entry.attempts,
                "written_by": entry.written_by,
                "evidence": entry.evidence,
                "untested_lines": [f"{path}:{line}" for path, line in entry.untested_lines],
                "held_back": held_back,
                "review": review if held_back or entry.status is Status.RESOLVED else None,
                "failing_tests": entry.failing_tests if has_failed else (),
                "test_error": (has_failed and entry.test_error) or None,
            }
        )
        return compacted(report)

    @property
    def is_critical_failure(self) -> bool:
        return self.severity is Severity.CRITICAL and self.status is Status.FAILED


class ReviewedPull(BaseModel):
    """The pull request of `--review`. Its head is the report's `base`."""

    number: int
    url: str
    branch: str
    reply: int | None = None
    """The id of wfm's comment on it, if this run posted or updated that."""


class Report(BaseModel):
    """The result of `implement`."""

    run: str
    outcome: Outcome
    exit_code: int
    base: str
    branch: str | None = None
    untested_branch: str | None = None
    """On top of `branch`, with the fixes that no test executes and those that need them."""
    verified: bool = False
    verify_runs: int = 0
    tests_run: int = 0
    """How many tests those runs executed, where tests have names."""
    suite_size: int = 0
    """How many named tests the base has."""
    flaky_tests: list[str] = []
    commits: list[CommitReport] = []
    untested_commits: list[CommitReport] = []
    findings: list[FindingReport] = []
    error: Problem | None = None
    warnings: list[str] = []
    plan: Plan | None = None
    patch: str | None = None
    record: str | None = None
    """The run's folder on this machine."""
    usage: AgentUsage | None = None
    pull_request: Published | None = None
    reviewed: ReviewedPull | None = None
    checkout_changes: list[str] = []
    """Files of the user's checkout that changed while commands ran in a scratch tree."""

    def having(self, status: str) -> list[FindingReport]:
        return [finding for finding in self.findings if finding.status == status]

    @property
    def held_back(self) -> list[FindingReport]:
        return [finding for finding in self.findings if finding.held_back]


def checkout_change_fields(watch: CheckoutWatch, other: Problem | None) -> dict[str, Any]:
    """The fields of a report that change if the checkout was written to."""
    if not (written := watch.error()):
        return {}
    problem = Problem.of(written)
    if other:
        problem = other.model_copy(update={"message": f"{other.message}; and {written.message}"})
    return {"checkout_changes": watch.changed, "error": problem, "exit_code": written.exit_code}


BLIND = Problem(
    message="NOT VERIFIED: the checks pass, but the tests do not run the changed code",
    hint="they never reach it or a part of it, or load another copy; "
    "add a --verify that runs it, or review the branch yourself",
)
