"""Tracks the status of each finding during a run of `implement`."""

import enum
import functools
import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wfm.base_models import compacted
from wfm.checks.evidence import Evidence
from wfm.findings.contents import Contents
from wfm.findings.dedupe import DuplicateIndex, Identity
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Finding, rank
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


class SkipCause(enum.Enum):
    """The reasons for a skip that later decisions depend on."""

    BLOCKED = enum.auto()
    CYCLE = enum.auto()
    FOLLOWS = enum.auto()
    """It needs or tests a fix that was rolled back."""
    WAITS = enum.auto()
    """It is a fixer's, which runs again once other fixes to the same files are done."""
    HELD_BACK = enum.auto()
    """It is on the branch of untested fixes."""


class TrackedFinding(NamedTuple):
    finding: Finding
    splices: tuple[Splice, ...] = ()
    status: Status | None = None
    """`None` while the finding waits to be tried."""
    reason: str | None = None
    error_type: ErrorType | None = None
    output: str = ""
    """The output of the command that rejected the fix."""
    failing_tests: tuple[str, ...] = ()
    test_error: str = ""
    evidence: Evidence | None = None
    untested_lines: tuple[tuple[str, int], ...] = ()
    patch: str = ""
    file_hash: str | None = None
    from_scan: bool = False
    made_from: Contents | None = None
    """If a fixer made it, the files that the fixer was given."""
    ruled_out: bool = False
    """Whether a person or a commit hook rejected the fix. That survives the redoing of a pass."""
    fix_modified: bool = False
    written_by: str | None = None
    """The agent's name, if the fix did not come from the report."""
    answer: int = 0
    """The number of the agent's answer that the status refers to."""
    attempts: int = 0
    regressed: bool = False
    """Whether any attempt has failed a check."""
    edit_seconds: float = 0
    verify_seconds: float = 0
    skip_cause: SkipCause | None = None

    @property
    def id(self) -> str:
        return self.finding.id

    @property
    def is_final(self) -> bool:
        """Whether a later scan must leave the status as it is."""
        is_removed = self.status is Status.FAILED or self.skip_cause is SkipCause.FOLLOWS
        return is_removed or self.ruled_out or bool(self.finding.closed_as)

    @property
    def is_blocked(self) -> bool:
        return self.status is Status.SKIPPED and self.skip_cause is SkipCause.BLOCKED

    @property
    def is_held_back(self) -> bool:
        return self.skip_cause is SkipCause.HELD_BACK

    @property
    def identity(self) -> Identity:
        f = self.finding
        words = f.category.lower(), f.title.lower()
        return Identity(f.file_path, f.line_start, f.line_end, *words, self.splices or None)

    def with_finding(self, **changes: Any) -> "TrackedFinding":
        return TrackedFinding(compacted(self.finding.model_copy(update=changes)), *self[1:])


class FindingTracker:
    def __init__(self) -> None:
        self.entries: dict[str, TrackedFinding] = {}
        self._suffixes: dict[str, Iterator[int]] = {}

    def __iter__(self) -> Iterator[TrackedFinding]:
        return iter(list(self.entries.values()))

    def __getitem__(self, id: str) -> TrackedFinding:
        return self.entries[id]

    def add(self, entry: TrackedFinding) -> TrackedFinding:
        """Add a finding under its own id, or under a derived one that is stable across runs."""
        stem = id = one_line(entry.id, 200) or _derived_id(entry.finding)
        while id in self.entries:
            id = f"{stem}-{next(self._suffixes.setdefault(stem, itertools.count(2)))}"
        self.entries[id] = entry.with_finding(id=id)
        return self.entries[id]

    def add_report(self, entries: Sequence[TrackedFinding]) -> None:
        """Add one report's findings. Each may merge with one finding of an earlier report."""
        earlier, has_earlier = DuplicateIndex[str](), bool(self.entries)
        for entry in self:
            earlier.add(entry.identity, entry.id)
        arrivals: dict[str, tuple[TrackedFinding, bool]] = {}
        renamed: dict[str, str] = {}
        for entry in _without_repeats(entries):
            found = earlier.find(entry.identity) if has_earlier else ()
            twin = next((id for id in found if id not in arrivals), None)
            id = twin or self.add(entry).id
            arrivals[id] = (entry if twin else self[id], twin is not None)
            renamed.setdefault(entry.id, id)
        # The ids in `blocks` and `blocked_by` refer to this report, and may have changed.
        for id, (entry, is_twin) in arrivals.items():
            blocks, blocked_by = entry.finding.blocks, entry.finding.blocked_by
            if blocks or blocked_by:
                entry = entry.with_finding(
                    blocks=tuple(renamed.get(other, other) for other in blocks),
                    blocked_by=tuple(renamed.get(other, other) for other in blocked_by),
                )
            self.entries[id] = _merged(self[id], entry) if is_twin else entry

    def update(self, id: str, **changes: Any) -> None:
        self.entries[id] = self.entries[id]._replace(**changes)

    def set_status(
        self,
        id: str,
        status: Status,
        reason: str | None = None,
        error_type: ErrorType | None = None,
        cause: SkipCause | None = None,
    ) -> None:
        self.update(id, status=status, reason=reason, error_type=error_type, skip_cause=cause)

    def skip_blocked(self, id: str, blocker: str) -> None:
        how = "did not land" if blocker in self.entries else "is not among the findings"
        self.set_status(id, Status.SKIPPED, f"its blocker {blocker} {how}", cause=SkipCause.BLOCKED)

    def having(self, status: Status | None) -> list[TrackedFinding]:
        return [entry for entry in self.entries.values() if entry.status is status]


def _derived_id(finding: Finding) -> str:
    identity = (finding.file_path, finding.line_start, finding.category, finding.title)
    digest = hashlib.sha256(ascii(identity).encode()).hexdigest()
    return f"{_id_prefix(finding.category)}-{digest[:6]}"


@functools.lru_cache
def _id_prefix(category: str) -> str:
    return re.sub(r"[^\w-]+", "-", re.split(r"::|\.", category)[-1]).strip("-")[:40] or "finding"


def _without_repeats(entries: Sequence[TrackedFinding]) -> Iterator[TrackedFinding]:
    """Drop exact repeats within one report. Those with no fix and no id may differ by column."""
    seen = set()
    for entry in entries:
        if entry.splices or entry.id:
            if (key := (entry.id, entry.identity.exact_key, entry.splices)) in seen:
                continue
            seen.add(key)
        yield entry


def _merged(first: TrackedFinding, second: TrackedFinding) -> TrackedFinding:
    a, b = first.finding, second.finding
    closed = a.closed_as or b.closed_as
    leader = (
        second if b.closed_as or (second.splices and not first.splices and not closed) else first
    )
    # ruff's SARIF omits the safety labels that its JSON has, and a default must not beat a label.
    stated = [f.confidence for f in (a, b) if f.states_confidence and f.edits]
    commands = list(dict.fromkeys(filter(None, (a.verify_command, b.verify_command))))
    joined = " && ".join(f"({command})" if commands[1:] else command for command in commands)
    return leader.with_finding(
        id=a.id,
        severity=min(a.severity, b.severity, key=rank),
        blocks=(*a.blocks, *b.blocks),
        blocked_by=(*a.blocked_by, *b.blocked_by),
        verify_command=joined or None,
        duplicates=(*a.duplicates, *([b.id] if b.id not in ("", a.id) else [])),
        **({"confidence": min(stated, key=rank)} if stated else {}),
    )
