"""Which changes to files an agent may not make."""

# pathlib is slow to import.

import itertools
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wfm.agents.policy.checkout import logged
from wfm.agents.policy.edits import Change
from wfm.paths import MANAGER_PATH, SESSIONS_PATH
from wfm.runs import protected_paths
from wfm.runs.protected_paths import PathRule

if TYPE_CHECKING:
    from wfm.git.repo import Repo

_MAX_FILES = 2000
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".git")
_RULES = ".clinerules"
_REMEDIES = {"delete": ("remove", "clean"), "restore": ("revert",)}
_ANSWER_FILE = r"(?i)\.json$|(?:^|/)[^/]*(?:answer|output)[^/]*\.(?:md|txt|ya?ml)$"


def real_paths(change: Change) -> set[str]:
    """The entry itself, and what it links to if the change reaches that."""
    folder, name = os.path.split(change.path)
    entry = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    return {entry} if change.how == "remove" else {entry, os.path.realpath(change.path)}


def objection(root: str, path: str, change: Change) -> str | None:
    """`path` is from `root`, and `.` for the root itself."""
    if why := _standing_objection(root, path, change):
        return why
    if change.how == "restore":
        return None
    for folder, rules in protected_paths.active_rules(root):
        run = os.path.basename(folder)
        if change.how == "clean" and _holds(path, os.path.relpath(folder, root)):
            return f"This would take away the records of run {run}. Name the paths that you mean."
        for file, rule in _broken(root, path, change, rules):
            if not _was_asked_for(folder, file, change):
                advice = " Your answer can go in answer.json." if rule.is_for_phase else ""
                return (
                    f"{file} {rule.reason} (run {run}). If it must change, ask the user to run "
                    f"`wfm modify --allow {file} WHY`.{advice}"
                )
    return None


def _broken(
    root: str, path: str, change: Change, rules: list[PathRule]
) -> list[tuple[str, PathRule]]:
    """Each file that the change would really reach and may not, with the rule against it."""
    files = list(itertools.islice(_files(root, path, change), _MAX_FILES))

    def under(rules: list[PathRule]) -> list[tuple[str, PathRule]]:
        first = ((file, next((r for r in rules if r.covers(file)), None)) for file in files)
        return [(file, rule) for file, rule in first if rule]

    found = under(rules)
    if any(rule.is_for_phase for _, rule in found) and _is_no_work(root, path, change):
        found = under([rule for rule in rules if not rule.is_for_phase])
    if found and change.how in ("revert", "clean") and files != [path]:
        repo = _open_repo(root)
        reached = set(repo.tracked(path) if change.how == "revert" else repo.new_files(path))
        return [(file, rule) for file, rule in found if file in reached]
    return found


def _is_no_work(root: str, path: str, change: Change) -> bool:
    """What even a phase that only reads may do. `wfm submit` sets its answer's file aside."""
    if change.how == "clean" or (change.how == "remove" and not os.path.lexists(f"{root}/{path}")):
        return True
    if change.is_answer or re.search(_ANSWER_FILE, path):
        return not _open_repo(root).tracked(path)
    return _open_repo(root).ignores(path)


def _open_repo(root: str) -> "Repo":
    from wfm.git.repo import Repo

    return Repo.discover(root)


def _standing_objection(root: str, path: str, change: Change) -> str | None:
    inside = [_RULES, f"{SESSIONS_PATH}/"] if change.how == "remove" else []
    held = (each for each in inside if _holds(path, each) and os.path.lexists(f"{root}/{each}"))
    linked = os.path.relpath(os.path.realpath(f"{root}/{_RULES}"), root)
    for each in (path, *held, *([_RULES] if linked != "." and _holds(linked, path) else [])):
        if why := protected_paths.record_deny_reason(each):
            return f"{each} {why}. If it must change, tell the user."
    if change.how not in ("restore", "revert") and _holds(f"{MANAGER_PATH}/proposals", path):
        return f"{path} is on record for a person's decision. If it must change, tell the user."
    if _holds(".git/hooks", path):
        return f"{path} is part of the checks on each commit. Mend what they refuse."
    return None


def _holds(folder: str, path: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def _files(root: str, path: str, change: Change) -> Iterator[str]:
    if not set(_CACHES).isdisjoint(path.split("/")):
        return
    if not os.path.isdir(top := f"{root}/{path}") or os.path.islink(top):
        yield path
    elif change.how in ("remove", "revert", "clean"):
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if name not in _CACHES)
            prefix = f"{os.path.relpath(folder, root)}/".removeprefix("./")
            yield from (f"{prefix}{name}" for name in sorted(names))


def _was_asked_for(run: str, path: str, change: Change) -> bool:
    """Whether a refusal that still stands wants this done: a file deleted, or a change undone."""
    latest = logged(run, "submitted", "refused")[-1:]
    for refusal in (each for data in latest for each in data.get("refusals", ())):
        if "remedy" not in refusal:  # An older log names the file only in the message.
            is_named = re.search(rf"(?<![^ ]){re.escape(path)}[ ,;]", refusal["message"])
            if is_named and refusal["gate"] in ("protected", "unchanged"):
                return True
        elif path in refusal["targets"] and (
            refusal["remedy"] == "undo" or change.how in _REMEDIES[refusal["remedy"]]
        ):
            return True
    return False
