"""The words of the pull request. What needs a reviewer's eye comes first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from wfm.findings.ledger import Status
from wfm.findings.report import FindingReport, Outcome, Report
from wfm.forges.text import block, plain
from wfm.wording import count, place

_ROWS, _OUTPUTS = 40, 10

Redact = Callable[[str], str]


def title(report: Report) -> str:
    landed = report.having(Status.RESOLVED)
    files = count(len({finding.file_path for finding in landed}), "file")
    warning = "" if report.verified else " (NOT VERIFIED)"
    return f"fix: resolve {count(len(landed), 'finding')} in {files}{warning}"


def body(report: Report, reverted: Sequence[FindingReport], redact: Redact) -> str:
    """`report` is what `Withholding` has left of one."""
    landed, ids = report.having(Status.RESOLVED), {finding.id for finding in reverted}
    untried = [
        finding
        for finding in report.findings
        if finding.status not in (Status.RESOLVED, Status.FAILED) and finding.id not in ids
    ]
    parts = [
        *_proof(report, redact),
        *_rolled_back(report.having(Status.FAILED), redact),
        *_table("Left out, as people reverted or declined them", reverted, "Why", _reason, redact),
        *_table(
            "Landed", sorted(landed, key=lambda f: not f.needs_review), "Review", _doubt, redact
        ),
        *_untried(untried, redact),
        "---",
        "To take a fix out, push `git revert COMMIT` or the result of `wfm revert FINDING` to this "
        "branch: later runs leave it out. wfm rebuilds the branch on each run, and stops doing so "
        "once it holds any other commit of yours. Closing this declines all of its fixes.",
    ]
    return "\n\n".join(parts)


def _proof(report: Report, redact: Redact) -> Iterator[str]:
    landed = count(len(report.having(Status.RESOLVED)), "fix")
    tally = (
        f"{landed} landed on {report.base[:12]}, {len(report.having(Status.FAILED)):,} rolled back."
    )
    if report.outcome is Outcome.NOT_VERIFIED:
        yield f"{tally} **NOT VERIFIED:** no check was run."
        return
    if report.verified:
        yield f"{tally} The branch passed:"
    else:
        yield f"{tally} **NOT VERIFIED:** these pass even when the changed files are wrecked:"
    planned = report.plan.commands if report.plan else []
    checks = [each.command for each in planned if each.purpose in ("verify", "no worse")]
    yield block(redact("\n".join(checks)) or "each finding's own verify_command", "sh")


def _rolled_back(failed: Sequence[FindingReport], redact: Redact) -> Iterator[str]:
    yield from _table("Rolled back", failed, "Why", _reason, redact)
    for finding in [finding for finding in failed if finding.output][:_OUTPUTS]:
        output = block(finding.output or "")
        yield f"With {plain(finding.id)}, the check said:\n\n{output}"


def _table(
    heading: str,
    findings: Sequence[FindingReport],
    column: str,
    remark: Callable[[FindingReport], str],
    redact: Redact,
) -> Iterator[str]:
    if not findings:
        return
    yield f"### {heading} ({len(findings):,})"
    rows = [(f.id, place(f), f.title, remark(f)) for f in findings[:_ROWS]]
    width = 4 if any(row[-1] for row in rows) else 3
    head = [("Finding", "Place", "What", column), ("---",) * 4]
    cells = [[plain(redact(cell), 160) for cell in row] for row in rows]
    yield "\n".join(f"| {' | '.join(row[:width])} |" for row in [*head, *cells])
    if rest := Counter(finding.category for finding in findings[_ROWS:]):
        kinds = ", ".join(f"{plain(name, 40)} ({n:,})" for name, n in rest.most_common(_ROWS))
        yield f"And {rest.total():,} more: {kinds}."


def _untried(findings: Sequence[FindingReport], redact: Redact) -> Iterator[str]:
    if findings:
        yield f"### Not tried ({len(findings):,})"
        reasons = Counter(f"{finding.status}: {_reason(finding)}" for finding in findings)
        yield "\n".join(f"- {n:,} {plain(redact(why))}" for why, n in reasons.most_common(10))


def _reason(finding: FindingReport) -> str:
    return ("CRITICAL: " if finding.is_critical_failure else "") + (finding.reason or "")


def _doubt(finding: FindingReport) -> str:
    if finding.written_by:
        return "an agent wrote it"
    return f"{finding.confidence} confidence" if finding.needs_review else ""
