"""The stored records of proposals. Each step is a new file that is complete in itself."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from wfm.base_models import Record
from wfm.engine.reports.retrospective import Confidence
from wfm.files import write_atomically
from wfm.git.diff import changed_lines
from wfm.learning.observation import Evidence
from wfm.learning.proposals import changes
from wfm.learning.proposals.changes import Advise, AmendmentType, Change, EditHunk
from wfm.paths import MANAGER_PATH, is_override_file
from wfm.text import one_line, short_hash
from wfm.workflows.edit import EditError, split_lines

PROPOSALS_PATH = f"{MANAGER_PATH}/proposals"
ID_PATTERN = r"WA-\d{4}-\d{3,9}"
PROBLEM_PATTERN = r"[0-9a-f]{8}"

RecordStep = Literal["raised", "deferred", "rejected", "approved", "merged"]
"""`raised` also adds evidence. `merged` is an approval known only from a pull request."""

_CONTEXT = 2

_BENEFITS = {
    "refusals": "Fewer refusals",
    "minutes": "Shorter runs",
    "rounds": "Fewer rounds",
    "backtracks": "Less work done twice",
    "questions": "Fewer interruptions",
    "tokens": "Fewer tokens",
    "success": "More runs that complete",
}
# Each kind of change's title and risk.
_TITLES_AND_RISKS = {
    "advise": ("Add advice for {phase}", "LOW: the prompt grows, and the gates stay as they are."),
    "expect": (
        "State what a usual run takes",
        "LOW: only the review of a run and the monitor's notice read these figures.",
    ),
    "move_phase": (
        "Do {phase} before {before}",
        "MEDIUM: by default a phase is shown the answer of the one before, and that changes.",
    ),
    "check_earlier": (
        "Check the {gate} gate of {phase} at {earlier} too",
        "LOW: the check runs once more in each run.",
    ),
    "drop_check": (
        "Drop a repeated {gate} gate from {phase}",
        "MEDIUM: a fault that only this gate would find is found later, or not at all.",
    ),
    "make_optional": (
        "Do {phase} only when asked",
        "MEDIUM: a run that needs the phase has to ask for it.",
    ),
    "parallelize": (
        "Do {phases} in parallel",
        "MEDIUM: none of these phases sees the answer or the edits of another.",
    ),
    "add_checkpoint": ("Ask a person before {before}", "LOW: a run waits once more."),
    "change_handoff": (
        "Change what is handed to {target}",
        "LOW: the next workflow is given other fields.",
    ),
    "new_workflow": (
        "Add the workflow {workflow}",
        "LOW: routing begins to offer it. It is a first draft, to be edited.",
    ),
    "deprecate": (
        "Deprecate {workflow}",
        "MEDIUM: routing skips it. It can still be started by name.",
    ),
    "revert": (
        "Revert {amendment}",
        "LOW: the problem that the amendment was meant for may come back.",
    ),
}


def _require_workflow_name(change: Change) -> Change:
    if not change.workflow.replace("_", "").isalnum():
        raise ValueError("no workflow can have this name")
    return change


class ProposalContent(BaseModel):
    """What is proposed, and why."""

    key: str
    """The key of its observation."""
    type: AmendmentType
    confidence: Confidence
    observation: str
    phase: str | None = None
    change: Annotated[Change, AfterValidator(_require_workflow_name)]
    wording: str | None = None
    """An agent's rewording, which replaces the change's own advice and quotes."""
    baseline: str = ""
    """The current value of the metric that the change aims at."""
    occurrences: int
    evidence: list[Evidence]

    @property
    def effective_change(self) -> Change:
        if self.wording and isinstance(self.change, Advise):
            return self.change.model_copy(update={"advice": self.wording, "quotes": ()})
        return self.change


class AppliedAmendment(BaseModel):
    path: str
    previous: str | None
    version: str
    diff: str
    replaces: str | None
    writes: str | None
    """`replaces` and `writes` are the blob ids of the project's file, before and after."""
    hunks: tuple[EditHunk, ...]
    """The edit without the version and the changelog line, by which it can be undone."""

    @property
    def is_override(self) -> bool:
        """Whether it adds or deletes an override, instead of editing the workflow's own file."""
        return is_override_file(self.path)

    def is_made_in(self, data: bytes | None, name: str) -> bool:
        """Whether `data`, the file at `path`, shows the amendment of the proposal `name`."""
        return data is None if self.writes is None else name.encode() in (data or b"")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class ProposalRecord(Record):
    step: RecordStep
    id: str = Field(pattern=f"^{ID_PATTERN}$")
    problem: str = Field(pattern=f"^{PROBLEM_PATTERN}$")
    """Identifies the problem in every clone, whatever id each has given the proposal."""
    at: str = Field(default_factory=now)
    by: str | None = None
    why: str | None = None
    url: str | None = None
    case: ProposalContent
    applied: AppliedAmendment | None = None
    diff: str | None = None
    """The diff that was rejected."""

    def new_path(self) -> str:
        return f"{PROPOSALS_PATH}/{self.id}_{self.step}_{os.urandom(4).hex()}.json"

    def save(self, root: Path) -> str:
        write_atomically(root / (path := self.new_path()), self.encode())
        return path


