"""Shows a whole change to the team's commit hooks, in a scratch tree, and publishes nothing."""

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from wfm.checks.workspace import Furnishing, Workspace, open_workspace
from wfm.errors import UnverifiableError
from wfm.findings.committing.commits import Commit, make_commit
from wfm.findings.contents import Contents
from wfm.findings.verifying.gate import Failure
from wfm.git import hooks
from wfm.git.repository import Repository
from wfm.git.worktree import Overlay
from wfm.scratch import temporary_directory


@dataclass
class HookTrial:
    rejection: Failure | None = None
    """Of the change, by the pre-commit hook."""
    rewrites: Overlay = field(default_factory=dict)
    unmet: list[str] = field(default_factory=list)
    """The hooks that objected to what no change of the work could fix: the base, or the message."""


def try_hooks(
    repo: Repository, base: str, work: str, furnishing: Furnishing, message: str
) -> HookTrial:
    """`work` is a commit. `message` is shown to the commit-msg hook."""
    try:
        return _try(repo, base, work, furnishing, message)
    except UnverifiableError:
        # The set-up may need an unpushed commit of a submodule, or a port that the run holds.
        return _try(repo, base, work, replace(furnishing, setup=()), message)


def _try(repo: Repository, base: str, work: str, furnishing: Furnishing, message: str) -> HookTrial:
    """Each hook runs alone, so that one's answer is not taken for another's."""
    trial = HookTrial()
    pre_commit, commit_msg = (repo.hooks_directory / name for name in hooks.JUDGING)
    with open_workspace(repo, work, furnishing, []) as workspace:
        made = _commit(workspace, pre_commit, base, message)
        if isinstance(made, Commit):
            trial.rewrites = made.contents.overlay
        elif made and _accepts_base(repo, pre_commit, base, work, furnishing):
            return HookTrial(rejection=made)
        elif made:
            trial.unmet.append(pre_commit.name)
        if isinstance(_commit(workspace, commit_msg, base, message), Failure):
            trial.unmet.append(commit_msg.name)
    return trial


def _accepts_base(
    repo: Repository, hook: Path, base: str, work: str, furnishing: Furnishing
) -> bool:
    """With nothing staged, or else with the base's version of the changed files."""
    with open_workspace(repo, base, furnishing, []) as workspace:
        tries = (_commit(workspace, hook, parent, "Base") for parent in (base, work))
        return any(isinstance(made, Commit) for made in tries)


def _commit(workspace: Workspace, hook: Path, parent: str, message: str) -> Commit | Failure | None:
    """`None` if there is no such hook."""
    if not os.access(hook, os.X_OK):
        return None
    with temporary_directory() as alone:
        # Not a symlink: a hook finds its neighbours by its own path.
        script = f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'
        (alone / hook.name).write_bytes(os.fsencode(script))
        (alone / hook.name).chmod(0o755)
        repo = workspace.repo
        repo.hooks_directory = alone
        try:
            return make_commit(workspace, parent, Contents(repo, workspace.worktree.base), message)
        finally:
            repo.hooks_directory = hook.parent
