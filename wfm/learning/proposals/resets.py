"""Which evidence an approved amendment has answered, so that it counts no more."""

from dataclasses import dataclass

from wfm.learning.history import History
from wfm.learning.observation import Observation
from wfm.learning.proposals.docket import Docket
from wfm.workflows.versions import version_order


@dataclass(frozen=True)
class Reset:
    key: str
    """Of the observation that led to it."""
    workflow: str
    phase: str | None
    version: str | None
    """That the amendment gave the workflow."""
    at: str

    def concerns(self, observation: Observation) -> bool:
        """Its own observation, and any other about the same phase."""
        place = observation.workflow, observation.phase
        return observation.key == self.key or bool(
            self.phase and place == (self.workflow, self.phase)
        )

    def covers(self, run: str, history: History) -> bool:
        """By version where it can be: a pull request is merged later than its record is dated."""
        known = history.by_id.get(run)
        if known and known.workflow == self.workflow and self.version:
            return version_order(known.version) < version_order(self.version)
        return history.began.get(run, "") < self.at


def of_docket(docket: Docket) -> list[Reset]:
    return [
        Reset(
            key=matter.case.key,
            workflow=matter.workflow,
            phase=matter.case.phase,
            version=matter.applied.version if matter.applied else None,
            at=matter.decision.at,
        )
        for matter in docket.matters()
        if matter.decision and matter.decision.step in ("approved", "merged")
    ]
