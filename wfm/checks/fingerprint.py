"""Sums up the environment that a command runs in, so that a changed one gets no old result."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from wfm.paths import is_code

# These differ between two terminals, and no check should depend on them.
_INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|TMUX|TMUX_PANE|TERM|I?TERM_SESSION_ID"
    r"|SSH_(CLIENT|CONNECTION|TTY|AUTH_SOCK|AGENT_PID)|VSCODE_\w+"
)
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([<>]+|[^\s;&|()<>'"]+)""")
_CACHES = ("__pycache__", ".cache", ".git")


def words(command: str) -> list[str]:
    """Roughly what the shell would make of `command`: enough to spot the files that it names."""
    return ["".join(groups) for groups in _WORD.findall(command)]


def programs(commands: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    """The programs that `commands` name, and the scripts outside the tree that they hand them."""
    found: dict[Path, None] = {}
    for command in commands:
        after_program = False
        for word in words(command):
            program = shutil.which(word, path=env.get("PATH"))
            path = Path(program or word)
            if path.is_absolute() and (program or (after_program and os.access(path, os.R_OK))):
                found[path] = None
            after_program = program is not None
    return [path for path in found if path.is_file()]


def digest(env: Mapping[str, str], borrowed: Iterable[str], made: Iterable[Path]) -> str:
    """`borrowed` are outside the scratch tree. `made` are new at each run, so content counts."""
    settings = sorted(item for item in env.items() if not _INCIDENTAL.fullmatch(item[0]))
    summary = hashlib.sha256(ascii(settings).encode())
    for place in sorted(set(borrowed)):
        summary.update(ascii([(file, _stamp(file)) for file in _files(place)]).encode())
    for path in sorted(made):
        if path.is_file() and not set(path.parts[-2:-1]) & set(_CACHES):
            with path.open("rb") as content:
                summary.update(os.fsencode(path) + hashlib.file_digest(content, "sha256").digest())
    return summary.hexdigest()


def on_path(env: Mapping[str, str]) -> list[str]:
    """Every program that a Makefile or a script could call by name."""
    directories = (Path(entry) for entry in env.get("PATH", "").split(os.pathsep))
    readable = (d for d in directories if d.is_absolute() and os.access(d, os.R_OK) and d.is_dir())
    entries = (entry for directory in readable for entry in list(os.scandir(directory)))
    return [entry.path for entry in entries if os.access(entry, os.X_OK) and entry.is_file()]


def _files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 - as below.
        yield path
        return
    for directory, subdirectories, names in os.walk(path):
        subdirectories[:] = sorted(name for name in subdirectories if name not in _CACHES)
        yield from (f"{directory}/{name}" for name in sorted(names))


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each of 50,000 files doubles the time.
    except OSError:
        return None
    # Not mtime, which package managers set to a fixed date.
    return status.st_size, status.st_ctime_ns


# MERGED checks.ignored_files: Notices a change to the files that a check may load, and that a tree
# id leaves out.
#
# Those are the ignored files, installed packages, untracked repositories and what checks have
# generated. wfm cannot see which of them a check loads, so all count but the known caches. No file
# is read: as for git, a file with the same times, size and inode is the same.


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
    for path, entry in _ignored_files(root, without):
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


def _ignored_files(root: Path, without: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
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
