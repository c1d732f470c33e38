"""Sums up the environment that a command runs in, so that a changed one gets no old result."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

# These differ between two terminals, and no check should depend on them.
_INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|(SSH|TMUX|TERM|ITERM|VSCODE)\w*"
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


def digest(env: Mapping[str, str], paths: Iterable[Path], setup: Sequence[str]) -> str:
    settings = sorted(item for item in env.items() if not _INCIDENTAL.fullmatch(item[0]))
    summary = hashlib.sha256(ascii((settings, list(setup))).encode())
    for path in sorted(set(paths)):
        for file in _files(str(path)):
            summary.update(ascii((file, _stamp(file))).encode())
    return summary.hexdigest()


def _files(path: str) -> Iterator[str]:
    if not Path(path).is_dir():
        yield path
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
