"""The variables of a workflow, with the values that they have before a run starts."""

from typing import Any

from wfm.engine import actions
from wfm.workflows import output_schema
from wfm.workflows.model import Phase, Workflow

BUILT_IN: dict[str, Any] = {
    "request": "",
    "run": {"id": "", "folder": "", "workflow": "", "autonomy": "", "approved": False}
    | {"proved": False, "followed_by": [], "received": {}, "context": {}},
    "commands": {},
    "phases": {},
    "round": 1,
    "attempt": 1,
    "changed": [],
    "feedback": {"kind": "", "text": ""},
    "answers": [],
    "findings": [],
    "unjudged": [],
    "disputed": [],
    "gaps": [],
    "convergence": {"state": "", "weight": 0, "net": 0, "open": 0, "blocking": 0},
}
PHASE_FIELDS: dict[str, Any] = {"status": "", "visits": 0, "results": []}
_FREE_TEXT = {"summary": "optional text"}
_LEFT_OUT = {"left_out": [{"what": "text", "why": "text"}]}
_GATE_FIELDS: dict[str, dict[str, Any]] = {
    "prove": {"untestable": "optional text", "nothing_to_change": "optional boolean"},
    "tested": {"tested_by": [{"requirement": "text", "test": "text"}], **_LEFT_OUT},
    "changes": _LEFT_OUT,
}


def answer_shape(workflow: Workflow, phase: Phase) -> dict[str, Any]:
    """The fields of the answer to `phase`."""
    if phase.action:
        return dict(actions.named(phase.action).output)
    if phase.ask:
        return {"answer": "text"}
    if phase.workflow:
        return {"outcome": "text", "child": "text", **(phase.output or {})}
    if phase.output:
        return phase.output
    if phase.run:
        return {"output": "optional text"}
    gathers = workflow.kind == "analysis" and not any(map(_gives_findings, workflow.phases))
    return _FREE_TEXT | ({"findings": "findings"} if gathers else {})


def gate_fields(phase: Phase, *kinds: str) -> dict[str, Any]:
    """The optional fields that the phase's gates, or those of `kinds`, read from an agent."""
    gates = (gate.kind for gate in phase.gates if phase.performer == "agent")
    chosen = (_GATE_FIELDS.get(kind, {}) for kind in gates if kind in kinds or not kinds)
    return {name: kind for fields in chosen for name, kind in fields.items()}


def phase_variables(workflow: Workflow, phase: Phase) -> dict[str, Any]:
    """The variables that `phase` sets, with their empty values."""
    fields = (gate_fields(phase) | answer_shape(workflow, phase)).items()
    given = {
        name: output_schema.empty_value(kind)
        for name, kind in fields
        if name not in output_schema.LEDGERS
    }
    given |= {gate.into: False for gate in phase.gates if gate.into}
    given |= {f"{gate.into}_complaint": "" for gate in phase.gates if gate.into}
    given |= {"proved": False, "proof_summary": ""} if any(g.prove for g in phase.gates) else {}
    given |= {"red_tests": []} if any(gate.fails for gate in phase.gates) else {}
    measures = any(gate.coverage for gate in phase.gates)
    return given | ({"measured_coverage": 0, "coverage_gap": ""} if measures else {})


def _gives_findings(phase: Phase) -> bool:
    return "findings" in (phase.output or {})
