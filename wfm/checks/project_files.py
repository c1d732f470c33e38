"""The files from which commands are detected: those of the work tree, or of a commit."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from wfm import readers, symlinks
from wfm.git.repo import Mode, Repo

_MAX_BYTES = 2**18
_MAX_SEARCHED = 8 * readers.MIB


class ReadableFiles(Protocol):
    @property
    def files(self) -> Collection[str]: ...

    def text(self, path: str) -> str:
        """The start of a file, with LF line ends. Empty if there is no such file."""

    def is_executable(self, path: str) -> bool: ...


@dataclass(frozen=True)
class WorkTreeFiles:
    root: Path
    files: Collection[str]

    def contains(self, path: str, pattern: bytes) -> bool:
        if not self._has(path):
            return False
        return bool(re.search(pattern, readers.read_file_prefix(self.root / path, _MAX_SEARCHED)))

    def text(self, path: str) -> str:
        if not (self._has(path) and symlinks.may_read(self.root, path)):
            return ""
        return _decode(readers.read_file_prefix(self.root / path, _MAX_BYTES))

    def is_executable(self, path: str) -> bool:
        return self._has(path) and os.access(self.root / path, os.X_OK)

    def _has(self, path: str) -> bool:
        return path in self.files and readers.is_readable(self.root / path)


@dataclass(frozen=True)
class CommittedFiles:
    repo: Repo
    commit: str
    _texts: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> dict[str, Mode]:
        return self.repo.files_at(self.commit)

    def text(self, path: str) -> str:
        if path in self.files and path not in self._texts:
            self._texts[path] = _decode(self.repo.show(self.commit, path) or b"")
        return self._texts.get(path, "")

    def is_executable(self, path: str) -> bool:
        return self.files.get(path) is Mode.EXECUTABLE


def _decode(data: bytes) -> str:
    return readers.decode(data[:_MAX_BYTES]).replace("\r\n", "\n")
