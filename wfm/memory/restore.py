"""`wfm memory restore`, and the repairs at the start of a session. No one's text is discarded."""

import os
from pathlib import Path

from wfm import hook_mode, user_dirs
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.memory import checksums, markers, scaffold, summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.checksums import checksum
from wfm.memory.documents import bullets, create_document, today
from wfm.memory.verify import Health, MemoryProblem
from wfm.text import join_first


def reconcile(bank: Bank) -> tuple[list[str], list[MemoryProblem]]:
    """Repair the bank. Returns a description of each repair, and the problems that remain.

    A hook accepts edits, but leaves damage for a command that someone types.
    """
    if scaffold.belongs_to_default_branch(bank):
        return [
            f"This branch is older than the bank: merge {bank.checkout.default_branch} for it."
        ], []
    found = verify.find_problems(bank)
    if not scaffold.is_set_up(bank) and all(problem.kind == "changed" for problem in found):
        scaffold.ensure_bank(bank)
        return [f"Set up the memory bank in {bank.home}/."], []
    edited = [problem.path for problem in found if problem.kind == "changed"]
    bank.written.update(edited)
    edited = [path for path in edited if path not in bank.ignored]  # The log is committed.
    repairs = [f"Accepted changes made outside wfm: {join_first(edited, 20)}."] if edited else []
    damage = [problem for problem in found if problem.kind != "changed"]
    must_wait = bool(damage) and hook_mode.is_active()
    remaining = []
    for problem in damage:
        if not must_wait and (repair := _repair(bank, problem)):
            repairs.append(repair)
        else:
            remaining.append(problem)
    if not must_wait and (created := scaffold.scaffold(bank)):
        repairs.append(f"Created what was missing: {join_first(created, 8)}.")
    if repairs:
        name = f"sessions/repair_{today()}_{{id}}.md"
        create_document(bank, "repair", name, f"Repairs, {today()}", bullets(repairs))
    if any(problem.kind == "conflict" and problem not in remaining for problem in damage):
        summaries.refresh(bank, written=bank.written, anywhere=True)  # Its block is empty.
    if must_wait:
        repairs.append("Run `wfm session start`, which repairs what it can.")
    return repairs, remaining


def restore_memory(path: str | os.PathLike[str], *, cwd: str | os.PathLike[str] = ".") -> Health:
    """Restore the newest undamaged version of a file from git, and back up what it replaces."""
    with summaries.editing(cwd) as bank:
        name = bank.locate(path, cwd)
        if not (version := verify.last_good_version(bank, name)):
            raise InputError(
                f"git has no undamaged version of {name}", "fix it by hand, or delete it"
            )
        backup = None
        if name in bank.files and bank.read(name).strip() and bank.read(name) != version[1]:
            backup = back_up(bank, name)
        bank.write(name, version[1])
        summaries.refresh(bank, written=[name])
        return Health(verify.find_problems(bank), name, str(backup) if backup else None)


def back_up(bank: Bank, path: str) -> Path:
    """Copy a memory file to a place outside the repository."""
    data = bank.read(path)
    folder = user_dirs.runs_directory(bank.checkout.common_dir).with_name("replaced")
    backup = folder / f"{today()}_{checksum(data)[:8]}_{path.rpartition('/')[2]}"
    write_atomically(backup, data)
    return backup


def _repair(bank: Bank, problem: MemoryProblem) -> str | None:
    path = problem.path
    if problem.kind == "conflict":
        return _resolve_block_conflict(bank, path)
    if problem.kind in ("malformed", "binary"):
        return None
    if problem.kind == "missing" and bank.status.get(path, "").startswith("D"):
        bank.written.add(path)
        return f"Accepted the removal of {path}, which is staged."
    was = checksums.indexed(bank).get(path)
    if problem.kind == "missing" and any(
        checksums.current(bank, p) == was for p in bank.files if p in bank.status
    ):
        bank.written.add(path)
        return f"Accepted that {path} was renamed."
    if version := verify.last_good_version(bank, path):
        bank.write(path, version[1])
        return f"Restored {path}, which was {problem.kind}, from {version[0]}."
    if problem.kind == "missing":
        bank.written.add(path)
        return f"{path} is lost: it was never committed. `wfm save` prevents that."
    return None


def _resolve_block_conflict(bank: Bank, path: str) -> str | None:
    """Resolve a conflict that lies within wfm's own block, where nobody's text can be lost."""
    data = bank.read(path)
    if markers.count_conflicts(markers.without_block(data)) or not bank.checkout.on_default_branch:
        return None
    bank.write(path, markers.with_block(data, "", rescue=False))
    return f"Rewrote wfm's conflicted block in {path}; `git add` it if a merge is under way."
