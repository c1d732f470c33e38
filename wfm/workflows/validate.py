"""Finds what would keep a workflow from running.

Problems of structure are unreachable phases and unbounded loops. Problems of usage are undefined
variables, unknown actions and wrong types.
"""

import graphlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wfm.config import Commands
from wfm.engine import actions
from wfm.text import did_you_mean
from wfm.user_regex import PatternError
from wfm.workflows import output_schema, templates
from wfm.workflows.model import MAX_DELAY_SECONDS, Gate, Graph, Phase, Workflow
from wfm.workflows.templates import TemplateError
from wfm.workflows.variables import BUILT_IN, PHASE_FIELDS, phase_variables
from wfm.yamlfile import Location

_EXPRESSIONS = {"when", "condition", "coverage", "each", "confirm", "until", "max", "sees"}
_NUMBERS = {"attempts": (1, 1000), "max": (0, 1000), "coverage": (1, 100)}
_NUMBERS |= {"delay_seconds": (0, MAX_DELAY_SECONDS)}
_EXPRESSIONS |= {"tested", *_NUMBERS}
_TEMPLATES = {"prompt", "ask", "announce", "why", "with", "file", "unchanged", "protected"}
_TEMPLATES |= {"except", "tests", "report", "of", "prove", "changes"}
_COMMANDS = {"run", "passes", "fails", "command"}


@dataclass(frozen=True)
class DefinitionProblem:
    location: Location
    message: str
    hint: str | None
    line: int = 1
    """The line within a prompt."""


@dataclass(frozen=True)
class _Snippet:
    """An expression or a template in a workflow."""

    location: Location
    source: str
    is_template: bool

    def references(self) -> Sequence[tuple[tuple[str, ...], int]]:
        return templates.references(self.source, is_template=self.is_template)


def structure_problems(workflow: Workflow) -> Iterator[DefinitionProblem]:
    """Each check relies on those before it, so only the first problem is reliable."""
    yield from _name_problems(workflow)
    graph = Graph(workflow)
    number = {phase.id: at for at, phase in enumerate(workflow.phases)}
    try:
        _ = graph.order
    except graphlib.CycleError as error:
        cycle = error.args[1]
        stated = next(id for id in cycle if workflow.phase(id).depends_on)
        yield DefinitionProblem(
            ("phases", number[stated], "depends_on"),
            f"these phases wait for each other: {' -> '.join(cycle)}",
            "a phase without `depends_on` waits for the one above it; loop with `goto` and `max`",
        )
    for at, phase in enumerate(workflow.phases):
        yield from _loop_problems(phase, ("phases", at), graph)
        yield from _follows_problems(workflow, phase, ("phases", at, "follows"), graph)
    for id in _unreachable(workflow, graph):
        yield DefinitionProblem(
            ("phases", number[id]),
            f'phase "{id}" is unreachable',
            "its `when` is never true, or a jump with no `when` always skips it",
        )


def usage_problems(workflow: Workflow, configured: Collection[str]) -> Iterator[DefinitionProblem]:
    """`configured` are the names of the project's commands."""
    for at, phase in enumerate(workflow.phases):
        yield from _declaration_problems(workflow, phase, ("phases", at))
    for name in workflow.inputs.keys() & BUILT_IN.keys():
        yield DefinitionProblem(
            ("inputs", name), f'"{name}" is one of wfm\'s variables', "rename it"
        )
    graph, everything = Graph(workflow), [phase.id for phase in workflow.phases]
    scope = _scope(workflow, everything)
    for name, source in workflow.let.items():
        if name in scope:
            yield DefinitionProblem(("let", name), f'"{name}" is already a variable', "rename it")
        yield from _variable_problems(_Snippet(("let", name), source, False), scope, workflow)
        scope[name] = None
    computed = dict.fromkeys(workflow.let)
    for text in _top_level_snippets(workflow):
        yield from _variable_problems(text, scope, workflow)
    for at, phase in enumerate(workflow.phases):
        earlier = _earlier_phases(workflow, graph, phase)
        extra = computed | ({"item": None, "index": 0} if phase.each else {})
        before = _scope(workflow, earlier) | extra
        after = _scope(workflow, {*earlier, phase.id}) | extra
        for text in _snippets(phase.model_dump(by_alias=True), ("phases", at)):
            is_later = text.location[2] in ("gates", "then", "rounds")
            yield from _variable_problems(text, after if is_later else before, workflow)
    for location, name in needed_commands(workflow):
        if name not in (known := [*Commands.model_fields, *configured]):
            hint = f"{did_you_mean(name, known)} A project names its own under `commands:`"
            yield DefinitionProblem(location, f'undefined variable "commands.{name}"', hint)


