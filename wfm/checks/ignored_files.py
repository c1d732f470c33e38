"""Notices a change to the files that a check may load, and that a tree id leaves out.

Those are the ignored files, installed packages, untracked repositories and what checks have
generated. wfm cannot see which of them a check loads, so all count but the known caches. No file
is read: as for git, a file with the same times, size and inode is the same.
"""

import contextlib
import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass
from pathlib import Path

from wfm.layout import is_code

MAX_FILES = 300_000
NEVER_LOADED = frozenset(
    {
        *(".git", ".idea", ".vscode", ".claude", ".DS_Store"),
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".import_linter_cache", ".eslintcache", ".vite", ".turbo"),
        *(".coverage", ".nyc_output", "htmlcov"),
    }
)
_CARGO_INTERMEDIATES = frozenset({".fingerprint", "build", "deps", "incremental"})


@dataclass(frozen=True)
class Survey:
    digest: str | None
    """`None` if there are too many files to tell."""
    written: list[str]
    """The code and the env files that were written at or after the given time."""


def survey(
    root: Path, *, in_tree: Set[str], without: Collection[str], written_since: int | None = None
) -> Survey:
    """`in_tree` are the files that the tree id covers, and `without` folders to leave out.

    `written_since` is in nanoseconds, and is tried on the files of the tree too.
    """
    digest, written, count = hashlib.sha256(), [], 0
    for path, entry in _files(root, without):
        is_covered = path in in_tree
        if (is_covered and written_since is None) or not (facts := _stat(entry)):
            continue
        is_new = written_since is not None and facts.st_ctime_ns >= written_since
        if is_new and (is_covered or is_code(path) or entry.name.startswith(".env")):
            written.append(path)
        if not is_covered:
            stamp = (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino)
            digest.update(os.fsencode(path) + b"\0%d %d %d %d\0" % stamp)
            if (count := count + 1) > MAX_FILES:
                return Survey(None, written)
    return Survey(digest.hexdigest(), written)


def _files(root: Path, without: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """In a fixed order. A link to a folder elsewhere is followed, as a `.venv` may be one."""
    pending, followed = [""], {root}
    while pending:
        folder = pending.pop()
        entries = _entries(f"{root}/{folder}")
        is_cargo = any(entry.name == ".cargo-lock" for entry in entries)
        for entry in entries:
            path = folder + entry.name
            if entry.name in NEVER_LOADED or (is_cargo and entry.name in _CARGO_INTERMEDIATES):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending += [] if path in without else [f"{path}/"]
            elif entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 - never raises.
                yield path, entry
                target = Path(entry).resolve()
                if not (root.is_relative_to(target) or any(map(target.is_relative_to, followed))):
                    followed.add(target)
                    pending.append(f"{path}/")
            else:
                yield path, entry


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """A check cannot load from a folder that cannot be read either."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []


def _stat(entry: os.DirEntry[str]) -> os.stat_result | None:
    """Of the file that a link leads to. `None` for a socket, a FIFO or a file that is gone."""
    try:
        facts = entry.stat()
        if stat.S_ISDIR(facts.st_mode):
            return entry.stat(follow_symlinks=False)
    except OSError:
        return None
    return facts if stat.S_ISREG(facts.st_mode) else None
