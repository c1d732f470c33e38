"""`wfm save`: commits wfm's own files."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

from wfm.errors import GitError, WfmError
from wfm.files import clear_partial_files
from wfm.git.operations import in_progress
from wfm.git.save import SAVING_VARIABLE, clean_up_killed_save, commit_only
from wfm.locks import lock_directory
from wfm.memory import checksums, ignored, summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.markers import ATTRIBUTES_BLOCK
from wfm.memory.restore import back_up
from wfm.memory.work import unsaved_files
from wfm.paths import ATTRIBUTES
from wfm.runs import index
from wfm.text import join_first


@dataclass(frozen=True)
class Saved:
    path: str
    """The bank's own directory."""
    commit: str | None
    files: list[str]
    warnings: list[str]
    """These include the files that ignore rules keep out."""


def save(*, message: str = "chore(wfm): save memory", cwd: str | os.PathLike[str] = ".") -> Saved:
    """Commit wfm's unsaved files and nothing else. The team's hooks and signing apply."""
    bank = Bank.open(cwd)
    git_dir = bank.checkout.git_dir
    if os.environ.get(SAVING_VARIABLE) == str(git_dir):  # From a hook of its own commit.
        return Saved(bank.home, None, [], [])
    # The bank's own lock is not held, as a hook may call wfm.
    with lock_directory(git_dir):
        clean_up_killed_save(bank.checkout)
        _require_no_operation(bank)
        unsaved = _to_save(bank)
        with (
            _fresh_summaries(bank, unsaved) as rewritten,
            index.lock_idle_paths(bank.root, [*dict.fromkeys([*rewritten, *unsaved])]) as files,
        ):
            commit = commit_only(bank.checkout, files, message) if files else None
    return Saved(bank.home, commit, files, ignored.warnings(bank))


def _require_no_operation(bank: Bank) -> None:
    """Refuse during a merge, rebase or the like: the commit would be lost if that is aborted."""
    status = bank.checkout.status()
    if not (operation := in_progress(bank.checkout, status)):
        return
    hint = f"{operation.next_step}; then run `wfm save` again"
    # An abort keeps new files, but may reset those that git tracks.
    edited = [path for path in bank.files if status.get(path, "").endswith("M")]
    with contextlib.suppress(OSError):
        if copies := [str(back_up(bank, path)) for path in edited]:
            hint += f". An abort may undo your edits of the memory; copies: {join_first(copies, 5)}"
    raise WfmError(f"nothing was saved: git is in the middle of {operation.name}", hint)


def _to_save(bank: Bank) -> list[str]:
    with summaries.locked(bank):
        summaries.revert_carried_over(bank)
        ignored.keep_copies(bank)
        clear_partial_files(bank.root, within=bank.location.wfm_folders)
        files = unsaved_files(bank) + ([ATTRIBUTES] if _only_wfm_changed_attributes(bank) else [])
        for problem in verify.find_problems(bank):
            is_meant = problem.kind == "changed" or bank.status.get(problem.path, "").startswith(
                "D"
            )
            if problem.path in files and not is_meant:
                raise WfmError(problem.describe(), "`wfm session start` repairs what it can")
    return files


@contextlib.contextmanager
def _fresh_summaries(bank: Bank, unsaved: list[str]) -> Iterator[list[str]]:
    """Rewrite the summaries for a commit of the bank, and undo that if the commit fails."""
    if not (bank.checkout.on_default_branch and any(map(bank.owns, unsaved))):
        yield []
        return
    bank = Bank.open(bank.root)  # Another command may have written since the lock was held.
    with summaries.locked(bank):
        old = {p: bank.read(p) for p in summaries.summary_files(bank) if p in bank.files}
        if checksums.indexed(bank):
            summaries.refresh(bank, is_asked_for=True)
        new = {p: bank.read(p) for p in old if bank.read(p) != old[p] and p not in bank.ignored}
    try:
        yield sorted(new)
    except GitError:
        with summaries.locked(bank := Bank.open(bank.root)):
            for path in new:
                if path in bank.files and bank.read(path) == new[path]:
                    bank.write(path, old[path])
            summaries.postpone(bank)
        raise


def _only_wfm_changed_attributes(bank: Bank) -> bool:
    if ATTRIBUTES not in bank.status or not (file := bank.root / ATTRIBUTES).is_file():
        return False
    versions = (file.read_bytes(), bank.checkout.show("HEAD", ATTRIBUTES) or b"")
    return len({tuple(ATTRIBUTES_BLOCK.sub(b"", data).splitlines()) for data in versions}) == 1
