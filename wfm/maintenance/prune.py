"""Clears old runs, dead scratch trees and old caches."""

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
from wfm.paths import LOCAL, SESSIONS_PATH, STATUS_FILE, is_run_record
from wfm.runs import locations

_DAY = 24 * 3600
_CACHES = ("results", "bytecode", TOOL_CACHES)
_TRASH = f"{PARTIAL}.pruning"


@dataclass
class PruneResult:
    runs: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """The runs that are old enough and stay, each with the reason."""
    scratch_trees: int = 0
    cache_files: int = 0
    warnings: list[str] = field(default_factory=list)


def prune(older_than: int, *, dry_run: bool = False, cwd: Cwd = ".") -> PruneResult:
    """Clear what ended more than `older_than` days ago. It commits nothing."""
    bank = Bank.open(cwd)
    checkout = bank.checkout  # It knows the default branch that the settings name.
    for path in (SESSIONS_PATH, history.PRUNED_PATH):
        symlinks.writable(checkout.root, path)
    before, done = time.time() - older_than * _DAY, PruneResult()
    with lock_directory(checkout.git_dir):
        folders = _select_runs(checkout, before, done)
        if not dry_run:
            _delete_runs(checkout, folders)
            clear_partial_files(checkout.root, within=bank.location.wfm_folders)
    for cache in user_dirs.cache_directories(checkout.common_dir):
        if os.access(cache, os.W_OK):
            _clear_abandoned_trees(checkout, cache, done, dry_run=dry_run)
            _clear_cache(checkout, cache, before, done, dry_run=dry_run)
    return done


def _clear_cache(
    checkout: Repo, cache: Path, before: float, done: PruneResult, *, dry_run: bool
) -> None:
    for folder in _orphaned_run_folders(checkout, cache / "runs"):
        done.cache_files += sum(file.is_file() for file in folder.rglob("*"))
        if not dry_run:
            remove_tree(folder)
    for file in (file for name in _CACHES for file in (cache / name).rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # A run clears up too.
            if file.is_file() and file.stat().st_mtime < before:
                done.cache_files += 1
                if not dry_run:
                    file.unlink()


def _clear_abandoned_trees(
    checkout: Repo, cache: Path, done: PruneResult, *, dry_run: bool
) -> None:
    for slot in abandoned_slots(cache / "trees"):
        done.scratch_trees += 1
        if not dry_run:
            clear_slot(checkout.root, slot)
    if not (dry_run or remove_tree(cache / UNDELETABLE)):
        done.warnings.append(
            f"a check left files that belong to another user in {cache / UNDELETABLE}; "
            "delete that folder as root"
        )


def _select_runs(checkout: Repo, before: float, done: PruneResult) -> dict[Path, RunDigest]:
    past = history.load(checkout)
    done.warnings = past.warnings
    here = {folder.name: folder for folder in (checkout.root / SESSIONS_PATH).glob("*/*")}
    old = {r.run: r for r in past.runs if r.run in here and _timestamp(r.ended) < before}
    committed = checkout.tracked(SESSIONS_PATH)
    settled = _run_ids(path for path in committed if path.endswith(f"/{STATUS_FILE}"))
    settled -= _run_ids(iter(checkout.status()))
    for id in old:
        if not checkout.on_default_branch:
            done.kept[id] = "runs are cleared on the default branch only"
        elif id not in settled or here[id].resolve() != here[id]:
            done.kept[id] = "not committed"
    while tied := _related_to_kept_runs(old, here, done.kept):
        done.kept |= dict.fromkeys(tied, "part of a run that stays")
    for each in past.implementations:
        if each.run in here and _timestamp(each.began) < before:
            done.kept[each.run] = "`wfm revert` needs it"
    done.runs = [id for id in old if id not in done.kept]
    return {here[id]: old[id] for id in done.runs}


def _related_to_kept_runs(
    old: Mapping[str, RunDigest], here: Mapping[str, Path], kept: Mapping[str, str]
) -> list[str]:
    """A run reads the records of those that it started, so a family goes or stays together."""
    staying = here.keys() - (old.keys() - kept.keys())
    going = (run for id, run in old.items() if id not in kept)
    return [run.run for run in going if not staying.isdisjoint((run.parent, *run.children))]


def _delete_runs(checkout: Repo, folders: Mapping[Path, RunDigest]) -> None:
    """The digests are stored first, and a folder goes in one rename, so a kill loses nothing."""
    stored, _ = history.read_pruned(checkout.root)
    if new := [run for run in folders.values() if run.run not in stored]:
        history.write_pruned(checkout.root, history.PrunedRuns(commit=checkout.head, runs=new))
    bin = checkout.root / history.PRUNED_PATH / _TRASH
    shutil.rmtree(bin, ignore_errors=True)
    for folder in folders:
        folder.rename(bin)
        shutil.rmtree(bin)
    # Where another clone's prune has arrived, git has left the part of each folder that it ignores.
    for left in (checkout.root / SESSIONS_PATH).glob("*/*"):
        if left.name in stored and list(left.iterdir()) == [left / LOCAL]:
            shutil.rmtree(left, ignore_errors=True)


def _orphaned_run_folders(checkout: Repo, runs: Path) -> list[Path]:
    """What the cache holds of the runs that wfm led. A work tree may have someone's edits."""
    folders = [folder for folder in runs.glob("*") if not any(folder.glob("*/.git"))]
    living = {run for _, _, run in locations.run_branches(checkout)}
    return [folder for folder in folders if folder.name not in living]


def _run_ids(paths: Iterator[str]) -> set[str]:
    inside = (p.removeprefix(SESSIONS_PATH) for p in paths if is_run_record(p))
    return {parts[2] for path in inside if len(parts := path.split("/")) > 3}


def _timestamp(stamp: str) -> float:
    return datetime.fromisoformat(stamp).astimezone(UTC).timestamp()
