"""Guesses a project's commands from its files."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wfm import languages
from wfm.readers import is_readable


def detect_test_command(root: Path, files: Collection[str]) -> str | None:
    project = _Project(root, files)
    found = (language.detect_test_command(project) for language in languages.LANGUAGES)
    return next(filter(None, found), None)


def detect_lint_command(root: Path, files: Collection[str]) -> str | None:
    project = _Project(root, files)
    found = (language.detect_lint_command(project) for language in languages.LANGUAGES)
    return next(filter(None, found), None)


@dataclass(frozen=True)
class _Project:
    root: Path
    files: Collection[str]

    def contains(self, path: str, pattern: bytes) -> bool:
        file = self.root / path
        is_there = path in self.files and is_readable(file)
        return is_there and bool(re.search(pattern, file.read_bytes()))
