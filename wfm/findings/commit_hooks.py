"""Runs the user's commit hooks in a scratch tree, and finds the fixes that they reject."""

import functools
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wfm.checks.output import mentions
from wfm.checks.verifier import Failure, Verifier
from wfm.checks.workspace import Workspace, WorkspaceSetup, open_workspace
from wfm.errors import UnverifiableError
from wfm.files import temporary_directory
from wfm.findings import hints
from wfm.findings.arrangements import candidate_for
from wfm.findings.bisect import Heuristics, search
from wfm.findings.commit import ScratchCommit, make_commit
from wfm.findings.contents import Contents
from wfm.findings.formatting import undone_fixes
from wfm.findings.grouping import group_by_file
from wfm.findings.messages.compose import Composer
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, splices_of
from wfm.git import hooks
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay


@dataclass
class CommitHookResult:
    rejection: Failure | None = None
    """The pre-commit hook's rejection of the change."""
    rewrites: Overlay = field(default_factory=dict)
    unfixable: list[str] = field(default_factory=list)
    """The hooks that reject the base or the message, which no change to the work can fix."""


def try_hooks(
    repo: Repo, base: str, work: str, setup: WorkspaceSetup, message: str
) -> CommitHookResult:
    """Run the hooks on the change from `base` to the commit `work`, and publish nothing."""
    try:
        return _try(repo, base, work, setup, message)
    except UnverifiableError:
        # The set-up may need an unpushed commit of a submodule, or a port that the run holds.
        return _try(repo, base, work, replace(setup, commands=()), message)


@dataclass
class HookBisector:
    workspace: Workspace
    verifier: Verifier | None
    passes: Sequence[Pass]
    composer: Composer
    formatted: Callable[[Contents], Contents]

    def culprits(self) -> dict[Fix, Failure]:
        """The fixes that the hooks reject, break or undo.

        Whole files are searched first, since a lint hook can reject a file that is only half fixed.
        """
        landed = [fix for done in self.passes for fix in done.landed]
        self._require_working_hooks(landed)
        whole = self._commit(self.passes[-1].after, landed)
        if isinstance(whole, ScratchCommit) and (
            undone := undone_by_hooks(
                self.passes, self.formatted(self.passes[-1].after), whole.contents
            )
        ):
            return undone
        files = [tuple(group) for group in group_by_file(landed)]
        heuristics = Heuristics(hints=_named_files)
        result = search(
            files, lambda some, _: self._try_files(some), confirmations=1, heuristics=heuristics
        )
        culprits: dict[Fix, Failure] = {}
        for group, failure in result.blamed.items():
            blamed = self._within(group, result.kept) or dict.fromkeys(group, failure)
            first_pass = set(group).intersection(self.passes[0].landed)
            if first_pass <= blamed.keys() and (anyway := self._rejected_unfixed(group)):
                blamed = dict.fromkeys(group, anyway)
            culprits |= blamed
        if not culprits:
            raise UnverifiableError(
                "the commit hooks rejected the fixes, and then accepted them", "run wfm again"
            )
        return culprits

    def accepts_whole(self) -> bool:
        landed = [fix for done in self.passes for fix in done.landed]
        return isinstance(self._commit(self.passes[-1].after, landed), ScratchCommit)

    def _require_working_hooks(self, landed: Sequence[Fix]) -> None:
        if isinstance(made := self._commit(self.passes[0].before, landed[:1]), Failure):
            raise UnverifiableError(
                "git rejects even a commit without any fix, so no fix is blamed",
                "fix the commit hooks or the signing; hooks run in a fresh checkout",
                detail=made.output,
            )

    def _rejected_unfixed(self, group: Sequence[Fix]) -> Failure | None:
        """Whether the hooks reject the files without any fix.

        Hooks look only at what a commit changes, so the files are committed as if they were new.
        """
        base, paths = self.passes[0].before, sorted({path for fix in group for path in fix.paths})
        self.workspace.check_out(base.with_files(dict.fromkeys(paths)).overlay)
        made = self._commit(base, group, parent=self.workspace.worktree.head)
        if isinstance(made, ScratchCommit):
            return None
        return Failure(f"a commit hook rejects {paths[0]} even without this fix", made.output, True)

    def _commit(
        self, contents: Contents, fixes: Sequence[Fix], parent: str = ""
    ) -> ScratchCommit | Failure:
        chosen = set(fixes)
        before = {fix: done.before for done in self.passes for fix in done.landed if fix in chosen}
        message, formatted = self.composer.for_fixes(before), self.formatted(contents)
        return make_commit(self.workspace, parent or contents.base, formatted, message)

    def _try_files(self, groups: Sequence[Sequence[Fix]]) -> Failure | None:
        return self._try(self._with_files(groups), [fix for group in groups for fix in group])

    def _with_files(self, groups: Sequence[Sequence[Fix]]) -> Contents:
        final = self.passes[-1].after
        paths = {path for group in groups for fix in group for path in fix.paths}
        return self.passes[0].before.with_files({path: final[path] for path in paths})

    def _within(self, group: Sequence[Fix], good: Sequence[Sequence[Fix]]) -> dict[Fix, Failure]:
        """The culprits of the first pass that has any among `group`."""
        contents, alongside = self._with_files(good), [fix for other in good for fix in other]
        members = set(group)
        for done in self.passes:
            fixes = [fix for fix in done.landed if fix in members]
            check = functools.partial(self._try_fixes, contents, alongside)
            heuristics = Heuristics(hints.prior, functools.partial(_named_fixes, contents))
            if blamed := search(fixes, check, confirmations=1, heuristics=heuristics).blamed:
                return blamed
            contents = contents.with_splices(splices_of(fixes))
            alongside += fixes
        return {}

    def _try_fixes(
        self, start: Contents, alongside: Sequence[Fix], fixes: Sequence[Fix], _attempt: int
    ) -> Failure | None:
        return self._try(start.with_splices(splices_of(fixes)), [*alongside, *fixes])

    def _try(self, contents: Contents, fixes: Sequence[Fix]) -> Failure | None:
        made = self._commit(contents, fixes)
        if isinstance(made, Failure):
            return made
        if self.verifier is None or made.contents.overlay == contents.overlay:
            return None
        rewritten = candidate_for(made.contents, fixes, "as a commit hook rewrote it")
        failure = self.verifier.check(rewritten).failure
        return failure and Failure(
            f"once a commit hook had rewritten it, {failure.reason}", failure.output
        )


