"""Finds runs, and summarises them without replaying their logs, which is too slow for a hook.

Functions that take a `Repo` see the checkout's runs and the headless runs on their own branches.
Those that take a root see only the runs under that folder.
"""

import contextlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wfm import symlinks, user_dirs
from wfm.git import history, objects
from wfm.git.repo import Repo
from wfm.locks import lock_if_free
from wfm.paths import OUTCOMES_FILE, SESSIONS_PATH, STATUS_FILE, is_run_record
from wfm.runs import log
from wfm.runs.locations import RunLocation, headless_runs
from wfm.version import NewerFormatError

FINAL_STATUSES = ("completed", "failed", "aborted")


@dataclass(frozen=True)
class RunSummary:
    run: str
    workflow: str
    status: str
    phase: str | None
    request: str
    parent: str | None
    branch: str | None
    began: str

    @property
    def is_over(self) -> bool:
        return self.status in FINAL_STATUSES

    @property
    def next_command(self) -> str:
        return f"{'resume' if self.status == 'paused' else 'next'} --run {self.run}"

    def describe(self) -> str:
        where = f" at {self.phase}" if self.phase else ""
        return f"{self.workflow} {self.run} is {self.status}{where}"


@dataclass(frozen=True)
class FoundRun:
    folder: Path
    location: RunLocation | None
    """None for a run in the checkout itself."""


@dataclass
class FinishedRun:
    """The files of a workflow run or an `implement` run, on disk or on one of wfm's branches."""

    workflow: str
    run: str
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each file on disk."""
    path: str = ""
    blobs: dict[str, str | None] = field(default_factory=dict)
    """The blob of each file that a branch has added, or None if the branch has deleted it."""

    @property
    def place(self) -> str:
        return f"{SESSIONS_PATH}/{self.workflow}/{self.run}"

    @property
    def is_closed(self) -> bool:
        return STATUS_FILE in self.sizes or bool(self.blobs.get(STATUS_FILE))

    @property
    def signature(self) -> str:
        """A key that changes when the log grows, as when a failed run is retried."""
        parts = sorted((self.sizes | self.blobs).items())
        return " ".join(str(value) for name, value in parts if _is_log_or_outcomes(name))


# Runs in the checkout and on their own branches


def find(repo: Repo, name: str) -> FoundRun | None:
    """Find a run by any name that `folders_named` accepts."""
    own = [FoundRun(folder, None) for folder in folders_named(repo.root, name)]
    if own and (own[0].folder / STATUS_FILE).exists():
        return own[0]
    others = [FoundRun(f, at) for at in headless_runs(repo) for f in folders_named(at.root, name)]
    # A branch also has the runs that were committed before it was created.
    on_own_branch = [f for f in others if f.location and f.location.run == f.folder.name]
    return next(iter([*on_own_branch, *own, *others]), None)


def all_runs(repo: Repo, limit: int | None = None) -> list[RunSummary]:
    """Every workflow run, newest first."""
    return _with_headless(repo, lambda root: runs_in(root, limit))[:limit]


def open_runs(repo: Repo) -> list[RunSummary]:
    """The top-level runs that are not over, newest first."""
    return _with_headless(repo, open_runs_in)


def latest(repo: Repo) -> list[RunSummary]:
    """The most recent top-level runs, newest first."""
    return _with_headless(repo, latest_in)


def open_runs_on_branch(repo: Repo) -> list[RunSummary]:
    """The current branch's open runs, or else the default branch's: people often branch later."""
    runs = open_runs_in(repo.root)
    own = [summary for summary in runs if summary.branch == repo.branch]
    return own or [summary for summary in runs if summary.branch == repo.default_branch]


def finished_runs(repo: Repo) -> list[FinishedRun]:
    """Every run that may have ended: in the checkout, on wfm's branches, or on this machine.

    A run that fails on its branch has no status page there, so only its log can tell.
    """
    found = {run.run: run for run in _on_disk(_workflow_folders(repo.root))}
    for (workflow, id), blobs in _on_branches(repo).items():
        if not (run := found.setdefault(id, FinishedRun(workflow, id))).is_closed:
            run.blobs = blobs
    # An `implement` run that landed nothing has no branch.
    for sessions in user_dirs.runs_directories(repo.common_dir):
        for run in _on_disk(_subfolders(sessions)):
            found.setdefault(run.run, run)
    return [run for run in found.values() if run.is_closed or run.blobs]


def read_finished(
    repo: Repo, runs: Sequence[FinishedRun], names: Container[str] = (OUTCOMES_FILE,)
) -> Iterator[dict[str, bytes]]:
    """Each run's log segments and its files with these names, with one git process for all."""

    def is_wanted(name: str) -> bool:
        return name in names or log.is_segment(name)

    ids = [id for run in runs for name, id in run.blobs.items() if id and is_wanted(name)]
    blobs = objects.read_blobs(repo.root, ids)
    for run in runs:
        on_disk = filter(is_wanted, run.sizes)
        files = {name: Path(run.path, name).read_bytes() for name in on_disk}
        yield files | {name: blobs[id] for name, id in run.blobs.items() if id and id in blobs}


