"""`wfm prune`: deletes old runs, abandoned scratch trees and old caches."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from wfm import symlinks, user_dirs
from wfm.checks.workspace import TOOL_CACHES, UNDELETABLE, clear_slot
from wfm.engine.reports.digest import RunDigest
from wfm.engine.workflow_run import Cwd
from wfm.files import PARTIAL, clear_partial_files, remove_tree
from wfm.git.repo import Repo
from wfm.learning import history
from wfm.locks import abandoned_slots, lock_directory
from wfm.memory.bank import Bank
from wfm.paths import LOCAL, METRICS_FILE, SESSIONS_PATH, STATUS_FILE, is_run_record
from wfm.runs import locations

_DAY = 24 * 3600
_CACHES = ("results", "bytecode", "proofs", TOOL_CACHES)
_IGNORED = {LOCAL, ".gitignore", METRICS_FILE}
_TRASH = f"{PARTIAL}.pruning"


@dataclass
class PruneResult:
    runs: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """The runs that are old enough but were kept, each with the reason."""
    scratch_trees: int = 0
    cache_files: int = 0
    warnings: list[str] = field(default_factory=list)


def prune(older_than: int, *, dry_run: bool = False, cwd: Cwd = ".") -> PruneResult:
    """Delete what ended more than `older_than` days ago. Nothing is committed."""
    bank = Bank.open(cwd)
    repo = bank.checkout  # The bank's `Repo` knows the configured default branch.
    for path in (SESSIONS_PATH, history.PRUNED_PATH):
        symlinks.writable(repo.root, path)
    cutoff, result = time.time() - older_than * _DAY, PruneResult()
    with lock_directory(repo.git_dir):
        folders = _select_runs(repo, cutoff, result)
        if not dry_run:
            _delete_runs(repo, folders)
            clear_partial_files(repo.root, within=bank.location.wfm_folders)
    for cache in user_dirs.cache_directories(repo.common_dir):
        if os.access(cache, os.W_OK):
            _clear_abandoned_trees(repo, cache, result, dry_run=dry_run)
            _clear_cache(repo, cache, cutoff, result, dry_run=dry_run)
    return result


def _clear_cache(
    repo: Repo, cache: Path, cutoff: float, result: PruneResult, *, dry_run: bool
) -> None:
    for folder in _orphaned_run_folders(repo, cache / "runs"):
        result.cache_files += sum(file.is_file() for file in folder.rglob("*"))
        if not dry_run:
            remove_tree(folder)
    for file in (file for name in _CACHES for file in (cache / name).rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # A concurrent run may delete it first.
            if file.is_file() and file.stat().st_mtime < cutoff:
                result.cache_files += 1
                if not dry_run:
                    file.unlink()


def _clear_abandoned_trees(repo: Repo, cache: Path, result: PruneResult, *, dry_run: bool) -> None:
    for slot in abandoned_slots(cache / "trees"):
        result.scratch_trees += 1
        if not dry_run:
            clear_slot(repo.root, slot)
    if not (dry_run or remove_tree(cache / UNDELETABLE)):
        result.warnings.append(
            f"a check left files that belong to another user in {cache / UNDELETABLE}; "
            "delete that folder as root"
        )


def _select_runs(repo: Repo, cutoff: float, result: PruneResult) -> dict[Path, RunDigest]:
    past_runs = history.load(repo)
    result.warnings = past_runs.warnings
    folders = {folder.name: folder for folder in (repo.root / SESSIONS_PATH).glob("*/*")}
    old = {r.run: r for r in past_runs.runs if r.run in folders and _timestamp(r.ended) < cutoff}
    committed = repo.tracked(SESSIONS_PATH)
    saved = _run_ids(path for path in committed if path.endswith(f"/{STATUS_FILE}"))
    saved -= _run_ids(iter(repo.status()))
    for id in old:
        if not repo.on_default_branch:
            result.kept[id] = "runs are cleared on the default branch only"
        elif id not in saved or folders[id].resolve() != folders[id]:
            result.kept[id] = "not committed"
    while related := _related_to_kept_runs(old, folders, result.kept):
        result.kept |= dict.fromkeys(related, "part of a run that stays")
    for each in past_runs.implementations:
        if each.run in folders and _timestamp(each.began) < cutoff:
            result.kept[each.run] = "`wfm revert` needs it"
    result.runs = [id for id in old if id not in result.kept]
    return {folders[id]: old[id] for id in result.runs}


def _related_to_kept_runs(
    old: Mapping[str, RunDigest], folders: Mapping[str, Path], kept: Mapping[str, str]
) -> list[str]:
    """List the runs whose parent or child is kept. A run needs its sub-workflows' records."""
    remaining = folders.keys() - (old.keys() - kept.keys())
    deletable = (run for id, run in old.items() if id not in kept)
    return [run.run for run in deletable if not remaining.isdisjoint((run.parent, *run.children))]


def _delete_runs(repo: Repo, folders: Mapping[Path, RunDigest]) -> None:
    """Store the digests, then remove each folder with one rename, so a kill loses nothing."""
    stored, _ = history.read_pruned(repo.root)
    if new := [run for run in folders.values() if run.run not in stored]:
        history.write_pruned(repo.root, history.PrunedRuns(commit=repo.head, runs=new))
    trash = repo.root / history.PRUNED_PATH / _TRASH
    shutil.rmtree(trash, ignore_errors=True)
    for folder in folders:
        folder.rename(trash)
        shutil.rmtree(trash)
    # After pulling another clone's prune, git leaves each folder's ignored files behind.
    for left in (repo.root / SESSIONS_PATH).glob("*/*"):
        if left.name in stored and {file.name for file in left.iterdir()} <= _IGNORED:
            shutil.rmtree(left, ignore_errors=True)


def _orphaned_run_folders(repo: Repo, runs: Path) -> list[Path]:
    """List cached headless runs with no branch and no work tree, which could hold edits."""
    folders = [folder for folder in runs.glob("*") if not any(folder.glob("*/.git"))]
    with_branch = {run for _, _, run in locations.run_branches(repo)}
    return [folder for folder in folders if folder.name not in with_branch]


def _run_ids(paths: Iterator[str]) -> set[str]:
    inside = (p.removeprefix(SESSIONS_PATH) for p in paths if is_run_record(p))
    return {parts[2] for path in inside if len(parts := path.split("/")) > 3}


def _timestamp(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).astimezone(UTC).timestamp()
