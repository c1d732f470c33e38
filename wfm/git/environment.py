"""The installed git: its version, and the environment in which it and other programs start."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wfm import process
from wfm.errors import InputError

# For `rev-list --no-commit-header`.
_MINIMUM_VERSION = (2, 33)


@dataclass(frozen=True)
class GitVersion:
    version: str
    problem: str | None


def git_version() -> GitVersion:
    version = _output(["version"]).strip().removeprefix("git version ")
    is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < _MINIMUM_VERSION
    problem = "wfm needs {}.{} or newer; upgrade git".format(*_MINIMUM_VERSION)
    return GitVersion(version, problem if is_old else None)


def clean_environment() -> dict[str, str]:
    """This process's environment without the variables that tie git to one repository.

    git sets those for a hook, and they would send a command in another tree to the wrong place.
    """
    local = _repository_variables()
    return {name: value for name, value in os.environ.items() if name not in local}


@cache
def _repository_variables() -> frozenset[str]:
    names = _output(["rev-parse", "--local-env-vars"]).split()
    # git also passes these two on when it enters a submodule: they are settings, not places.
    return frozenset(names) - {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}


def _output(args: Sequence[str]) -> str:
    try:
        return process.call(["git", *args], cwd=Path("/"), env=os.environ).output
    except FileNotFoundError:
        raise InputError("git is not on PATH", "install git") from None