# Runs under one root


def runs_in(root: Path, limit: int | None = None) -> list[RunSummary]:
    """Every workflow run, newest first."""
    return [*itertools.islice(itertools.chain.from_iterable(_by_day(root)), limit)]


def open_runs_in(root: Path) -> list[RunSummary]:
    """The top-level runs that are not over, newest first."""
    return [summary for summary in _summarize_all(unfinished_folders(root)) if not summary.parent]


def latest_in(root: Path) -> list[RunSummary]:
    """The top-level runs of the last day on which one began."""
    for same_day in _by_day(root):
        if found := [summary for summary in same_day if not summary.parent]:
            return found
    return []


def unfinished_folders(root: Path) -> Iterator[str]:
    for workflow in _workflow_folders(root):
        # There may be thousands. Paths relative to the parent save a third of the time.
        parent = os.open(workflow, os.O_RDONLY)
        try:
            names = os.listdir(parent)  # noqa: PTH208
            lacking = [n for n in names if not os.access(f"{n}/{STATUS_FILE}", 0, dir_fd=parent)]
        finally:
            os.close(parent)
        yield from filter(_is_real_folder, (f"{workflow}/{name}" for name in lacking))


def folders_named(root: Path, name: str) -> list[Path]:
    """`name` is a run's id, the random part of its id, its folder or its branch."""
    name = re.sub(r"^\w+-(?=\d{4}-)", "", name.strip().rstrip("/").rpartition("/")[2].lower())
    found = (
        f"{workflow}/{id}"
        for workflow in _workflow_folders(root)
        for id in os.listdir(workflow)  # noqa: PTH208 - `Path` takes five times as long.
        if name in (id, id[-8:])
    )
    return [Path(f) for f in found if _is_real_folder(f) and log.segment_paths(Path(f))]


def run_summary(root: Path, run: str) -> RunSummary | None:
    return next((summarize(folder) for folder in folders_named(root, run)), None)


def sibling_folder(folder: Path, run: str) -> Path | None:
    """The folder of `run`, under the same root as the run in `folder`."""
    root = folder.parents[len(Path(SESSIONS_PATH).parts) + 1]
    return next(iter(folders_named(root, run)), None)


def top_level_folder(folder: Path) -> Path:
    """The folder of the top-level run that started this one, or `folder` if none did."""
    chain = [folder]
    while (summary := summarize(chain[-1])) and summary.parent:
        found = sibling_folder(folder, summary.parent)
        if not found or found in chain:
            break
        chain.append(found)
    return chain[-1]


@contextlib.contextmanager
def lock_idle_paths(root: Path, paths: list[str]) -> Iterator[list[str]]:
    """Yield `paths`, except those of runs that a command is working on.

    The other runs stay locked meanwhile, so that nothing appends to a log that is being committed.
    """
    folders = {(root / path).parent for path in paths if is_run_record(path)}
    tops = {
        f: top_level_folder(f) for f in folders if f.is_dir() and not (f / STATUS_FILE).exists()
    }
    with contextlib.ExitStack() as stack:
        busy = {top for top in set(tops.values()) if not stack.enter_context(lock_if_free(top))}
        yield [path for path in paths if tops.get((root / path).parent) not in busy]