def undone_by_hooks(
    passes: Sequence[Pass], offered: Contents, committed: Contents
) -> dict[Fix, Failure]:
    """The fixes that `offered` has, and that a hook has turned back."""
    undone = undone_fixes(passes, committed) if offered.overlay != committed.overlay else []
    already = set(undone_fixes(passes, offered)) if undone else set()
    return {fix: Failure("a commit hook undid it", "") for fix in undone if fix not in already}


def _try(repo: Repo, base: str, work: str, setup: WorkspaceSetup, message: str) -> CommitHookResult:
    """Run each hook alone, so that a rejection is attributed to the right one."""
    result = CommitHookResult()
    pre_commit, commit_msg = (repo.hooks_directory / name for name in hooks.BLOCKING_HOOKS)
    with open_workspace(repo, work, setup, []) as workspace:
        made = _commit(workspace, pre_commit, base, message)
        if isinstance(made, ScratchCommit):
            result.rewrites = made.contents.overlay
        elif made and _accepts_base(repo, pre_commit, base, work, setup):
            return CommitHookResult(rejection=made)
        elif made:
            result.unfixable.append(pre_commit.name)
        if isinstance(_commit(workspace, commit_msg, base, message), Failure):
            result.unfixable.append(commit_msg.name)
    return result


def _accepts_base(repo: Repo, hook: Path, base: str, work: str, setup: WorkspaceSetup) -> bool:
    """Whether the hook passes with nothing staged, or with the base's version of the files."""
    with open_workspace(repo, base, setup, []) as workspace:
        tries = (_commit(workspace, hook, parent, "Base") for parent in (base, work))
        return any(isinstance(made, ScratchCommit) for made in tries)


def _commit(
    workspace: Workspace, hook: Path, parent: str, message: str
) -> ScratchCommit | Failure | None:
    """Commit with only this hook. Returns `None` if it is not installed."""
    if not os.access(hook, os.X_OK):
        return None
    with temporary_directory() as alone:
        # Not a symlink: a hook finds its neighbours by its own path.
        script = f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'
        (alone / hook.name).write_bytes(os.fsencode(script))
        (alone / hook.name).chmod(0o755)
        repo = workspace.repo
        workspace.worktree.hooks_override = alone
        try:
            return make_commit(workspace, parent, Contents(repo, workspace.worktree.base), message)
        finally:
            workspace.worktree.hooks_override = None


def _named_files(groups: Sequence[tuple[Fix, ...]], why: Failure) -> dict[tuple[Fix, ...], float]:
    named = mentions(why.output, {path for group in groups for fix in group for path in fix.paths})
    return {g: hints.IN_THE_FILE for g in groups if any(fix.paths & named.keys() for fix in g)}


def _named_fixes(start: Contents, fixes: Sequence[Fix], why: Failure) -> dict[Fix, float]:
    named = mentions(why.output, {path for fix in fixes for path in fix.paths})
    return hints.from_failure(fixes, start.__getitem__, why.output, named)