def commands(workflow: Workflow) -> Iterator[tuple[Location, str, list[str]]]:
    """Each command's template, with the conditions that it runs under."""
    for at, phase in enumerate(workflow.phases):
        if phase.run:
            yield ("phases", at, "run"), phase.run, [phase.when or "true"]
        for number, gate in enumerate(phase.gates):
            if template := gate_command(gate):
                guards = [phase.when or "true", gate.when or "true"]
                if gate.prove or (gate.coverage and not gate.command):  # They work without tests.
                    guards.append("commands.test")
                yield ("phases", at, "gates", number), template, guards


def gate_command(gate: Gate) -> str | None:
    measure = gate.coverage and (gate.command or "{{ commands.test }}")
    return gate.passes or gate.fails or measure or ("{{ commands.test }}" if gate.prove else None)


def needed_commands(workflow: Workflow) -> Iterator[tuple[Location, str]]:
    """The project's commands that the workflow runs without asking whether they are set."""
    for location, template, guards in commands(workflow):
        asked = {
            path for guard in guards for path, _ in templates.references(guard, is_template=False)
        }
        for path, _ in templates.references(template, is_template=True):
            if path[0] == "commands" and path[1:] and path not in asked:
                yield location, path[1]


def _name_problems(workflow: Workflow) -> Iterator[DefinitionProblem]:
    ids = [phase.id for phase in workflow.phases]
    groups = [group for group, _ in itertools.groupby(p.parallel_group for p in workflow.phases)]
    known = [*ids, *filter(None, groups)]
    for at, phase in enumerate(workflow.phases):
        here = ("phases", at)
        if phase.id in ids[:at]:
            yield DefinitionProblem(
                (*here, "id"), f'two phases are called "{phase.id}"', "rename one"
            )
        if (group := phase.parallel_group) and known.count(group) > 1:
            yield DefinitionProblem(
                (*here, "parallel_group"),
                f'the group "{group}" is split, or has the name of a phase',
                "list a group's phases next to each other, under a name of its own",
            )
        for location, name in _targets(phase):
            if name not in known:
                yield DefinitionProblem(
                    (*here, *location), f'unknown phase "{name}"', did_you_mean(name, known)
                )
        if phase.role and workflow.roles and phase.role not in workflow.roles:
            hint = did_you_mean(phase.role, workflow.roles)
            yield DefinitionProblem((*here, "role"), f'unknown role "{phase.role}"', hint)


def _targets(phase: Phase) -> Iterator[tuple[Location, str]]:
    yield from ((("depends_on", at), name) for at, name in enumerate(phase.depends_on or ()))
    yield from ((("then", at, "goto"), j.goto) for at, j in enumerate(phase.then) if j.goto)
    if phase.on_reject:
        yield ("on_reject",), phase.on_reject
    if phase.rounds and phase.rounds.start:
        yield ("rounds", "from"), phase.rounds.start


