"""Turns a run's events into an audit trail: what was checked, refused and decided."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import FiniteFloat
from pydantic.dataclasses import dataclass

from wfm.findings.report import Outcome
from wfm.learning.history import ImplementDigest
from wfm.runs.log import Event
from wfm.text import count, join_first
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
_VERDICTS: dict[str, tuple[Tone, str, str]] = {
    Outcome.VERIFIED: ("good", "Verified", "The checks pass on the branch."),
    Outcome.NOT_VERIFIED: ("wait", "Not verified", "No check was run."),
    Outcome.BLIND: ("bad", "Not verified", "The checks pass, but do not run the changed code."),
    Outcome.UNVERIFIABLE: ("bad", "Not verified", "The checks could not judge any fix."),
    Outcome.NOTHING_LANDED: ("bad", "Nothing landed", "No fix is verified."),
}
_MAX_OF_A_KIND = 30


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
            for refusal in data["refusals"]:
                _add_refusal(entries, data["phase"], refusal)
        elif data.get("person") and event.kind in _DECISION_LABELS:
            entries.append(_decision_row(event.kind, data))
        else:
            entries += _other_rows(workflow, event.kind, data)
    return entries


def latest_rows(rows: Sequence[EvidenceRow]) -> list[EvidenceRow]:
    """The last rows. What went wrong is counted apart, so that passes do not crowd it out."""
    bad = [n for n, row in enumerate(rows) if row.tone == "bad"]
    others = [n for n, row in enumerate(rows) if row.tone != "bad"]
    return [rows[n] for n in sorted([*bad[-_MAX_OF_A_KIND:], *others[-_MAX_OF_A_KIND:]])]


def implement_evidence(events: Sequence[Event], digest: ImplementDigest) -> list[EvidenceRow]:
    """One row for each command, then the rollbacks, the control runs and the verdict."""
    checks = [event.data for event in events if event.kind == "checked"]
    by_command = defaultdict(list)
    for check in (check for check in checks if not check.get("control")):
        by_command[check["command"]].append(check)
    rolled_back = [tally for tally in digest.tallies if tally.failed]
    rows = [_command_row(each, has_rollbacks=bool(rolled_back)) for each in by_command.values()]
    for tally in rolled_back:
        text = f"{count(tally.failed, 'fix')} of {tally.category}. {'; '.join(tally.reasons)}"
        rows.append(EvidenceRow("bad", "Rolled back", text=text))
    if held := sum(tally.held_back for tally in digest.tallies):
        text = f"{count(held, 'fix')}, untested or in need of one that is."
        rows.append(EvidenceRow("wait", "Held back", text=text))
    controls = {check["tree"] for check in checks if check.get("control")}
    if noticed := noticed_controls(events):
        text = f"The checks notice corrupted files, in {count(len(noticed), 'control run')}."
        rows.append(EvidenceRow("good", "Failed as expected", text=text))
    if missed := controls - noticed:
        text = f"The checks still pass on corrupted files, in {count(len(missed), 'control run')}."
        rows.append(EvidenceRow("bad", "Did not fail", text=text))
    if verdict := _VERDICTS.get(digest.outcome):
        rows.append(EvidenceRow(*verdict[:2], text=verdict[2]))
    return rows


def noticed_controls(events: Sequence[Event]) -> set[str]:
    """The corrupted trees on which some check has failed, as it should."""
    checks = (event.data for event in events if event.kind == "checked")
    return {check["tree"] for check in checks if check.get("control") and not check["passed"]}


def has_failed(check: dict[str, Any]) -> bool:
    """Whether its command failed. A run that only lists the tests passes no tree, and did not."""
    return not check["passed"] and check.get("outcome") != "passed"


def _command_row(checks: Sequence[dict[str, Any]], *, has_rollbacks: bool) -> EvidenceRow:
    failed, last = sum(map(has_failed, checks)), checks[-1]
    text = f"{count(len(checks), 'run')}, of which {failed or 'none'} failed."
    if failed == len(checks):
        label = f"Check {last.get('outcome', 'failed').replace('_', ' ')}"
        return EvidenceRow("bad", label, text=text, command=last["command"])
    if failed and has_rollbacks:
        text += " wfm tries fixes in sets, so runs fail while it looks for a bad fix."
    return EvidenceRow("plain", "Checked", text=text, command=last["command"])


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


def _add_refusal(entries: list[EvidenceRow], phase: str, refusal: dict[str, Any]) -> None:
    """The refusal takes over the output of the check that it is about."""
    output = refusal.get("output", "")
    if entries and (last := entries[-1]).command and last.phase == phase:
        if refusal["gate"] == "fails" and last.exit_code:  # It failed for the wrong reason.
            last = replace(last, tone="bad", label="Check failed")
        if output and output in last.output:
            output, last = last.output, replace(last, output="")
        entries[-1] = last
    label = "Fault" if refusal.get("is_fault") else "Refused"
    text = f"Gate `{refusal['gate']}`: {refusal['message']}"
    entries.append(EvidenceRow("bad", label, phase, text, output=output))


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
