"""Guards against symlinks, which arrive with a branch like any file and can lead anywhere.

wfm's records are never read or written through one. An authored file may be one: see `may_read`.
"""

import os
from pathlib import Path

from wfm.errors import InputError


def is_link_free(root: Path, path: str | Path) -> bool:
    """Whether no symlink lies between `root` and `path`, which need not exist."""
    return _first_link(root, path) is None


def writable(root: Path, path: str) -> Path:
    """The absolute path for writing `path`, or an error if it goes through a symlink."""
    if link := _first_link(root, path):
        raise InputError(
            f"{link} is a symlink, and wfm does not write through symlinks",
            "make it a real file or folder",
        )
    return root / path


def regular_files(root: Path, folder: str, pattern: str) -> list[Path]:
    """The regular files in `folder`, in the order of their names."""
    found = (root / folder).glob(pattern) if is_link_free(root, folder) else ()
    return sorted(file for file in found if file.is_file() and not file.is_symlink())


def may_read(root: Path, path: str | Path) -> bool:
    """A tracked symlink must lead to a tracked file, since any other file may hold a secret."""
    if not (link := _first_link(root, path)):
        return True
    from wfm.git.untracked import is_tracked, untracked_under  # Slow, for an agent's hook.

    if untracked_under(root, link):
        return True  # The user made this link.
    return is_tracked(root, os.path.relpath(os.path.realpath(root / path), root.resolve()))


def readable(root: Path, path: str) -> Path:
    """The absolute path for reading `path`, or an error unless `may_read` allows it."""
    if not may_read(root, path):
        raise InputError(
            f"{path} leads through a symlink to a file that git does not track here",
            "put the file itself there; a link that you keep out of git may lead anywhere",
        )
    return root / path


def _first_link(root: Path, path: str | Path) -> str | None:
    inside = (root / path).relative_to(root)
    places = (*reversed(inside.parents[:-1]), inside)
    return next((place.as_posix() for place in places if (root / place).is_symlink()), None)
