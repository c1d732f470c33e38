"""`wfm memory seal`: accepts manual edits and rewrites the summaries, here or by pull request."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from wfm import user_dirs
from wfm.errors import InputError
from wfm.forges import find_forge, text
from wfm.forges.base import Forge
from wfm.forges.pull_requests import (
    ForeignCommitsError,
    Published,
    RollingPullRequest,
    foreign_commits,
)
from wfm.git import history
from wfm.git.history import LogEntry
from wfm.git.repo import Repo
from wfm.git.worktree import temporary_clone
from wfm.memory import summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.verify import Health, MemoryProblem, require_bank

BRANCH = "wfm/seal"
_SUBJECT = "chore(wfm): refresh the summaries"


@dataclass
class Sealed:
    problems: list[MemoryProblem]
    path: str | None
    """The path of the index."""
    base: str
    """The default branch."""
    files: list[str] = field(default_factory=list)
    """The summaries that were out of date."""
    branch: str | None = None
    pull_request: Published | None = None
    warnings: list[str] = field(default_factory=list)


def propose_seal(
    *, cwd: str | os.PathLike[str] = ".", also: Callable[[Repo], object] = lambda _: None
) -> Sealed:
    """Seal the default branch in a temporary clone, and keep one pull request for the result.

    With no forge, a local branch holds it. `also` rewrites more summaries in that clone.
    """
    repo = Repo.discover(cwd).require_commit()
    repo.require_identity()
    forge = find_forge(repo.root)
    base, start = _default_branch(repo, forge, Bank.open(cwd))
    rolling = forge and RollingPullRequest.find(forge, BRANCH, base, start)
    warnings = []
    if rolling and rolling.tip:
        there = history.log(repo.root, rolling.tip, without=[start])
        where = rolling.pull.url if rolling.pull else f"{BRANCH} on the forge"
        warnings = rolling.discard(rolling.foreign_commits(there, _is_own), where)
    with temporary_clone(repo, base, start) as clone:
        if not (bank := Bank.open(clone.root)).files:
            raise InputError(f"{base} has no memory bank", "`wfm init` creates one; then merge it")
        health = seal_memory(cwd=clone.root)
        also(bank.checkout)
        commit = clone.commit(_SUBJECT)
        for folder in (user_dirs.cache_directory, user_dirs.state_directory):
            shutil.rmtree(folder(bank.checkout.git_dir), ignore_errors=True)
    sealed = Sealed(health.problems, health.path, base, warnings=warnings)
    if commit:
        sealed.files, sealed.branch = sorted(history.changed_files(repo.root, commit)), BRANCH
    if rolling:
        sealed.pull_request = _propose(repo, rolling, start, commit, sealed.files)
    elif commit:
        _publish_locally(repo, start, commit)
    return sealed


def seal_memory(*, cwd: str | os.PathLike[str] = ".") -> Health:
    """Accept every edit and removal, and rewrite the summaries. Damaged files stay unsealed."""
    with summaries.editing(cwd) as bank:
        require_bank(bank)
        intended = {p.path for p in verify.find_problems(bank) if p.kind in ("changed", "missing")}
        summaries.refresh(bank, written=intended, anywhere=True)
        return Health(verify.find_problems(bank), bank.index)


def _default_branch(repo: Repo, forge: Forge | None, bank: Bank) -> tuple[str, str]:
    if forge:
        forge.me()
        name = forge.default_branch()
        start = forge.remote.fetch(name)
    else:
        name = bank.checkout.default_branch or ""
        start = repo.tip(name) or repo.resolve(f"refs/remotes/origin/{name}")
    if start is None:
        raise InputError("there is no default branch to seal", "set default_branch in the settings")
    return name, start


def _propose(
    repo: Repo, rolling: RollingPullRequest, start: str, commit: str | None, files: list[str]
) -> Published | None:
    pull, tip = rolling.pull, rolling.tip
    if commit is None and pull:  # Merging it would bring older summaries back.
        rolling.forge.close_pull(pull.number)
        return Published(pull.number, pull.url, "closed")
    if commit is None:
        return None
    is_current = tip and history.is_ancestor(repo.root, start, tip)
    if tip and is_current and not history.changed_files(repo.root, tip, commit):
        commit = tip
    listed = "\n".join(f"- {text.plain(path)}" for path in files)
    body = (
        f"These summaries lag behind the records on {text.plain(rolling.base)}:\n\n{listed}\n\n"
        "They are derived from the other files, and `wfm memory seal --pr` rebuilds this branch."
    )
    return rolling.publish(commit, _SUBJECT, body)


def _publish_locally(repo: Repo, start: str, commit: str) -> None:
    tip = repo.tip(BRANCH)
    if tip and repo.is_checked_out(BRANCH):
        raise InputError(f"{BRANCH} is checked out", "switch to another branch")
    there = history.log(repo.root, tip, without=[start]) if tip else []
    if others := foreign_commits(repo.root, there, _is_own, branch=BRANCH):
        raise ForeignCommitsError(f"the branch {BRANCH}", others)
    repo.publish(BRANCH, commit, replaces=tip or "")


def _is_own(commit: LogEntry) -> bool:
    return commit.subject == _SUBJECT
