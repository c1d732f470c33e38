"""Every finding of a run, and what has become of it so far."""

import enum
import hashlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wfm.findings.edits.splices import Splice
from wfm.findings.model import Finding
from wfm.text import one_line


class Status(enum.StrEnum):
    RESOLVED = "resolved"
    FAILED = "failed"
    STALE = "stale"
    SKIPPED = "skipped"
    MANUAL = "manual"


class ErrorType(enum.StrEnum):
    VERIFICATION_FAILED = "verification_failed"
    EDIT_FAILED = "edit_failed"
    CONFLICT = "conflict"


@dataclass(frozen=True)
class TrackedFinding:
    finding: Finding
    splices: tuple[Splice, ...] = ()
    status: Status | None = None
    """`None` while it waits for its turn."""
    reason: str | None = None
    error_type: ErrorType | None = None
    output: str = ""
    """Of the command that rejected the fix."""
    patch: str = ""
    file_hash: str | None = None
    from_scan: bool = False
    ruled_out: bool = False
    """By a person or a commit hook, so that it stands when a pass is redone."""
    fix_modified: bool = False
    written_by: str | None = None
    """The agent, if the fix is not the report's."""
    answer: int = 0
    """Which of the agent's answers the status is about."""
    attempts: int = 0
    regressed: bool = False
    """Whether any attempt has failed a check."""
    edit_seconds: float = 0
    verify_seconds: float = 0

    @property
    def id(self) -> str:
        return self.finding.id

    @property
    def is_final(self) -> bool:
        """No later scan reopens it."""
        return self.status is Status.FAILED or self.ruled_out or bool(self.finding.closed_as)

    def but(self, **changes: Any) -> "TrackedFinding":
        """As `dataclasses.replace`, which takes eight times as long, five times for a finding."""
        changed = object.__new__(TrackedFinding)
        vars(changed).update(vars(self), **changes)
        return changed

    def with_finding(self, **changes: Any) -> "TrackedFinding":
        return self.but(finding=self.finding.model_copy(update=changes))


class FindingTracker:
    def __init__(self) -> None:
        self.entries: dict[str, TrackedFinding] = {}
        self._suffixes: dict[str, Iterator[int]] = {}

    def __iter__(self) -> Iterator[TrackedFinding]:
        return iter(list(self.entries.values()))

    def __getitem__(self, id: str) -> TrackedFinding:
        return self.entries[id]

    def add(self, entry: TrackedFinding) -> TrackedFinding:
        """Enter a finding under its own id, or one that stays the same from run to run."""
        stem = id = one_line(entry.id, 200) or _derived_id(entry.finding)
        while id in self.entries:
            id = f"{stem}-{next(self._suffixes.setdefault(stem, itertools.count(2)))}"
        self.entries[id] = entry.with_finding(id=id)
        return self.entries[id]

    def update(self, id: str, **changes: Any) -> None:
        self.entries[id] = self.entries[id].but(**changes)

    def set_status(
        self,
        id: str,
        status: Status,
        reason: str | None = None,
        error_type: ErrorType | None = None,
    ) -> None:
        self.update(id, status=status, reason=reason, error_type=error_type)

    def having(self, status: Status | None) -> list[TrackedFinding]:
        return [entry for entry in self.entries.values() if entry.status is status]


def _derived_id(finding: Finding) -> str:
    rule = re.sub(r"[^\w-]+", "-", re.split(r"::|\.", finding.category)[-1]).strip("-")[:40]
    identity = (finding.file_path, finding.line_start, finding.category, finding.title)
    return f"{rule or 'finding'}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:6]}"