def _with_headless(repo: Repo, list_in: Callable[[Path], list[RunSummary]]) -> list[RunSummary]:
    runs = {summary.run: summary for summary in list_in(repo.root)}
    for location in headless_runs(repo):
        if (own := runs.get(location.run)) and own.is_over:
            continue
        runs.pop(location.run, None)
        family = {location.run}
        for summary in reversed(list_in(location.root)):
            if summary.run in family or summary.parent in family:
                family.add(summary.run)
                runs[summary.run] = summary
    return _newest_first(runs.values())


def _by_day(root: Path) -> Iterator[list[RunSummary]]:
    """A folder's name has the day, so logs are read only for the days that the caller wants."""
    folders = (run for workflow in _workflow_folders(root) for run in _subfolders(workflow))
    by_day = itertools.groupby(sorted(folders, key=_day, reverse=True), _day)
    return (_summarize_all(same_day) for _, same_day in by_day)


def _day(folder: str) -> str:
    return folder.rpartition("/")[2].partition("_")[0]


def _newest_first(summaries: Iterable[RunSummary]) -> list[RunSummary]:
    return sorted(summaries, key=lambda summary: summary.began, reverse=True)


def _summarize_all(folders: Iterable[str]) -> list[RunSummary]:
    return _newest_first(filter(None, (summarize(Path(folder)) for folder in folders)))


def summarize(folder: Path) -> RunSummary | None:
    """The run's summary. None for an `implement` run, or if the first event is damaged."""
    run, workflow = folder.name, folder.parent.name
    try:
        events = log.scan_events(log.read_segments(folder), "began", "stands", place=run)
    except NewerFormatError as error:  # The other runs can still be listed and worked on.
        why = f"{error.reason}: {error.hint}"
        return RunSummary(run, workflow, "in a newer format", None, why, None, None, _day(run))
    if not events or "request" not in events[0].data:
        return None
    facts = {"status": "running"} | events[0].data | events[-1].data
    return RunSummary(
        run=run,
        workflow=workflow,
        status=str(facts["status"]),
        phase=facts.get("phase"),
        request=str(facts["request"]),
        parent=facts.get("parent"),
        branch=facts.get("branch"),
        began=events[0].at,
    )


def _on_disk(workflows: Iterable[str]) -> Iterator[FinishedRun]:
    for workflow in workflows:
        name = Path(workflow).name
        for folder in _subfolders(workflow):
            files = (file for file in os.scandir(folder) if file.is_file(follow_symlinks=False))
            sizes = {file.name: file.stat().st_size for file in files}
            yield FinishedRun(name, folder.rpartition(os.sep)[2], sizes, folder)


def _on_branches(repo: Repo) -> dict[tuple[str, str], dict[str, str | None]]:
    """Only what HEAD lacks is walked: listing each branch's tree would take quadratic time."""
    commits = history.unmerged_commits(repo, "wfm/")
    folders: defaultdict[tuple[str, str], dict[str, str | None]] = defaultdict(dict)
    for change in history.changes_in(repo.root, commits, [SESSIONS_PATH]):
        parts = change.path.removeprefix(f"{SESSIONS_PATH}/").split("/")
        if len(parts) == 3:
            blob = change.new_blob if change.new_path else None
            folders[parts[0], parts[1]].setdefault(parts[2], blob)
    return folders


def _is_log_or_outcomes(name: str) -> bool:
    return name == OUTCOMES_FILE or log.is_segment(name)


def _workflow_folders(root: Path) -> list[str]:
    return _subfolders(root / SESSIONS_PATH) if symlinks.is_link_free(root, SESSIONS_PATH) else []


def _subfolders(parent: str | Path) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(parent) if entry.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _is_real_folder(path: str) -> bool:
    return Path(path).is_dir() and not Path(path).is_symlink()
