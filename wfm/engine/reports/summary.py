"""Writes the files of a finished run: `status.md`, its metrics and its findings."""

import itertools
from collections.abc import Iterator

from wfm.base_models import Record
from wfm.engine import memory_bank, outcome
from wfm.engine.findings import LINKS, WEIGHTS, Entry
from wfm.engine.redact import read_source
from wfm.engine.reports import retrospective
from wfm.engine.reports.digest import RunDigest, fields_beyond_log, make_digest
from wfm.engine.reports.metrics import ExecutionMetrics, PhaseMetrics, measure
from wfm.engine.state.model import RunState
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import WorkflowRun
from wfm.findings.literals import has_references, resolve_references
from wfm.findings.model import Finding
from wfm.paths import FINDINGS_FILE, METRICS_FILE, STATUS_FILE
from wfm.runs.status_page import inline, table
from wfm.text import count, join_first, one_line
from wfm.workflows.requests import title_of

_SUMMARY_WIDTH = 400
_BY_CONFIDENCE = {
    "HIGH": "proposed at once",
    "MEDIUM": "proposed once three runs show it",
    "LOW": "only logged",
}


class ActionableFindings(Record):
    workflow: str
    run: str
    findings: list[Finding]


def write_reports(run: WorkflowRun) -> None:
    """Safe to repeat: `status.md` comes last, and until it exists the run counts as open."""
    state = run.state
    if (run.folder / STATUS_FILE).exists():
        return
    stored = run.as_stored()
    measured = measure(stored.state, run.events)
    if state.workflow.kind == "analysis" and measured.outcome == "completed":
        findings = list(map(Finding.model_validate, run.event_redactor.value(final_findings(run))))
        document = ActionableFindings(workflow=state.workflow.name, run=run.id, findings=findings)
        run.writer.write(FINDINGS_FILE, document.encode())
    if state.workflow.kind == "implementation":
        _write_metrics(run, measured)
    memory_bank.close_task(run, _summary(stored, measured))
    more = {"digest": fields} if (fields := fields_beyond_log(stored.state, run.events)) else {}
    run.record_status(measured.outcome, (state.ending or {}).get("phase"), **more)
    page = "\n".join(_status_page(run.as_stored(), measured))
    run.writer.write(STATUS_FILE, page.encode(errors="replace"))


def _write_metrics(run: WorkflowRun, measured: ExecutionMetrics) -> None:
    """The metrics follow from the log, so git ignores them, unless the run has only its branch."""
    if run.state.headless:
        run.writer.write(METRICS_FILE, measured.encode(indent=None))
    else:
        run.writer.write(".gitignore", f"/.gitignore\n/{METRICS_FILE}\n".encode())
        run.writer.write(METRICS_FILE, measured.encode())


def final_findings(run: WorkflowRun) -> list[Entry]:
    """The run's findings, located again in the code, which may have changed since."""
    from wfm.engine.reported_findings import locate  # Slow to import.

    state, final = run.state, []
    verify = state.workflow.findings.verify
    command = Scope(state).command(verify).shown.strip() if verify else ""
    for finding in state.ledger.active:
        if has_references(finding):  # It was made in another clone.
            finding = resolve_references(finding, read_source(run.root, finding["file_path"]))
        try:
            finding = locate(finding, run.root)
        except ValueError:
            if not (run.root / finding["file_path"]).is_file():
                continue
            kept = {k: v for k, v in finding.items() if k not in ("current_code", "suggested_fix")}
            remark = "The code that it quoted changed during the run."
            described = f"{finding.get('description', '')}\n\n{remark}".strip()
            finding = kept | {"description": described, "confidence": "LOW"}
        own = {"source_workflow": finding.get("source_workflow", f"{state.workflow.name}_workflow")}
        if finding["state"] == "NEEDS_REVISION":
            own["confidence"] = "LOW"
        if command and "suggested_fix" in finding and not finding.get("verify_command"):
            own["verify_command"] = command
        final.append(finding | own)
    ids = {finding["id"] for finding in final}
    for finding, key in itertools.product(final, LINKS):
        finding[key] = [other for other in finding.get(key, ()) if other in ids]
    return sorted(final, key=lambda finding: -WEIGHTS[finding["severity"]])


