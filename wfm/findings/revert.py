"""`wfm revert`: undoes one finding's fix, even from a grouped or squashed commit."""

import functools
import os
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pydantic import BaseModel

from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.evidence import Evidence
from wfm.checks.syntax_errors import new_error
from wfm.checks.verifier import Candidate, Failure, Verifier
from wfm.checks.workspace import Workspace, open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError, WfmError
from wfm.findings.agent_fixes.patches import difference
from wfm.findings.commit import ScratchCommit, make_commit
from wfm.findings.contents import Contents
from wfm.findings.edits import undo
from wfm.findings.edits.positions import to_text
from wfm.findings.edits.quotes import StaleError
from wfm.findings.edits.splices import Splice, consolidate
from wfm.findings.edits.undo import EditReference, RecordedEdit, Removed
from wfm.findings.locate.paths import RefusedError, ReportPaths
from wfm.findings.messages.compose import Composer
from wfm.findings.messages.convention import read_convention
from wfm.findings.outcomes import FindingOutcome
from wfm.findings.plan import Fix
from wfm.findings.records import PastRun, past_runs
from wfm.findings.report import BLIND, CommitReport, Outcome, Problem, checkout_change_fields
from wfm.findings.untested import EvidenceFinder
from wfm.findings.verify import VerifyOptions, open_verifier
from wfm.git import history
from wfm.git.diff import changed_lines
from wfm.git.history import last_commits
from wfm.git.modes import WithMode
from wfm.git.repo import Mode, Repo
from wfm.text import Strings, as_tuple

_MAX_VERSIONS = 30

StoredEdit = EditReference | RecordedEdit


class _LostError(WfmError):
    """The text that a fix removed is nowhere in this clone."""


@dataclass(frozen=True)
class Reversal:
    run: PastRun
    findings: list[FindingOutcome]
    contents: Contents
    """The files of the commit that has the fix, with the fix removed."""
    branch: str | None
    """The run's branch, if that is where the fix was found."""

    def remaining_checks(self) -> list[str]:
        """The `verify_command`s of the run's other fixes that are still in place."""
        own = self.run.checks.own if self.run.checks else {}
        undoer = _Undoer(self.contents, functools.cache(self.contents.repo.read_blob))
        outcomes = self.run.outcomes
        in_place = (id for id in own if id in outcomes and undoer.holds(outcomes[id].edits))
        return list(dict.fromkeys(own[id] for id in in_place))


class RevertReport(BaseModel):
    """The result of `revert`."""

    run: str
    """The run that made the fix."""
    findings: list[str]
    """The reverted findings. There are several if they shared their whole fix."""
    outcome: Outcome = Outcome.WAITING
    exit_code: int = 0
    base: str
    branch: str | None = None
    verified: bool = False
    evidence: Evidence | None = None
    verify_runs: int = 0
    commits: list[CommitReport] = []
    patch: str
    error: Problem | None = None
    checkout_changes: list[str] = []

    def ending(self, outcome: Outcome, error: Problem | None = None) -> "RevertReport":
        ended = {"outcome": outcome, "exit_code": outcome.exit_code, "error": error}
        return self.model_copy(update=ended | {"verified": outcome is Outcome.VERIFIED})


def find_reversal(repo: Repo, finding: str, only_run: str | None) -> Reversal:
    assert repo.head
    head, read_blob = repo.head, functools.cache(repo.read_blob)
    undoer_at = functools.cache(lambda commit: _Undoer(Contents(repo, commit), read_blob))
    runs = [run for run in past_runs(repo, head, finding) if only_run in (None, run.id)]
    if not runs:
        raise InputError(
            f'no recorded run has a finding "{finding}"',
            "ids are in the Wfm-Finding trailers of `git log`; a run's record is on its branch if "
            "there is a specs/meta/wfm.yaml, and otherwise only on the machine that made it",
        )
    if not (landed := [run for run in runs if run.outcome(finding).is_committed]):
        status = runs[0].outcome(finding).status
        raise InputError(f"{finding} never landed: it is {status}", "check the id")
    for run in landed:
        # Once a run is merged, the fix is reverted on HEAD and not on its branch.
        branch = run.untested_branch if run.outcome(finding).held_back else run.branch
        branch = None if _is_merged(repo, head, run, finding, undoer_at) else branch
        commit = repo.tip(branch) if branch else head
        if commit and (found := undoer_at(commit).reverse(run, finding, branch)):
            return found
    own = landed[0].outcome(finding)
    beside = [
        other.finding_id
        for other in landed[0].outcomes.values()
        if other.is_committed and other is not own
        if (other.file_path, other.line_start) == (own.file_path, own.line_start)
    ]
    raise WfmError(
        f"the fix for {finding} is gone or has been changed, in HEAD and on its run's branch",
        "it is reverted already, or a later change rewrote it and must be reverted first"
        + (f"; other fixes on its line: {', '.join(beside[:8])}" if beside else ""),
    )


