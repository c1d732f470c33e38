"""Where wfm's versioned files are. `store/bank_location.py` finds a repository's memory bank."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Hooks import this module on every tool call.
    from pathlib import Path

    from wfm.git.repo import Repo

META_PATH = "specs/meta"
CONFIG_PATH = f"{META_PATH}/wfm.yaml"
CONTRACT_PATH = f"{META_PATH}/workflow_contract.yaml"
SESSIONS_PATH = f"{META_PATH}/sessions"
MANAGER_PATH = f"{META_PATH}/workflow_manager"
REQUESTS_PATH = f"{MANAGER_PATH}/requests"
STATUS_FILE = "status.md"
"""It is the last file that a run writes, so a run that has it is over."""
FINDINGS_FILE = "actionable_findings.json"
OUTCOMES_FILE = "implementation_outcomes.json"
LOCAL = ".local"
"""The part of a run's folder that git ignores."""
WORKFLOW_SUFFIX = "_workflow.md"
ATTRIBUTES = ".gitattributes"

BANK_HOME = ".cline"
# Each core file by its usual name, with the other names that it goes by.
CORE_FILES = {
    "projectbrief.md": ("brief",),
    "productContext.md": ("product",),
    "systemPatterns.md": ("architecture",),
    "techContext.md": ("tech",),
    "activeContext.md": ("context",),
    "progress.md": (),
}
CORE_DIRECTORIES = (
    ".cline/core",
    ".cline/memory-bank",
    ".cline",
    "memory-bank",
    ".kilocode/rules/memory-bank",
    ".roo/memory-bank",
    ".windsurf/core",
    ".windsurf/memory-bank",
    ".windsurf",
    "cline_docs",
)


def is_workflow_file(path: str) -> bool:
    return path.rpartition("/")[0] == META_PATH and path.lower().endswith(WORKFLOW_SUFFIX)


def affects_grading(path: str) -> bool:
    return is_workflow_file(path) or path in (CONFIG_PATH, CONTRACT_PATH)


_CODE_SUFFIXES = """
    bash bats c cc cjs clj cpp cs css cts cxx dart erl ex exs fs go groovy h hpp hs hxx java jl js
    jsx kt kts lua m mjs ml mm mts php pl proto ps1 py pyi r rb rs scala scss sh svelte swift t tf
    ts tsx vue zig
""".split()  # noqa: SIM905


def is_code(path: str) -> bool:
    return "." in path and path.rpartition(".")[2].lower() in _CODE_SUFFIXES


# MERGED store.derived: How the manager's summaries are told from its records. The merge driver
# cannot wait for more.


MANAGER_STATE_PATH = f"{MANAGER_PATH}/state.json"
SUMMARY_MARK = "derived by wfm, which rewrites it"


def is_summary(data: bytes) -> bool:
    return data.startswith(b"{") and SUMMARY_MARK.encode() in data[:100]


# MERGED bank_location: Where a repository's memory bank is, whichever tool first laid it out.


_CORE_NAMES = {
    spelling: name
    for name, others in CORE_FILES.items()
    for spelling in (name.lower(), *(f"{other}.md" for other in others))
}
_ENOUGH_FOR_A_BANK = 3
"""Core files. Fewer may just share their names with one, as a `context.md` does."""


class BankLocation(NamedTuple):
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


def locate_bank(checkout: "Repo") -> BankLocation:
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
    return BankLocation(bank_home(core, otherwise=home), core, (*others, *linked))


def bank_home(core: str, *, otherwise: str) -> str:
    """`.windsurf/core` is wfm's own layout under another name."""
    top = core.partition("/")[0]
    return top if top.lower() == BANK_HOME or core.lower() == ".windsurf/core" else otherwise


def possible_bank_prefixes(root: "Path", tracked: Iterable[str]) -> tuple[str, ...]:
    """The prefix, in lower case, of each folder that is the bank here or in a clone."""
    cores = {path.rpartition("/")[0] for path in tracked if core_name(path)}
    cores.update(_banks_on_disk(root))
    folders = {BANK_HOME, *cores, *(bank_home(core, otherwise=BANK_HOME) for core in cores)}
    return tuple(sorted({f"{folder.lower()}/" for folder in folders}))


def core_name(path: str) -> str | None:
    """Which of the core files `path` is, under any of its names."""
    directory, _, name = path.lower().rpartition("/")
    return _CORE_NAMES.get(_plain(name)) if directory in CORE_DIRECTORIES else None


def core_files(directory: "Path") -> dict[str, str]:
    """The name that each core file has there, by its usual name."""
    plain = {_plain(name): name for name in _names_in(directory)}
    # Backwards, so that the usual name wins over the others.
    return {usual: plain[name] for name, usual in reversed(_CORE_NAMES.items()) if name in plain}


def _names_in(directory: "Path") -> list[str]:
    return sorted(entry.name for entry in os.scandir(directory)) if directory.is_dir() else []


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _banks_on_disk(root: "Path") -> dict[str, list[str]]:
    """The paths of the core files in each folder that has any."""
    folders = filter(None, (_in_any_case(root, path) for path in CORE_DIRECTORIES))
    names = {folder: core_files(root / folder).values() for folder in folders}
    return {f: [f"{f}/{name}" for name in held] for f, held in names.items() if held}


def _real_folder(root: "Path", path: str) -> str:
    return _in_any_case(root, path) or path


def _in_any_case(root: "Path", path: str) -> str | None:
    """The real spelling of a directory."""
    found = root
    for part in path.lower().split("/"):
        names = [name for name in _names_in(found) if name.lower() == part]
        if not names or not (found := found / names[-1]).is_dir():
            return None
    return found.relative_to(root).as_posix()
