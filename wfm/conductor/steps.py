"""One agent's turn at one phase: who does it, with what prompt and what permission."""

from dataclasses import dataclass

from wfm.agents.protocol import Access
from wfm.engine.checking import fences
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Lead
from wfm.engine.run import Run
from wfm.engine.telling import prompts
from wfm.engine.turns import turns
from wfm.store.guards import Rule
from wfm.workflows.model import Phase

Fence = tuple[list[str], list[str]]
"""Patterns, with their exceptions."""


@dataclass(frozen=True)
class Step:
    run: str
    workflow: str
    phase: Phase
    name: str
    """For people: the phase, and its workflow if that is part of another."""
    agent: str
    model: str | None
    prompt: str
    access: Access
    off_limits: list[Fence]
    """Changes to these are rolled back."""
    rules: list[Rule]


def next_steps(root: Run, lead: Lead) -> list[Step]:
    """Those that can share the work tree. A phase that must find it unchanged goes first."""
    steps = [_step(turn.run, turn.phase, lead) for turn in turns(root) if turn.need == "agent"]
    reading = [step for step in steps if step.access == "read"]
    return reading or [step for step in steps if step.off_limits][:1] or steps


def _step(run: Run, phase: Phase, lead: Lead) -> Step:
    state = run.state
    is_mending = bool(state.mending) or phase.doer != "agent"
    off_limits = [] if is_mending else _off_limits(run, phase)
    is_read_only = (["*"], []) in off_limits
    role = lead.roles.get(phase.role or "")
    agent = (role and role.agent) or lead.agent
    if is_mending:
        prompt = prompts.for_mending(state, phase, state.refusals_of(phase.id), None)
    else:
        prompt = prompts.for_phase(state, phase, None)
    return Step(
        run=run.id,
        workflow=state.workflow.name,
        phase=phase,
        name=f"{state.workflow.name}/{phase.id}" if run.parent else phase.id,
        agent=agent,
        # One agent's model means nothing to another.
        model=(role and role.model) or (lead.model if agent == lead.agent else None),
        prompt=prompt,
        access=(not is_mending and phase.access) or ("read" if is_read_only else "write"),
        off_limits=off_limits,
        rules=fences.rules(run, None if is_mending else phase),
    )


def _off_limits(run: Run, phase: Phase) -> list[Fence]:
    """An analysis changes nothing but what its gates ask for, unless they say otherwise."""
    found, state = fences.unchanged(run, phase), run.state
    is_stated = phase.access == "write" or any(gate.unchanged for gate in phase.gates)
    if phase.access == "read" or not (is_stated or state.workflow.kind == "implementation"):
        scope = Scope(state, phase)
        wanted = [scope.paths(gate.file) for gate in phase.gates if gate.file]
        # A file that the answer will name could be any.
        found += [(["*"], [path for paths in wanted for path in paths])] if all(wanted) else []
    return [(fence, [*gaps, *state.allowed]) for fence, gaps in found]
