"""What a detector reports: a problem, with the runs that show it."""

from dataclasses import dataclass

from wfm.engine.reports.retrospective import Confidence as Confidence
from wfm.learning.proposals.changes import Change
from wfm.text import short_hash

MIN_OCCURRENCES = 3
"""How many runs must show a MEDIUM observation before it is proposed."""


@dataclass(frozen=True)
class Evidence:
    run: str
    """The run's id. For a request that no workflow fitted, the id of that request's record."""
    shows: str


@dataclass(frozen=True)
class Observation:
    key: str
    """Identifies the problem in every clone, however its evidence grows."""
    kind: str
    workflow: str | None
    phase: str | None
    confidence: Confidence
    description: str
    evidence: tuple[Evidence, ...]
    """One item for each run, oldest first."""
    change: Change | None = None
    """The amendment that would fix it, if any."""
    advice: str = ""
    """What a person could do about it, where no amendment can."""

    @property
    def id(self) -> str:
        return f"P-{short_hash(self.key, 8)}"

    @property
    def is_established(self) -> bool:
        is_recurring = self.confidence == "MEDIUM" and len(self.evidence) >= MIN_OCCURRENCES
        return self.confidence == "HIGH" or is_recurring
