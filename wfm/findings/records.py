"""The files that a run of `implement` leaves, and reading them back."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from wfm import user_dirs
from wfm.base_models import Record, compacted
from wfm.checks.evidence import Evidence
from wfm.findings import summary
from wfm.findings.commit import ScratchCommit
from wfm.findings.contents import Contents
from wfm.findings.edits import undo
from wfm.findings.edits.positions import to_bytes, to_text
from wfm.findings.edits.splices import Splice
from wfm.findings.edits.undo import EditReference, RecordedEdit
from wfm.findings.outcomes import FindingOutcome, Outcomes, OutcomesEncoder
from wfm.findings.passes import Pass
from wfm.findings.redact import RecordRedactor
from wfm.findings.report import FindingReport, Problem, Report
from wfm.findings.tracker import ErrorType, FindingTracker, Status, TrackedFinding
from wfm.git.objects import files_at
from wfm.git.repo import Repo
from wfm.paths import OUTCOMES_FILE, SESSIONS_PATH, STATUS_FILE
from wfm.redaction.redact import Redactor
from wfm.runs.log import RunWriter, read_events
from wfm.runs.status_page import inline
from wfm.text import format_location, join_first

WORKFLOW = "implement"
FAILURES = "implementation_failures.json"
ACCEPTED = ".accepted.json"
FULL_FAILURES = ".failures.json"
"""The failures with the checks' output and the whole patches. It is never committed."""
DETAILS = ".details.json"
DRAFTS = ".drafts.json"
_MAX_FLAKY = 10
_MAX_LISTED = 100
"""A run with more findings commits short forms of its outcomes and of its page."""
_MAX_IN_SECTION = 20
_SHORT = ".short."
"""The prefix of a local file that is committed in place of the one that it names."""


class FailedAttempt(BaseModel):
    finding_id: str
    attempted_change: str
    error_type: ErrorType | None
    error_detail: str
    file_state_hash: str | None


class Failures(Record):
    failures: list[FailedAttempt]


class Details(Record):
    """What a run's report says and its record does not. It is never committed."""

    problem: Problem | None = None
    untested_lines: dict[str, list[str]] = Field(default_factory=dict)
    """By finding, as `path:line`."""
    test_errors: dict[str, str] = Field(default_factory=dict)
    """By finding, the tests that it fails and the first one's error."""


class AcceptedChecks(Record):
    """The commands that someone accepted on this machine. It is never committed."""

    verify: list[str]
    allow_failing: bool
    setup: list[str]
    copy_files: list[str]
    own: dict[str, str]
    """Each finding's `verify_command`."""
    without_linters: tuple[str, ...] = ()
    """Those of `verify` that ran with their linters turned off."""


@dataclass(frozen=True)
class PastRun:
    id: str
    base: str
    finished_at: str
    branch: str | None
    untested_branch: str | None
    outcomes: dict[str, FindingOutcome]
    checks: AcceptedChecks | None

    def outcome(self, finding_id: str) -> FindingOutcome | None:
        in_any_case = (o for id, o in self.outcomes.items() if id.lower() == finding_id.lower())
        return self.outcomes.get(finding_id) or next(in_any_case, None)

    def of_rule(self, rule: str) -> list[FindingOutcome]:
        return [each for each in self.outcomes.values() if each.category.lower() == rule.lower()]


def write(
    writer: RunWriter,
    report: Report,
    tracker: FindingTracker,
    edits: dict[str, list[RecordedEdit]],
    record_redactor: RecordRedactor,
    redact: Redactor,
) -> None:
    record_redactor.note_landed_edits(edits)
    public, base = record_redactor.report(report, redact), record_redactor.base
    shown, failed = (
        {finding.id: finding for finding in public.findings},
        tracker.having(Status.FAILED),
    )
    full = [_failure(e, redact(e.reason or ""), e.output, e.patch) for e in failed]
    failures = [
        _failure(e, shown[e.id].reason, shown[e.id].output, record_redactor.patch(e, redact))
        for e in failed
    ]
    relative, encoder = functools.cache(redact.relative), OutcomesEncoder()
    outcomes = (_outcome(e, shown[e.id], edits.get(e.id, []), base, relative) for e in tracker)
    writer.write(FULL_FAILURES, Failures(failures=full).encode())
    writer.write(FAILURES, Failures(failures=failures).encode())
    writer.write(DETAILS, _details(report).encode(indent=None))
    writer.write(OUTCOMES_FILE, encoder.whole(outcomes))
    if len(shown) > _MAX_LISTED:
        writer.write(_SHORT + OUTCOMES_FILE, encoder.packed())
        writer.write(_SHORT + STATUS_FILE, _encode(_status_page(public, redact, _MAX_IN_SECTION)))
    writer.write(STATUS_FILE, _encode(_status_page(public, redact, len(shown))))


