"""A work tree's unversioned state: small JSON documents whose loss would change a result.

An agent's sandbox may forbid a folder that a hook outside it writes. So a document is saved in the
first of `user_dirs.state_directories` that is writable, and the newest copy in any of them counts.
"""

import contextlib
from pathlib import Path
from typing import Any

from wfm import user_dirs
from wfm.files import load_state, save_state


class LocalState:
    def __init__(self, git_dir: Path, folder: str = "") -> None:
        self.folder = user_dirs.state_directory(git_dir) / folder
        """Where this process saves. It may be absent or read-only."""
        known = (each / folder for each in user_dirs.state_directories(git_dir))
        self._folders = list(dict.fromkeys([self.folder, *known]))

    def paths(self, name: str) -> list[Path]:
        """Every place where the document may be."""
        return [folder / name for folder in self._folders]

    def load(self, name: str) -> dict[str, Any]:
        """The document, which is empty if there is none."""
        return load_state(max(self.paths(name), key=_saved_at))

    def save(self, name: str, document: dict[str, Any], *, needs_room: bool = False) -> None:
        """A full disk is an error only with `needs_room`."""
        own, *others = self.paths(name)
        if save_state(own, document, needs_room=needs_room):
            _delete(others)

    def delete(self, name: str) -> None:
        """The newest copy goes last, so that a kill does not bring an older one back."""
        _delete(sorted(self.paths(name), key=_saved_at))
        if self.load(name):  # A copy in a read-only folder can only be superseded.
            self.save(name, {})


def _saved_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return -1


def _delete(files: list[Path]) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            file.unlink()
