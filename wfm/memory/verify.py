"""`wfm memory verify`: finds missing, changed and damaged files, and their last good versions."""

import os
from dataclasses import dataclass
from typing import Literal

from wfm.errors import InputError
from wfm.git import history, objects
from wfm.locks import lock_directory
from wfm.memory import checksums, ignored, markers
from wfm.memory.bank import Bank

ProblemKind = Literal["changed", "missing", "emptied", "conflict", "malformed", "binary"]

MEANINGS = {
    "changed": "changed without a commit or a seal",
    "missing": "is missing",
    "emptied": "is empty",
    "conflict": "has conflict markers",
    "binary": "has NUL bytes, as UTF-16 has; save it as UTF-8",
    "malformed": "has a header that this wfm cannot read",
}


@dataclass(frozen=True)
class MemoryProblem:
    path: str
    kind: ProblemKind

    def describe(self) -> str:
        return f"{self.path} {MEANINGS[self.kind]}"


@dataclass(frozen=True)
class Health:
    problems: list[MemoryProblem]
    """The problems that remain."""
    path: str | None = None
    """The file that was sealed or restored."""
    backup: str | None = None
    """Where the content that a restore replaced is kept."""


def find_problems(bank: Bank) -> list[MemoryProblem]:
    indexed, accepted = checksums.indexed(bank), checksums.accepted(bank)
    found = {path: kind for path in bank.files if (kind := _damage(bank, path))}
    unaccepted = [
        path
        for path in bank.files
        if path not in found
        and path != bank.index
        and checksums.checksum(bank.read(path)) not in (indexed.get(path), accepted.get(path))
    ]
    committed = _committed(bank) if unaccepted else set()
    for path in set(unaccepted) - committed:
        # A file that wfm just made on a branch is in no index, and the local state may be gone.
        is_known = path in indexed or path in accepted or bank.status.get(path, "?")[0] not in "?A"
        if _is_conflicted_in_a_code_block(bank, path):
            found[path] = "conflict"
        elif is_known or not markers.read_header(bank.text(path), path):
            found[path] = "changed"
    deleted = {path for path, state in bank.status.items() if "D" in state and bank.owns(path)}
    if absent := set(filter(bank.owns, indexed)) - set(bank.files) - deleted:
        # An index may list a file that was never committed. Only a clone that had it has lost it.
        absent -= {path for path in checksums.indexed_at_head(bank) if not accepted.get(path)}
    for path in absent | (deleted - set(bank.files)):
        sealed_away = path not in indexed and accepted.get(path) == checksums.ABSENT
        if not sealed_away and (path in deleted or not _deleted_by_a_commit(bank, path)):
            found[path] = "missing"
    return [MemoryProblem(path, found[path]) for path in sorted(found)]


def last_good_version(bank: Bank, path: str) -> tuple[str, bytes] | None:
    """The origin and content of the newest undamaged version, from git or wfm's own copies."""
    for revision, data in history.file_versions(bank.checkout, path):
        if not markers.find_damage(data):
            return f"commit {revision[:8]}" if revision else "git's index", data
    data = ignored.copy_of(bank, path) or b""
    return None if markers.find_damage(data) else ("wfm's own copy", data)


def verify_memory(*, cwd: str | os.PathLike[str] = ".") -> Health:
    """Name each file that is changed without a commit or a seal, missing, emptied or conflicted."""
    bank = Bank.open(cwd)
    with lock_directory(bank.root):
        if not (found := find_problems(bank)):
            require_bank(bank)
        return Health(found)


def require_bank(bank: Bank) -> None:
    if not bank.files:
        raise InputError("this repository has no memory bank", "`wfm init` creates one")


def _damage(bank: Bank, path: str) -> ProblemKind | None:
    data = bank.read(path)
    if kind := markers.find_damage(data):
        if kind == "emptied" and path not in bank.status and not last_good_version(bank, path):
            return None  # It has never had content.
        return kind
    try:
        if b"<!-- wfm {" in data:
            markers.read_header(bank.text(path), path)
    except InputError:
        return "malformed"
    return None


def _is_conflicted_in_a_code_block(bank: Bank, path: str) -> bool:
    """Whether a code block has a new conflict.

    One that is committed, or in a new file, is an example.
    """
    if not (now := markers.count_conflicts(bank.read(path))):
        return False
    committed = bank.checkout.show("HEAD", path)
    return committed is not None and now > markers.count_conflicts(committed)


def _committed(bank: Bank) -> set[str]:
    return set(objects.paths_at(bank.checkout.root, "HEAD", bank.directories)) - bank.status.keys()


def _deleted_by_a_commit(bank: Bank, path: str) -> bool:
    return bool(history.recent_commits(bank.checkout, limit=1, paths=[path]))
