"""The fix plan: the order of fixes, which can land together, and what a person is asked."""

import contextlib
import enum
import graphlib
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice, TakenRanges
from wfm.findings.model import Edit, Finding, rank
from wfm.findings.tracker import ErrorType, FindingTracker, SkipCause, Status, TrackedFinding

_DONE = ("fixed", "resolved", "done")


class PlannedCommand(BaseModel):
    purpose: str
    command: str


class Plan(BaseModel):
    """What `implement` would try, and every command that it would run."""

    base: str
    branch: str
    findings: list[str]
    """The ids of the findings to try, in order."""
    commands: list[PlannedCommand]
    agent: str | None = None
    for_agent: list[str] = []
    """The ids of the findings whose fix the agent will write."""
    test_source: str | None = None
    """Where the project states the test command, if it was detected there."""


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


@dataclass(eq=False)
class Fix:
    """One change. It may resolve several findings, such as two unused names in one import."""

    findings: list[Finding]
    splices: tuple[Splice, ...]
    blockers: frozenset[str] = frozenset()

    @property
    def ids(self) -> list[str]:
        return [finding.id for finding in self.findings]

    @property
    def paths(self) -> set[str]:
        return {splice.path for splice in self.splices}

    @property
    def is_hunk(self) -> bool:
        return self.findings[0].is_hunk

    @property
    def is_standalone(self) -> bool:
        """Whether a linter made it. Those give positions, and mean each fix to work alone."""
        edits = self.findings[0].edits
        is_placed = all(isinstance(edit, Edit) and edit.span for edit in edits)
        return bool(edits) and is_placed and not self.is_hunk


Step = tuple[Contents, Sequence[Fix]]
"""The contents before a pass, and the compatible fixes that it applied."""


def splices_of(fixes: Iterable[Fix]) -> list[Splice]:
    return [splice for fix in fixes for splice in fix.splices]


def fixes_by_path(fixes: Sequence[Fix]) -> defaultdict[str, list[Fix]]:
    grouped = defaultdict(list)
    for fix in fixes:
        for path in fix.paths:
            grouped[path].append(fix)
    return grouped


def findings_of(fixes: Iterable[Fix]) -> list[Finding]:
    return [finding for fix in fixes for finding in fix.findings]


def order_fixes(tracker: FindingTracker) -> list[Fix]:
    """The waiting findings as fixes, blockers first.

    Those whose blocker cannot land are skipped.
    """
    blockers = blockers_of(tracker)
    fixes: dict[object, Fix] = {}
    for id in _topological(tracker, blockers):
        entry = tracker[id]
        unmet = frozenset(other for other in blockers.get(id, ()) if not is_done(tracker, other))
        if dead := sorted(b for b in unmet if b not in tracker.entries or tracker[b].status):
            tracker.skip_blocked(id, dead[0])
            continue
        same_change = (entry.splices, unmet)
        fixes.setdefault(same_change, Fix([], entry.splices, unmet)).findings.append(entry.finding)
    return list(fixes.values())


def by_priority(entries: Iterable[TrackedFinding]) -> list[TrackedFinding]:
    return sorted(entries, key=lambda entry: _priority(entry, 0))


def select(kept: Sequence[Fix], candidates: Sequence[Fix]) -> list[Fix]:
    """The candidates that overlap nothing before them, and whose blockers come before them."""
    taken, present = _taken_ranges(kept), {id for fix in kept for id in fix.ids}
    chosen = []
    for fix in candidates:
        if fix.blockers <= present and taken.overlapping_owner(fix.splices) is None:
            taken.take(fix.splices, fix)
            present.update(fix.ids)
            chosen.append(fix)
    return chosen


