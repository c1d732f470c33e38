"""Where each run stands, read without folding its log: a briefing and a hook cannot wait."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm import symlinks, version
from wfm.git.repo import Repo
from wfm.locks import lock_if_free
from wfm.paths import SESSIONS_PATH
from wfm.readers import read_file
from wfm.version import NewerFormatError

FINDINGS_FILE = "actionable_findings.json"
STATUS_FILE = "status.md"
"""Written last, so a run that has it is over."""
FINAL_STATUSES = ("completed", "failed", "aborted")

_MARKED = re.compile(rb'"kind": "(?:began|stands)"')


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


def runs_in(root: Path, limit: int | None = None) -> list[RunSummary]:
    """Newest first."""
    return [*itertools.islice(itertools.chain.from_iterable(_by_day(root)), limit)]


def latest_in(root: Path) -> list[RunSummary]:
    """Those of the last day on which one began, newest first, less those that another started."""
    for same_day in _by_day(root):
        if found := [standing for standing in same_day if not standing.parent]:
            return found
    return []


def open_runs_in(root: Path) -> list[RunSummary]:
    """Newest first, less those that another run started."""
    return [standing for standing in _newest_first(unfinished_folders(root)) if not standing.parent]


def unfinished_folders(root: Path) -> Iterator[str]:
    """The folders of the runs that are not over."""
    for workflow in _workflows(root):
        # There may be thousands. Asking relative to their parent takes a third less time.
        parent = os.open(workflow, os.O_RDONLY)
        try:
            names = os.listdir(parent)  # noqa: PTH208
            lacking = [n for n in names if not os.access(f"{n}/{STATUS_FILE}", 0, dir_fd=parent)]
        finally:
            os.close(parent)
        yield from filter(_is_folder, (f"{workflow}/{name}" for name in lacking))


def open_runs_on_branch(checkout: Repo) -> list[RunSummary]:
    """Its open runs. People also start one on the default branch, and then make a branch for it."""
    runs = open_runs_in(checkout.root)
    own = [standing for standing in runs if standing.branch == checkout.branch]
    return own or [standing for standing in runs if standing.branch == checkout.default_branch]


def folders_named(root: Path, name: str) -> list[Path]:
    """By a run's id, its random part, its folder or its branch."""
    name = re.sub(r"^\w+-(?=\d{4}-)", "", name.strip().rstrip("/").rpartition("/")[2].lower())
    found = (
        f"{workflow}/{id}"
        for workflow in _workflows(root)
        for id in os.listdir(workflow)  # noqa: PTH208 - Paths take five times as long.
        if name in (id, id[-8:])
    )
    return [Path(f) for f in found if _is_folder(f) and any(Path(f).glob("events-*"))]


def run_summary(root: Path, run: str) -> RunSummary | None:
    return next((_read(folder) for folder in folders_named(root, run)), None)


def sibling_folder(folder: Path, run: str) -> Path | None:
    """Another run's folder, in the same repository as `folder`."""
    root = folder.parents[len(Path(SESSIONS_PATH).parts) + 1]
    return next(iter(folders_named(root, run)), None)


def top_level_folder(folder: Path) -> Path:
    """The run that, however indirectly, started this one."""
    chain = [folder]
    while (standing := _read(chain[-1])) and standing.parent:
        found = sibling_folder(folder, standing.parent)
        if not found or found in chain:
            break
        chain.append(found)
    return chain[-1]


@contextlib.contextmanager
def lock_idle_paths(root: Path, paths: list[str]) -> Iterator[list[str]]:
    """Those of `paths` that belong to no run on which a command is working. None starts meanwhile,
    since it would append to a log that is being committed."""
    folders = {(root / path).parent for path in paths if path.startswith(f"{SESSIONS_PATH}/")}
    tops = {
        f: top_level_folder(f) for f in folders if f.is_dir() and not (f / STATUS_FILE).exists()
    }
    with contextlib.ExitStack() as stack:
        busy = {top for top in set(tops.values()) if not stack.enter_context(lock_if_free(top))}
        yield [path for path in paths if tops.get((root / path).parent) not in busy]


def _workflows(root: Path) -> list[str]:
    is_here = (root / SESSIONS_PATH).is_dir() and symlinks.is_link_free(root, SESSIONS_PATH)
    entries = os.scandir(root / SESSIONS_PATH) if is_here else ()
    return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def _folders(root: Path) -> Iterator[str]:
    for workflow in _workflows(root):
        yield from (run.path for run in os.scandir(workflow) if run.is_dir(follow_symlinks=False))


def _is_folder(path: str) -> bool:
    return Path(path).is_dir() and not Path(path).is_symlink()


def _by_day(root: Path) -> Iterator[list[RunSummary]]:
    """A folder's name has the day, so that only the logs that are wanted need be read."""
    folders = sorted(_folders(root), key=_day, reverse=True)
    return (_newest_first(same_day) for _, same_day in itertools.groupby(folders, _day))


def _day(folder: str) -> str:
    return folder.rpartition("/")[2].partition("_")[0]


def _newest_first(folders: Iterator[str]) -> list[RunSummary]:
    found = filter(None, (_read(Path(folder)) for folder in folders))
    return sorted(found, key=lambda standing: standing.began, reverse=True)


def _read(folder: Path) -> RunSummary | None:
    segments = symlinks.regular_files(folder, ".", "events-*")
    lines = [line for file in segments for line in read_file(file, str(file)).split(b"\n")[:-1]]
    try:
        for opening in {line[:24] for line in lines}:
            version.require_readable_json(opening, folder.name)
    except NewerFormatError as error:  # The other runs can still be listed, and worked on.
        why = f"{error.message.partition(': ')[2]}: {error.hint}"
        names = folder.name, folder.parent.name
        return RunSummary(*names, "in a newer format", None, why, None, None, _day(folder.name))
    # Damage is for the commands that work on this run to report.
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        marked = (json.loads(line.decode("utf-8-sig")) for line in lines if _MARKED.search(line))
        first, *later = sorted(marked, key=lambda event: int(event["data"].get("number", 0)))
        facts = {"status": "running"} | first["data"] | (later[-1]["data"] if later else {})
        return RunSummary(
            run=folder.name,
            workflow=folder.parent.name,
            status=str(facts["status"]),
            phase=facts.get("phase"),
            request=str(facts["request"]),
            parent=facts.get("parent"),
            branch=facts.get("branch"),
            began=str(first["at"]),
        )
    return None