def revert(
    finding: str,
    *,
    run: str | None = None,
    verify: Strings = (),
    no_verify: bool = False,
    allow_failing: bool = False,
    setup: Strings = (),
    copy: Strings = (),
    timeout: float | None = None,
    no_cache: bool = False,
    branch: str | None = None,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] = ".",
    confirm: Callable[[str, Sequence[str]], bool] = lambda patch, commands: True,
    progress: Callable[[str], None] = lambda message: None,
) -> RevertReport:
    """Commit the reversal of one finding's fix, once it has passed the checks.

    The options are those of `wfm revert`, run in `cwd`. `confirm` sees the patch and the commands
    first. Raises `InputError` for bad input, and `WfmError` if the fix has since been changed.
    """
    repo = Repo.discover(cwd).require_commit()
    fresh = repo.free_branch(branch, default=f"wfm/revert-{secrets.token_hex(4)}")
    reversal = find_reversal(repo, finding, run)
    base, ids = reversal.contents.base, [outcome.finding_id for outcome in reversal.findings]
    asked = VerifyOptions(
        verify=as_tuple(verify),
        allow_failing=allow_failing,
        skip=no_verify,
        setup=as_tuple(setup),
        copy=as_tuple(copy),
        timeout=timeout,
        cache=not no_cache,
    )
    how = _as_before(asked, reversal.run).completed_from(Config.for_repo(repo), repo, base)
    own = [] if how.skip else reversal.remaining_checks()
    # No lint check: bringing the warning back is the point.
    how = replace(how, verify=[*dict.fromkeys([*how.verify, *own])], no_worse=())
    report = RevertReport(
        run=reversal.run.id, findings=ids, base=base, patch=to_text(reversal.contents.patch())
    )
    for path, data in reversal.contents.overlay.items():
        if problem := new_error(path, reversal.contents.original(path), data):
            message = f"{ids[0]} is not reverted: without it, {path} would not parse: {problem}"
            hint = "revert what depends on it first, or edit the file by hand"
            return report.ending(Outcome.UNVERIFIABLE, Problem(message=message, hint=hint))
    if dry_run:
        return report.ending(Outcome.DRY_RUN)
    how.require_checks()
    repo.require_identity()
    if not confirm(report.patch, [*how.setup, *how.verify]):
        return report.ending(Outcome.DECLINED)
    watch = CheckoutWatch(repo.root)
    with watch.watching():
        report = _land(repo, reversal, how, report, fresh, named=bool(branch), progress=progress)
    return report.model_copy(update=checkout_change_fields(watch, report.error))


