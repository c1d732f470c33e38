"""The installed git: its version, and the environment in which it and other programs start."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from wfm import process

# For `rev-list --no-commit-header`.
_MINIMUM_VERSION = (2, 33)
# What `git rev-parse --local-env-vars` lists, minus GIT_CONFIG_PARAMETERS and GIT_CONFIG_COUNT:
# those are settings, and git too passes them on when it enters a submodule.
_REPOSITORY_VARIABLES = {
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_PREFIX"),
    *("GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"),
    "GIT_INTERNAL_SUPER_PREFIX",
}


@dataclass(frozen=True)
class GitVersion:
    version: str
    problem: str | None


def git_version() -> GitVersion:
    version = _version_output().strip().removeprefix("git version ")
    is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < _MINIMUM_VERSION
    problem = "wfm needs {}.{} or newer; upgrade git".format(*_MINIMUM_VERSION)
    return GitVersion(version, problem if is_old else None)


def clean_environment() -> dict[str, str]:
    """This process's environment without the variables that tie git to one repository.

    git sets those for a hook, and they would send a command in another tree to the wrong place.
    """
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def _version_output() -> str:
    return process.call(["git", "version"], cwd=Path("/"), env=os.environ).output
