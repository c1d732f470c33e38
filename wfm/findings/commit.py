"""Makes commits in the scratch tree, with the user's hooks and signing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from wfm.checks.verifier import Failure
from wfm.checks.workspace import Workspace
from wfm.findings.contents import Contents
from wfm.findings.grouping import CommitGroup
from wfm.findings.messages.compose import Composer
from wfm.findings.plan import findings_of
from wfm.findings.redact import literals_removed_since, masker

_COMMITS_PER_EXPORT = 8
"""An export costs git a walk of the whole tree, and holds all of its new files in memory."""


@dataclass(frozen=True)
class ScratchCommit:
    id: str
    contents: Contents
    """The committed files, including what the hooks rewrote."""
    subject: str = ""
    findings: tuple[str, ...] = ()


def make_commit(
    workspace: Workspace, parent: str, contents: Contents, message: str
) -> ScratchCommit | Failure:
    """Commit `contents`, and copy the commit to the user's repository."""
    made = _commit_in_scratch(workspace, parent, contents, message)
    if isinstance(made, ScratchCommit):
        workspace.worktree.isolated.export(made.id, known=parent)
    return made


def _commit_in_scratch(
    workspace: Workspace, parent: str, contents: Contents, message: str
) -> ScratchCommit | Failure:
    """If a hook rewrites files, commit once more with its changes."""
    if not workspace.worktree.commit_runs_programs:
        workspace.check_out(contents.overlay)
        plain = workspace.worktree.commit_plainly(parent, message, env=workspace.env)
        return ScratchCommit(plain.id, contents, plain.subject)
    timeout = workspace.setup.timeout
    for may_rewrite in (True, False):
        workspace.check_out(contents.overlay)
        made, done = workspace.worktree.commit(parent, message, env=workspace.env, timeout=timeout)
        rewrites = workspace.clean_up()
        if may_rewrite:
            contents = contents.with_files(rewrites)
        if made and made.tree == workspace.check_out(contents.overlay):
            return ScratchCommit(made.id, contents, made.subject)
        if not rewrites:
            break
    what = "a commit hook rejected it" if not rewrites else "a commit hook keeps rewriting it"
    return Failure("the commit timed out" if done.exceeded else what, workspace.redact(done.output))


class CommitSeries:
    """Commits groups in order. A group that fails alone is merged into its neighbours."""

    def __init__(
        self,
        workspace: Workspace,
        base: ScratchCommit,
        composer: Composer,
        stands_alone: Callable[[Contents, list[CommitGroup]], bool],
        progress: Callable[[str], None],
        *,
        is_untested: bool = False,
    ) -> None:
        self._is_untested = is_untested
        self.commits: list[ScratchCommit] = []
        self.merged_groups = 0
        self._groups: list[CommitGroup] = []
        self._workspace = workspace
        self._base, self._exported = base, base.id
        self._composer = composer
        self._stands_alone = stands_alone
        self._progress = progress

    @property
    def tip(self) -> ScratchCommit:
        return self.commits[-1] if self.commits else self._base

    def build(self, groups: Iterable[CommitGroup]) -> bool:
        """Commit all groups. Returns `False` if the hooks reject even a single commit of all."""
        pending: CommitGroup | None = None
        for group in groups:
            pending = pending.joined_with(group) if pending else group
            if self._add(pending):
                pending = None
            else:
                self.merged_groups += 1
        # The last steps have nothing after them to join: try the commit before, then all.
        pending = self._add_to_last(pending, 1)
        if self._add_to_last(pending, len(self._groups)):
            return False
        self._export()
        return True

    def _export(self) -> None:
        if self.tip.id != self._exported:
            self._workspace.worktree.isolated.export(self.tip.id, known=self._exported)
            self._exported = self.tip.id

    def _add_to_last(self, pending: CommitGroup | None, commits: int) -> CommitGroup | None:
        """Squash the last `commits` with `pending`. Returns the group that is still uncommitted."""
        if pending is None or not self._groups:
            return pending
        for _ in range(commits):
            self.commits.pop()
            pending = self._groups.pop().joined_with(pending)
        return None if self._add(pending) else pending

    def _add(self, group: CommitGroup) -> bool:
        findings, parent = findings_of(group.all_fixes), self.tip
        contents = parent.contents.with_files(group.files)
        if contents.overlay == parent.contents.overlay:
            return False
        earlier = [replace(contents, overlay={}), parent.contents]
        gone = literals_removed_since(earlier, contents, group.files)
        mask, redact = masker(gone), self._workspace.redact
        message = self._composer.for_fixes(
            group.fixes,
            lambda text: redact(mask(text)),
            absorbed=group.absorbed,
            is_untested=self._is_untested,
            is_repeat=group.is_repeat,
        )
        made = _commit_in_scratch(self._workspace, parent.id, contents, message)
        if isinstance(made, Failure) or made.contents.overlay == parent.contents.overlay:
            return False
        if not self._stands_alone(made.contents, [*self._groups, group]):
            return False
        self._groups.append(group)
        self.commits.append(
            ScratchCommit(made.id, made.contents, made.subject, tuple(f.id for f in findings))
        )
        if len(self.commits) % _COMMITS_PER_EXPORT == 0:
            self._export()
        self._progress(f"commit {len(self.commits)}, {made.subject}")
        return True