class _Undoer:
    def __init__(self, contents: Contents, read_blob: Callable[[str, str], bytes | None]) -> None:
        self.contents = contents
        self._paths = ReportPaths(contents, contents.repo.root, contents.repo.root, ())
        self.read_blob = read_blob

    def reverse(self, run: PastRun, finding: str, branch: str | None) -> Reversal | None:
        outcome = run.outcome(finding)
        edits = set[StoredEdit](outcome.edits)
        sharers = [other for other in run.outcomes.values() if not edits.isdisjoint(other.edits)]
        twins = [outcome, *(o for o in sharers if o is not outcome and set(o.edits) == edits)]
        # An edit that another fix shares, such as an import, stays for as long as that fix does.
        staying = [o for o in sharers if o not in twins and self.holds(o.edits)]
        needed = {edit for other in staying for edit in other.edits}
        if staying and edits <= needed:
            raise WfmError(f"{staying[0].finding_id} needs all of this fix", "revert that first")
        splices = self._undo_all([edit for edit in outcome.edits if edit not in needed])
        try:
            whole = consolidate(filter(None, splices)) if all(splices) else ()
        except ValueError:
            return None
        return Reversal(run, twins, self.contents.with_splices(whole), branch) if whole else None

    def holds(self, edits: Sequence[StoredEdit]) -> bool:
        try:
            return bool(edits) and all(self._undo_all(edits))
        except _LostError:  # What the fix wrote was found.
            return True

    def _undo_all(self, edits: Sequence[StoredEdit]) -> list[Splice | None]:
        olds = ((e.path, e.removed if isinstance(e, EditReference) else e.old) for e in edits)
        created = {path for path, old in olds if old is None}
        return [self._undo(edit, created) for edit in edits]

    def _undo(self, edit: StoredEdit, created: Collection[str]) -> Splice | None:
        """The splice that undoes an edit. A record is untrusted, so its paths are validated."""
        try:
            is_gone = (edit.lengths[1] if isinstance(edit, EditReference) else edit.new) is None
            paths = self._paths
            path = paths.fresh(edit.path, created) if is_gone else paths.existing(edit.path).path
        except (RefusedError, StaleError):
            return None
        if edit.mode:
            other = Mode.FILE if edit.mode is Mode.EXECUTABLE else Mode.EXECUTABLE
            is_set = self.contents.mode(path) is edit.mode
            return Splice(path, 0, 0, WithMode(b"", other)) if is_set else None
        published = self.read_blob(edit.blob, path) if edit.blob else None
        if isinstance(edit, EditReference):
            if (window := edit.window(published, self.contents[path])) is None:
                return None
            edit = edit.with_text(window, self._read(edit.removed, path) if edit.removed else None)
        made = undo.reverse(edit.model_copy(update={"path": path}), self.contents[path], published)
        if made and is_gone and self._was_executable(path):
            return made._replace(new=WithMode(made.new or b"", Mode.EXECUTABLE))
        return made

    def _was_executable(self, deleted: str) -> bool:
        repo = self.contents.repo
        versions = last_commits(repo.root, self.contents.base, deleted, 2)
        return any(repo.files_at(each).get(deleted) is Mode.EXECUTABLE for each in versions)

    def _read(self, removed: Removed, path: str) -> bytes:
        if (text := removed.read(self._versions(removed.blob or "", path))) is None:
            raise _LostError(
                f"what the fix took out of {path} is not in this clone: records do not copy it",
                f"fetch the history that has the file as it was (blob {removed.blob}), as with "
                "`git fetch --unshallow`, or revert in the clone that made the fix",
            )
        return text

    def _versions(self, blob: str, path: str) -> Iterator[bytes]:
        """The file before the run. If that is lost, its latest versions in history."""
        repo = self.contents.repo
        if (original := self.read_blob(blob, path)) is not None:
            yield original
        for version in last_commits(repo.root, self.contents.base, path, _MAX_VERSIONS):
            yield repo.read(version, [path]).get(path, b"")


def _is_merged(
    repo: Repo, head: str, run: PastRun, finding: str, undoer_at: Callable[[str], _Undoer]
) -> bool:
    """Whether HEAD has the branch with this fix.

    A squash can drop the run's id, so this also asks whether HEAD's files are closer to the run's
    result than to its base.
    """
    base, edits = repo.resolve(run.base), run.outcome(finding).edits
    if run.outcome(finding).held_back:  # Merging the first branch brings the id, but not this fix.
        tip = repo.tip(run.untested_branch) if run.untested_branch else None
        if not (tip and base) or history.is_ancestor(repo.root, tip, head):
            return True
        return undoer_at(head).holds(edits) and not undoer_at(base).holds(edits)
    if history.is_mentioned(repo.root, head, run.id) or not base:
        return True
    blobs = {edit.path: edit.blob or "" for edit in edits}
    at_head, at_base = undoer_at(head), undoer_at(base)
    now, before = at_head.contents.originals(blobs), at_base.contents.originals(blobs)
    after = {path: at_head.read_blob(blob, path) for path, blob in blobs.items()}

    def distance(version: Mapping[str, bytes | None]) -> int:
        hunks = (changed_lines(version[path] or b"", now[path] or b"") for path in blobs)
        return sum(len(old) + len(new) for hunk in hunks for old, new in hunk)

    is_lost = any(blob and None in (after[path], now[path]) for path, blob in blobs.items())
    # A change of mode, or an empty file, is at no distance from either.
    if distance(before) > 0 and (distance(after) <= distance(before) or is_lost):
        return True
    return at_head.holds(edits) and not at_base.holds(edits)


