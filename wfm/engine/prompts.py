"""Composes what an agent is told: its own guide, the results that it needs, and the gates."""

import contextlib
from collections.abc import Iterator
from typing import Any

from wfm.engine import gates
from wfm.engine.answers import LEGENDS
from wfm.engine.state.model import Refusal, RunState
from wfm.engine.state.variables import Scope
from wfm.errors import InputError
from wfm.text import join_first, one_line
from wfm.workflows import output_schema, templates
from wfm.workflows.model import Phase
from wfm.workflows.variables import answer_shape

_REQUEST = 400
_OUTPUT_LINES = 30
_MAX_RESULTS = 40_000
_MAX_CARRIED = 50
_CARRIED = (
    *("request", "workflow_chain", "results", "gaps_found", "recommendations", "decisions_made"),
    *("files_created", "files_modified", "friction_points"),
)
_LED = (
    "wfm commits, and reads your last message, so run no wfm command and no git stash. "
    'If you cannot go on without the user, reply only {"ask": "QUESTION"}.'
)


def phase_prompt(state: RunState, phase: Phase, submit: str | None) -> str:
    """`submit` is the command that hands the answer in. Without one, the agent's reply is it."""
    progress, scope = state.phases[phase.id], Scope(state, phase)
    if phase.doer != "agent":
        return fix_prompt(state, phase, progress.refusals, submit)
    guide = scope.text(phase.prompt)
    request = scope.variables["request"]
    parts = [
        _heading(state, phase, scope),
        state.workflow.roles.get(phase.role or ""),
        None
        if request in guide
        else f"Request: {one_line(request, _REQUEST) if submit else request}",
        guide,
        *_context(state, phase, scope),
        _section(
            "wfm will check", "\n".join(f"- {line}" for line in describe_gates(state, phase, scope))
        ),
        _section("Refused", describe_refusals(progress.refusals)),
        _handing_in(state, phase, submit),
    ]
    return "\n\n".join(filter(None, parts))


def fix_prompt(state: RunState, phase: Phase, refusals: list[Refusal], submit: str | None) -> str:
    heading = f"# {state.workflow.name}: {phase.id}"
    request = f"Request: {one_line(state.config.request, _REQUEST)}"
    closing = f"Mend the cause, then run `{submit}`." if submit else "Mend the cause."
    return "\n\n".join(
        [heading, request, _section("Refused", describe_refusals(refusals)), closing]
    )


def describe_refusals(refusals: list[Refusal]) -> str:
    lines = []
    for refusal in refusals:
        lines.append(f"- {refusal.message}")
        lines += (f"  | {line}" for line in refusal.output.splitlines()[-_OUTPUT_LINES:])
    return "\n".join(lines)


def describe_gates(state: RunState, phase: Phase, scope: Scope) -> Iterator[str]:
    for gate in phase.gates:
        # A gate may be about the answer, and so be beyond describing before there is one.
        with contextlib.suppress(InputError):
            if not gate.into and scope.holds(gate.when):
                said = gates.of_kind(gate.kind).describe(scope, gate)
                yield from filter(None, [said if not gate.condition else _rule(gate.why, said)])
    if any(freeze.of_tests for freeze in state.freezes.values()):
        yield "the existing tests stay as they are; you may add more"
    for freeze in state.freezes.values():
        but = f", except {join_first(freeze.exceptions, 12)}" if freeze.exceptions else ""
        if freeze.patterns and not freeze.of_tests:
            yield f"nothing changes in {join_first(freeze.patterns, 12)}{but}"


def as_table(values: dict[str, Any]) -> str:
    shown = {name: value for name, value in values.items() if value not in (None, "", [], {})}
    text = templates.as_toon(shown) if shown else ""
    cut = f"\n[cut after {_MAX_RESULTS:,} characters]" if len(text) > _MAX_RESULTS else ""
    return text[:_MAX_RESULTS] + cut


def _rule(why: str | None, expression: str) -> str:
    """What a `why` takes from the answer makes no sense before there is one."""
    rule = (why or "").partition("{%")[0].strip()
    return expression if why is None else f"required: {rule}" if rule and "{" not in rule else ""


