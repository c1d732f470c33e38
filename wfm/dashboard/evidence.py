"""A run's events as a person would audit them: what was checked, refused and decided. No I/O."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import FiniteFloat
from pydantic.dataclasses import dataclass

from wfm.runs.log import Event
from wfm.text import join_first
from wfm.workflows.model import Workflow

Tone = Literal["good", "bad", "wait", "plain", "person"]

_ACTS = {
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
class Entry:
    """Validated, so that a damaged event stops its own run and not the page."""

    tone: Tone
    label: str
    phase: str = ""
    text: str = ""
    command: str = ""
    tree: str = ""
    exit_code: int | None = None
    seconds: FiniteFloat | None = None
    output: str = ""


def of_workflow(workflow: Workflow, events: Sequence[Event]) -> list[Entry]:
    entries: list[Entry] = []
    for event in events:
        data = event.data
        if event.kind == "checked":
            entries.append(_check(data, must_fail=_gate_kind(workflow, data) == "fails"))
        elif event.kind == "refused":
            # A refused command's output stands just above, with the command.
            shown = entries[-1].output if entries else ""
            entries += [_refusal(data["phase"], refusal, shown) for refusal in data["refusals"]]
        elif data.get("person") and event.kind in _ACTS:
            entries.append(_act(event.kind, data))
        else:
            entries += _others(workflow, event.kind, data)
    return entries


def of_implement(events: Sequence[Event]) -> list[Entry]:
    checks = (event.data for event in events if event.kind == "checked")
    return [
        Entry(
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


def _check(data: dict[str, Any], *, must_fail: bool) -> Entry:
    outcome = data["outcome"]
    is_wanted = outcome == ("failed" if must_fail else "passed")
    return Entry(
        "good" if is_wanted else "bad",
        "Seen to fail" if must_fail and is_wanted else f"Check {outcome.replace('_', ' ')}",
        data["phase"],
        "A new test must fail here." if must_fail else "",
        **{name: data[name] for name in ("command", "tree", "exit_code", "seconds", "output")},
    )


def _refusal(phase: str, refusal: dict[str, Any], shown: str) -> Entry:
    output = refusal.get("output", "")
    label = "Fault" if refusal.get("is_fault") else "Refused"
    text = f"Gate `{refusal['gate']}`: {refusal['message']}"
    return Entry("bad", label, phase, text, output="" if output in shown else output)


def _act(kind: str, data: dict[str, Any]) -> Entry:
    label = "Rejected" if data.get("kind") == "rejected" else _ACTS[kind]
    said = data.get("why") or data.get("answer") or data.get("reason")
    said = said or "; ".join(data.get("notes", ()))
    text = f"By {data['person']}" + (f": {said}" if said else "")
    return Entry("person", label, data.get("phase") or "", text, tree=data.get("tree", ""))


def _others(workflow: Workflow, kind: str, data: dict[str, Any]) -> Iterator[Entry]:
    phase = data.get("phase") or ""
    if data.get("waived"):
        yield Entry("plain", "Waived", phase, "Nobody approved: the run was autonomous.")
    if kind == "passed" and workflow.phase(phase).gates:
        yield Entry("good", "Phase passed", phase, tree=data.get("tree") or "")
    elif kind == "jumped":
        label = "Next round" if data["kind"] == "round" else "Sent back"
        yield Entry("plain", label, phase, f"Back to `{data['to']}`. {data.get('why') or ''}")
    elif kind == "asked":
        yield Entry("wait", "Asked", phase, data["question"])
    elif kind == "paused":
        yield Entry("wait", "Paused", phase, data["reason"])
    elif kind == "signalled":
        yield Entry("wait", "Signal", phase, f"{data['signal']}: {data['message']}")
    elif kind == "rolled_back":
        yield Entry("bad", "Rolled back", phase, join_first(data["paths"], 10))
