"""`execution_metrics.json`: the figures of a run, computed from its events."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from wfm.base_models import Record
from wfm.engine.state.model import RunState
from wfm.engine.state.replay import seconds_between
from wfm.engine.state.variables import Scope
from wfm.errors import InputError
from wfm.runs.log import Event

_BEGINS_WORK = ("opened", "passed", "cleared", "refused", "approved", "asked", "answered")
_ENDS_WORK = ("passed", "cleared", "refused", "asked", "skipped", "ended")


class PhaseMetrics(BaseModel):
    id: str
    role: str | None
    status: str
    visits: int
    seconds: float
    refusals: dict[str, int]
    """The number of refusals by kind of gate."""
    tokens: int


class ExecutionMetrics(Record):
    run: str
    workflow: str
    version: str
    outcome: str
    reason: str | None
    autonomy: str
    tree: str
    began: str
    seconds: float
    working_seconds: float
    rounds: int
    expected: dict[str, Any]
    prompts_used: int
    tokens: dict[str, int]
    usage: dict[str, float]
    phases: list[PhaseMetrics]
    backtracks: list[dict[str, Any]]
    questions: list[dict[str, Any]]
    verdicts: list[dict[str, Any]]
    decisions: list[dict[str, Any]]
    signals: list[str]
    convergence: dict[str, Any]
    validation_findings: dict[str, int]
    files_modified: list[str]
    results: dict[str, Any]


def measure(state: RunState, events: Sequence[Event]) -> ExecutionMetrics:
    workflow, ending = state.workflow, state.ending or {}

    def select(kind: str, *keys: str) -> list[dict[str, Any]]:
        return [{key: e.data.get(key) for key in keys} for e in events if e.kind == kind]

    return ExecutionMetrics(
        run=state.id,
        workflow=workflow.name,
        version=workflow.version,
        outcome=state.outcome,
        reason=ending.get("reason"),
        autonomy=state.autonomy,
        tree=state.tree,
        began=events[0].at,
        seconds=round(seconds_between(events[0], events[-1]), 1),
        working_seconds=round(state.working_seconds, 1),
        rounds=len(state.rounds) + 1,
        expected=workflow.expects.model_dump(),
        prompts_used=sum(spent["on"] == "prompts" for spent in select("spent", "on")),
        tokens=dict(state.tokens),
        usage=state.usage,
        phases=_phase_metrics(state, events),
        backtracks=[j for j in select("jumped", "phase", "to", "kind") if j["kind"] != "round"],
        questions=select("asked", "phase", "question"),
        verdicts=_verdicts(state, events),
        decisions=[
            {"act": event.data.get("kind", event.kind), "phase": event.data.get("phase")}
            | {"by": event.data.get("person", "nobody: the run was autonomous")}
            for event in events
            if event.data.get("person") or event.data.get("waived")
        ],
        signals=[signal["signal"] for signal in select("signalled", "signal")],
        convergence=Scope(state).variables["convergence"],
        validation_findings=Counter(finding["severity"] for finding in state.ledger.active),
        files_modified=state.changed,
        results=reported_results(state),
    )


def reported_results(state: RunState) -> dict[str, Any]:
    """The values of the workflow's `report`. A run that ended early may lack some."""
    scope, values = Scope(state), {}
    for name in state.workflow.report:
        with contextlib.suppress(InputError):
            values[name] = scope.value(name)
    if not any("measured_coverage" in given for given in state.values.values()):
        values.pop("measured_coverage", None)  # It is 0 until measured, which is not a result.
    return {name: value for name, value in values.items() if value not in (None, "", [])}


def _phase_metrics(state: RunState, events: Sequence[Event]) -> list[PhaseMetrics]:
    phases = {
        phase.id: PhaseMetrics(
            id=phase.id,
            role=phase.role,
            status=state.phases[phase.id].step,
            visits=state.phases[phase.id].visits,
            seconds=0,
            refusals={},
            tokens=0,
        )
        for phase in state.workflow.phases
    }
    since: dict[str, Event] = {}
    for event in events:
        if event.kind == "resumed":
            since = dict.fromkeys(since, event)
        if not (phase := phases.get(event.data.get("phase") or "")):
            continue
        if phase.id in since and event.kind in _ENDS_WORK:
            phase.seconds = round(phase.seconds + seconds_between(since[phase.id], event), 1)
        if event.kind in _BEGINS_WORK:
            since[phase.id] = event
        if event.kind == "refused":
            gates = Counter(refusal["gate"] for refusal in event.data["refusals"])
            phase.refusals = dict(Counter(phase.refusals) + gates)
        if event.kind == "spent" and event.data["on"] != "reported":
            phase.tokens += event.data["tokens"]
    return list(phases.values())


def _verdicts(state: RunState, events: Sequence[Event]) -> list[dict[str, Any]]:
    latest: dict[str, list[dict[str, Any]]] = {}
    found, round = [], 1
    for event in events:
        id = event.data.get("phase", "")
        round += event.kind == "jumped" and event.data["kind"] == "round"
        if event.kind == "submitted":
            latest[id] = (event.data["answer"] or {}).get("verdicts", [])
        for verdict in latest.get(id, []) if event.kind == "passed" else ():
            who = {"role": state.workflow.phase(id).role or id, "round": round}
            found.append(who | {"id": verdict["id"], "verdict": verdict["verdict"]})
    return found
