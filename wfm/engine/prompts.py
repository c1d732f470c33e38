"""Builds an agent's prompt: the phase's guide, the earlier results that it needs, and the gates."""

import contextlib
from collections.abc import Iterator
from typing import Any

from wfm.engine import gates
from wfm.engine.answers import LEGENDS
from wfm.engine.state.model import Refusal, RunState
from wfm.engine.state.variables import Scope
from wfm.errors import InputError
from wfm.git.snapshot import Snapshot
from wfm.text import join_first, one_line
from wfm.workflows import output_schema, templates
from wfm.workflows.model import Phase
from wfm.workflows.variables import answer_shape, gate_fields

_REQUEST_WIDTH = 400
_MAX_RESULTS = 40_000
_MAX_CONTEXT_ITEMS = 50
_CONTEXT_KEYS = (
    *("request", "workflow_chain", "results", "gaps_found", "recommendations", "decisions_made"),
    *("files_created", "files_modified", "friction_points"),
)
_HEADLESS_RULES = (
    "wfm commits, and reads your last message, so run no wfm command and no git stash. "
    'If you cannot continue without the user, reply only {"ask": "QUESTION"}.'
)


def phase_prompt(
    state: RunState,
    phase: Phase,
    submit: str | None,
    now: Snapshot | None = None,
    lessons: str = "",
) -> str:
    """The prompt of a phase. `submit` is the command to end with, or `None` in a headless run.

    With `now`, the working tree, it also says how far the work is, for an agent that has lost its
    context. `lessons` is a list of what the memory bank says about the files of the work.
    """
    progress, scope = state.phases[phase.id], Scope(state, phase)
    if phase.performer != "agent":
        return fix_prompt(state, phase, progress.refusals, submit)
    guide = scope.text(phase.prompt)
    request = scope.variables["request"]
    parts = [
        _heading(state, phase, scope),
        state.workflow.roles.get(phase.role or ""),
        None
        if request in guide
        else f"Request: {one_line(request, _REQUEST_WIDTH) if submit else request}",
        guide,
        *_context(state, phase, scope, lessons),
        _section("Where you are", _recap(state, phase, now)) if now else None,
        _section(
            "wfm will check", "\n".join(f"- {line}" for line in describe_gates(state, phase, scope))
        ),
        _section("Refused", describe_refusals(progress.refusals)),
        _submit_instructions(state, phase, submit),
    ]
    return "\n\n".join(filter(None, parts))


def fix_prompt(state: RunState, phase: Phase, refusals: list[Refusal], submit: str | None) -> str:
    """The prompt that asks an agent to fix a failed command, action or recheck."""
    heading = f"# {state.workflow.name}: {phase.id}"
    request = f"Request: {one_line(state.config.request, _REQUEST_WIDTH)}"
    closing = f"Fix the cause, then run `{submit}`." if submit else "Fix the cause."
    return "\n\n".join(
        [heading, request, _section("Refused", describe_refusals(refusals)), closing]
    )


def describe_refusals(refusals: list[Refusal]) -> str:
    lines = []
    for refusal in refusals:
        lines.append(f"- {refusal.message}")
        lines += (f"  | {line}" for line in refusal.output.splitlines()[-refusal.lines_shown :])
    return "\n".join(lines)


def describe_gates(state: RunState, phase: Phase, scope: Scope) -> Iterator[str]:
    for gate in phase.gates:
        # A gate that reads the answer cannot be described before there is one.
        with contextlib.suppress(InputError):
            if not gate.into and scope.holds(gate.when):
                description = gates.of_kind(gate.kind).describe(scope, gate)
                yield from filter(
                    None, [description if not gate.condition else _rule(gate.why, description)]
                )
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
    """Describe a condition by its `why`, without the parts that depend on the answer."""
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


