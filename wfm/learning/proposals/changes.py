"""The kinds of change to a workflow. They hold no diff, so they still apply after other edits.

Every text here is plain text. It is masked and escaped on its way into a file.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

AmendmentType = Literal[
    "PROMPT_REFINEMENT",
    "PHASE_REORDER",
    "PARALLELIZATION",
    "NEW_CHECKPOINT",
    "CONTEXT_SCHEMA",
    "NEW_WORKFLOW",
    "DEPRECATION",
]
Metric = Literal["refusals", "minutes", "rounds", "backtracks", "questions", "tokens", "success"]
"""What is measured in each run. Less is better, except for `success`."""


class _Change(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # `wfm status` seldom needs one.
    type: ClassVar[AmendmentType]

    workflow: str
    aim: Metric = "success"
    """The metric that should improve."""


class Advise(_Change):
    """Add advice to the prompt of `phase`, or of the nearest agent's phase before it."""

    type = "PROMPT_REFINEMENT"
    kind: Literal["advise"] = "advise"
    aim: Metric = "refusals"
    phase: str
    advice: str
    """A sentence or two, addressed to the agent."""
    quotes: tuple[str, ...] = ()
    """What went wrong in earlier runs, commonest first. They are listed under the advice."""
    cures: tuple[str, ...] = ()
    """What put it right in those runs, in the words of the answers that then passed."""


class Expect(_Change):
    """State what a usual run takes."""

    type = "PROMPT_REFINEMENT"
    kind: Literal["expect"] = "expect"
    rounds: int | None = None
    minutes: float | None = None


class MovePhase(_Change):
    type = "PHASE_REORDER"
    kind: Literal["move_phase"] = "move_phase"
    aim: Metric = "backtracks"
    phase: str
    before: str


class CheckEarlier(_Change):
    """Copy a gate of `phase` to the phase `earlier`, where what it finds is cheaper to fix."""

    type = "PHASE_REORDER"
    kind: Literal["check_earlier"] = "check_earlier"
    aim: Metric = "backtracks"
    phase: str
    gate: str
    """Its kind, such as `passes`."""
    subject: str = ""
    """Its value in the file, such as `{{ commands.lint }}`. Default: the first of its kind."""
    earlier: str


class DropCheck(_Change):
    """Take out a gate that repeats another. A gate that asks a person is never taken out."""

    type = "PHASE_REORDER"
    kind: Literal["drop_check"] = "drop_check"
    aim: Metric = "minutes"
    phase: str
    gate: str
    subject: str = ""


class MakeOptional(_Change):
    """Skip `phase` unless a run asks for it with `--set with_PHASE=true`."""

    type = "PHASE_REORDER"
    kind: Literal["make_optional"] = "make_optional"
    aim: Metric = "minutes"
    phase: str


class Parallelize(_Change):
    """Open neighbouring phases at once."""

    type = "PARALLELIZATION"
    kind: Literal["parallelize"] = "parallelize"
    aim: Metric = "minutes"
    phases: tuple[str, ...] = Field(min_length=2)
    minutes_saved: float | None = None


class AddCheckpoint(_Change):
    """Before a phase, have a person answer `question`, or with none, approve of the work so far."""

    type = "NEW_CHECKPOINT"
    kind: Literal["add_checkpoint"] = "add_checkpoint"
    before: str
    question: str = ""


class ChangeHandoff(_Change):
    """Change what `workflow` hands to `target`."""

    type = "CONTEXT_SCHEMA"
    kind: Literal["change_handoff"] = "change_handoff"
    target: str
    add: tuple[str, ...] = ()
    """Fields. If the workflow has no variable of such a name, its last agent is asked for it."""
    drop: tuple[str, ...] = ()


class NewWorkflow(_Change):
    """Create a workflow with the name `workflow`."""

    type = "NEW_WORKFLOW"
    kind: Literal["new_workflow"] = "new_workflow"
    requests: tuple[str, ...] = Field(min_length=1)
    sequence: tuple[str, ...] = ()
    """Workflows to run in turn. With none, it plans, does the work and has it approved."""
    summary: str = ""


class Deprecate(_Change):
    type = "DEPRECATION"
    kind: Literal["deprecate"] = "deprecate"
    why: str


class EditHunk(BaseModel):
    """Whole lines that an edit replaced, and those around them."""

    model_config = ConfigDict(frozen=True)

    above: str
    old: str
    new: str
    below: str


class Revert(_Change):
    """Undo an amendment. It has that amendment's type, and is proposed only if runs got worse."""

    kind: Literal["revert"] = "revert"
    amendment: str
    """The id of the proposal to undo."""
    hunks: tuple[EditHunk, ...]
    override: str | None = None
    blob: str | None = None
    """If the amendment added an override: its path, and the blob id of what it wrote there."""


Change = Annotated[
    Advise
    | Expect
    | MovePhase
    | CheckEarlier
    | DropCheck
    | MakeOptional
    | Parallelize
    | AddCheckpoint
    | ChangeHandoff
    | NewWorkflow
    | Deprecate
    | Revert,
    Field(discriminator="kind"),
]
