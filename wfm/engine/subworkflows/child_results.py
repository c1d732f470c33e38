"""Collects a finished sub-workflow: its answer, passed gates, findings and use of handoffs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from wfm.engine import answers
from wfm.engine.answers import AnswerError
from wfm.engine.findings import LINKS, Entry
from wfm.engine.gates import protected_paths, verify
from wfm.engine.reports import metrics, summary
from wfm.engine.state.model import ChildResult, Freeze, Refusal, RunState
from wfm.engine.state.replay import seconds_between
from wfm.engine.state.variables import Scope, strings_in
from wfm.engine.subworkflows import handoff
from wfm.engine.subworkflows.handoff import measure_use
from wfm.engine.workflow_run import WorkflowRun
from wfm.git import objects
from wfm.paths import canonical
from wfm.text import count, one_line
from wfm.workflows.model import Phase
from wfm.workflows.output_schema import LEDGERS

_TEXT_WIDTH = 300
_MAX_READ = 2**20


def collect(run: WorkflowRun, phase: Phase, child: WorkflowRun) -> None:
    """Record the phase's answer, a refusal, or the run's failure."""
    ending = child.state.ending or {}
    is_complete = ending["status"] == "completed"
    if artifacts := sorted(child.state.artifacts - run.state.artifacts):
        run.record("littered", paths=artifacts)
    evidence = _evidence(child.state, run.record_tree().tree) if is_complete else {}
    if child.state.proved is not None:
        evidence["proved"] = is_complete and child.state.proved
    if phase.follows is not None:
        evidence["account"] = _child_result(child, run).model_dump()
    run.record("collected", phase=phase.id, child=child.id, **evidence)
    for freeze in evidence.get("freezes", {}).values():
        if freeze["of_tests"]:
            protected_paths.save_copies(run, Freeze(**freeze))
    if not (is_complete or phase.may_fail):
        reason = f"{child.state.workflow.name} {child.id} {ending['status']}: {ending['reason']}"
        run.record("ended", status="failed", phase=phase.id, reason=reason)
        return
    try:
        answer = _answer(run, phase, child)
    except AnswerError as error:
        if is_complete:
            verify.refuse(run, phase, [Refusal("output", str(error), is_fault=True)])
            return
        answer = {}
    outcome = {"outcome": ending["status"], "child": child.id}
    run.record("submitted", phase=phase.id, answer=answer | outcome)


def record_handoff_use(run: WorkflowRun) -> None:
    state = run.state
    if state.outcome == "completed" and state.config.relay.received and state.handoff_use is None:
        output = "\n".join(_output(run))
        uses = [asdict(measure_use(handoff, output)) for handoff in state.config.relay.received]
        run.record("drew_on", handoffs=uses)


def _child_result(child: WorkflowRun, parent: WorkflowRun) -> ChildResult:
    state, name = child.state, child.state.workflow.name
    is_complete = state.outcome == "completed"
    has_findings = is_complete and state.workflow.kind == "analysis"
    created = _created(child)
    return ChildResult(
        workflow=name,
        run=child.id,
        outcome=state.outcome,
        rounds=len(state.rounds) + 1,
        minutes=round(seconds_between(child.events[0], child.events[-1]) / 60, 1),
        results={
            key: one_line(value, _TEXT_WIDTH) if isinstance(value, str) else value
            for key, value in metrics.reported_results(child.as_stored().state).items()
            if not isinstance(value, list | dict)
        },
        findings=_findings(child, parent) if has_findings else [],
        gaps=[
            {key: gap[key] for key in ("id", "state", "severity", "title")}
            for gap in state.ledger.gaps.values()
        ],
        decisions=[f"{name}: {one_line(text, _TEXT_WIDTH)}" for text in _decisions(child)],
        files_created=created,
        files_modified=[path for path in state.changed if path not in created],
        handoffs=handoff.outgoing_handoffs(state) if is_complete else [],
        drew_on=[
            {"from": use.source, "to": name, "used": f"{use.used} of {use.given}"}
            | {"missing": ", ".join(use.missing)}
            for use in state.handoff_use or ()
        ],
        signals=[
            f"{name}: {event.data['signal']}: {event.data['message']}"
            for event in child.events
            if event.kind == "signalled"
        ],
        friction=[f"{name}: {text}" for text in _friction(child)],
    )


def _findings(child: WorkflowRun, parent: WorkflowRun) -> list[Entry]:
    """The child's findings. Their ids get a suffix if another workflow uses the same prefix."""
    findings, prefix = summary.final_findings(child), child.state.workflow.findings.prefix
    config, phases = parent.state.config, parent.state.workflow.phases
    sources = [config.definitions[canonical(p.workflow)] for p in phases if p.workflow]
    sources = [each for each in sources if each.get("kind") == "analysis"]
    sources += [config.definitions[config.workflow]] * any(
        "findings" in (p.output or ()) for p in phases
    )
    if sum(each.get("findings", {}).get("prefix") == prefix for each in sources) == 1:
        return findings
    suffix = f"-{child.id[-4:]}"
    return [
        finding
        | {"id": finding["id"] + suffix}
        | {key: [other + suffix for other in finding[key]] for key in LINKS}
        for finding in findings
    ]


