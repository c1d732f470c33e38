"""The dashboard's findings: the latest outcome of each, with its diff and its evidence."""

import itertools
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wfm.checks.evidence import Evidence, no_test_runs
from wfm.dashboard import diffs
from wfm.dashboard.diffs import LEVELS, FileDiff, Note
from wfm.dashboard.fixes import Edit, FixReader
from wfm.dashboard.runs import RunRow, local_details, local_file
from wfm.dashboard.text import ReadErrors
from wfm.engine.findings import WEIGHTS
from wfm.findings.edits.undo import RecordedEdit
from wfm.findings.outcomes import Outcomes
from wfm.findings.records import FAILURES, FULL_FAILURES, Details, Failures
from wfm.findings.review import Review, review_for
from wfm.git import objects
from wfm.git.repo import Repo
from wfm.learning.history import History, ImplementDigest
from wfm.paths import OUTCOMES_FILE
from wfm.runs.index import FinishedRun
from wfm.runs.pending import latest_outcomes
from wfm.text import format_location

MAX_IN_MARKUP = 250
"""For each outcome. The page's script makes the rows of the others when they are asked for."""
MEANINGS = {
    "failed": "tried, and rolled back",
    "held_back": "passed, but untested, and on a branch of their own",
    "manual": "no fix was suggested",
    "reported": "by an analysis, and not yet implemented",
    "stale": "the code had changed",
    "reverted": "landed, and later undone",
    "discarded": "their branch is gone, and HEAD does not have them",
    "resolved": "landed on a branch",
    "skipped": "left out, or no longer needed",
}
"""The outcomes, in the page's order."""

_MAX_RUNS = 20
_MAX_FINDINGS = 50_000
"""No older run is read once this many findings are collected."""
_MAX_DIFFS = 5_000
"""For the findings beyond `MAX_IN_MARKUP`."""
_MAX_EDITS = 40  # More than the lines of a diff on the page can hold.
_LANDED = ("resolved", "held_back")


@dataclass(eq=False)
class FindingRow:
    id: str
    run: str
    status: str
    severity: str
    category: str
    path: str
    location: str
    title: str
    reason: str = ""
    output: str = ""
    test_error: str = ""
    patch: str = ""
    edits: Sequence[Edit] = ()
    """Converted to `patch` only for the findings whose diff is shown."""
    was_committed: bool = False
    evidence: Evidence | None = None
    untested_lines: Sequence[str] = ()
    review: Review | None = None

    @property
    def files(self) -> list[FileDiff]:
        """The diff, with the evidence under its last file."""
        files = diffs.split(self.patch)
        if not (self.was_committed or self.test_error):
            return files
        files = files or [FileDiff(self.path, "")]
        for file in files:
            places = (place.rpartition(":") for place in self.untested_lines)
            numbers = [int(n) for path, _, n in places if path == file.path and n.isdecimal()]
            if numbers or (file is files[-1] and not any(each.notes for each in files)):
                file.notes.append(self._note(numbers))
        if self.review and self.review not in (Review.UNTESTED, Review.LOADED):
            files[-1].notes.append(Note("wait", "To review", self.review.explanation))
        return files

    @property
    def command(self) -> str:
        if self.status not in _LANDED:
            return ""
        id = ["--", self.id] if self.id.startswith("-") else [self.id]
        return shlex.join(["wfm", "revert", "--run", self.run, *id])

    def _note(self, untested: Sequence[int]) -> Note:
        if self.test_error:
            return Note("bad", "Breaks the tests", self.test_error)
        if not self.evidence:
            return Note("plain", "No evidence", "it is not known whether a test runs it")
        tone, meaning = LEVELS[self.evidence]
        if untested:
            meaning = no_test_runs(untested)
        return Note(tone, self.evidence.capitalize(), meaning, marked=untested)


@dataclass(frozen=True)
class FindingsSection:
    by_status: dict[str, list[FindingRow]] = field(default_factory=dict)
    """Those to review first, then by severity, and then the newest."""
    runs_left_out: int = 0
    unlisted: int = 0
    """The findings that a large run of another clone has only counted."""

    @property
    def rows(self) -> Iterator[FindingRow]:
        return itertools.chain.from_iterable(self.by_status.values())

    @property
    def total(self) -> int:
        return sum(map(len, self.by_status.values()))

    @cached_property
    def by_run(self) -> Counter[str]:
        return Counter(row.run for row in self.rows)

    @cached_property
    def to_review(self) -> Counter[tuple[str, str]]:
        """By run and outcome."""
        return Counter((row.run, row.status) for row in self.rows if row.review)

    @property
    def levels(self) -> list[Evidence]:
        present = {row.evidence for row in self.rows}
        return [level for level in LEVELS if level in present]

    def count(self, *statuses: str) -> int:
        return sum(len(self.by_status.get(status, ())) for status in statuses)

    def in_markup(self, status: str) -> list[FindingRow]:
        return self.by_status[status][:MAX_IN_MARKUP]

    def in_data(self, status: str) -> list[FindingRow]:
        return self.by_status[status][MAX_IN_MARKUP:]


