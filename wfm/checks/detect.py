"""Finds a project's commands: the test command that it states, or else a guess from its files.

Nothing is run, not even `just --list` or `nox --list`, since a session's start may ask.
"""

import functools
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wfm import languages
from wfm.checks.plain_commands import plain_test_command
from wfm.checks.programs import checkout_environment
from wfm.checks.project_files import CommittedFiles, WorkTreeFiles
from wfm.checks.stated_commands import stated_commands
from wfm.git.repo import Repo

GUESSED = "file names, as a guess"


@dataclass(frozen=True)
class Detection:
    command: str | None
    source: str
    """The file that states the command, with the line if it is prose, or `GUESSED`."""
    passed_over: str = ""
    """Why the command that the project states first is not used, if that is this machine's lack."""

    @property
    def is_stated(self) -> bool:
        return self.source != GUESSED


def detect_test_command(checkout: Repo, files: Collection[str], base: str = "") -> Detection:
    """With `base`, only what that commit states counts, so that no change chooses its own test."""
    project = CommittedFiles(checkout, base) if base else WorkTreeFiles(checkout.root, files)
    path = functools.cache(lambda: checkout_environment(checkout).get("PATH"))

    def is_installed(program: str) -> bool:
        return bool(shutil.which(program, path=path()))

    passed_over = ""
    for stated in stated_commands(project):
        if not (plain := plain_test_command(stated.text, project, is_installed)):
            continue
        if not (missing := [program for program in plain.programs if not is_installed(program)]):
            return Detection(plain.command, stated.source, passed_over)
        passed_over = passed_over or (
            f"{stated.source} has `{plain.command}`, but {missing[0]} is not installed"
        )
    return Detection(guess_test_command(checkout.root, files), GUESSED, passed_over)


def guess_test_command(root: Path, files: Collection[str]) -> str | None:
    project = WorkTreeFiles(root, files)
    found = (language.detect_test_command(project) for language in languages.LANGUAGES)
    return next(filter(None, found), None)


def detect_lint_command(root: Path, files: Collection[str]) -> str | None:
    project = WorkTreeFiles(root, files)
    found = (language.detect_lint_command(project) for language in languages.LANGUAGES)
    return next(filter(None, found), None)
