"""A run, and the runs that its phases have started. Each has a folder and a log of its own."""

from collections.abc import Iterator
from typing import Any

from wfm.engine import handoff, inputs
from wfm.engine.run import Run
from wfm.engine.variables import Scope
from wfm.runs import index
from wfm.runs.log import new_run_id
from wfm.workflows import templates
from wfm.workflows.model import Phase, Workflow, canonical


def child_for(run: Run, phase: Phase) -> Run:
    """The id is on record before the child exists, so that a kill cannot leave two."""
    progress = run.state.phases[phase.id]
    if child := _open(run, progress.child):
        return child
    place = handoff.of_phase(run.state, phase)
    if not progress.child:
        handed = [each.model_dump() | {"fields": list(each.fields)} for each in place.received]
        told = {"handoffs": handed} if handed else {}
        run.record("delegated", phase=phase.id, child=new_run_id(), **told)
    id = progress.child or ""
    pin, name = run.state.pin, canonical(phase.workflow or "")
    scope = Scope(run.state, phase)
    given = scope.resolve(phase.arguments)
    request = templates.as_text(given.pop("request", scope.variables["request"]))
    workflow = Workflow.model_validate(pin.definitions[name])
    own = pin.inputs[name] | inputs.checked(workflow, given, f"phase {phase.id}")
    changes = {
        "workflow": name,
        "request": request,
        "inputs": pin.inputs | {name: own},
        "autonomy": run.state.autonomy,
        "harness": run.state.harness,
        "parent": run.id,
        "relay": place,
    }
    child = Run.create(
        run.checkout, id, pin.model_copy(update=changes), run, **_inherited(run, phase)
    )
    run.children[id], child.say = child, run.say
    return child


def _inherited(run: Run, phase: Phase) -> dict[str, dict[str, Any]]:
    """A child's first events."""
    state = run.state
    events: dict[str, dict[str, Any]] = {"led": state.lead.model_dump()} if state.lead else {}
    if state.notes:
        events["modified"] = {"notes": state.notes, "allow": state.allowed}
    if state.memories and phase.follows is not None:
        events["remembered"] = {"memories": state.memories}
    if state.litter:
        events["littered"] = {"paths": sorted(state.litter)}
    return events


def members(run: Run) -> Iterator[Run]:
    """`run`, then each run that it is waiting for."""
    yield run
    for phase in [] if run.state.ending else run.state.at("open"):
        child = _open(run, run.state.phases[phase.id].child)
        if child and not child.state.ending:
            yield from members(child)


def touched(run: Run) -> Iterator[Run]:
    """Those that this command has read, ended or not."""
    yield run
    for child in run.children.values():
        yield from touched(child)


def awaited(run: Run) -> list[Run]:
    """`members`, and the children that have ended but whose results it has yet to take in."""
    found = list(members(run))
    return found + [child for child in touched(run) if child not in found]


def is_ours(run: Run) -> bool:
    return all(member.is_ours for member in awaited(run))


def abandoned(run: Run) -> list[Run]:
    """Those whose phase is no longer open."""
    state = run.state
    wanted = set() if state.ending else {state.phases[phase.id].child for phase in state.at("open")}
    return list(filter(None, (_open(run, id) for id in sorted(state.children - wanted))))


def _open(run: Run, id: str | None) -> Run | None:
    if id and id not in run.children and (found := index.sibling_folder(run.folder, id)):
        child = Run.open(run.checkout, found)
        if child.state.pin.parent == run.id and id != run.state.pin.parent:
            run.children[id], child.say, child.parent = child, run.say, run
    return run.children.get(id or "")