def _loop_problems(phase: Phase, here: Location, graph: Graph) -> Iterator[DefinitionProblem]:
    unbounded = "this loop has no bound", "add `max: 3`, or another number"
    if phase.rounds and not phase.rounds.max:
        yield DefinitionProblem((*here, "rounds"), *unbounded)
    for location, name in _targets(phase):
        is_back = graph.leads_back(phase.id, name)
        if location[0] in ("rounds", "on_reject") and not is_back:
            yield DefinitionProblem(
                (*here, *location),
                f'"{name}" does not come before "{phase.id}"',
                "name one that does",
            )
    for at, jump in enumerate(phase.then):
        if jump.goto and graph.leads_back(phase.id, jump.goto):
            if not jump.max:
                yield DefinitionProblem((*here, "then", at), *unbounded)
        elif jump.goto and not set(graph.members(jump.goto)) <= set(
            graph.with_descendants([phase.id])
        ):
            yield DefinitionProblem(
                (*here, "then", at, "goto"),
                f'"{jump.goto}" comes neither before nor after "{phase.id}"',
                "a jump cannot cross to a parallel branch",
            )


def _follows_problems(
    workflow: Workflow, phase: Phase, here: Location, graph: Graph
) -> Iterator[DefinitionProblem]:
    earlier = [id for id in graph.ancestors[phase.id] if workflow.phase(id).follows is not None]
    for at, name in enumerate(phase.follows or ()):
        if name not in earlier:
            hint = f"give the first of them `follows: []`; {did_you_mean(name, earlier)}"
            yield DefinitionProblem(
                (*here, at), f'"{name}" is not an earlier phase with `follows`', hint
            )


def _unreachable(workflow: Workflow, graph: Graph) -> Iterator[str]:
    for phase in workflow.phases:
        if (phase.when or "").strip().lower() in ("false", "0"):
            yield phase.id
        if phase.when:
            continue
        later = set(graph.after(phase.id))
        skipped: list[set[str]] = []
        for jump in phase.then:
            is_back = jump.goto and graph.leads_back(phase.id, jump.goto)
            if is_back and jump.exhausted == "continue":
                continue
            forward = jump.goto and not is_back
            skipped.append(set(graph.between(phase.id, jump.goto or "")) if forward else later)
            if not jump.when:
                missed = set.intersection(*skipped) - _reachable_by_jumps(workflow, graph, phase)
                yield from (id for id in graph.order if id in missed)
                break


def _reachable_by_jumps(workflow: Workflow, graph: Graph, blocker: Phase) -> set[str]:
    """The phases that another jump can reach without going through `blocker`."""
    later = set(graph.after(blocker.id))
    entries = [
        id
        for phase in workflow.phases
        for location, name in _targets(phase)
        for id in graph.members(name)
        if phase is not blocker and location[0] != "depends_on" and id in later
    ]
    return set(graph.with_descendants(entries))


def _top_level_snippets(workflow: Workflow) -> Iterator[_Snippet]:
    yield from (_Snippet(("report", at), name, False) for at, name in enumerate(workflow.report))
    for target, fields in workflow.handoffs.items():
        yield from (_Snippet(("handoffs", target, name), fields[name], False) for name in fields)
    yield from _snippets(workflow.protected, ("protected",), "protected")
    yield from _snippets(workflow.findings.verify, ("findings", "verify"), "run")
    yield from _snippets([needed.model_dump() for needed in workflow.requires], ("requires",))


def _declaration_problems(
    workflow: Workflow, phase: Phase, here: Location
) -> Iterator[DefinitionProblem]:
    if phase.action and phase.action not in actions.names():
        hint = did_you_mean(phase.action, actions.names())
        yield DefinitionProblem((*here, "action"), f'unknown action "{phase.action}"', hint)
    for name in phase.arguments if phase.action else ():
        if name not in (known := actions.named(phase.action or "").inputs):
            yield DefinitionProblem(
                (*here, "with", name), f'unknown key "{name}"', did_you_mean(name, known)
            )
    try:
        output_schema.answer_model(phase.output or {})
    except output_schema.ShapeError as error:
        yield DefinitionProblem((*here, "output", *error.location), str(error), error.hint)
    for name in phase_variables(workflow, phase).keys() & BUILT_IN.keys():
        yield DefinitionProblem(
            (*here, "output", name), f'"{name}" is one of wfm\'s variables', "rename it"
        )


