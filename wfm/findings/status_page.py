"""`status.md`: a run of `implement`, for people."""

from collections.abc import Iterator

from wfm.findings.ledger import Status
from wfm.findings.report import Report
from wfm.store.redact import Redactor
from wfm.wording import count, escaped, one_line, place


def status_page(report: Report, redact: Redactor) -> bytes:
    return "\n".join([*_lines(report, redact), ""]).encode(errors="replace")


def _lines(report: Report, redact: Redactor) -> Iterator[str]:
    yield f"# Run {report.run}\n"
    yield f"- Outcome: {report.outcome.replace('_', ' ')}"
    yield f"- Base: {report.base}"
    yield f"- Gate: {count(report.verify_runs, 'run')}"
    if report.plan and report.plan.agent:
        used = f" ({report.usage.describe()})" if report.usage else ""
        yield f"- Agent: {_escaped(redact(report.plan.agent))}{used}"
    if report.error:
        yield f"- Problem: {_escaped(redact(report.error.message))}"
    for status in (Status.FAILED, Status.STALE, Status.MANUAL, Status.RESOLVED, Status.SKIPPED):
        if findings := report.having(status):
            yield f"\n## {status.title()} ({len(findings):,})\n"
        for finding in findings:
            doubt = "by the agent" if finding.written_by else f"{finding.confidence} confidence"
            note = f"review: {doubt}" if finding.needs_review else finding.reason
            aside = f" ({note})" if note else ""
            line = f"{finding.id} {place(finding)}: {finding.title}{aside}"
            yield f"- {_escaped(redact(line))}"


def _escaped(text: str) -> str:
    return escaped(one_line(text, 400))