def _created(child: WorkflowRun) -> list[str]:
    state = child.state
    before = state.trees[state.first_tree].files if state.tree else {}
    base = state.config.base
    committed = objects.files_at(child.root, base) if base and state.changed else {}
    return [path for path in state.changed if not before.get(path, path in committed)]


def _decisions(child: WorkflowRun) -> Iterator[str]:
    for event in child.events:
        data = event.data
        if event.kind == "answered":
            yield f"{data['question']} {data['answer']}"
        elif event.kind in ("approved", "skipped", "jumped") and data.get("person"):
            act, why = data.get("kind", event.kind), data.get("why")
            yield f"a person {act} {data['phase']}" + (f": {why}" if why else "")


def _friction(child: WorkflowRun) -> Iterator[str]:
    refused = Counter(event.data["phase"] for event in child.events if event.kind == "refused")
    yield from (f"{phase} was refused {count(n, 'time')}" for phase, n in refused.items())
    for event in child.events:
        if event.kind == "jumped" and event.data["kind"] == "sent back":
            yield f"{event.data['phase']} sent the run back to {event.data['to']}"


def _answer(run: WorkflowRun, phase: Phase, child: WorkflowRun) -> dict[str, Any]:
    variables, shape = Scope(child.state).variables, phase.output or {}
    given = {name: variables.get(name) for name in shape if name not in LEDGERS}
    lists = {"findings": summary.final_findings(child), "gaps": child.state.ledger.open_gaps}
    for name in shape.keys() & lists.keys():
        given[name] = [{k: v for k, v in entry.items() if k != "id"} for entry in lists[name]]
    return answers.validate_answer(run.state, shape, given, run.root)


def _evidence(child: RunState, tree: str) -> dict[str, Any]:
    """The passed gates and freezes that the parent inherits, without the child's coverage goal.

    The freezes held when the child ended, so they continue from `tree`.
    """
    claims = [
        {"gate": None, "command": asdict(claim.command)}
        | ({"allow_failing": True} if child.allows_failing(claim) else {})
        for claim in child.passed_gates.values()
        if claim.gate is None or not child.workflow.phase(claim.phase).gates[claim.gate].coverage
    ]
    # Numbered below 0, where none of the phase's own gates is.
    freezes = {
        -number: asdict(replace(freeze, tree=tree))
        for number, (owner, freeze) in enumerate(child.freezes.items(), start=1)
        if owner[0]
    }
    return {"tree": child.tree, "claims": claims, "freezes": freezes, "harness": child.harness}


def _output(run: WorkflowRun) -> Iterator[str]:
    """What the run's agents answered and wrote. wfm's own phases would name every file anyway."""
    for event in run.events:
        if (
            event.kind == "submitted"
            and run.state.workflow.phase(event.data["phase"]).performer == "agent"
        ):
            yield from strings_in(event.data["answer"])
    for path in run.state.changed:
        yield path
        if (file := run.root / path).is_file() and not file.is_symlink():
            with file.open(encoding="utf-8", errors="replace") as stream:
                yield stream.read(_MAX_READ)