def explain_leftovers(
    tracker: FindingTracker, kept: Sequence[Fix], leftovers: Iterable[Fix]
) -> None:
    """Skip the fixes that were never tried because of a blocker or an overlap."""
    taken, present = _taken_ranges(kept), {id for fix in kept for id in fix.ids}
    for fix in leftovers:
        other = taken.overlapping_owner(fix.splices)
        for id in fix.ids:
            if missing := fix.blockers - present:
                tracker.skip_blocked(id, min(missing))
            elif other:
                reason = f"overlaps {other.ids[0]}, which landed"
                tracker.set_status(id, Status.SKIPPED, reason, ErrorType.CONFLICT)


def is_done(tracker: FindingTracker, id: str) -> bool:
    entry = tracker.entries.get(id)
    closed_as = (entry.finding.closed_as or "").lower() if entry else None
    return entry is not None and (entry.status is Status.RESOLVED or closed_as in _DONE)


def blockers_of(tracker: FindingTracker) -> defaultdict[str, set[str]]:
    blockers: defaultdict[str, set[str]] = defaultdict(set)
    if not (related := [e for e in tracker if e.finding.blocked_by or e.finding.blocks]):
        return blockers
    merged = {alias: entry.id for entry in tracker for alias in entry.finding.duplicates}
    merged |= {id: id for id in tracker.entries}
    for entry in related:
        blockers[entry.id].update(merged.get(other, other) for other in entry.finding.blocked_by)
        for other in entry.finding.blocks:
            blockers[merged.get(other, other)].add(entry.id)
    return blockers


class Reviewer(Protocol):
    """Answers what a terminal would ask a person."""

    def choose(self, plan: Plan, findings: Sequence[Finding], left_out: int) -> Choice:
        """`findings` are the plan's; `left_out` counts the others."""

    def approves(self, finding: Finding, patch: str) -> bool: ...

    def remedy(self, finding: Finding, reason: str, output: str) -> Remedy:
        """Asked when the fix for a CRITICAL finding has failed."""

    def edit(self, files: Sequence[Path]) -> None:
        """Return once the person has corrected the failed fix in these scratch files."""


def _taken_ranges(fixes: Iterable[Fix]) -> TakenRanges[Fix]:
    taken: TakenRanges[Fix] = TakenRanges()
    for fix in fixes:
        taken.take(fix.splices, fix)
    return taken


def _topological(tracker: FindingTracker, blockers: dict[str, set[str]]) -> list[str]:
    waiting = {entry.id: _priority(entry, n) for n, entry in enumerate(tracker.having(None))}
    if not any(blockers.values()):
        return sorted(waiting, key=waiting.__getitem__)
    graph = graphlib.TopologicalSorter({id: blockers[id] & waiting.keys() for id in waiting})
    with contextlib.suppress(graphlib.CycleError):  # The graph still yields the other nodes.
        graph.prepare()
    order: list[str] = []
    ready: list[tuple[tuple[object, ...], str]] = []
    while graph.is_active():
        for id in graph.get_ready():
            heapq.heappush(ready, (waiting[id], id))
        order.append(heapq.heappop(ready)[1])
        graph.done(order[-1])
    _skip_cycles(tracker, blockers, waiting.keys() - set(order))
    return order


def _skip_cycles(tracker: FindingTracker, blockers: dict[str, set[str]], stuck: set[str]) -> None:
    """Skip the findings that are in a cycle of blockers, or that depend on one."""
    for id in sorted(stuck):
        trail: dict[str, str] = {}
        while id not in trail and tracker[id].status is None:
            trail[id] = id = min(blockers[id] & stuck)
        cycle = [*trail][[*trail].index(id) :] if id in trail else []
        for member, blocker in trail.items():
            tracker.skip_blocked(member, blocker)
        shown = " -> ".join([*cycle[:10], id if len(cycle) <= 10 else "..."])
        for member in cycle:
            reason = f"dependency cycle: {shown}"
            tracker.set_status(member, Status.SKIPPED, reason, cause=SkipCause.CYCLE)


def _priority(entry: TrackedFinding, arrival: int) -> tuple[object, ...]:
    finding = entry.finding
    return rank(finding.severity), finding.file_path or "", rank(finding.confidence), arrival
