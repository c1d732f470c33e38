"""What a change is called, and what it risks."""

from dataclasses import dataclass

from wfm.learning.proposals import changes
from wfm.learning.proposals.changes import Change
from wfm.learning.proposals.records import Case
from wfm.wording import one_line

_AIMS = {
    "refusals": "Fewer refusals",
    "minutes": "Shorter runs",
    "rounds": "Fewer rounds",
    "backtracks": "Less work done twice",
    "questions": "Fewer interruptions",
    "tokens": "Fewer tokens",
    "success": "More runs that complete",
}
# Each kind of change's title and risk.
_KINDS = {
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
        "MEDIUM: routing passes it over. It can still be started by name.",
    ),
    "revert": (
        "Revert {amendment}",
        "LOW: the problem that the amendment was meant for may come back.",
    ),
}


@dataclass(frozen=True)
class Impact:
    benefit: str
    risk: str
    rollback: str


def title(change: Change) -> str:
    facts = {name: " and ".join(v) if name == "phases" else v for name, v in change}
    return one_line(_KINDS[change.kind][0].format_map(facts), 200)


def impact(case: Case) -> Impact:
    change = case.change
    benefit = _AIMS[change.aim]
    if isinstance(change, changes.Expect):
        benefit = "Runs are judged against what is really usual"
    elif isinstance(change, changes.Parallelize) and change.minutes_saved:
        benefit += f", by about {change.minutes_saved:.1f} minutes"
    rollback = "Revert the commit."
    if can_be_reverted(change):
        rollback += " wfm proposes that itself if later runs are worse."
    return Impact(f"{benefit}. {case.baseline}".strip(), _KINDS[change.kind][1], rollback)


def can_be_reverted(change: Change) -> bool:
    """The others change nothing in how a run goes, or leave no runs on one side to compare."""
    return change.kind not in ("expect", "new_workflow", "deprecate", "revert")