def _heading(state: RunState, phase: Phase, scope: Scope) -> str:
    progress, attempts = state.phases[phase.id], scope.number(phase.attempts)
    facts = [
        f"as {phase.role}" if phase.role else "",
        f"round {round}" if (round := scope.variables["round"]) > 1 else "",
        f"{progress.index + 1} of {len(progress.items)}" if progress.items else "",
        f"attempt {progress.attempts + 1} of {attempts:g}" if progress.attempts else "",
    ]
    return ", ".join([f"# {state.workflow.name}: {phase.id}", *filter(None, facts)])


def _context(state: RunState, phase: Phase, scope: Scope) -> Iterator[str]:
    if phase.sees is None:
        seen = {name: scope.variables[name] for name in _inherited(state, phase.id)}
    else:
        seen = {name.removeprefix("phases."): scope.value(name) for name in phase.sees}
    if state.headless or not state.has_seen_handoff:
        yield from _passed_on(state, scope)
    yield _section("Earlier results", as_table(seen))
    yield _section("From memory", as_table({"memories": state.memories}))
    told = [f"- {exchange['question']} {exchange['answer']}" for exchange in state.answers]
    yield _section("From the user", "\n".join([*told, *(f"- {note}" for note in state.notes)]))
    if (feedback := state.feedback) and not (feedback.is_delivered or feedback.text in state.notes):
        yield _section(feedback.kind.capitalize(), feedback.text)


def _passed_on(state: RunState, scope: Scope) -> Iterator[str]:
    run = scope.variables["run"]
    told = {name: run["context"].get(name) for name in _CARRIED}
    for name, value in list(told.items()):
        if isinstance(value, list) and len(value) > _MAX_CARRIED:
            told |= {name: value[:_MAX_CARRIED], f"{name}_left_out": len(value) - _MAX_CARRIED}
    if state.config.relay.context:
        lead = "Start from this. What it lists is known, and needs no second report."
        yield _section("From the earlier workflows", f"{lead}\n{as_table(told)}")
    for handoff in state.config.relay.received:
        fields = {name: _as_handed(run["received"][name]) for name in handoff.fields}
        yield _section(f"Handed over by {handoff.source}", as_table(fields))


def _as_handed(value: Any) -> Any:
    """With their states, another run's findings look like entries that want a verdict here."""
    if isinstance(value, list):
        return list(map(_as_handed, value))
    if isinstance(value, dict) and "source_round" in value:
        return {key: cell for key, cell in value.items() if key not in ("state", "source_round")}
    return value


def _inherited(state: RunState, id: str) -> list[str]:
    """The fields of the step before, or of the one before that if it was skipped or silent."""
    names: dict[str, None] = {}
    pending, visited = list(state.graph.needs[id]), set()
    while pending:
        if (need := pending.pop(0)) in visited:
            continue
        visited.add(need)
        shape = answer_shape(state.workflow, state.workflow.phase(need))
        given = [name for name, value in state.values.get(need, {}).items() if value != ""]
        given += [name for name in ("findings", "gaps") if name in shape and need in state.values]
        names |= dict.fromkeys(
            name for name in given if name.isidentifier() and "_complaint" not in name
        )
        pending += [] if given else state.graph.needs[need]
    return list(names)


def _handing_in(state: RunState, phase: Phase, submit: str | None) -> str:
    shape = answer_shape(state.workflow, phase)
    is_free = not phase.output and "findings" not in shape
    if is_free and not any(gate.json_schema for gate in phase.gates):
        return f'When done: `{submit} "SUMMARY"`' if submit else f"End with a short summary. {_LED}"
    piped = f"When done, pipe this JSON to `{submit} --output -`:"
    lines = [piped if submit else f"{_LED} Otherwise end with this JSON, in a ```json block:"]
    lines.append("what fits the schema above" if is_free else output_schema.describe(shape))
    lines += [LEGENDS[name] for name in output_schema.LEDGERS if name in shape]
    if "findings" in shape and (categories := state.workflow.findings.categories):
        lines.append(f"category: {'|'.join(categories)}")
    return "\n".join(lines)


def _section(title: str, text: str) -> str:
    return f"## {title}\n{text}" if text else ""
