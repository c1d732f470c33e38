"""The work that finished runs have left to a person: unmerged branches and open findings.

It is read from the runs' records as plain JSON, so that the memory bank can name it. A damaged
record is passed over here; `wfm check` reports it.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from wfm import cache, symlinks, user_dirs
from wfm.errors import InputError
from wfm.git import history, objects, refs
from wfm.git.merge import merge_text
from wfm.git.repo import Repo
from wfm.paths import FINDINGS_FILE, OUTCOMES_FILE, SESSIONS_PATH, is_run_record
from wfm.readers import decode, is_readable, read_file
from wfm.redaction.redact import MASK
from wfm.runs import index, log
from wfm.runs.index import FinishedRun
from wfm.runs.locations import branch_for
from wfm.text import one_line
from wfm.version import decode_record

MAX_RUNS = 20
"""Findings come from this many of the latest runs, and from any other run of the same days."""
MAX_BRANCHES, MAX_FINDINGS = 20, 500

_REPORTS = (FINDINGS_FILE, OUTCOMES_FILE)
_NEWEST_FORMAT = 3
_SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")
_OPEN_STATUSES = ("reported", "failed", "manual")
_MASKED = re.compile(rf"{re.escape(MASK[:-1])}[:\w]*\]")
_MAX_LISTED, _WIDTH = 200, 200


class UnmergedBranch(NamedTuple):
    name: str
    run: str
    request: str
    """What a workflow's run was asked for. It is empty for `wfm implement`."""
    subjects: list[str]
    """Of the commits that change more than wfm's records, oldest first."""
    paths: list[str]
    added_commits: int = 0
    """How many of its commits wfm did not make, so that no check has seen them."""


class OpenFinding(NamedTuple):
    id: str
    run: str
    status: str
    """`reported` by an analysis, or `failed` or `manual` in `wfm implement`."""
    severity: str
    path: str
    line: int | None
    title: str
    reason: str
    """Why it was not fixed, if that was tried."""


