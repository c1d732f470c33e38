"""The words of a shell command, and the programs that they name."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([<>]+|[^\s;&|()<>'"]+)""")


def words(command: str) -> list[str]:
    """Split `command` roughly as the shell would, which is enough to find the files it names."""
    return ["".join(groups) for groups in _WORD.findall(command)]


def programs(commands: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    """The programs that `commands` name, and the scripts outside the tree that those run."""
    found: dict[Path, None] = {}
    for command in dict.fromkeys(commands):
        after_program = False
        for word in words(command):
            program = shutil.which(word, path=env.get("PATH"))
            path = Path(program or word)
            if path.is_absolute() and (program or (after_program and os.access(path, os.R_OK))):
                found[path] = None
            after_program = program is not None
    return [path for path in found if path.is_file()]
