"""A run and the sub-workflows that it has started, and whose turn it is among them.

Each sub-workflow is a run with its own folder and log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from wfm.engine.state import next_step, variables
from wfm.engine.state.variables import Scope
from wfm.engine.subworkflows import handoff
from wfm.engine.workflow_run import WorkflowRun
from wfm.paths import canonical
from wfm.runs import index
from wfm.runs.log import new_run_id
from wfm.workflows import templates
from wfm.workflows.model import Phase, Workflow

Need = Literal["agent", "approval", "answer", "decision", "resume", "wfm"]


@dataclass(frozen=True)
class Turn:
    """A phase that waits, and what it needs."""

    need: Need
    run: WorkflowRun
    phase: Phase


def child_for(run: WorkflowRun, phase: Phase) -> WorkflowRun:
    """Open or create the run of a `workflow` phase.

    Its id is recorded before it exists, so that a kill cannot leave two.
    """
    progress = run.state.phases[phase.id]
    if child := _open_child(run, progress.child):
        return child
    received_context = handoff.context_for(run.state, phase)
    if not progress.child:
        handed = [
            each.model_dump() | {"fields": list(each.fields)} for each in received_context.received
        ]
        handoffs = {"handoffs": handed} if handed else {}
        run.record("delegated", phase=phase.id, child=new_run_id(), **handoffs)
    id = progress.child or ""
    config, name = run.state.config, canonical(phase.workflow or "")
    scope = Scope(run.state, phase)
    given = scope.resolve(phase.arguments)
    request = templates.as_text(given.pop("request", scope.variables["request"]))
    workflow = Workflow.model_validate(config.definitions[name])
    own = config.inputs[name] | variables.parse_inputs(workflow, given, f"phase {phase.id}")
    changes = {
        "workflow": name,
        "request": request,
        "inputs": config.inputs | {name: own},
        "autonomy": run.state.autonomy,
        "harness": run.state.harness,
        "parent": run.id,
        "relay": received_context,
    }
    child = WorkflowRun.create(
        run.checkout, id, config.model_copy(update=changes), run, **_first_events(run, phase)
    )
    run.children[id], child.progress = child, run.progress
    return child


def active_runs(run: WorkflowRun) -> Iterator[WorkflowRun]:
    """`run`, then each run that it is waiting for."""
    yield run
    for phase in [] if run.state.ending else run.state.at("open"):
        child = _open_child(run, run.state.phases[phase.id].child)
        if child and not child.state.ending:
            yield from active_runs(child)


def loaded_runs(run: WorkflowRun) -> Iterator[WorkflowRun]:
    """`run` and the descendants that this command has read, ended or not."""
    yield run
    for child in run.children.values():
        yield from loaded_runs(child)


def awaited_runs(run: WorkflowRun) -> list[WorkflowRun]:
    """The active runs, and the children that have ended but are not collected yet."""
    found = list(active_runs(run))
    return found + [child for child in loaded_runs(run) if child not in found]


def all_trusted(run: WorkflowRun) -> bool:
    return all(member.is_trusted for member in awaited_runs(run))


def abandoned_children(run: WorkflowRun) -> list[WorkflowRun]:
    """The children whose phase is no longer open."""
    state = run.state
    wanted = set() if state.ending else {state.phases[phase.id].child for phase in state.at("open")}
    return list(filter(None, (_open_child(run, id) for id in sorted(state.children - wanted))))


def pending_turns(root: WorkflowRun) -> list[Turn]:
    """Everything that the run waits for, the most urgent first."""
    members = [member for member in active_runs(root) if not member.state.ending]
    halts = [Turn(need, m, _current_phase(m)) for m in members if (need := _halt_reason(m))]
    work = [Turn("agent", m, phase) for m in members for phase in _open_to_agent(m)]
    approvals = [
        Turn("approval", m, phase)
        for m in members
        for phase in m.state.at("approving", "confirming")
        if not m.state.phases[phase.id].approved_tree
    ]
    return [*halts, *work, *approvals] or [Turn("wfm", m, _current_phase(m)) for m in members[-1:]]


def _first_events(run: WorkflowRun, phase: Phase) -> dict[str, dict[str, Any]]:
    """A child's first events, which pass on the parent's settings."""
    state = run.state
    events: dict[str, dict[str, Any]] = (
        {"led": state.headless.model_dump()} if state.headless else {}
    )
    if state.notes:
        events["modified"] = {"notes": state.notes, "allow": state.allowed}
    if state.memories and phase.follows is not None:
        events["remembered"] = {"memories": state.memories}
    if state.artifacts:
        events["littered"] = {"paths": sorted(state.artifacts)}
    return events


def _open_child(run: WorkflowRun, id: str | None) -> WorkflowRun | None:
    if id and id not in run.children and (found := index.sibling_folder(run.folder, id)):
        child = WorkflowRun.open(run.checkout, found)
        if child.state.config.parent == run.id and id != run.state.config.parent:
            run.children[id], child.progress, child.parent = child, run.progress, run
    return run.children.get(id or "")


def _halt_reason(run: WorkflowRun) -> Need | None:
    state = run.state
    if state.running_command or state.pause:
        return "resume"
    return "decision" if state.intervention else "answer" if state.question else None


def _open_to_agent(run: WorkflowRun) -> list[Phase]:
    state = run.state
    return (
        [state.workflow.phase(state.failed_recheck[0])]
        if state.failed_recheck
        else state.awaiting_agent()
    )


def _current_phase(run: WorkflowRun) -> Phase:
    state = run.state
    asking = state.question.phase if state.question else None
    if named := (state.running_command or state.pause or {}).get("phase") or asking:
        return state.workflow.phase(named)
    active = _open_to_agent(run) or state.at("open", "approving", "confirming", "routing")
    return next(iter(active or next_step.ready_phases(state)), state.workflow.phases[-1])
