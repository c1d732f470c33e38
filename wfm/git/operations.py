"""Finds the merge, rebase or other operation that git has begun in a work tree and not finished."""

from collections.abc import Mapping
from dataclasses import dataclass

from wfm.git.repo import Repo

_STATE_FILES = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
}
# A reftable repository does not store these as files.
_STATE_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_UNMERGED = {"DD", "AU", "UD", "UA", "DU", "AA", "UU"}


@dataclass(frozen=True)
class Operation:
    name: str
    next_step: str


def in_progress(repo: Repo, status: Mapping[str, str]) -> Operation | None:
    """The unfinished operation, if any. `status` is what `Repo.status` returned."""
    if command := _resumable_command(repo):
        return Operation(f"`git {command}`", f"run `git {command} --continue` or `--abort`")
    if (repo.git_dir / "BISECT_LOG").exists():
        return Operation("`git bisect`", "end it with `git bisect reset`")
    # These leave only a message, which any commit deletes. With nothing staged, they are over.
    for file, command in (("SQUASH_MSG", "merge --squash"), ("MERGE_MSG", "cherry-pick -n")):
        if (repo.git_dir / file).exists() and any(s[0] not in " ?" for s in status.values()):
            return Operation(f"`git {command}`", "commit what is staged, or run `git reset`")
    if not _UNMERGED.isdisjoint(status.values()):
        return Operation("a conflict", "resolve the files that `git status` lists, and add them")
    return None


def _resumable_command(repo: Repo) -> str | None:
    """The command that can be continued, by the signs that git's own wt-status.c reads."""
    for file, command in _STATE_FILES.items():
        if (repo.git_dir / file).exists():
            return command
    # Between two commits of a series, only the list of those to come is left.
    if (todo := repo.git_dir / "sequencer/todo").exists():
        return "revert" if todo.read_bytes().startswith(b"revert") else "cherry-pick"
    found = (c for ref, c in _STATE_REFS.items() if repo.resolve(ref))
    return next(found, None)