class _Outcome(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def status(self) -> str: ...


_OutcomeT = TypeVar("_OutcomeT", bound=_Outcome)


class PendingWork(NamedTuple):
    branches: list[UnmergedBranch]
    """Newest first."""
    findings: list[OpenFinding]
    """The most severe first."""


def pending_work(repo: Repo) -> PendingWork:
    """A finding is open until a later run fixes it, or its code is no longer in its file."""
    folders = [repo.root / SESSIONS_PATH, *user_dirs.runs_directories(repo.common_dir)]
    key = [repo.ref_state(), [cache.tree_signatures(folder, depth=2) for folder in folders]]
    file = user_dirs.cache_directory(repo.git_dir) / "pending.json"
    branches, quoted = cache.cached(file, key, lambda: _read_records(repo))
    findings = [(OpenFinding(*fields), quote) for fields, quote in quoted]
    texts = {path: _current_text(repo, path) for path in {finding.path for finding, _ in findings}}
    return PendingWork(
        [UnmergedBranch(*fields) for fields in branches],
        [finding for finding, quote in findings if _has_quote(texts[finding.path], quote)],
    )


def latest_outcomes(runs: Iterable[Sequence[_OutcomeT]]) -> Iterator[_OutcomeT]:
    """Of each run's findings, newest run first, those that no later run has met again."""
    seen: set[tuple[str, str]] = set()
    for findings in runs:
        # Not by id, since reports reuse them. A skipped finding was not tried, so it is as before.
        latest = [each for each in findings if (each.path, each.title) not in seen]
        seen.update((each.path, each.title) for each in latest if each.status != "skipped")
        yield from latest


def _read_records(repo: Repo) -> tuple[list[UnmergedBranch], list[tuple[OpenFinding, str]]]:
    runs = sorted(index.finished_runs(repo), key=_day, reverse=True)
    return [*itertools.islice(_branches(repo, runs), MAX_BRANCHES)], _findings(repo, runs)


def _day(run: FinishedRun) -> str:
    return run.run.partition("_")[0]


def _newest_first(
    repo: Repo, runs: Sequence[FinishedRun], names: Sequence[str] = ()
) -> list[tuple[FinishedRun, dict[str, Any], dict[str, bytes]]]:
    """Each run with the data of its first and last events, and with its files of these names."""
    found = []
    for run, files in zip(runs, index.read_finished(repo, runs, names), strict=True):
        with contextlib.suppress(InputError):
            events = log.scan_events(files, "began", "started", "stands", "finished")
            if events:
                found.append((events[-1].at, run, events[0].data | events[-1].data, files))
    return [row[1:] for row in sorted(found, key=lambda row: row[0], reverse=True)]


def _branches(repo: Repo, runs: Sequence[FinishedRun]) -> Iterator[UnmergedBranch]:
    if not (repo.head and (unmerged := refs.unmerged_branches(repo.root))):
        return
    merged = [repo.head, *([f"refs/heads/{repo.default_branch}"] if repo.default_branch else [])]
    with_branch = [
        run
        for run in runs
        if _has(run, OUTCOMES_FILE) or branch_for(run.workflow, run.run) in unmerged
    ]
    for run, facts, _ in _newest_first(repo, with_branch):
        names = [facts.get("branch"), facts.get("untested_branch")]
        if "request" in facts:
            names = [branch_for(run.workflow, run.run)] * (facts.get("status") == "completed")
        for name in (name for name in map(str, names) if name in unmerged):
            commits = history.log(repo.root, tip := f"refs/heads/{name}", without=merged)
            if not (run.run in name or any(run.run in commit.message for commit in commits)):
                continue  # The name has been given to other work since.
            unmerged.remove(name)
            subjects, paths = _changes(repo, commits)
            # git does not see a squash as a merge, but it brings the run's id or its record.
            is_squashed = name != facts.get("untested_branch") and (
                (repo.root / run.place).is_dir()
                or history.log(repo.root, repo.head, without=[tip], containing=run.run)
            )
            if commits and not (is_squashed or _head_has_changes(repo, commits, paths)):
                request = one_line(str(facts.get("request", "")), _WIDTH)
                added = sum(not commit.trailers("Wfm-Run") for commit in commits)
                yield UnmergedBranch(name, run.run, request, subjects, paths, added)


def _head_has_changes(repo: Repo, commits: Sequence[history.LogEntry], paths: list[str]) -> bool:
    """Whether merging the commits would leave these files as they are."""
    assert repo.head
    sides = (f"{commits[0].id}^", repo.head, commits[-1].id)
    for path in sorted(history.changed_files(repo.root, *sides[1:]) & set(paths)):
        entries = objects.look_up(repo.root, [(side, path) for side in sides])
        ids = [entries[side, path].id for side in sides if (side, path) in entries]
        if len(set(ids)) < len(sides):
            return False
        blobs = objects.read_blobs(repo.root, ids)
        ancestor, ours, theirs = (blobs.get(id, b"") for id in ids)
        if merge_text(ancestor, ours, theirs) != (ours, True):
            return False
    return True


def _has(run: FinishedRun, name: str) -> bool:
    return name in run.sizes or bool(run.blobs.get(name))


def _changes(repo: Repo, commits: Sequence[history.LogEntry]) -> tuple[list[str], list[str]]:
    changes = history.changes_in(repo.root, [commit.id for commit in commits], [])
    changes = [change for change in changes if not is_run_record(change.path)]
    changing = {change.commit for change in changes}
    subjects = [one_line(commit.subject, _WIDTH) for commit in commits if commit.id in changing]
    return subjects[:_MAX_LISTED], sorted({change.path for change in changes})[:_MAX_LISTED]


def _findings(repo: Repo, runs: Sequence[FinishedRun]) -> list[tuple[OpenFinding, str]]:
    """The findings whose latest outcome leaves them open, each with the code that it is about."""
    runs = [run for run in runs if any(_has(run, name) for name in _REPORTS)]
    runs = [run for run in runs if _day(run) >= _day(runs[:MAX_RUNS][-1])]
    by_run, quotes, bases = [], dict[OpenFinding, str](), {}
    for run, facts, files in _newest_first(repo, runs, _REPORTS):
        rows = dict(row for name in _REPORTS if name in files for row in _rows(run, files[name]))
        by_run.append(list(rows))
        quotes |= rows
        bases[run.run] = str(facts.get("base"))
    latest = latest_outcomes(by_run)
    found = [(f, quotes[f], bases[f.run]) for f in latest if f.status in _OPEN_STATUSES]
    found = sorted(found, key=lambda row: _SEVERITIES.index(row[0].severity))[:MAX_FINDINGS]
    lines = _lines_at(repo, {(base, f.path) for f, quote, base in found if not quote})
    return [
        (f, quote or "".join(lines.get((base, f.path), [])[(f.line or 0) - 1 : f.line or 0]))
        for f, quote, base in found
    ]


def _rows(run: FinishedRun, data: bytes) -> list[tuple[OpenFinding, str]]:
    def read(row: dict[str, Any]) -> tuple[OpenFinding, str]:
        finding = OpenFinding(
            id=one_line(str(row.get("finding_id") or row["id"]), _WIDTH),
            run=run.run,
            status="resolved" if row.get("held_back") else str(row.get("status", "reported")),
            severity=_SEVERITIES[_SEVERITIES.index(row["severity"])],
            path=str(row["file_path"] or ""),
            line=row["line_start"] and int(row["line_start"]),
            title=one_line(str(row["title"]), _WIDTH),
            reason=one_line(str(row.get("failure_reason") or ""), _WIDTH),
        )
        return finding, str(row.get("current_code") or "")

    def read_all(record: dict[str, Any]) -> list[tuple[OpenFinding, str]]:
        return [read(dict(row)) for row in record.get("outcomes", record.get("findings", []))]

    try:
        return decode_record(data, run.place, read_all, _NEWEST_FORMAT)
    except InputError:
        return []


def _lines_at(repo: Repo, places: set[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    """The lines of each pair of a commit and a file that this clone has."""
    entries = objects.look_up(repo.root, (place for place in places if objects.is_id(place[0])))
    blobs = objects.read_blobs(repo.root, {entry.id for entry in entries.values()})
    return {place: decode(blobs[entry.id]).split("\n") for place, entry in entries.items()}


def _current_text(repo: Repo, path: str) -> str | None:
    """The file without its white space, or None if the work tree has no such file."""
    file = repo.root / path
    if path.startswith("/") or ".." in path.split("/") or "\0" in path:
        return None
    with contextlib.suppress(OSError, InputError):
        if symlinks.is_link_free(repo.root, path) and is_readable(file):
            return "".join(decode(read_file(file, path)).split())
    return None


def _has_quote(text: str | None, quote: str) -> bool:
    return text is not None and all(part in text for part in _MASKED.split("".join(quote.split())))
