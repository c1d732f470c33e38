"""Digests of what a check's result depends on, beyond the tree id.

`digest` and `Files` cover a scratch tree's variables, programs and packages. `survey` covers the
files in a checkout that git does not track.
"""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wfm import languages

# These differ between two terminals, and no check should depend on them.
_INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|TMUX|TMUX_PANE|TERM|I?TERM_SESSION_ID"
    r"|SSH_(CLIENT|CONNECTION|TTY|AUTH_SOCK|AGENT_PID)|VSCODE_\w+"
)


_EDITORS_FILES = (".git", ".idea", ".vscode", ".claude", ".DS_Store")
MAX_FILES = 300_000


@dataclass(frozen=True)
class UntrackedScan:
    digest: str | None
    """`None` if there are too many files to tell."""
    written: list[str]
    """The code and the env files that were written at or after the given time."""


class Files(NamedTuple):
    """Files and folders outside the tree, with a digest of their sizes and times."""

    places: list[str]
    digest: str

    @classmethod
    def now(cls, places: list[str]) -> "Files":
        found = ascii(_signatures(places, _caches()))
        return cls(places, hashlib.sha256(found.encode()).hexdigest())


def never_loaded() -> frozenset[str]:
    """The names of the files and folders that no check loads."""
    return languages.cache_names().union(_EDITORS_FILES)


def digest(env: Mapping[str, str], made: Iterable[Path] = ()) -> str:
    """The variables, and the content of the files that are `made` at each run."""
    settings = sorted(item for item in env.items() if not _INCIDENTAL.fullmatch(item[0]))
    summary = hashlib.sha256(ascii(settings).encode())
    caches = _caches()
    for path in sorted(made):
        if path.is_file() and path.parent.name not in caches:
            with path.open("rb") as content:
                summary.update(os.fsencode(path) + hashlib.file_digest(content, "sha256").digest())
    return summary.hexdigest()


def on_path(env: Mapping[str, str]) -> list[str]:
    """Every program that a Makefile or a script could call by name."""
    absolute = (folder for folder in env.get("PATH", "").split(os.pathsep) if folder[:1] == "/")
    folders = dict.fromkeys(map(os.path.realpath, absolute))  # /bin is often /usr/bin.
    entries = (each for folder in folders for each in _entries(folder))
    return [entry.path for entry in entries if os.access(entry, os.X_OK) and entry.is_file()]


def survey(
    root: Path, *, in_tree: Set[str], without: Collection[str], written_since: int | None = None
) -> UntrackedScan:
    """Notice a change to ignored files, installed packages and the files that checks generate.

    wfm cannot see which of them a check loads, so all count but the known caches. No file is read:
    as for git, a file with the same times, size and inode is the same.

    `in_tree` are the files that the tree id covers, and `without` folders to leave out.
    `written_since` is in nanoseconds, and applies to the tree's files too.
    """
    digest, written, count = hashlib.sha256(), [], 0
    for path, entry in _ignored_files(root, without):
        is_covered = path in in_tree
        if (is_covered and written_since is None) or not (facts := _stat(entry)):
            continue
        is_new = written_since is not None and facts.st_ctime_ns >= written_since
        if is_new and (is_covered or languages.is_code(path) or entry.name.startswith(".env")):
            written.append(path)
        if not is_covered:
            signature = (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino)
            digest.update(os.fsencode(path) + b"\0%d %d %d %d\0" % signature)
            if (count := count + 1) > MAX_FILES:
                return UntrackedScan(None, written)
    return UntrackedScan(digest.hexdigest(), written)


def _caches() -> Set[str]:
    return languages.cache_names() | {".cache", ".git"}


def _signatures(places: Iterable[str], caches: Set[str]) -> list[tuple[str, int, int]]:
    """The size and ctime of each file. Not mtime, which package managers set to a fixed date.

    A place inside another, such as a virtual environment in a checkout, is walked once.
    """
    given = set(places)
    found, pending = [], sorted(given)
    while pending:
        try:
            status = os.stat(path := pending.pop())  # noqa: PTH116 - a Path would double the time.
        except OSError:
            found.append((path, -1, -1))
            continue
        if not stat.S_ISDIR(status.st_mode):
            found.append((path, status.st_size, status.st_ctime_ns))
            continue
        for entry in _entries(path):
            is_skipped = (entry.is_symlink() or entry.name in caches) and os.path.isdir(entry)  # noqa: PTH112
            if not is_skipped and entry.path not in given:
                pending.append(entry.path)
    return found


def _ignored_files(root: Path, without: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Walk the files in a fixed order. Links to folders are followed, as for a `.venv`."""
    pending, followed = [""], {root}
    caches = never_loaded()
    while pending:
        folder = pending.pop()
        entries = _entries(f"{root}/{folder}")
        names = [entry.name for entry in entries]
        built = [name for each in languages.LANGUAGES for name in each.intermediates(names)]
        for entry in entries:
            path = folder + entry.name
            if entry.name in caches or entry.name in built:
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
    """A link is followed. `None` for a socket, a FIFO or a file that is gone."""
    try:
        facts = entry.stat()
        if stat.S_ISDIR(facts.st_mode):
            return entry.stat(follow_symlinks=False)
    except OSError:
        return None
    return facts if stat.S_ISREG(facts.st_mode) else None