def _context(state: RunState, phase: Phase, scope: Scope, lessons: str) -> Iterator[str]:
    if phase.sees is None:
        seen = {name: scope.variables[name] for name in _inherited(state, phase.id)}
    else:
        seen = {name.removeprefix("phases."): scope.value(name) for name in phase.sees}
    if state.headless or not state.has_seen_handoff:
        yield from _handoff_sections(state, scope)
    yield _section("Earlier results", as_table(seen))
    others = as_table({"memories": [m for m in state.memories if m["path"] not in lessons]})
    yield _section("From memory", "\n".join(filter(None, (lessons, others))))
    shown = [f"- {exchange['question']} {exchange['answer']}" for exchange in state.answers]
    yield _section("From the user", "\n".join([*shown, *(f"- {note}" for note in state.notes)]))
    if (feedback := state.feedback) and not (feedback.is_delivered or feedback.text in state.notes):
        yield _section(feedback.kind.capitalize(), feedback.text)


def _recap(state: RunState, phase: Phase, now: Snapshot) -> str:
    progress = state.phases[phase.id]
    edited = now.changed_since(state.trees[progress.start])
    edited = [path for path in edited if now.files.get(path) != state.upstream_files.get(path, "-")]
    return as_table(
        {
            "edited_in_this_step": join_first(edited, _MAX_CONTEXT_ITEMS),
            "tasks_after_this": progress.items[progress.index + 1 :][:_MAX_CONTEXT_ITEMS],
        }
    )


def _handoff_sections(state: RunState, scope: Scope) -> Iterator[str]:
    run = scope.variables["run"]
    shown = {name: run["context"].get(name) for name in _CONTEXT_KEYS}
    for name, value in list(shown.items()):
        if isinstance(value, list) and len(value) > _MAX_CONTEXT_ITEMS:
            shown |= {
                name: value[:_MAX_CONTEXT_ITEMS],
                f"{name}_left_out": len(value) - _MAX_CONTEXT_ITEMS,
            }
    if state.config.relay.context:
        intro = "Start from this. What it lists is known, and needs no second report."
        yield _section("From the earlier workflows", f"{intro}\n{as_table(shown)}")
    for handoff in state.config.relay.received:
        fields = {name: _without_state(run["received"][name]) for name in handoff.fields}
        yield _section(f"Handed over by {handoff.source}", as_table(fields))


def _without_state(value: Any) -> Any:
    """Drop the state of another run's findings, or they would seem to need a verdict here."""
    if isinstance(value, list):
        return list(map(_without_state, value))
    if isinstance(value, dict) and "source_round" in value:
        return {key: cell for key, cell in value.items() if key not in ("state", "source_round")}
    return value


def _inherited(state: RunState, id: str) -> list[str]:
    """The fields of the previous phase, or of an earlier one if that was skipped or gave none."""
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


def _submit_instructions(state: RunState, phase: Phase, submit: str | None) -> str:
    # A refusal explains the other fields that gates read, to the few who need them.
    shape = answer_shape(state.workflow, phase) | gate_fields(phase, "tested", "changes")
    is_free = not phase.output and shape.keys() == {"summary"}
    if is_free and not any(gate.json_schema for gate in phase.gates):
        return (
            f'When done: `{submit} "SUMMARY"`'
            if submit
            else f"End with a short summary. {_HEADLESS_RULES}"
        )
    piped = f"When done, pipe this JSON to `{submit} --output -`:"
    lines = [
        piped if submit else f"{_HEADLESS_RULES} Otherwise end with this JSON, in a ```json block:"
    ]
    lines.append("what fits the schema above" if is_free else output_schema.describe(shape))
    lines += [LEGENDS[shape[name]] for name in output_schema.LEDGERS if name in shape]
    if "findings" in shape and (categories := state.workflow.findings.categories):
        lines.append(f"category: {'|'.join(categories)}")
    return "\n".join(lines)


def _section(title: str, text: str) -> str:
    return f"## {title}\n{text}" if text else ""
