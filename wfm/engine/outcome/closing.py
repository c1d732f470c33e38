"""The files that a run leaves when it ends."""

import itertools

from wfm.engine.deciding.ledger import LINKS, WEIGHTS, Entry
from wfm.engine.deciding.scope import Scope
from wfm.engine.driving import memories
from wfm.engine.outcome import metrics, status_page
from wfm.engine.outcome.metrics import ExecutionMetrics
from wfm.engine.run import Run
from wfm.engine.withholding import source_of
from wfm.findings import literals
from wfm.findings.model import Finding
from wfm.store.record import Record
from wfm.store.standings import FINDINGS_FILE, STATUS_FILE
from wfm.wording import one_line

METRICS_FILE = "execution_metrics.json"


class ActionableFindings(Record):
    workflow: str
    run: str
    findings: list[Finding]


def close(run: Run) -> None:
    """Safe to repeat: `status.md` comes last, and until it exists the run counts as open."""
    state = run.state
    if (run.folder / STATUS_FILE).exists():
        return
    measured = metrics.measure(run.as_stored().state, run.events)
    if state.workflow.kind == "analysis" and measured.outcome == "completed":
        findings = list(map(Finding.model_validate, run.withholding.value(final_findings(run))))
        document = ActionableFindings(workflow=state.workflow.name, run=run.id, findings=findings)
        run.writer.write(FINDINGS_FILE, document.encode())
    if state.workflow.kind == "implementation":
        run.writer.write(METRICS_FILE, measured.encode())
    memories.close_task(run, _summary(run.as_stored(), measured))
    run.stand(measured.outcome, (state.ending or {}).get("phase"))
    page = "\n".join(status_page.lines(run.as_stored(), measured))
    run.writer.write(STATUS_FILE, page.encode(errors="replace"))


def final_findings(run: Run) -> list[Entry]:
    """Checked against the code once more, as it may have changed since they were made."""
    from wfm.engine.checking.findings import locate  # Slow to import.

    state, final = run.state, []
    verify = state.workflow.findings.verify
    command = Scope(state).command(verify).shown.strip() if verify else ""
    for finding in state.ledger.standing:
        if literals.has_references(finding):  # It was made in another clone.
            finding = literals.resolved(finding, source_of(run.root, finding["file_path"]))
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


def _summary(run: Run, measured: ExecutionMetrics) -> str:
    said = [values.get("summary") for values in run.state.values.values()]
    last = next((text for text in reversed(said) if text and isinstance(text, str)), "")
    why = f": {measured.reason}" if measured.reason else ""
    return f"Run {run.id} {measured.outcome}{why}. {one_line(last, 400)}".strip()
