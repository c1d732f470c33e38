"""The dashboard's findings: the latest outcome of each, with its diff."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm import user_dirs
from wfm.dashboard.runs import RunRow
from wfm.dashboard.text import ReadErrors
from wfm.engine.findings import WEIGHTS
from wfm.findings import pull_request
from wfm.findings.edits.positions import to_bytes, to_text
from wfm.findings.edits.undo import EditReference, RecordedEdit
from wfm.findings.outcomes import Outcomes
from wfm.findings.records import FAILURES, FULL_FAILURES, WORKFLOW, Failures
from wfm.git import diff, history, objects
from wfm.git.history import log
from wfm.git.repo import Repo
from wfm.learning.history import History, ImplementDigest
from wfm.paths import OUTCOMES_FILE
from wfm.runs.index import FinishedRun
from wfm.text import format_location

_MAX_RUNS = 20
_MAX_FINDINGS = 50_000
"""No older run is read once this many findings are collected."""
_MAX_SHOWN = 100
"""For each outcome."""
_REPORTED, _REVERTED, _HELD_BACK = "reported", "reverted", "held_back"
_STATUS_ORDER = (
    "failed",
    _HELD_BACK,
    "manual",
    _REPORTED,
    "stale",
    _REVERTED,
    "resolved",
    "skipped",
)

_MAX_EDITS = 40  # More than the lines of a diff on the page can hold.
_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+).*")


@dataclass
class FindingRow:
    id: str
    run: str
    began: str
    status: str
    severity: str
    category: str
    location: str
    title: str
    reason: str = ""
    output: str = ""
    patch: str = ""
    edits: Sequence[EditReference | RecordedEdit] = ()
    """Converted to `patch` only for the findings that are shown."""
    by_agent: bool = False
    evidence: str = ""


@dataclass(frozen=True)
class FindingsSection:
    by_status: dict[str, list[FindingRow]]
    """Sorted by severity, and then newest first."""
    runs_left_out: int = 0

    @property
    def total(self) -> int:
        return sum(map(len, self.by_status.values()))

    def shown(self, status: str) -> list[FindingRow]:
        return self.by_status.get(status, [])[:_MAX_SHOWN]

    def count(self, status: str) -> int:
        return len(self.by_status.get(status, ()))


def read_findings(
    repo: Repo,
    history: History,
    finished: Mapping[str, FinishedRun],
    runs: Sequence[RunRow],
    errors: ReadErrors,
) -> FindingsSection:
    found: list[FindingRow] = []
    unread = list(history.implementations)
    while (
        unread
        and len(history.implementations) - len(unread) < _MAX_RUNS
        and len(found) < _MAX_FINDINGS
    ):
        folder = finished[(digest := unread.pop()).run]
        with errors.capture(folder.place):
            reverted = _reverted_ids(repo, digest)
            found += _implement_findings(repo, folder, digest.began, reverted, errors)
    for run in runs:
        with errors.capture(f"run {run.id}"):
            found += list(_analysis_findings(run))
    by_severity = sorted(_latest_outcomes(found), key=lambda finding: -WEIGHTS[finding.severity])
    groups = {status: [f for f in by_severity if f.status == status] for status in _STATUS_ORDER}
    findings = FindingsSection(
        {status: group for status, group in groups.items() if group}, len(unread)
    )
    shown = [finding for status in _STATUS_ORDER for finding in findings.shown(status)]
    references = [e for f in shown for e in f.edits[:_MAX_EDITS] if isinstance(e, EditReference)]
    ids = {id for e in references for id in (e.blob, e.removed and e.removed.blob) if id}
    blobs = objects.read_blobs(repo.root, [id for id in ids if id.isalnum()])
    for finding in shown:
        with errors.capture(f"a diff of run {finding.run}"):
            edits = (_with_text(edit, blobs) for edit in finding.edits[:_MAX_EDITS])
            finding.patch += "".join(map(_patch_of, filter(None, edits)))
    return findings


def _with_text(edit: EditReference | RecordedEdit, blobs: dict[str, bytes]) -> RecordedEdit | None:
    """Resolve an edit to its text, or return `None` if this clone lacks its blobs."""
    if isinstance(edit, RecordedEdit):
        return edit
    window, removed = edit.window(blobs.get(edit.blob or ""), None), edit.removed
    old = removed.read([blobs.get(removed.blob or "", b"")], search=False) if removed else None
    return None if window is None or (removed and old is None) else edit.with_text(window, old)


def _latest_outcomes(findings: Sequence[FindingRow]) -> Iterator[FindingRow]:
    """Keep each finding's latest outcome. Scans repeat findings, and reports reuse ids."""
    tried: set[tuple[str, str, str]] = set()
    settled: set[tuple[str, str]] = set()
    reported: set[tuple[str, str]] = set()
    for finding in sorted(findings, key=lambda finding: finding.began, reverse=True):
        what = (finding.location.partition(":")[0], finding.title)
        if finding.status != _REPORTED:
            is_new = (finding.id, *what) not in tried
            tried.add((finding.id, *what))
            settled.add(what)
        else:  # Not by id, since a workflow plan renumbers its workflows' findings.
            is_new = what not in settled and (finding.location, finding.title) not in reported
            reported.add((finding.location, finding.title))
        if is_new:
            yield finding