def files_to_commit(writer: RunWriter) -> dict[str, bytes]:
    """The run's record, by path. Hidden files are for this machine only."""
    files = {}
    for file in sorted(writer.directory.glob("[!.]*")):
        source = short if (short := file.with_name(_SHORT + file.name)).exists() else file
        files[f"{writer.tracked_directory}/{file.name}"] = source.read_bytes()
    return files


def recorded_edits(
    passes: Sequence[Pass], tip: ScratchCommit, first_step: int = 0
) -> dict[str, list[RecordedEdit]]:
    """For each finding that landed, the edits that `revert` must take out.

    `first_step` is the number of passes that come before these.
    """
    blobs = files_at(tip.contents.repo.root, tip.id)
    edits: defaultdict[str, list[RecordedEdit]] = defaultdict(list)
    for step, done in enumerate(passes, first_step):
        made = {
            s: compacted(
                _recorded(s, done, step, passes[-1].after, tip.contents, blobs.get(s.path))
            )
            for s in done.places
        }
        for fix in done.landed:
            own = [made[splice] for splice in fix.splices]
            edits.update(dict.fromkeys(fix.ids, own))
    return edits


def past_runs(repo: Repo, commit: str, names: Sequence[str]) -> list[PastRun]:
    """The runs that mention these ids or rules, newest first, whether local or in `commit`."""
    folders: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    prefix = f"{SESSIONS_PATH}/{WORKFLOW}/"
    tracked = [path for path in repo.files_at(commit) if path.startswith(prefix)]
    for path, data in repo.read(commit, tracked).items():
        run, _, name = path.removeprefix(prefix).partition("/")
        if name != ACCEPTED:  # A repository cannot accept commands on anyone's behalf.
            folders[run][name] = data
    for local in user_dirs.runs_directories(repo.common_dir):
        for file in (local / WORKFLOW).glob("*/*"):
            folders[file.parent.name][file.name] = file.read_bytes()
    # Only those that mention it, so that a damaged record of another run is not in the way.
    mentions = [json.dumps(name).lower().encode() for name in names]
    texts = ((id, files.get(OUTCOMES_FILE, b"").lower()) for id, files in folders.items())
    runs = (_past_run(id, folders[id]) for id, text in texts if any(m in text for m in mentions))
    return sorted(runs, key=lambda run: run.finished_at, reverse=True)


def _details(report: Report) -> Details:
    return Details(
        problem=report.error,
        untested_lines={f.id: f.untested_lines for f in report.findings if f.untested_lines},
        test_errors={
            f.id: f"{join_first(f.failing_tests, 3)}: {f.test_error}"
            for f in report.findings
            if f.test_error
        },
    )


