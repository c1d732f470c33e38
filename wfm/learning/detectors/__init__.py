"""The detectors of patterns. Each is a function from `Records` to observations, with no I/O."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from wfm.engine.reports.retrospective import CONFIDENCES
from wfm.learning.detectors import efficiency, fixes, friction, gaps, success
from wfm.learning.detectors.base import DetectorInput
from wfm.learning.observation import Observation

DETECTORS: list[Callable[[DetectorInput], Iterator[Observation]]] = [
    friction.repeated_refusals,
    friction.frequent_questions,
    friction.abort_points,
    friction.backtrack_triggers,
    efficiency.parallelizable_phases,
    efficiency.redundant_checks,
    efficiency.shortcuts,
    gaps.recurring_gaps,
    gaps.missing_workflows,
    gaps.unused_handoffs,
    success.optimal_sequences,
    success.effective_prompts,
    success.ideal_scopes,
    fixes.low_success,
    fixes.poor_suggested_fixes,
    fixes.frequent_conflicts,
    fixes.slow_verification,
    success.review_remarks,
]


def detect(records: DetectorInput) -> list[Observation]:
    """One observation for each problem, the best established first."""
    found: dict[str, Observation] = {}
    for seen in (seen for detector in DETECTORS for seen in detector(records)):
        # What shows across runs says more than the review of one, which may yet be surer.
        first = found.setdefault(seen.key, seen)
        surest = min(first.confidence, seen.confidence, key=CONFIDENCES.index)
        found[seen.key] = replace(first, confidence=surest)
    current = (_fit_to_workflow(records, seen) for seen in found.values())
    return sorted(filter(None, current), key=rank)


def rank(seen: Observation) -> tuple[int, int, str]:
    return CONFIDENCES.index(seen.confidence), -len(seen.evidence), seen.key


def _fit_to_workflow(records: DetectorInput, seen: Observation) -> Observation | None:
    """The workflow may have lost the phase since, or be no file that could be amended."""
    workflow = records.workflow(seen.workflow) if seen.workflow else None
    if workflow and seen.phase and all(phase.id != seen.phase for phase in workflow.phases):
        return None
    if seen.change and seen.change.type == "NEW_WORKFLOW":
        return replace(seen, change=None) if records.workflow(seen.change.workflow) else seen
    return seen if workflow and not workflow.deprecated else replace(seen, change=None)
