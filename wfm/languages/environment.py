"""The base class of a language's environment in a scratch tree."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path


class ScratchTree(NamedTuple):
    root: Path
    checkout: Path
    """The user's checkout, which nothing may change."""
    files: Collection[str]
    """The tracked files."""
    commands: Sequence[str]
    """The commands that will run here, including the setup commands."""
    installs: Path
    """Where commands install things. It is deleted with the tree."""
    shared_cache: Path
    """A folder that outlasts the tree, and that the repository's other scratch trees share."""
    own_cache: Path
    """A folder that outlasts the tree, and serves no scratch tree at another path."""

    @property
    def prefix(self) -> Path:
        """Where tools go that would be installed for the whole user. Its `bin` is on PATH."""
        return self.installs / "tools"


class Environment:
    """Keeps one language's tools away from the user's packages and caches."""

    def __init__(self, tree: ScratchTree) -> None:
        self.tree = tree
        self.libraries: list[Path] = []
        """The user's folders of installed packages, on which a check's result depends."""
        self.kept: list[str] = []
        """Untracked paths that stay between checks."""

    def before_setup(self, env: dict[str, str]) -> None:
        """Change the variables of every command, including the setup commands."""

    def after_setup(self, env: dict[str, str]) -> None:
        """Change the variables of the checks."""

    def installed(self) -> Iterable[Path]:
        """The files that commands have installed outside the tree and its prefix."""
        return ()

    def package_folders(self, env: Mapping[str, str]) -> list[Path]:
        """The folders that tests import installed packages from, the first choice first."""
        return []

    def redirect(self, command: str) -> str:
        """Replace the paths in a command that lead to the user's environments."""
        return command

    def files_changed(self, paths: Iterable[str]) -> None:
        """Drop what is cached about files that have just been replaced."""

    def use_own_cache(self, env: dict[str, str], names: Iterable[str]) -> None:
        """Point the variables of caches that remember files by their absolute paths."""
        env.update({name: str(self.tree.own_cache / name.lower()) for name in names})


def prepend(env: dict[str, str], name: str, directories: Sequence[Path]) -> None:
    if directories:
        env[name] = os.pathsep.join(filter(None, [*map(str, directories), env.get(name)]))


def write_script(path: Path, script: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{script}"))
    path.chmod(0o755)
