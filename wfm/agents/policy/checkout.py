"""What can be learnt about a checkout from its files alone, without asking git."""

import os
from typing import Any

from wfm.paths import CONFIG_PATH, CORE_DIRECTORIES, SESSIONS_PATH


def find_root(path: str) -> str | None:
    """The checkout around the absolute `path`, which need not exist."""
    while not os.path.lexists(f"{path}/.git"):
        if path == (path := os.path.dirname(path)):
            return None
    return path


def find_wfm_root(path: str) -> str | None:
    """The real path of the checkout around `path`, if it has settings, a run or a bank of wfm's."""
    root = find_root(os.path.realpath(path))
    return root if root and _uses_wfm(root) else None


def _uses_wfm(root: str) -> bool:
    if any(os.path.exists(f"{root}/{path}") for path in (CONFIG_PATH, SESSIONS_PATH)):
        return True
    return any("<!-- wfm:" in read_text(f"{root}/{d}/memory-index.md") for d in CORE_DIRECTORIES)


def read_text(path: str) -> str:
    """The file's text, or an empty string unless it is a regular file that can be read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def logged_events(run: str, *kinds: str) -> list[dict[str, Any]]:
    """The data of these events in a run's folder, oldest first."""
    from pathlib import Path  # Few tool calls need a log.

    from wfm.runs import log

    return [event.data for event in log.scan_events(log.read_segments(Path(run)), *kinds)]
