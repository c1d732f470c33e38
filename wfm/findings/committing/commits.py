"""Makes commits in the scratch tree, through the team's hooks and signing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wfm.checks.workspace import Workspace
from wfm.findings import withholding
from wfm.findings.committing import messages
from wfm.findings.committing.grouping import Step
from wfm.findings.contents import Contents
from wfm.findings.planning.ordering import findings_of
from wfm.findings.verifying.gate import Failure


@dataclass(frozen=True)
class Commit:
    id: str
    contents: Contents
    """With whatever the hooks rewrote."""
    subject: str = ""
    findings: tuple[str, ...] = ()


def make_commit(
    workspace: Workspace, parent: str, contents: Contents, message: str
) -> Commit | Failure:
    """A hook that rewrites files is given its way once."""
    repo, timeout = workspace.repo, workspace.furnishing.timeout
    for may_rewrite in (True, False):
        workspace.show(contents.overlay)
        id, done = workspace.worktree.commit(parent, message, env=workspace.env, timeout=timeout)
        rewrites = workspace.tidy()
        if may_rewrite:
            contents = contents.with_files(rewrites)
        if id and repo.tree_id(id) == workspace.show(contents.overlay):
            return Commit(id, contents, repo.subject(id))
        if not rewrites:
            break
    what = "a commit hook rejected it" if not rewrites else "a commit hook keeps rewriting it"
    return Failure("the commit timed out" if done.exceeded else what, workspace.redact(done.output))


class Series:
    """A line of commits. A step that cannot stand alone is merged into its neighbours."""

    def __init__(
        self,
        workspace: Workspace,
        base: Contents,
        run: str,
        stands_alone: Callable[[Contents, list[Step]], bool],
        progress: Callable[[str], None],
    ) -> None:
        self.commits: list[Commit] = []
        self.merged_steps = 0
        self._steps: list[Step] = []
        self._workspace = workspace
        self._base = Commit(base.base, base)
        self._run = run
        self._stands_alone = stands_alone
        self._progress = progress

    @property
    def tip(self) -> Commit:
        return self.commits[-1] if self.commits else self._base

    def build(self, steps: Iterable[Step]) -> bool:
        """Whether all steps are committed. If not, the hooks reject even the whole."""
        held: Step | None = None
        for step in steps:
            held = held.then(step) if held else step
            if self._add(held):
                held = None
            else:
                self.merged_steps += 1
        # The last steps have nothing after them to join: try the commit before, then all.
        held = self._add_to_last(held, 1)
        return self._add_to_last(held, len(self._steps)) is None

    def _add_to_last(self, held: Step | None, commits: int) -> Step | None:
        """Remake that many commits as one with `held`. Returns what is still not committed."""
        if held is None or not self._steps:
            return held
        for _ in range(commits):
            self.commits.pop()
            held = self._steps.pop().then(held)
        return None if self._add(held) else held

    def _add(self, step: Step) -> bool:
        findings, parent = findings_of(step.fixes), self.tip
        contents = parent.contents.with_files(step.files)
        if contents.overlay == parent.contents.overlay:
            return False
        gone = withholding.removed_by(self._base.contents, contents, step.files)
        gone |= withholding.removed_by(parent.contents, contents, step.files)
        mask, redact = withholding.masker(gone), self._workspace.redact
        message = messages.for_fixes(step.fixes, self._run, lambda title: redact.mask(mask(title)))
        made = make_commit(self._workspace, parent.id, contents, message)
        if isinstance(made, Failure) or made.contents.overlay == parent.contents.overlay:
            return False
        if not self._stands_alone(made.contents, [*self._steps, step]):
            return False
        self._steps.append(step)
        self.commits.append(
            Commit(made.id, made.contents, made.subject, tuple(f.id for f in findings))
        )
        self._progress(f"commit {len(self.commits)}, {made.subject}")
        return True
