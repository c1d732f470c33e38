"""Where the work tree of a run that wfm leads has its git directory. Hooks import this."""

from pathlib import Path

RUN_GIT_DIR = ".repository"
"""Beside the work tree."""


def is_run_git_dir(git_dir: Path) -> bool:
    return git_dir.name == RUN_GIT_DIR and git_dir.parent.parent.name == "runs"