def _earlier_phases(workflow: Workflow, graph: Graph, phase: Phase) -> set[str]:
    """The phases that can have been done when `phase` begins."""
    earlier = set(graph.ancestors[phase.id]) | ({phase.id} if phase.each else set())
    for other in workflow.phases:
        starts = [jump.goto for jump in other.then] + [other.on_reject]
        starts += [other.rounds.start or other.id] if other.rounds else []
        for start in filter(None, starts):
            if phase.id in (loop := graph.loop(other.id, start)):
                earlier.update(loop)
    return earlier


def _scope(workflow: Workflow, done: Collection[str]) -> dict[str, Any]:
    given = {p.id: phase_variables(workflow, p) if p.id in done else {} for p in workflow.phases}
    inputs = {name: setting.default for name, setting in workflow.inputs.items()}
    fields = dict(itertools.chain.from_iterable(values.items() for values in given.values()))
    about = {id: PHASE_FIELDS | values for id, values in given.items()}
    return inputs | fields | BUILT_IN | {"phases": about}


def _snippets(value: Any, location: Location, key: str = "") -> Iterator[_Snippet]:
    if isinstance(value, str) and key in _EXPRESSIONS | _TEMPLATES | _COMMANDS:
        yield _Snippet(location, value, key not in _EXPRESSIONS)
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from _snippets(item, (*location, at), key)
    elif isinstance(value, dict) and key not in ("output", "schema"):
        for name, item in value.items():
            yield from _snippets(item, (*location, name), key if key == "with" else name)


def _variable_problems(
    text: _Snippet, scope: dict[str, Any], workflow: Workflow
) -> Iterator[DefinitionProblem]:
    try:
        found = text.references()
    except TemplateError as error:
        yield DefinitionProblem(text.location, str(error), error.hint, error.line)
        return
    for path, line in found:
        known: Any = scope
        for depth, key in enumerate(path):
            if not (isinstance(known, dict) and known):
                break
            if key not in known:
                name = ".".join(path[: depth + 1])
                hint = _variable_hint(path, workflow) or did_you_mean(key, known)
                yield DefinitionProblem(text.location, f'undefined variable "{name}"', hint, line)
            known = known.get(key)
    if not text.is_template and all(scope.get(path[0]) not in (None, {}) for path, _ in found):
        yield from _type_problems(text, scope, is_constant=not found)


def _type_problems(
    text: _Snippet, scope: dict[str, Any], *, is_constant: bool
) -> Iterator[DefinitionProblem]:
    """Evaluate an expression on empty values, which have the types of the real ones."""
    try:
        value = templates.evaluate(text.source, scope)
    except TemplateError as error:
        if isinstance(error.__cause__, TypeError | PatternError):
            yield DefinitionProblem(
                text.location, str(error), "check its types, and any regular expression"
            )
        return
    key = text.location[-1] if text.location[0] == "phases" else None
    if key == "each" and not isinstance(value, list):
        yield DefinitionProblem(
            text.location, f'"{text.source}" is not a list', "declare it as `[text]`"
        )
    if key in _NUMBERS:
        least, most = _NUMBERS[str(key)]
        if type(value) not in (int, float) or (is_constant and not least <= value <= most):
            yield DefinitionProblem(
                text.location, f'{key} cannot be "{text.source}"', f"give {least} to {most}"
            )


def _variable_hint(path: tuple[str, ...], workflow: Workflow) -> str | None:
    for phase in workflow.phases:
        if path[0] == "phases" and phase.id.startswith(f"{path[-1]}-"):
            return f'write phases["{phase.id}"]'
        if path[0] == phase.id and path[1:]:
            return f'write "phases.{".".join(path)}"'
        if path[0] in phase_variables(workflow, phase) and not path[1:]:
            return f'"{phase.id}" gives it, and that phase does not come before this'
    return None
