"""What is stored of proposals. Each step is a new file, which makes sense without the others."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from wfm.layout import MANAGER_PATH
from wfm.learning.observation import Confidence, Evidence
from wfm.learning.proposals.changes import Advise, AmendmentType, Change, Hunk
from wfm.store.files import write_atomically
from wfm.store.record import Record
from wfm.wording import short_hash

PROPOSALS_PATH = f"{MANAGER_PATH}/proposals"
ID = r"WA-\d{4}-\d{3,9}"
PROBLEM = r"[0-9a-f]{8}"

Step = Literal["raised", "deferred", "rejected", "approved", "merged"]
"""`raised` also adds evidence. `merged` is an approval that only a pull request vouches for."""


def _of_a_file_name(change: Change) -> Change:
    if not change.workflow.replace("_", "").isalnum():
        raise ValueError("no workflow can have this name")
    return change


class Case(BaseModel):
    """What is proposed, and why."""

    key: str
    """The observation's."""
    type: AmendmentType
    confidence: Confidence
    observation: str
    phase: str | None = None
    change: Annotated[Change, AfterValidator(_of_a_file_name)]
    wording: str | None = None
    """An agent's, in place of the change's own advice and quotes."""
    expects: dict[Literal["rounds", "minutes"], float] = {}
    """What a usual run should take afterwards."""
    baseline: str = ""
    """The figure that the change aims at, as it stands."""
    occurrences: int
    evidence: list[Evidence]

    @property
    def worded(self) -> Change:
        if self.wording and isinstance(self.change, Advise):
            return self.change.model_copy(update={"advice": self.wording, "quotes": ()})
        return self.change


class Applied(BaseModel):
    path: str
    previous: str | None
    version: str
    diff: str
    """Against the built-in file, if the amendment made an override of one."""
    replaces: str | None
    writes: str
    """git's ids of the project's file, before and after."""
    hunks: tuple[Hunk, ...]
    """The edit, less the version and the note."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Entry(Record):
    step: Step
    id: str = Field(pattern=f"^{ID}$")
    problem: str = Field(pattern=f"^{PROBLEM}$")
    """The same in every clone, whatever id each has given it."""
    at: str = Field(default_factory=now)
    by: str | None = None
    why: str | None = None
    url: str | None = None
    case: Case
    applied: Applied | None = None
    diff: str | None = None
    """What was rejected."""

    def new_path(self) -> str:
        return f"{PROPOSALS_PATH}/{self.id}_{self.step}_{os.urandom(4).hex()}.json"

    def save(self, root: Path) -> str:
        write_atomically(root / (path := self.new_path()), self.encode())
        return path


def problem_of(key: str, amendments: int) -> str:
    """A problem that comes back after an amendment is a new one."""
    return short_hash(f"{key}/{amendments}", 8)
