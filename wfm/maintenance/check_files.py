"""wfm's files as they are staged or as they lie in the work tree, with what HEAD has of them."""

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

# MERGED events.checking.scope: Which paths are wfm's to check.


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
    """For its layout only."""
    present: Collection[str]
    judged: list[str]
    """What is staged anew; in the work tree, everything."""
    files: Mapping[str, bytes]
    """The judged files, and the rest of their runs' folders."""
    committed: Mapping[str, bytes]
    """The same files in HEAD."""
    changed: set[str]
    """Deleted files too."""

    @classmethod
    def staged(cls, on_disk: Bank) -> Self:
        checkout = on_disk.checkout
        blobs, before = staged.staged_files(checkout), staged.committed_files(checkout)
        changed = staged.changed_paths(checkout, staged=True)
        bank = replace(
            on_disk, location=locate_bank_among(blobs.keys() | changed, on_disk.location)
        )
        judged = sorted(path for path in changed & blobs.keys() if _is_checked(bank, path))
        runs = {run_folder(path) for path in judged} - {None}
        wanted = {
            *judged,
            bank.index,
            CONFIG_PATH,
            *(path for path in blobs if run_folder(path) in runs),
        }
        files, committed = _read(checkout, blobs, wanted), _read(checkout, before, wanted)
        return cls(bank, blobs.keys(), judged, files, committed, changed)

    @classmethod
    def of_work_tree(cls, on_disk: Bank) -> Self:
        checkout, root = on_disk.checkout, on_disk.root
        listed = {*checkout.files(), *on_disk.files}
        changed = staged.changed_paths(checkout, staged=False)
        bank = replace(on_disk, location=locate_bank_among(listed | changed, on_disk.location))
        own = {path: root / path for path in sorted(listed) if _is_checked(bank, path)}
        # A symlink could lead anywhere.
        files = {
            p: readers.read_file(f, p) for p, f in own.items() if f.is_file() and f.resolve() == f
        }
        committed = _read(checkout, staged.committed_files(checkout), {*files, bank.index})
        return cls(bank, files.keys(), list(files), files, committed, changed)


def run_folder(path: str) -> str | None:
    """The folder of the run whose record `path` is part of."""
    folder, _, name = path.rpartition("/")
    return folder if is_run_record(folder) and not name.startswith(".") else None


def is_findings(path: str) -> bool:
    return path.rpartition("/")[2] == FINDINGS_FILE


def may_hold_secrets(bank: Bank, path: str) -> bool:
    """The bank's Markdown, other text that was put beside it, and the runs' records."""
    in_bank = path.startswith(bank.location.prefixes)
    return (in_bank and path.lower().endswith(_TEXT_SUFFIXES)) or bool(run_folder(path))


def _is_checked(bank: Bank, path: str) -> bool:
    return path == CONFIG_PATH or is_findings(path) or may_hold_secrets(bank, path)


def _read(checkout: Repo, blobs: Mapping[str, str], paths: Collection[str]) -> dict[str, bytes]:
    ids = {path: blobs[path] for path in paths if path in blobs}
    data = staged.read_blobs(checkout, ids.values())
    return {path: data[id] for path, id in ids.items()}
