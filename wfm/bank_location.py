"""Where a repository's memory bank is, whichever tool first laid it out."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wfm.git.repo import Repo
from wfm.paths import BANK_HOME, CORE_DIRECTORIES, CORE_FILES

_CORE_NAMES = {
    spelling: name
    for name, others in CORE_FILES.items()
    for spelling in (name.lower(), *(f"{other}.md" for other in others))
}
_ENOUGH_FOR_A_BANK = 3
"""Core files. Fewer may just share their names with one, as a `context.md` does."""


@dataclass(frozen=True)
class BankLocation:
    home: str
    """Holds the index, rules, plans, task logs, notes, errors and sessions."""
    core: str
    """Holds the core files. It is outside `home` in a bank adopted from another tool."""
    passed_over: tuple[str, ...] = ()
    """Other folders that look like a bank, and those behind a symlink."""

    @property
    def directories(self) -> list[str]:
        is_inside = f"{self.core}/".startswith(f"{self.home}/")
        return [self.home] if is_inside else [self.home, self.core]

    @property
    def prefixes(self) -> tuple[str, ...]:
        return tuple(f"{directory}/" for directory in self.directories)


def locate_bank(checkout: Repo) -> BankLocation:
    """The bank need not exist yet.

    One that git ignores comes first: a clone cannot see it, and so may commit a blank one.
    """
    root, found = checkout.root, _banks_on_disk(checkout.root)
    linked = [folder for folder in found if (root / folder).resolve() != root / folder]
    banks = {folder: paths for folder, paths in found.items() if folder not in linked}
    ignored = set(checkout.ignored(*banks)) if len(banks) > 1 else set()
    private = [f for f in banks if len(ignored.intersection(banks[f])) >= _ENOUGH_FOR_A_BANK]
    home = _real_folder(root, BANK_HOME)
    core = max(private or banks, key=lambda folder: len(banks[folder]), default=None)
    core = core or _real_folder(root, f"{home}/core")
    others = [f for f in banks if f != core and len(banks[f]) > 1]
    return BankLocation(home_of(core, otherwise=home), core, (*others, *linked))


def home_of(core: str, *, otherwise: str) -> str:
    """`.windsurf/core` is wfm's own layout under another name."""
    top = core.partition("/")[0]
    return top if top.lower() == BANK_HOME or core.lower() == ".windsurf/core" else otherwise


def possible_banks(root: Path, tracked: Iterable[str]) -> tuple[str, ...]:
    """The prefix, in lower case, of each folder that is the bank here or in a clone."""
    cores = {path.rpartition("/")[0] for path in tracked if core_name(path)}
    cores.update(_banks_on_disk(root))
    folders = {BANK_HOME, *cores, *(home_of(core, otherwise=BANK_HOME) for core in cores)}
    return tuple(sorted({f"{folder.lower()}/" for folder in folders}))


def core_name(path: str) -> str | None:
    """Which of the core files `path` is, under any of its names."""
    directory, _, name = path.lower().rpartition("/")
    return _CORE_NAMES.get(_plain(name)) if directory in CORE_DIRECTORIES else None


def core_files(directory: Path) -> dict[str, str]:
    """The name that each core file has there, by its usual name."""
    plain = {_plain(name): name for name in _names_in(directory)}
    # Backwards, so that the usual name wins over the others.
    return {usual: plain[name] for name, usual in reversed(_CORE_NAMES.items()) if name in plain}


def _names_in(directory: Path) -> list[str]:
    return sorted(entry.name for entry in os.scandir(directory)) if directory.is_dir() else []


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _banks_on_disk(root: Path) -> dict[str, list[str]]:
    """The paths of the core files in each folder that has any."""
    folders = filter(None, (_in_any_case(root, path) for path in CORE_DIRECTORIES))
    names = {folder: core_files(root / folder).values() for folder in folders}
    return {f: [f"{f}/{name}" for name in held] for f, held in names.items() if held}


def _real_folder(root: Path, path: str) -> str:
    return _in_any_case(root, path) or path


def _in_any_case(root: Path, path: str) -> str | None:
    """The real spelling of a directory."""
    found = root
    for part in path.lower().split("/"):
        names = [name for name in _names_in(found) if name.lower() == part]
        if not names or not (found := found / names[-1]).is_dir():
            return None
    return found.relative_to(root).as_posix()
