"""The pattern detectors. Each is a pure function from `DetectorInput` to observations."""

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
    """One observation for each problem, sorted by `rank`."""
    found: dict[str, Observation] = {}
    for observation in (observation for detector in DETECTORS for observation in detector(records)):
        # A pattern across runs wins over a remark on one run, but takes the higher confidence.
        first = found.setdefault(observation.key, observation)
        confidence = min(first.confidence, observation.confidence, key=CONFIDENCES.index)
        found[observation.key] = replace(first, confidence=confidence)
    current = (_fit_to_workflow(records, observation) for observation in found.values())
    return sorted(filter(None, current), key=rank)


def rank(observation: Observation) -> tuple[int, int, str]:
    return CONFIDENCES.index(observation.confidence), -len(observation.evidence), observation.key


def _fit_to_workflow(records: DetectorInput, observation: Observation) -> Observation | None:
    """Drop an observation whose phase is gone, and a change that cannot be made."""
    workflow = records.workflow(observation.workflow) if observation.workflow else None
    if (
        workflow
        and observation.phase
        and all(phase.id != observation.phase for phase in workflow.phases)
    ):
        return None
    if observation.change and observation.change.type == "NEW_WORKFLOW":
        return (
            replace(observation, change=None)
            if records.workflow(observation.change.workflow)
            else observation
        )
    return (
        observation if workflow and not workflow.deprecated else replace(observation, change=None)
    )
