"""Where wfm keeps what is not versioned. None of it is inside a repository."""

import hashlib
import os
from pathlib import Path

import platformdirs


def cache_directory(git_dir: Path) -> Path:
    return platformdirs.user_cache_path("wfm").resolve() / _name(git_dir)


def guest_directory() -> Path:
    """Where a cluster's worker keeps the repositories that it is sent."""
    return platformdirs.user_cache_path("wfm").resolve() / "cluster"


def training_directory() -> Path:
    """What routing has learnt, which holds for every repository with the same examples."""
    return platformdirs.user_cache_path("wfm").resolve() / "routing"


def runs_directory(git_dir: Path) -> Path:
    return platformdirs.user_state_path("wfm") / _name(git_dir) / "sessions"


def packaged(folder: str) -> Path:
    """One of wfm's data folders: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "data" / folder if (package / "data").is_dir() else package.parent / folder


def crash_directory() -> Path:
    return platformdirs.user_log_path("wfm")


def _name(git_dir: Path) -> str:
    return hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]
