"""Refuses a workflow whose phases could not all be reached, or might never end."""

import graphlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from wfm.store.yamlfile import Location
from wfm.wording import nearest
from wfm.workflows.graph import Graph
from wfm.workflows.model import Phase, Workflow


@dataclass(frozen=True)
class Fault:
    location: Location
    message: str
    hint: str | None
    line: int = 1
    """Within a prompt."""


def faults(workflow: Workflow) -> Iterator[Fault]:
    """Each kind of check relies on those before it, so only the first fault is sure."""
    yield from _names(workflow)
    graph = Graph(workflow)
    number = {phase.id: at for at, phase in enumerate(workflow.phases)}
    try:
        _ = graph.order
    except graphlib.CycleError as error:
        cycle = error.args[1]
        stated = next(id for id in cycle if workflow.phase(id).depends_on)
        yield Fault(
            ("phases", number[stated], "depends_on"),
            f"these phases wait for each other: {' -> '.join(cycle)}",
            "a phase without `depends_on` waits for the one above it; loop with `goto` and `max`",
        )
    for at, phase in enumerate(workflow.phases):
        yield from _loops(phase, ("phases", at), graph)
        yield from _followed(workflow, phase, ("phases", at, "follows"), graph)
    for id in _unreachable(workflow, graph):
        yield Fault(
            ("phases", number[id]),
            f'phase "{id}" is unreachable',
            "its `when` is never true, or a jump with no `when` always passes it by",
        )


def _names(workflow: Workflow) -> Iterator[Fault]:
    ids = [phase.id for phase in workflow.phases]
    groups = [group for group, _ in itertools.groupby(p.parallel_group for p in workflow.phases)]
    known = [*ids, *filter(None, groups)]
    for at, phase in enumerate(workflow.phases):
        here = ("phases", at)
        if phase.id in ids[:at]:
            yield Fault((*here, "id"), f'two phases are called "{phase.id}"', "rename one")
        if (group := phase.parallel_group) and known.count(group) > 1:
            yield Fault(
                (*here, "parallel_group"),
                f'the group "{group}" is split, or has the name of a phase',
                "list a group's phases next to each other, under a name of its own",
            )
        for location, name in _targets(phase):
            if name not in known:
                yield Fault((*here, *location), f'no phase is "{name}"', nearest(name, known))
        if phase.role and workflow.roles and phase.role not in workflow.roles:
            hint = nearest(phase.role, workflow.roles)
            yield Fault((*here, "role"), f'unknown role "{phase.role}"', hint)


def _targets(phase: Phase) -> Iterator[tuple[Location, str]]:
    yield from ((("depends_on", at), name) for at, name in enumerate(phase.depends_on or ()))
    yield from ((("then", at, "goto"), j.goto) for at, j in enumerate(phase.then) if j.goto)
    if phase.on_reject:
        yield ("on_reject",), phase.on_reject
    if phase.rounds and phase.rounds.start:
        yield ("rounds", "from"), phase.rounds.start


def _loops(phase: Phase, here: Location, graph: Graph) -> Iterator[Fault]:
    unbounded = "this loop has no bound", "add `max: 3`, or another number"
    if phase.rounds and not phase.rounds.max:
        yield Fault((*here, "rounds"), *unbounded)
    for location, name in _targets(phase):
        is_back = graph.leads_back(phase.id, name)
        if location[0] in ("rounds", "on_reject") and not is_back:
            yield Fault(
                (*here, *location),
                f'"{name}" does not come before "{phase.id}"',
                "name one that does",
            )
    for at, jump in enumerate(phase.then):
        if jump.goto and graph.leads_back(phase.id, jump.goto):
            if not jump.max:
                yield Fault((*here, "then", at), *unbounded)
        elif jump.goto and not set(graph.members(jump.goto)) <= set(graph.onward([phase.id])):
            yield Fault(
                (*here, "then", at, "goto"),
                f'"{jump.goto}" comes neither before nor after "{phase.id}"',
                "a jump cannot cross to a parallel branch",
            )


def _followed(workflow: Workflow, phase: Phase, here: Location, graph: Graph) -> Iterator[Fault]:
    earlier = [id for id in graph.ancestors[phase.id] if workflow.phase(id).follows is not None]
    for at, name in enumerate(phase.follows or ()):
        if name not in earlier:
            hint = f"give the first of them `follows: []`; {nearest(name, earlier)}"
            yield Fault((*here, at), f'"{name}" is no earlier phase that has `follows`', hint)


def _unreachable(workflow: Workflow, graph: Graph) -> Iterator[str]:
    for phase in workflow.phases:
        if (phase.when or "").strip().lower() in ("false", "0"):
            yield phase.id
        if phase.when:
            continue
        later = set(graph.after(phase.id))
        passed_by: list[set[str]] = []
        for jump in phase.then:
            is_back = jump.goto and graph.leads_back(phase.id, jump.goto)
            if is_back and jump.exhausted == "continue":
                continue
            forward = jump.goto and not is_back
            passed_by.append(set(graph.between(phase.id, jump.goto or "")) if forward else later)
            if not jump.when:
                missed = set.intersection(*passed_by) - _entered_otherwise(workflow, graph, phase)
                yield from (id for id in graph.order if id in missed)
                break


def _entered_otherwise(workflow: Workflow, graph: Graph, blocker: Phase) -> set[str]:
    """What a jump from elsewhere can reach without going through `blocker`."""
    later = set(graph.after(blocker.id))
    entries = [
        id
        for phase in workflow.phases
        for location, name in _targets(phase)
        for id in graph.members(name)
        if phase is not blocker and location[0] != "depends_on" and id in later
    ]
    return set(graph.onward(entries))
