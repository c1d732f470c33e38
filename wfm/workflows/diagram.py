"""Draws a workflow, as text and as a Mermaid flowchart."""

from collections.abc import Iterator, Mapping

from wfm.text import one_line
from wfm.workflows.model import Gate, Graph, Phase, Workflow
from wfm.workflows.templates import as_text


def as_outline(workflow: Workflow, steps: Mapping[str, str] | None) -> str:
    """Describe the workflow as text. `steps` gives each phase's status in a run."""
    facts = ", ".join(filter(None, [workflow.kind, workflow.expects.describe()]))
    lines = [f"{workflow.name} {workflow.version} ({facts})", workflow.summary, ""]
    for phase in workflow.phases:
        step = f" [{steps[phase.id]}]" if steps else ""
        lines.append(f"{phase.id}: {_describe_handler(phase)}{step}")
        lines += (f"    {one_line(detail, 160)}" for detail in _details(phase))
    if workflow.inputs:
        lines += ["", "Inputs, for --set:"]
    for name, setting in workflow.inputs.items():
        choices = f" ({' | '.join(setting.choices)})" if setting.choices else ""
        lines.append(f"    {name}={as_text(setting.default)}{choices}  {setting.about}".rstrip())
    return "\n".join(lines)


def as_mermaid(workflow: Workflow) -> str:
    graph = Graph(workflow)
    # Numbered, since a phase may be called `end`, which Mermaid reserves.
    node = {phase.id: f"p{number}" for number, phase in enumerate(workflow.phases)}
    lines = ["flowchart TD"]
    for phase in workflow.phases:
        gates = ", ".join(dict.fromkeys(gate.kind for gate in phase.gates))
        parts = [phase.id, _describe_handler(phase), phase.when and f"if {phase.when}", gates]
        label = "<br>".join(_escape(part) for part in parts if part)
        left, right = ("[", "]") if phase.performer == "agent" else ("[[", "]]")
        lines.append(f'    {node[phase.id]}{left}"{label}"{right}')
        lines += (f"    {node[need]} --> {node[phase.id]}" for need in graph.needs[phase.id])
    for phase in workflow.phases:
        for target, label in _arrows(phase):
            ends = [node[id] for id in graph.members(target)] or [f'{target}(["{target}"])']
            lines += (f'    {node[phase.id]} -.->|"{_escape(label)}"| {end}' for end in ends)
    return "\n".join(lines)


def _describe_handler(phase: Phase) -> str:
    return {
        "agent": f"the agent, as {phase.role}" if phase.role else "the agent",
        "run": f"runs {one_line(phase.run or '', 80)}",
        "action": f"wfm, with {phase.action}",
        "workflow": f"the workflow {phase.workflow}",
        "ask": "asks a person",
    }[phase.performer]


def _details(phase: Phase) -> Iterator[str]:
    facts = {
        "if": phase.when,
        "after": ", ".join(phase.depends_on or ()),
        "in parallel:": phase.parallel_group,
        "for each of": phase.each,
        "answers": ", ".join(phase.output or ()),
    }
    yield from (f"{label} {value}" for label, value in facts.items() if value)
    if phase.release or phase.confirm:
        yield "a person approves first" + (f", if {phase.confirm}" if phase.confirm else "")
    yield from map(_describe_gate, phase.gates)
    if "attempts" in phase.model_fields_set:
        yield f"attempts: {phase.attempts}"
    yield from (f"-> {target}: {label}" for target, label in _arrows(phase))


def _describe_gate(gate: Gate) -> str:
    condition = f", if {gate.when}" if gate.when else ""
    return f"gate {gate.kind}: {as_text(gate.stated(gate.kind))}{condition}"


def _arrows(phase: Phase) -> Iterator[tuple[str, str]]:
    for jump in phase.then:
        bound = f" (at most {jump.max})" if jump.max else ""
        yield jump.goto or jump.end or "", (f"if {jump.when}" if jump.when else "always") + bound
    if rounds := phase.rounds:
        until = f" until {rounds.until}" if rounds.until else ""
        yield rounds.start or phase.id, f"another round{until} (at most {rounds.max})"
    if phase.on_reject:
        yield phase.on_reject, "if rejected"


def _escape(text: str) -> str:
    plain = one_line(text, 80)
    return "".join(c if c.isalnum() or c in " _,.:=-()" else f"#{ord(c)};" for c in plain)