def read_findings(
    repo: Repo,
    history: History,
    finished: Mapping[str, FinishedRun],
    runs: Sequence[RunRow],
    errors: ReadErrors,
) -> FindingsSection:
    reader, unread, unlisted = FixReader(repo), list(history.implementations), 0
    found: list[tuple[str, list[FindingRow]]] = []
    while unread and len(found) < _MAX_RUNS and sum(len(f) for _, f in found) < _MAX_FINDINGS:
        folder = finished[(digest := unread.pop()).run]
        with errors.capture(folder.place):
            stored = Outcomes.decode(*_read(repo, folder, OUTCOMES_FILE, OUTCOMES_FILE))
            rows = _implement_findings(reader, folder, digest, stored, errors)
            found.append((digest.began, list(rows)))
            unlisted += sum(each.count for each in stored.unlisted)
    for run in runs:
        with errors.capture(f"run {run.id}"):
            found.append((run.began, list(_analysis_findings(run))))
    found.sort(key=lambda pair: pair[0], reverse=True)
    latest = _latest([rows for _, rows in found])
    ordered = sorted(latest, key=lambda row: (not row.review, -WEIGHTS[row.severity]))
    groups = {status: [row for row in ordered if row.status == status] for status in MEANINGS}
    groups = {status: group for status, group in groups.items() if group}
    section = FindingsSection(groups, len(unread), unlisted)
    more = (row for status in groups for row in section.in_data(status) if row.edits)
    with_diff = [row for status in groups for row in section.in_markup(status)]
    with_diff += itertools.islice(more, _MAX_DIFFS)
    reader.load(edit for row in with_diff for edit in row.edits[:_MAX_EDITS])
    for row in with_diff:
        with errors.capture(f"a diff of run {row.run}"):
            row.patch += reader.patch(row.edits[:_MAX_EDITS])
    return section


def _latest(runs: Sequence[Sequence[FindingRow]]) -> list[FindingRow]:
    """Scans repeat findings. A fix stays, though, when a like finding in its file comes later."""
    latest = set(latest_outcomes(runs))
    rows = (row for run in runs for row in run if row.was_committed or row in latest)
    by_identity: dict[tuple[str, str, str], FindingRow] = {}
    for row in sorted(rows, key=lambda row: row.status in ("skipped", "stale")):
        by_identity.setdefault((row.id, row.path, row.title), row)
    return list(by_identity.values())


def _read(repo: Repo, folder: FinishedRun, name: str, local_name: str) -> tuple[bytes, str]:
    """A file's content and place. This machine's copy has more than the committed one."""
    if path := local_file(repo, folder.run, local_name):
        return path.read_bytes(), str(path)
    blob = folder.blobs.get(name)
    stored = objects.read_blobs(repo.root, [blob])[blob] if blob else None
    return stored or Path(folder.path, name).read_bytes(), f"{folder.place}/{name}"


def _implement_findings(
    reader: FixReader,
    folder: FinishedRun,
    digest: ImplementDigest,
    stored: Outcomes,
    errors: ReadErrors,
) -> Iterator[FindingRow]:
    failures, details = {}, Details()
    with errors.capture(f"{folder.place}/{FAILURES}"):
        attempts = Failures.decode(*_read(reader.repo, folder, FAILURES, FULL_FAILURES)).failures
        failures = {failure.finding_id: failure for failure in attempts}
        details = local_details(reader.repo, folder.run)
    fates = reader.fates(folder, digest, [each for each in stored.outcomes if each.is_committed])
    for outcome in stored.outcomes:
        id, status = outcome.finding_id, outcome.status.value
        if outcome.is_committed:
            waiting = "held_back" if outcome.held_back else "resolved"
            status = {"merged": "resolved", "on_branch": waiting}.get(fates[id], fates[id])
        agent = None if outcome.suggested_fix_used else "agent"
        review = review_for(outcome.evidence, outcome.confidence, agent)
        failure = failures.get(id)
        yield FindingRow(
            id=id,
            run=folder.run,
            status=status,
            severity=outcome.severity.value,
            category=outcome.category,
            path=outcome.file_path or "",
            location=format_location(outcome),
            title=outcome.title,
            reason=outcome.failure_reason or "",
            output=failure.error_detail.partition("\n\n")[2] if failure else "",
            test_error=details.test_errors.get(id, ""),
            patch=failure.attempted_change if failure else "",
            edits=outcome.edits,
            was_committed=outcome.is_committed,
            evidence=outcome.evidence,
            untested_lines=details.untested_lines.get(id, ()),
            review=review if status in _LANDED else None,
        )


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
            status="reported",
            severity=entry["severity"],
            category=entry.get("category", ""),
            path=path,
            location=f"{path}:{line}" if line else path,
            title=entry["title"],
            reason=entry.get("description", ""),
            edits=[RecordedEdit(old=old, new=new, **quoted)] if old and new is not None else (),
        )
