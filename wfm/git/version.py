"""Whether the git command is new enough."""

import re
from dataclasses import dataclass
from pathlib import Path

from wfm.git.command import git

# For `rev-list --no-commit-header`.
_LEAST = (2, 33)


@dataclass(frozen=True)
class GitVersion:
    version: str
    problem: str | None


def git_version(cwd: Path) -> GitVersion:
    version = git(cwd, "version").removeprefix("git version ")
    is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < _LEAST
    problem = "wfm needs {}.{} or newer; upgrade git".format(*_LEAST)
    return GitVersion(version, problem if is_old else None)
