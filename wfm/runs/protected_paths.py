"""Which paths a run protects at present, in a form that a hook can read on every tool call.

It is advice, so that an agent hears early. The run's gates decide, from the tree itself.
"""

import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.paths import LOCAL, SESSIONS_PATH

RULES_FILE = f"{LOCAL}/guards.json"


class PathRule(NamedTuple):
    paths: list[str]
    """Regular expressions, as are the exceptions."""
    exceptions: list[str]
    reason: str
    is_for_phase: bool = False
    """It holds only while the current phase is open."""

    def covers(self, path: str) -> bool:
        is_named = any(re.match(pattern, path) for pattern in self.paths)
        return is_named and not any(re.match(pattern, path) for pattern in self.exceptions)


def deny_reason(root: str, path: str) -> str | None:
    """Why `path`, from `root`, may not be edited now."""
    for folder, rules in active_rules(root):
        if why := broken_rule(rules, path):
            return f"{path} {why} (run {folder.rpartition('/')[2]})"
    return None


def active_rules(root: str) -> Iterator[tuple[str, list[PathRule]]]:
    """The folder of each run that is open here, with its rules."""
    if not os.path.isdir(sessions := f"{root}/{SESSIONS_PATH}"):
        return
    for workflow in filter(os.DirEntry.is_dir, list(os.scandir(sessions))):
        for run in list(os.scandir(workflow)):  # Whole, as the caller may stop at any one.
            # Of thousands of runs few have one, and `access` says so in half the time of `isfile`.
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
    if path.lower().startswith(f"{SESSIONS_PATH}/"):
        return "is a run's record, which only wfm writes"
    return "holds the user's own rules" if path.lower().split("/")[0] == ".clinerules" else None


def broken_rule(rules: list[PathRule], path: str) -> str | None:
    return next((rule.reason for rule in rules if rule.covers(path)), None)
