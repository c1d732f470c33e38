"""Which changes to files an agent may not make."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wfm.agents.policy.checkout import logged_events
from wfm.agents.tool_calls import Change
from wfm.paths import MANAGER_PATH, SESSIONS_PATH, USER_RULES_PATHS
from wfm.runs import protected_paths
from wfm.runs.protected_paths import PathRule

if TYPE_CHECKING:
    from wfm.git.repo import Repo

_MAX_FILES = 2000
_REMEDIES = {"delete": ("remove", "clean"), "restore": ("revert",)}
_ANSWER_FILE = r"(?i)\.json$|(?:^|/)[^/]*(?:answer|output)[^/]*\.(?:md|txt|ya?ml)$"


def deny_reason(root: str, path: str, change: Change) -> str | None:
    """Why a change is denied. `path` is relative to `root`, and `.` for the root itself."""
    if reason := _permanent_deny_reason(root, path, change):
        return reason
    if change.kind == "restore":
        return None
    for folder, rules in protected_paths.active_rules(root):
        run = os.path.basename(folder)
        if change.kind == "clean" and _contains(path, os.path.relpath(folder, root)):
            return f"This would remove the records of run {run}. Name the paths that you mean."
        for file, rule in _violations(root, path, change, rules):
            if not _is_requested_remedy(folder, file, change):
                advice = " Your answer can go in answer.json." if rule.is_for_phase else ""
                return (
                    f"{file} {rule.reason} (run {run}). If it must change, ask the user to run "
                    f"`wfm modify --allow {file} WHY`.{advice}"
                )
    return None


def real_paths(change: Change) -> set[str]:
    """The path itself, and its link's target if the change reaches that."""
    folder, name = os.path.split(change.path)
    entry = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    return {entry} if change.kind == "remove" else {entry, os.path.realpath(change.path)}


def _permanent_deny_reason(root: str, path: str, change: Change) -> str | None:
    inside = [*USER_RULES_PATHS, f"{SESSIONS_PATH}/"] if change.kind == "remove" else []
    inside = [each for each in inside if _contains(path, each)]
    reached = [path, *(each for each in inside if os.path.lexists(f"{root}/{each}"))]
    for rules in USER_RULES_PATHS:
        target = os.path.relpath(os.path.realpath(f"{root}/{rules}"), root)
        if target != "." and _contains(target, path):
            reached.append(rules)
    for each in reached:
        if reason := protected_paths.record_deny_reason(each):
            return f"{each} {reason}. If it must change, tell the user."
    if change.kind not in ("restore", "revert") and _contains(f"{MANAGER_PATH}/proposals", path):
        return f"{path} is a record for a person's decision. If it must change, tell the user."
    if _contains(".git/hooks", path):
        return f"{path} is part of the checks on each commit. Fix what they report."
    return None


def _violations(
    root: str, path: str, change: Change, rules: list[PathRule]
) -> list[tuple[str, PathRule]]:
    """Each protected file that the change would reach, with the rule that protects it."""
    if not (os.path.isdir(f"{root}/{path}") or any(rule.covers(path) for rule in rules)):
        return []
    files = list(itertools.islice(_affected_files(root, path, change), _MAX_FILES))

    def covered_by(rules: list[PathRule]) -> list[tuple[str, PathRule]]:
        first = ((file, next((r for r in rules if r.covers(file)), None)) for file in files)
        return [(file, rule) for file, rule in first if rule]

    found = covered_by(rules)
    if any(rule.is_for_phase for _, rule in found) and _is_exempt_from_phase(root, path, change):
        found = covered_by([rule for rule in rules if not rule.is_for_phase])
    if found and change.kind in ("revert", "clean") and files != [path]:
        repo = _open_repo(root)
        reached = set(repo.tracked(path) if change.kind == "revert" else repo.new_files(path))
        return [(file, rule) for file, rule in found if file in reached]
    return found


def _is_exempt_from_phase(root: str, path: str, change: Change) -> bool:
    """Whether even a read-only phase may do this. `wfm submit` sets its answer's file aside."""
    removes_nothing = change.kind == "remove" and not os.path.lexists(f"{root}/{path}")
    if change.kind == "clean" or removes_nothing:
        return True
    if change.is_answer or re.search(_ANSWER_FILE, path):
        return not _open_repo(root).tracked(path)
    return _open_repo(root).ignores(path)


def _open_repo(root: str) -> "Repo":
    from wfm.git.repo import Repo

    return Repo.discover(root)


def _contains(folder: str, path: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def _affected_files(root: str, path: str, change: Change) -> Iterator[str]:
    from wfm import languages  # Takes 3 ms, and most tool calls touch nothing that is protected.

    installed = languages.collect(lambda language: language.dependency_folders)
    caches = languages.cache_names().union(installed, [".git"])
    if not caches.isdisjoint(path.split("/")):
        return
    if not os.path.isdir(top := f"{root}/{path}") or os.path.islink(top):
        yield path
    elif change.kind in ("remove", "revert", "clean"):
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if name not in caches)
            prefix = f"{os.path.relpath(folder, root)}/".removeprefix("./")
            yield from (f"{prefix}{name}" for name in sorted(names))


def _is_requested_remedy(run: str, path: str, change: Change) -> bool:
    """Whether the run's latest refusal asks for this: a file deleted, or a change undone."""
    latest = logged_events(run, "submitted", "refused")[-1:]
    for refusal in (each for data in latest for each in data.get("refusals", ())):
        if "remedy" not in refusal:  # An older log names the file only in the message.
            is_named = re.search(rf"(?<![^ ]){re.escape(path)}[ ,;]", refusal["message"])
            if is_named and refusal["gate"] in ("protected", "unchanged"):
                return True
        elif path in refusal["targets"] and (
            refusal["remedy"] == "undo" or change.kind in _REMEDIES[refusal["remedy"]]
        ):
            return True
    return False
