"""Sums up the environment that a command runs in, so that a changed one gets no old result."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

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
