"""Which paths in a repository are wfm's, and where its memory bank is."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Hooks import this module on every tool call.
    from pathlib import Path

    from wfm.git.repo import Repo

META_PATH = "specs/meta"
CONFIG_PATH = f"{META_PATH}/wfm.yaml"
CONTRACT_PATH = f"{META_PATH}/workflow_contract.yaml"
WORKFLOW_SUFFIX = "_workflow.md"
OVERRIDES_PATH = f"{META_PATH}/overrides"
"""Holds the project's changes to parts of workflows, as `WORKFLOW/NAME.yaml`."""
ATTRIBUTES = ".gitattributes"
USER_RULES_PATH = ".clinerules"
"""The user's own rules, which wfm reads and never edits."""
USER_RULES_PATHS = (USER_RULES_PATH, ".cline/rules")
"""Both places of the rules that a person gives Cline. No agent may edit them."""

SESSIONS_PATH = f"{META_PATH}/sessions"
"""Holds a folder for each run, as `WORKFLOW/RUN/`."""
STATUS_FILE = "status.md"
"""It is the last file that a run writes, so a run that has it is over."""
FINDINGS_FILE = "actionable_findings.json"
METRICS_FILE = "execution_metrics.json"
OUTCOMES_FILE = "implementation_outcomes.json"
LOCAL = ".local"
"""The part of a run's folder that git ignores."""

MANAGER_PATH = f"{META_PATH}/workflow_manager"
"""Holds the records and summaries of routing and learning."""
REQUESTS_PATH = f"{MANAGER_PATH}/requests"
MANAGER_STATE_PATH = f"{MANAGER_PATH}/state.json"
SUMMARY_MARK = "derived by wfm, which rewrites it"

BANK_HOME = ".cline"
CLINE_FOLDERS = tuple(
    f"{BANK_HOME}/{name}" for name in ("agents", "hooks", "plugins", "rules", "skills", "workflows")
)
"""Cline's own configuration, which is beside the bank and no part of it."""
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
BANK_PATHSPECS = tuple(f":(icase){directory}" for directory in CORE_DIRECTORIES)
"""Pathspecs for every folder that could be a bank."""
_CORE_NAMES = {
    spelling: name
    for name, others in CORE_FILES.items()
    for spelling in (name.lower(), *(f"{other}.md" for other in others))
}
_MIN_CORE_FILES = 3
"""A folder with fewer may only happen to have a file of the same name, such as `context.md`."""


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

    @property
    def record_folders(self) -> list[str]:
        """The folders that wfm itself writes to: the bank's, the runs' and the manager's."""
        return [*self.directories, SESSIONS_PATH, MANAGER_PATH]

    @property
    def wfm_folders(self) -> list[str]:
        """`record_folders`, widened to take in the settings and the project's workflows."""
        return [*self.directories, META_PATH]


def is_under(path: str, *folders: str) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def is_run_record(path: str) -> bool:
    return path.startswith(f"{SESSIONS_PATH}/")


def canonical(name: str) -> str:
    """A workflow's name: `feature`, `Feature` and `feature_workflow.md` are one workflow."""
    return re.sub(r"_workflow(\.md)?$", "", name.strip().lower().replace("-", "_"))


def is_workflow_file(path: str) -> bool:
    return path.rpartition("/")[0] == META_PATH and path.lower().endswith(WORKFLOW_SUFFIX)


def is_override_file(path: str) -> bool:
    return path.startswith(f"{OVERRIDES_PATH}/") and path.lower().endswith((".yaml", ".yml"))


def affects_grading(path: str) -> bool:
    """Whether a change to `path` can change a workflow's grade under the contract."""
    return is_workflow_file(path) or is_override_file(path) or path in (CONFIG_PATH, CONTRACT_PATH)


def is_summary(data: bytes) -> bool:
    """Whether a file under `MANAGER_PATH` is a derived summary, and not a record."""
    return data.startswith(b"{") and SUMMARY_MARK.encode() in data[:100]


def locate_bank(repo: "Repo") -> BankLocation:
    """Find the bank, whichever tool laid it out, or else the place for a new one.

    A bank that git ignores wins: a clone cannot see it, and so may have committed a blank one.
    """
    root, found = repo.root, _banks_on_disk(repo.root)
    linked = [folder for folder in found if (root / folder).resolve() != root / folder]
    banks = {folder: paths for folder, paths in found.items() if folder not in linked}
    ignored = set(repo.ignored(*banks)) if len(banks) > 1 else set()
    private = [f for f in banks if len(ignored.intersection(banks[f])) >= _MIN_CORE_FILES]
    home = _find_folder(root, BANK_HOME) or BANK_HOME
    core = max(private or banks, key=lambda folder: len(banks[folder]), default=None)
    core = core or _find_folder(root, f"{home}/core") or f"{home}/core"
    others = [f for f in banks if f != core and len(banks[f]) > 1]
    return BankLocation(_home_of(core, otherwise=home), core, (*others, *linked))


def locate_bank_among(paths: Iterable[str], on_disk: BankLocation) -> BankLocation:
    """Find the bank in a list of paths, such as the staged ones, which the work tree may lack."""
    counts = Counter(path.rpartition("/")[0] for path in sorted(paths) if core_name(path))
    if not counts:
        return on_disk
    core = max(counts, key=lambda directory: (counts[directory], directory == on_disk.core))
    return BankLocation(_home_of(core, otherwise=on_disk.home), core)


def possible_bank_prefixes(root: "Path", tracked: Iterable[str]) -> tuple[str, ...]:
    """The prefix, in lower case, of each folder that is the bank here or would be in a clone."""
    cores = {path.rpartition("/")[0] for path in tracked if core_name(path)}
    cores.update(_banks_on_disk(root))
    folders = {BANK_HOME, *cores, *(_home_of(core, otherwise=BANK_HOME) for core in cores)}
    return tuple(sorted({f"{folder.lower()}/" for folder in folders}))


def core_name(path: str) -> str | None:
    """The usual name of the core file that `path` is, or None if it is not one."""
    directory, _, name = path.lower().rpartition("/")
    return _CORE_NAMES.get(_normalize(name)) if directory in CORE_DIRECTORIES else None


def core_files(directory: "Path") -> dict[str, str]:
    """Map the usual name of each core file in `directory` to the name that it has there."""
    actual = {_normalize(name): name for name in _names_in(directory)}
    # Backwards, so that the usual name wins over the others.
    return {usual: actual[name] for name, usual in reversed(_CORE_NAMES.items()) if name in actual}


def _home_of(core: str, *, otherwise: str) -> str:
    """`.windsurf/core` is wfm's own layout under another name."""
    top = core.partition("/")[0]
    return top if top.lower() == BANK_HOME or core.lower() == ".windsurf/core" else otherwise


def _banks_on_disk(root: "Path") -> dict[str, list[str]]:
    """The paths of the core files in each folder that has any."""
    folders = filter(None, (_find_folder(root, path) for path in CORE_DIRECTORIES))
    names = {folder: core_files(root / folder).values() for folder in folders}
    return {f: [f"{f}/{name}" for name in present] for f, present in names.items() if present}


def _find_folder(root: "Path", path: str) -> str | None:
    """Find a folder whatever its case, and return its path as it is spelt on disk."""
    found = root
    for part in path.lower().split("/"):
        names = [name for name in _names_in(found) if name.lower() == part]
        if not names or not (found := found / names[-1]).is_dir():
            return None
    return found.relative_to(root).as_posix()


def _names_in(directory: "Path") -> list[str]:
    return sorted(entry.name for entry in os.scandir(directory)) if directory.is_dir() else []


def _normalize(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
