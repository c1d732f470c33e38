"""Keeps the proof of each tree for a day. An agent's stop hook reads it, so imports are light."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any

from wfm import user_dirs
from wfm.files import write_disposable
from wfm.git.repo import Repo
from wfm.version import VERSION

_FOLDER = "proofs"
_LIFETIME_SECONDS = 24 * 3600


def save(repo: Repo, tree: str, settings: str, proof: dict[str, Any]) -> None:
    """`settings` stands for all else that the proof depends on."""
    folder = user_dirs.cache_directory(repo.common_dir) / _FOLDER
    for file in folder.glob("*"):
        with contextlib.suppress(OSError):
            if _has_expired(file):
                file.unlink()
    stored = {"version": VERSION, "settings": settings, "proof": proof}
    write_disposable(folder / tree, json.dumps(stored).encode())


def load(repo: Repo, tree: str, settings: str | None = None) -> dict[str, Any] | None:
    """The proof of this tree, as `--json` prints it. Without `settings`, any will do."""
    for folder in user_dirs.cache_directories(repo.common_dir):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads((file := folder / _FOLDER / tree).read_bytes())
            is_current = stored["version"] == VERSION and not _has_expired(file)
            if is_current and settings in (None, stored["settings"]):
                return dict(stored["proof"])
    return None


def _has_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > _LIFETIME_SECONDS