def _reverted_ids(repo: Repo, digest: ImplementDigest) -> set[str]:
    """The ids of the fixes that `wfm revert` or `git revert` took out, here or on the branch."""
    branches = [f"refs/heads/{name}" for name in (digest.branch, digest.untested_branch) if name]
    tips = (repo.head, *branches) if branches else ()
    touched, ids = functools.partial(history.changed_files, repo.root), set[str]()
    for tip in filter(None, tips):
        since = log(repo.root, tip, without=filter(None, [digest.base]))
        # Another run's findings may have the same ids.
        own = [each for each in since if digest.run in (each.trailers("Wfm-Run") or [digest.run])]
        ids |= pull_request.find_reverts(own, touched, named_by="Wfm-Finding").fixes
    return ids


def _implement_findings(
    repo: Repo, folder: FinishedRun, began: str, reverted: set[str], errors: ReadErrors
) -> list[FindingRow]:
    def file(name: str, local_name: str) -> tuple[bytes, str]:
        """This machine's copy has more than the committed one."""
        for sessions in user_dirs.runs_directories(repo.common_dir):
            if (path := sessions / WORKFLOW / folder.run / local_name).is_file():
                return path.read_bytes(), str(path)
        blob = folder.blobs.get(name)
        stored = objects.read_blobs(repo.root, [blob])[blob] if blob else None
        return stored or Path(folder.path, name).read_bytes(), f"{folder.place}/{name}"

    failures = {}
    with errors.capture(f"{folder.place}/{FAILURES}"):
        stored_failures = Failures.decode(*file(FAILURES, FULL_FAILURES)).failures
        failures = {failure.finding_id: failure for failure in stored_failures}
    findings = []
    for outcome in Outcomes.decode(*file(OUTCOMES_FILE, OUTCOMES_FILE)).outcomes:
        failure, reason = failures.get(outcome.finding_id), outcome.failure_reason or ""
        status = _HELD_BACK if outcome.held_back else outcome.status.value
        findings.append(
            FindingRow(
                id=outcome.finding_id,
                run=folder.run,
                began=began,
                status=_REVERTED if outcome.finding_id in reverted else status,
                severity=outcome.severity.value,
                category=outcome.category,
                location=format_location(outcome),
                title=outcome.title,
                reason=reason,
                output=failure.error_detail.partition("\n\n")[2] if failure else "",
                patch=failure.attempted_change if failure else "",
                edits=outcome.edits,
                by_agent=outcome.is_committed and not outcome.suggested_fix_used,
                evidence=outcome.evidence or "",
            )
        )
    return findings


def _analysis_findings(run: RunRow) -> Iterator[FindingRow]:
    """Yield the findings that a completed analysis reported."""
    if not (run.state and run.state.workflow.kind == "analysis" and run.status == "completed"):
        return
    for entry in run.state.ledger.active:
        path, line = entry["file_path"], entry.get("line_start")
        old, new = entry.get("current_code"), entry.get("suggested_fix")
        quoted = {"path": path, "line": line or 1, "before": "", "after": "\n", "distinct": False}
        yield FindingRow(
            id=entry["id"],
            run=run.id,
            began=run.began,
            status=_REPORTED,
            severity=entry["severity"],
            category=entry.get("category", ""),
            location=f"{path}:{line}" if line else path,
            title=entry["title"],
            reason=entry.get("description", ""),
            edits=[RecordedEdit(old=old, new=new, **quoted)] if old and new is not None else (),
        )


def _patch_of(edit: RecordedEdit) -> str:
    """Render an edit as a diff. It holds only part of the file, so line numbers are offset."""
    old, new = (
        None if text is None else to_bytes(edit.before + text + edit.after)
        for text in (edit.old, edit.new)
    )
    made = to_text(diff.patch(edit.path, old, new))
    return _HUNK.sub(lambda hunk: f"@@ +{edit.line + max(int(hunk[1]), 1) - 1} @@", made)
