"""Turns a run's events into an audit trail: what was checked, refused and decided."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import FiniteFloat
from pydantic.dataclasses import dataclass

from wfm.runs.log import Event
from wfm.text import join_first
from wfm.workflows.model import Workflow

Tone = Literal["good", "bad", "wait", "plain", "person"]

_DECISION_LABELS = {
    "approved": "Approved",
    "answered": "Answered",
    "modified": "Instructed",
    "skipped": "Skipped",
    "retried": "Retried",
    "decided": "Continued",
    "adopted": "Taken over",
    "resumed": "Resumed",
    "ended": "Aborted",
    "jumped": "Sent back",
}


@dataclass(frozen=True)
class EvidenceRow:
    """One line of evidence. It is validated, so a damaged event fails only its own run."""

    tone: Tone
    label: str
    phase: str = ""
    text: str = ""
    command: str = ""
    tree: str = ""
    exit_code: int | None = None
    seconds: FiniteFloat | None = None
    output: str = ""


def workflow_evidence(workflow: Workflow, events: Sequence[Event]) -> list[EvidenceRow]:
    entries: list[EvidenceRow] = []
    for event in events:
        data = event.data
        if event.kind == "checked":
            entries.append(_check_row(data, must_fail=_gate_kind(workflow, data) == "fails"))
        elif event.kind == "refused":
            # The previous row already shows a refused command's output.
            shown = entries[-1].output if entries else ""
            entries += [_refusal_row(data["phase"], refusal, shown) for refusal in data["refusals"]]
        elif data.get("person") and event.kind in _DECISION_LABELS:
            entries.append(_decision_row(event.kind, data))
        else:
            entries += _other_rows(workflow, event.kind, data)
    return entries


def implement_evidence(events: Sequence[Event]) -> list[EvidenceRow]:
    checks = (event.data for event in events if event.kind == "checked")
    return [
        EvidenceRow(
            "good" if check["passed"] else "bad",
            "Check passed" if check["passed"] else "Check failed",
            command=check["command"],
            tree=check["tree"],
            seconds=check["ms"] / 1000,
        )
        for check in checks
    ]


def _gate_kind(workflow: Workflow, check: dict[str, Any]) -> str | None:
    gates = workflow.phase(check["phase"]).gates
    return next((gate.kind for n, gate in enumerate(gates) if n == check["gate"]), None)


def _check_row(data: dict[str, Any], *, must_fail: bool) -> EvidenceRow:
    outcome = data["outcome"]
    is_expected = outcome == ("failed" if must_fail else "passed")
    return EvidenceRow(
        "good" if is_expected else "bad",
        "Failed as expected" if must_fail and is_expected else f"Check {outcome.replace('_', ' ')}",
        data["phase"],
        "A new test must fail here." if must_fail else "",
        **{name: data[name] for name in ("command", "tree", "exit_code", "seconds", "output")},
    )


def _refusal_row(phase: str, refusal: dict[str, Any], shown: str) -> EvidenceRow:
    output = refusal.get("output", "")
    label = "Fault" if refusal.get("is_fault") else "Refused"
    text = f"Gate `{refusal['gate']}`: {refusal['message']}"
    return EvidenceRow("bad", label, phase, text, output="" if output in shown else output)


def _decision_row(kind: str, data: dict[str, Any]) -> EvidenceRow:
    label = "Rejected" if data.get("kind") == "rejected" else _DECISION_LABELS[kind]
    comment = data.get("why") or data.get("answer") or data.get("reason")
    comment = comment or "; ".join(data.get("notes", ()))
    text = f"By {data['person']}" + (f": {comment}" if comment else "")
    return EvidenceRow("person", label, data.get("phase") or "", text, tree=data.get("tree", ""))


def _other_rows(workflow: Workflow, kind: str, data: dict[str, Any]) -> Iterator[EvidenceRow]:
    phase = data.get("phase") or ""
    if data.get("waived"):
        yield EvidenceRow("plain", "Waived", phase, "Nobody approved: the run was autonomous.")
    if kind == "passed" and workflow.phase(phase).gates:
        yield EvidenceRow("good", "Phase passed", phase, tree=data.get("tree") or "")
    elif kind == "jumped":
        label = "Next round" if data["kind"] == "round" else "Sent back"
        yield EvidenceRow("plain", label, phase, f"Back to `{data['to']}`. {data.get('why') or ''}")
    elif kind == "asked":
        yield EvidenceRow("wait", "Asked", phase, data["question"])
    elif kind == "paused":
        yield EvidenceRow("wait", "Paused", phase, data["reason"])
    elif kind == "signalled":
        yield EvidenceRow("wait", "Signal", phase, f"{data['signal']}: {data['message']}")
    elif kind == "rolled_back":
        yield EvidenceRow("bad", "Rolled back", phase, join_first(data["paths"], 10))