def _land(
    repo: Repo,
    reversal: Reversal,
    how: VerifyOptions,
    report: RevertReport,
    fresh: str,
    *,
    named: bool,
    progress: Callable[[str], None],
) -> RevertReport:
    """Commit, verify and publish. `fresh` is the name for a new branch, which may be `named`."""
    base, ids = report.base, report.findings
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(repo, base, how.workspace_setup, how.verify))
        verifier = None
        if not how.skip:
            verifier = open_verifier(stack, workspace, how, lambda *_: None, progress, progress)
        try:
            made, report.evidence = _commit(
                workspace, verifier, reversal, compare_with_base=how.allow_failing
            )
        except UnverifiableError as error:
            report.verify_runs = verifier.runs if verifier else 0
            return report.ending(Outcome.UNVERIFIABLE, Problem.of(error))
    # Moving a branch that is checked out would leave its files and index behind.
    if reversal.branch and not named and not repo.is_checked_out(reversal.branch):
        report.branch = reversal.branch
    repo.publish(report.branch or fresh, made.id, replaces=base if report.branch else "")
    report.branch, report.verify_runs = report.branch or fresh, verifier.runs if verifier else 0
    report.commits = [CommitReport(id=made.id, subject=made.subject, findings=ids)]
    if report.evidence is Evidence.UNTESTED:
        return report.ending(Outcome.BLIND, BLIND)
    return report.ending(Outcome.VERIFIED if verifier else Outcome.NOT_VERIFIED)


def _commit(
    workspace: Workspace, verifier: Verifier | None, reversal: Reversal, *, compare_with_base: bool
) -> tuple[ScratchCommit, Evidence | None]:
    # Otherwise the base may fail: a fix is often reverted because it broke something.
    if verifier and compare_with_base:
        verifier.check_base()
    ids = [outcome.finding_id for outcome in reversal.findings]
    composer = Composer(reversal.run.id, read_convention(workspace.repo, reversal.contents.base))
    titles = {outcome.finding_id: outcome.title for outcome in reversal.findings}
    message = composer.for_revert(titles, reversal.contents.overlay)
    made = make_commit(workspace, reversal.contents.base, reversal.contents, message)
    if isinstance(made, ScratchCommit) and not made.contents.overlay:
        made = Failure("a commit hook put the fix back", "")
    if isinstance(made, Failure):
        hint = "a lint hook may need an exception for the old code; --dry-run gives the patch"
        raise UnverifiableError(
            f"{ids[0]} is not reverted: {made.reason}", hint, detail=made.output
        )
    if verifier is None:
        return made, None
    checked = verifier.check_twice(Candidate(made.contents.overlay, f"without {ids[0]}"))
    if failure := checked.failure:
        raise UnverifiableError(
            f"{ids[0]} is not reverted: without it, {failure.reason}",
            "revert what depends on it first; --allow-failing accepts tests that fail anyway",
            detail=failure.output,
        )
    before = replace(made.contents, overlay={})
    undoing = Fix([], tuple(difference(before, made.contents)))
    found = EvidenceFinder(verifier).find([(before, [undoing])], made.contents, checked)[undoing]
    return made, found.evidence


def _as_before(asked: VerifyOptions, run: PastRun) -> VerifyOptions:
    """Use the checks of the run that made the fix, unless the caller names others."""
    if run.checks is None:
        return asked
    return replace(
        asked,
        verify=asked.verify or (() if asked.skip else run.checks.verify),
        allow_failing=asked.allow_failing or run.checks.allow_failing,
        setup=asked.setup or run.checks.setup,
        copy=asked.copy or run.checks.copy_files,
    )