def _encode(lines: Iterator[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode(errors="replace") for line in lines)


def _status_page(report: Report, redact: Redactor, limit: int) -> Iterator[str]:
    """`limit` is the most findings that a section lists."""
    landed, held = report.having(Status.RESOLVED), report.held_back
    yield f"# Run {report.run}\n"
    yield f"- Outcome: {report.outcome.replace('_', ' ')}"
    if landed:
        yield f"- Landed: {summary.fixes_by_evidence(landed)}"
    if held:
        yield f"- Held back: {summary.fixes_by_evidence(held)}"
    yield f"- Base: {report.base}"
    if report.verify_runs or report.verified:
        yield f"- Checks: {summary.cost(report)}"
    if report.flaky_tests:
        yield f"- Flaky: {inline(join_first(report.flaky_tests, _MAX_FLAKY))}"
    if report.plan and report.plan.agent:
        used = f" ({report.usage.describe()})" if report.usage else ""
        yield f"- Agent: {inline(redact(report.plan.agent))}{used}"
    if report.error:
        yield f"- Problem: {inline(redact(report.error.message))}"
    yield from _listing(report, redact, limit)


def _listing(report: Report, redact: Redactor, limit: int) -> Iterator[str]:
    for title, findings in _sections(report):
        if findings:
            yield f"\n## {inline(redact(title))} ({len(findings):,})\n"
        for finding in findings[:limit]:
            aside = f" ({note})" if (note := _note(finding)) else ""
            line = f"{finding.id} {format_location(finding)}: {finding.title}{aside}"
            yield f"- {inline(redact(line))}"
        if findings[limit:]:
            yield f"- and {len(findings) - limit:,} more"


def _sections(report: Report) -> Iterator[tuple[str, list[FindingReport]]]:
    """Every finding once, with those that need a person first."""
    yield "Failed", report.having(Status.FAILED)
    yield f"Held back on {report.untested_branch}", report.held_back
    for review, findings in summary.to_review(report):
        yield f"Resolved, to review: {review.explanation}", findings
    yield "Stale", report.having(Status.STALE)
    yield "Manual", report.having(Status.MANUAL)
    yield "Resolved", [f for f in report.having(Status.RESOLVED) if not f.review]
    yield "Skipped", [f for f in report.having(Status.SKIPPED) if not f.held_back]


def _note(finding: FindingReport) -> str | None:
    if finding.status is Status.FAILED:
        return summary.why_rolled_back(finding)
    if finding.held_back or finding.evidence is Evidence.UNTESTED:
        return summary.why_untested(finding)
    return finding.evidence or finding.reason


def _recorded(
    splice: Splice, done: Pass, step: int, intended: Contents, published: Contents, blob: str | None
) -> RecordedEdit:
    """Record an edit as it is in the published file, unless a later fix has rewritten it."""
    path, place = splice.path, done.places[splice]
    fixed, last, final = done.after[path], intended[path], published[path]
    if fixed is not None and last is not None and final is not None:
        kept = undo.follow(fixed, last, place)
        if found := kept and undo.follow(last, final, kept, reformatted=True):
            fixed, place = final, (0, len(final)) if done.before[path] is None else found
    edit = undo.record(splice, done.before[path], fixed, place, blob=blob, step=step)
    written = to_text(splice.new or b"")
    is_intact = fixed == final and edit.new == written
    return edit if is_intact else edit.model_copy(update={"written": written})


def _past_run(id: str, files: dict[str, bytes]) -> PastRun:
    folder = f"{SESSIONS_PATH}/{WORKFLOW}/{id}"
    outcomes = Outcomes.decode(files[OUTCOMES_FILE], f"{folder}/{OUTCOMES_FILE}").outcomes
    events = {event.kind: event for event in read_events(files, folder)}
    first, last = events.get("started"), events.get("finished")
    return PastRun(
        id=id,
        base=str(first.data.get("base")) if first else "",
        finished_at=last.at if last else "",
        branch=last.data.get("branch") if last else None,
        untested_branch=last.data.get("untested_branch") if last else None,
        outcomes={outcome.finding_id: outcome for outcome in outcomes},
        checks=AcceptedChecks.decode(files[ACCEPTED], ACCEPTED) if ACCEPTED in files else None,
    )


def _failure(
    entry: TrackedFinding, reason: str | None, output: str | None, patch: str
) -> FailedAttempt:
    return FailedAttempt(
        finding_id=entry.id,
        attempted_change=patch,
        error_type=entry.error_type,
        error_detail="\n\n".join(filter(None, [reason, output])),
        file_state_hash=entry.file_hash,
    )


def _outcome(
    entry: TrackedFinding,
    shown: FindingReport,
    edits: list[RecordedEdit],
    base: Contents,
    relative: Callable[[str], str],
) -> FindingOutcome:
    finding, succeeded = entry.finding, entry.status is Status.RESOLVED
    edits = list(dict.fromkeys(edits)) if edits[1:] else edits
    sizes = (max(len(to_bytes(text or "").splitlines()) for text in (e.old, e.new)) for e in edits)
    return FindingOutcome(
        finding_id=finding.id,
        source_workflow=finding.source_workflow,
        category=finding.category,
        severity=finding.severity,
        confidence=finding.confidence,
        file_path=finding.file_path and relative(finding.file_path),
        line_start=finding.line_start,
        title=shown.title,
        status=entry.status or Status.SKIPPED,
        succeeded=succeeded,
        attempts=entry.attempts,
        failure_reason=entry.reason and shown.reason,
        time_to_implement_ms=round(1000 * entry.edit_seconds),
        verification_time_ms=round(1000 * entry.verify_seconds),
        lines_changed=sum(sizes),
        suggested_fix_used=(succeeded or entry.is_held_back) and not entry.written_by,
        fix_modified=entry.fix_modified,
        caused_regression=entry.error_type is ErrorType.VERIFICATION_FAILED
        or (entry.regressed and entry.answer > 0),
        evidence=entry.evidence,
        held_back=entry.is_held_back,
        edits=[
            EditReference.to(e, base[e.path] or b"", base.repo.blob_id(base.base, e.path))
            for e in edits
        ],
    )
