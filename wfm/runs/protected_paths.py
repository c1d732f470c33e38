"""The paths that open runs protect, in a form that a hook can read on every tool call.

They only warn an agent early. The run's gates make the decision, from the tree itself.
"""

import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.paths import LOCAL, SESSIONS_PATH, USER_RULES_PATHS, is_run_record, is_under

RULES_FILE = f"{LOCAL}/guards.json"


class PathRule(NamedTuple):
    paths: list[str]
    """Regular expressions, as are the exceptions."""
    exceptions: list[str]
    reason: str
    is_for_phase: bool = False
    """Whether the rule ends with the current phase."""

    def covers(self, path: str) -> bool:
        is_named = any(re.match(pattern, path) for pattern in self.paths)
        return is_named and not any(re.match(pattern, path) for pattern in self.exceptions)


def deny_reason(root: str, path: str) -> str | None:
    """Why an open run forbids editing `path`, which is relative to `root`."""
    for folder, rules in active_rules(root):
        if why := broken_rule(rules, path):
            return f"{path} {why} (run {folder.rpartition('/')[2]})"
    return None


def active_rules(root: str) -> Iterator[tuple[str, list[PathRule]]]:
    """The folder of each run that is open here, with its rules."""
    if not os.path.isdir(sessions := f"{root}/{SESSIONS_PATH}"):
        return
    for workflow in filter(os.DirEntry.is_dir, list(os.scandir(sessions))):
        for run in list(os.scandir(workflow)):  # Listed first, as the caller may stop early.
            # Few of thousands of runs have the file, and `access` is twice as fast as `isfile`.
            path = f"{run.path}/{RULES_FILE}"
            if not (os.access(path, os.F_OK) and os.path.isfile(path)):  # It may be a device.
                continue
            try:
                with open(path, "rb") as file:
                    rules = [PathRule(*rule) for rule in json.load(file)]
            except (OSError, ValueError, TypeError):
                continue
            yield run.path, rules


def record_deny_reason(path: str) -> str | None:
    """Why no agent may ever edit `path`, as words that follow the path."""
    if is_run_record(path.lower()):
        return "is a run's record, which only wfm writes"
    return "holds the user's own rules" if is_under(f"{path.lower()}/", *USER_RULES_PATHS) else None


def broken_rule(rules: list[PathRule], path: str) -> str | None:
    """The reason of the first rule that covers `path`."""
    return next((rule.reason for rule in rules if rule.covers(path)), None)