def _status_page(run: WorkflowRun, measured: ExecutionMetrics) -> Iterator[str]:
    state = run.state
    yield f"# {measured.workflow} {run.id}: {measured.outcome}\n"
    request = state.config.request
    yield f"{inline(title_of(request) if state.task else request, 2000)}\n"  # The task log has it.
    if measured.reason:
        yield f"**{inline(measured.reason)}**\n"
    yield (
        f"Version {inline(measured.version)}, {measured.autonomy}, "
        f"{count(measured.rounds, 'round')}, {measured.working_seconds:.0f} s of work, "
        f"about {state.tokens['total']:,} tokens.\n"
    )
    if state.changed:
        yield f"Changed: {inline(join_first(state.changed, 30), 2000)}\n"
    if reached := [_describe_phase(phase) for phase in measured.phases if phase.visits]:
        yield f"Phases: {', '.join(reached)}\n"
    passing = [command for command, tree in state.last_passes.items() if tree == state.tree]
    if len(passing) > bool(state.proof):  # A proof covers the tests.
        yield f"Passed: {'; '.join(map(inline, passing))}\n"
    if measured.outcome == "completed":
        yield from (f"{inline(line)}\n" for line in outcome.describe_ending(state))
    rows = [list(decision.values()) for decision in measured.decisions]
    yield from table("Decisions", ["Act", "Phase", "By"], rows)
    for title, found in (("Findings", state.ledger.findings), ("Gaps", state.ledger.gaps)):
        rows = [
            [e["id"], e["severity"], e["state"], e["title"], e.get("note")] for e in found.values()
        ]
        yield from table(title, ["Id", "Severity", "State", "Title", "Note"], rows)
    rows = [[name, value] for name, value in measured.results.items() if value != state.changed]
    if state.task and len(summary := _last_summary(state)) <= _SUMMARY_WIDTH:
        rows = [row for row in rows if row != ["summary", summary]]  # The task log has it.
    yield from table("Results", ["Name", "Value"], rows)
    if state.workflow.kind != "implementation":  # Its answers are its work.
        rows = [
            [id, name, value]
            for id, values in state.values.items()
            for name, value in values.items()
            if value not in ("", [], measured.results.get(name)) and name.isidentifier()
        ]
        yield from table("Answers", ["Phase", "Field", "Value"], rows)
    yield from _retrospective(make_digest(state, run.events))


def _describe_phase(phase: PhaseMetrics) -> str:
    refusals = sum(phase.refusals.values())
    notes = [phase.status] * (phase.status != "passed")
    notes += [count(phase.visits, "visit")] * (phase.visits > 1)
    notes += [count(refusals, "refusal")] * bool(refusals)
    return f"{phase.id} ({', '.join(notes)})" if notes else phase.id


def _retrospective(run: RunDigest) -> Iterator[str]:
    """The review's remarks with the measures behind them, or nothing if it has none."""
    if not (remarks := retrospective.review(run)):
        return
    rows = list(map(list, retrospective.measures(run)))
    columns = ["Dimension", "Measure", "Value", "Benchmark", "Status"]
    yield from table("Retrospective", columns, rows)
    for remark in remarks:
        yield f"### {remark.dimension}: {inline(remark.issue)}\n"
        yield f"- Evidence: {inline(remark.evidence)}"
        yield f"- Suggested action: {inline(remark.action)}"
        yield f"- Confidence: {remark.confidence}, so it is {_BY_CONFIDENCE[remark.confidence]}\n"


def _summary(run: WorkflowRun, measured: ExecutionMetrics) -> str:
    last = one_line(_last_summary(run.state), _SUMMARY_WIDTH)
    why = f": {measured.reason}" if measured.reason else ""
    return f"Run {run.id} {measured.outcome}{why}. {last}".strip()


def _last_summary(state: RunState) -> str:
    summaries = [values.get("summary") for values in state.values.values()]
    return next((text for text in reversed(summaries) if text and isinstance(text, str)), "")