@dataclass(frozen=True)
class Impact:
    benefit: str
    risk: str
    rollback: str


def problem_id(key: str, amendments: int) -> str:
    """A problem's id. One that comes back after an amendment gets a new id."""
    return short_hash(f"{key}/{amendments}", 8)


def diff_hunks(before: str, after: str) -> tuple[EditHunk, ...]:
    old, new = split_lines(before.encode()), split_lines(after.encode())

    def joined(lines: list[bytes], start: int, stop: int) -> str:
        return b"".join(lines[max(start, 0) : stop]).decode()

    return tuple(
        EditHunk(
            above=joined(new, added.start - _CONTEXT, added.start),
            old=joined(old, gone.start, gone.stop),
            new=joined(new, added.start, added.stop),
            below=joined(new, added.stop, added.stop + _CONTEXT),
        )
        for gone, added in changed_lines(before.encode(), after.encode())
    )


def undo_hunks(text: str, made: tuple[EditHunk, ...]) -> str:
    """Undo an edit. Each hunk must match in one place, with less context if need be."""
    for start, end, old in sorted((_locate_hunk(text, hunk) for hunk in made), reverse=True):
        text = text[:start] + old + text[end:]
    return text


def title(change: Change) -> str:
    facts = {name: " and ".join(v) if name == "phases" else v for name, v in change}
    return one_line(_TITLES_AND_RISKS[change.kind][0].format_map(facts), 200)


def impact(content: ProposalContent) -> Impact:
    change = content.change
    benefit = _BENEFITS[change.aim]
    if isinstance(change, changes.Expect):
        benefit = "Runs are judged against what is really usual"
    elif isinstance(change, changes.Parallelize) and change.minutes_saved:
        benefit += f", by about {change.minutes_saved:.1f} minutes"
    rollback = "Revert the commit."
    if can_be_reverted(change):
        rollback += " wfm proposes that itself if later runs are worse."
    return Impact(
        f"{benefit}. {content.baseline}".strip(), _TITLES_AND_RISKS[change.kind][1], rollback
    )


def can_be_reverted(change: Change) -> bool:
    """Whether runs can show harm. Other changes affect no run, or have no runs on one side."""
    return change.kind not in ("expect", "new_workflow", "deprecate", "revert")


def _locate_hunk(text: str, hunk: EditHunk) -> tuple[int, int, str]:
    for above, below in ((hunk.above, hunk.below), (hunk.above, ""), ("", hunk.below), ("", "")):
        sought = f"\n{above}{hunk.new}{below}"
        if sought.strip() and f"\n{text}".count(sought) == 1:
            start = f"\n{text}".index(sought) + len(above)
            return start, start + len(hunk.new), hunk.old
    raise EditError("the lines that it changed have been edited since")
