"""The files that `wfm check` reads, from the index or the work tree, and from HEAD."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from wfm import readers
from wfm.git import staged
from wfm.git.repo import Repo
from wfm.memory.bank import Bank
from wfm.paths import (
    BANK_PATHSPECS,
    CONFIG_PATH,
    FINDINGS_FILE,
    META_PATH,
    is_run_record,
    locate_bank_among,
)

PATHSPECS = (
    *BANK_PATHSPECS,
    META_PATH,
    f":(glob)**/{FINDINGS_FILE}",
)
"""A commit that touches none of these needs no check."""


_TEXT_SUFFIXES = (".md", ".txt", ".log", ".json", ".yaml", ".yml", ".toml", ".env")


@dataclass(frozen=True)
class CheckedFiles:
    bank: Bank
    """Used only for the bank's location."""
    present: Collection[str]
    selected: list[str]
    """The paths to check: the newly staged ones, or all of wfm's in the work tree."""
    files: Mapping[str, bytes]
    """The content of the selected files, and of the other files in their runs' folders."""
    committed: Mapping[str, bytes]
    """The same files in HEAD."""
    changed: set[str]
    """The paths that differ from HEAD, including deleted ones."""

    @classmethod
    def from_index(cls, on_disk: Bank) -> Self:
        repo = on_disk.checkout
        blobs, before = staged.staged_files(repo), staged.committed_files(repo)
        changed = staged.changed_paths(repo, staged=True)
        bank = replace(
            on_disk, location=locate_bank_among(blobs.keys() | changed, on_disk.location)
        )
        selected = sorted(path for path in changed & blobs.keys() if _is_checked(bank, path))
        runs = {run_folder(path) for path in selected} - {None}
        wanted = {
            *selected,
            bank.index,
            CONFIG_PATH,
            *(path for path in blobs if run_folder(path) in runs),
        }
        files, committed = _read(repo, blobs, wanted), _read(repo, before, wanted)
        return cls(bank, blobs.keys(), selected, files, committed, changed)

    @classmethod
    def from_work_tree(cls, on_disk: Bank) -> Self:
        repo, root = on_disk.checkout, on_disk.root
        listed = {*repo.files(), *on_disk.files}
        changed = staged.changed_paths(repo, staged=False)
        bank = replace(on_disk, location=locate_bank_among(listed | changed, on_disk.location))
        own = {path: root / path for path in sorted(listed) if _is_checked(bank, path)}
        # A symlink could lead anywhere.
        files = {
            p: readers.read_file(f, p) for p, f in own.items() if f.is_file() and f.resolve() == f
        }
        committed = _read(repo, staged.committed_files(repo), {*files, bank.index})
        return cls(bank, files.keys(), list(files), files, committed, changed)


def run_folder(path: str) -> str | None:
    """Return the run folder that holds `path`, if `path` is a run record."""
    folder, _, name = path.rpartition("/")
    return folder if is_run_record(folder) and not name.startswith(".") else None


def is_findings(path: str) -> bool:
    return path.rpartition("/")[2] == FINDINGS_FILE


def may_hold_secrets(bank: Bank, path: str) -> bool:
    """Whether to scan `path` for secrets: any text file in the bank, or a run record."""
    in_bank = path.startswith(bank.location.prefixes)
    return (in_bank and path.lower().endswith(_TEXT_SUFFIXES)) or bool(run_folder(path))


def _is_checked(bank: Bank, path: str) -> bool:
    return path == CONFIG_PATH or is_findings(path) or may_hold_secrets(bank, path)


def _read(repo: Repo, blobs: Mapping[str, str], paths: Collection[str]) -> dict[str, bytes]:
    ids = {path: blobs[path] for path in paths if path in blobs}
    data = staged.read_blobs(repo, ids.values())
    return {path: data[id] for path, id in ids.items()}
