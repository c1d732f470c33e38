"""Changes to the default branch's bank that are offered for review, and never made in place.

Each is made in a temporary clone, and kept on one branch that every call rebuilds. With a forge,
that branch has one pull request.
"""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from wfm import user_dirs
from wfm.errors import InputError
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
from wfm.memory.bank import Bank


@dataclass
class BankChange:
    repo: Repo
    branch: str
    subject: str
    base: str
    """The default branch."""
    start: str
    rolling: RollingPullRequest | None
    warnings: list[str] = field(default_factory=list)
    commit: str | None = None
    """The result of `editing`, if that changed anything."""

    @classmethod
    def begin(cls, repo: Repo, forge: Forge | None, branch: str, subject: str) -> Self:
        repo.require_identity()
        base, start = _default_branch(repo, forge)
        rolling = RollingPullRequest.find(forge, branch, base, start) if forge else None
        change = cls(repo, branch, subject, base, start, rolling)
        if rolling and rolling.tip:
            there = history.log(repo.root, rolling.tip, without=[start])
            where = rolling.pull.url if rolling.pull else f"{branch} on the forge"
            change.warnings = rolling.discard(rolling.foreign_commits(there, change._is_own), where)
        return change

    @contextlib.contextmanager
    def editing(self) -> Iterator[Bank]:
        with temporary_clone(self.repo, self.base, self.start) as clone:
            if not (bank := Bank.open(clone.root)).files:
                hint = "`wfm init` creates one; then merge it"
                raise InputError(f"{self.base} has no memory bank", hint)
            try:
                yield bank
                self.commit = clone.commit(self.subject)
            finally:
                for folder in (user_dirs.cache_directory, user_dirs.state_directory):
                    shutil.rmtree(folder(bank.checkout.git_dir), ignore_errors=True)

    def publish(self, body: str) -> Published | None:
        """Update the pull request. With no forge, a local branch holds the commit."""
        if self.rolling:
            return self._propose(self.rolling, body)
        if self.commit:
            self._publish_locally(self.commit)
        return None

    def _propose(self, rolling: RollingPullRequest, body: str) -> Published | None:
        root, commit, pull, tip = self.repo.root, self.commit, rolling.pull, rolling.tip
        if commit is None and pull:  # Merging it would bring an older state back.
            rolling.forge.close_pull(pull.number)
            return Published(pull.number, pull.url, "closed")
        if commit is None:
            return None
        is_current = tip and history.is_ancestor(root, self.start, tip)
        if tip and is_current and not history.changed_files(root, tip, commit):
            commit = tip
        return rolling.publish(commit, self.subject, body)

    def _publish_locally(self, commit: str) -> None:
        repo, branch = self.repo, self.branch
        tip = repo.tip(branch)
        if tip and repo.is_checked_out(branch):
            raise InputError(f"{branch} is checked out", "switch to another branch")
        there = history.log(repo.root, tip, without=[self.start]) if tip else []
        if others := foreign_commits(repo.root, there, self._is_own, branch=branch):
            raise ForeignCommitsError(f"the branch {branch}", others)
        repo.publish(branch, commit, replaces=tip or "")

    def _is_own(self, commit: LogEntry) -> bool:
        return commit.subject == self.subject


def _default_branch(repo: Repo, forge: Forge | None) -> tuple[str, str]:
    if forge:
        forge.me()
        name = forge.default_branch()
        start = forge.remote.fetch(name)
    else:
        name = Bank.in_checkout(repo).checkout.default_branch or ""
        start = repo.tip(name) or repo.resolve(f"refs/remotes/origin/{name}")
    if start is None:
        raise InputError("there is no default branch", "set default_branch in the settings")
    return name, start
