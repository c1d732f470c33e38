"""Whose turn it is, in a run and in the runs that it has started."""

from dataclasses import dataclass
from typing import Literal

from wfm.engine import next_step, run_tree
from wfm.engine.run import Run
from wfm.workflows.model import Phase

Need = Literal["agent", "approval", "answer", "decision", "resume", "wfm"]


@dataclass(frozen=True)
class Turn:
    need: Need
    run: Run
    phase: Phase


def turns(root: Run) -> list[Turn]:
    """All that is waited for, the most pressing first."""
    members = [member for member in run_tree.members(root) if not member.state.ending]
    halts = [Turn(need, m, _current(m)) for m in members if (need := _halt(m))]
    work = [Turn("agent", m, phase) for m in members for phase in _open_to_agent(m)]
    approvals = [
        Turn("approval", m, phase)
        for m in members
        for phase in m.state.at("approving", "confirming")
        if not m.state.phases[phase.id].approved_tree
    ]
    return [*halts, *work, *approvals] or [Turn("wfm", m, _current(m)) for m in members[-1:]]


def _halt(run: Run) -> Need | None:
    state = run.state
    if state.busy or state.pause:
        return "resume"
    return "decision" if state.intervention else "answer" if state.question else None


def _open_to_agent(run: Run) -> list[Phase]:
    state = run.state
    return [state.workflow.phase(state.mending[0])] if state.mending else state.awaiting_agent()


def _current(run: Run) -> Phase:
    state = run.state
    asking = state.question.phase if state.question else None
    if named := (state.busy or state.pause or {}).get("phase") or asking:
        return state.workflow.phase(named)
    active = _open_to_agent(run) or state.at("open", "approving", "confirming", "routing")
    return next(iter(active or next_step.ready(state)), state.workflow.phases[-1])
