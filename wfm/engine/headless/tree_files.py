"""Classifies the files in a headless run's work tree by whether they will reach its branch."""

import hashlib
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wfm import languages
from wfm.agents import AGENTS
from wfm.checks.artifacts import is_artifact
from wfm.engine.subworkflows import run_tree
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import load_state, make_writable, remove_tree
from wfm.git.branch_tree import BranchTree
from wfm.git.history import LogEntry
from wfm.globs import matcher
from wfm.paths import METRICS_FILE, STATUS_FILE
from wfm.runs import locations
from wfm.text import one_line

_SUBJECT = 72


def uncommitted_files(run: WorkflowRun, *, work_only: bool = False) -> list[str]:
    """The files that the next commit takes."""
    return to_commit(run, run.checkout.status(), work_only=work_only)


def to_commit(run: WorkflowRun, uncommitted: Iterable[str], *, work_only: bool) -> list[str]:
    """Those of the `uncommitted` files that the next commit takes."""
    records = tuple(f"{directory}/" for directory in run.state.config.unwatched)
    members = list(run_tree.loaded_runs(run))
    paths = [
        path
        for path in uncommitted
        if not (path.endswith("/") or any(member.is_artifact(path) for member in members))
        if not (work_only and path.startswith(records))
    ]
    if run.state.outcome != "failed":
        return paths
    # A record never changes once committed, and a person may yet retry.
    closing = {f"{run.writer.tracked_directory}/{name}" for name in (STATUS_FILE, METRICS_FILE)}
    return [path for path in paths if path not in closing]


def commit_message(run: WorkflowRun, step: str, summary: str = "") -> str:
    name, request = run.state.workflow.name, run.state.config.request.partition("\n\n")[0]
    subject = one_line(f"{name}, {step}: {request}", _SUBJECT)
    # Indented, so that nothing an agent says can be read as a trailer.
    body = f"  {one_line(summary, 500)}\n\n" if summary.strip() else ""
    return f"{subject}\n\n{body}Wfm-Run: {run.id}\n"


def is_step_commit(run: WorkflowRun, commit: LogEntry) -> bool:
    """Whether wfm made the commit. wfm's git hook adds the trailer to a person's commits too."""
    is_named = commit.subject.startswith(f"{run.state.workflow.name}, ")
    return is_named and run.id in commit.trailers("Wfm-Run")


def setup_files(run: WorkflowRun) -> set[str]:
    """The paths that the set-up created. A folder ends in a slash."""
    return set(load_state(locations.setup_file(run.root)).get("paths", run.state.artifacts))


def off_branch_files(run: WorkflowRun, tree: BranchTree, *, ignored: bool = True) -> list[str]:
    """The files that are never committed: artifacts of checks, and ignored files.

    The set-up's files, tools' caches and installed packages are left out.
    """
    members, prepared = list(run_tree.loaded_runs(run)), setup_files(run)
    made = [path for path in tree.untracked() if any(each.is_artifact(path) for each in members)]
    paths = [*made, *(tree.ignored() if ignored else ())]
    others = (path for path in paths if not is_within(path, prepared))
    found = files_in(run.root, others, run.state.config.unwatched)
    return [path for path in found if not is_within(path, prepared)]


def edited_since(run: WorkflowRun, paths: Iterable[str], note: Path) -> list[str]:
    """The files at or under `paths` that were written after the file `note` was."""
    since = note.stat().st_mtime_ns if note.exists() else math.inf
    found = files_in(run.root, sorted(paths), run.state.config.unwatched)
    # A file that was moved or copied here may have kept an older time of modification.
    return [p for p in dict.fromkeys(found) if (run.root / p).lstat().st_ctime_ns > since]


def digest(file: Path) -> str | None:
    if file.is_symlink() or not (file.is_file() and os.access(file, os.R_OK)):
        return None
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def files_in(root: Path, paths: Iterable[str], record_folders: Sequence[str]) -> Iterator[str]:
    """Expand folders to their files, without records, caches and installed packages.

    A repository counts as one file.
    """
    records = tuple(f"{directory}/" for directory in record_folders)
    for path in paths:
        file = root / path
        if path.startswith(records) or is_cache(root, path) or not os.path.lexists(file):
            continue
        if path.endswith("/") and os.access(file, os.R_OK | os.X_OK) and not _is_repository(file):
            inner = (
                path + e.name + "/" * e.is_dir(follow_symlinks=False) for e in os.scandir(file)
            )
            yield from files_in(root, sorted(inner), record_folders)
        else:
            yield path


def is_cache(root: Path, path: str) -> bool:
    """Whether it is a tool's cache, or a folder that its tool keeps up to date."""
    is_build_cache = (each.is_build_cache(root / path) for each in languages.LANGUAGES)
    return is_artifact(path) or is_agents_cache(path) or any(is_build_cache)


def is_agents_cache(path: str) -> bool:
    return matcher(tuple(pattern for agent in AGENTS.values() for pattern in agent.caches))(path)


def is_within(path: str, paths: set[str]) -> bool:
    """Whether `path` is in `paths`, or inside one of them that ends in a slash."""
    return path in paths or any(f"{parent}/" in paths for parent in Path(path).parents)


def move(paths: Iterable[str], source: Path, target: Path) -> None:
    """Move files, also out of read-only folders, and delete the folders that become empty."""
    for path in paths:
        file = source / path
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        if not all(os.access(each, os.W_OK) for each in (file.parent, file) if each.is_dir()):
            make_writable(file.parent)
        shutil.move(file, target / path)
        for folder in file.relative_to(source).parents[:-1]:
            if any((source / folder).iterdir()):
                break
            if not os.access(above := (source / folder).parent, os.W_OK):
                make_writable(above)
            (source / folder).rmdir()


def delete(file: Path) -> None:
    if file.is_dir() and not file.is_symlink():
        remove_tree(file)
    elif os.path.lexists(file):
        if not os.access(file.parent, os.W_OK):
            make_writable(file.parent)
        file.unlink()


def new_folder(parent: Path) -> Path:
    """An unused path for files that are set aside."""
    return parent / f"files-{os.urandom(3).hex()}"


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")
