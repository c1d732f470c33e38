"""Finds a landed fix again, and works out the files without it."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wfm.errors import InputError, WfmError
from wfm.findings.contents import Contents
from wfm.findings.editing import undo
from wfm.findings.editing.quotes import StaleError
from wfm.findings.editing.references import EditReference, Removed
from wfm.findings.editing.splices import Splice, consolidate
from wfm.findings.editing.undo import RecordedEdit
from wfm.findings.locating.paths import Paths, RefusedError
from wfm.findings.records import FindingOutcome, PastRun, past_runs
from wfm.git import history
from wfm.git.command import git
from wfm.git.diff import changed_lines
from wfm.git.repository import Repository

_MAX_VERSIONS = 30

StoredEdit = EditReference | RecordedEdit


class _LostError(WfmError):
    """The text that a fix removed is nowhere in this clone."""


@dataclass(frozen=True)
class Reversal:
    run: PastRun
    findings: list[FindingOutcome]
    contents: Contents
    """The commit that holds the fix, less the fix."""
    branch: str | None
    """The run's branch, if that is where the fix was found."""

    def remaining_checks(self) -> list[str]:
        """The `verify_command`s of the run's other fixes that are still in place."""
        own, undoer = self.run.gate.own if self.run.gate else {}, _Undoer(self.contents)
        outcomes = self.run.outcomes
        in_place = (id for id in own if id in outcomes and undoer.holds(outcomes[id].edits))
        return list(dict.fromkeys(own[id] for id in in_place))


def find_reversal(repo: Repository, finding: str, only_run: str | None) -> Reversal:
    head = repo.commit_id("HEAD")
    runs = [run for run in past_runs(repo, head, finding) if only_run in (None, run.id)]
    if not runs:
        raise InputError(
            f'no recorded run has a finding "{finding}"',
            "ids are in the Wfm-Finding trailers of `git log`; a run's record is on its branch if "
            "there is a specs/meta/wfm.yaml, and otherwise only on the machine that made it",
        )
    if not (landed := [run for run in runs if run.outcome(finding).succeeded]):
        status = runs[0].outcome(finding).status
        raise InputError(f"{finding} never landed: it is {status}", "check the id")
    for run in landed:
        # Once a run is merged, its old branch is history.
        branch = None if _is_merged(repo, head, run, finding) else run.branch
        commit = repo.tip(branch) if branch else head
        if commit and (found := _Undoer(Contents(repo, commit)).reverse(run, finding, branch)):
            return found
    own = landed[0].outcome(finding)
    beside = [
        other.finding_id
        for other in landed[0].outcomes.values()
        if other.succeeded and other is not own
        if (other.file_path, other.line_start) == (own.file_path, own.line_start)
    ]
    raise WfmError(
        f"the fix for {finding} is not in HEAD or its run's branch as it was made",
        "it is reverted already, or a later change rewrote it and must be reverted first"
        + (f"; on its line are also {', '.join(beside[:8])}" if beside else ""),
    )


def _is_merged(repo: Repository, head: str, run: PastRun, finding: str) -> bool:
    """A squash can drop the run's name. Then HEAD's files are nearer its result than its base."""
    if history.is_mentioned(repo.root, head, run.id) or not (base := repo.resolve(run.base)):
        return True
    blobs = {edit.path: edit.blob or "" for edit in run.outcome(finding).edits}
    now, before = repo.read(head, blobs), repo.read(base, blobs)
    after = {path: repo.read_blob(blob, path) for path, blob in blobs.items()}

    def distance(version: Mapping[str, bytes | None]) -> int:
        hunks = (changed_lines(version.get(path) or b"", now.get(path, b"")) for path in blobs)
        return sum(len(old) + len(new) for hunk in hunks for old, new in hunk)

    is_lost = any(blob and (after[path] is None or path not in now) for path, blob in blobs.items())
    if distance(after) <= distance(before) or (is_lost and distance(before) > 0):
        return True
    edits = run.outcome(finding).edits
    in_base, in_head = (_Undoer(Contents(repo, commit)).holds(edits) for commit in (base, head))
    return in_head and not in_base


class _Undoer:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._paths = Paths(contents, contents.repo.root, contents.repo.root, ())
        self._published = functools.cache(contents.repo.read_blob)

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
        splices = [self._undo(edit) for edit in outcome.edits if edit not in needed]
        try:
            whole = consolidate(filter(None, splices)) if all(splices) else ()
        except ValueError:
            return None
        return Reversal(run, twins, self._contents.with_splices(whole), branch) if whole else None

    def holds(self, edits: Sequence[StoredEdit]) -> bool:
        try:
            return bool(edits) and all(map(self._undo, edits))
        except _LostError:  # What the fix wrote was found.
            return True

    def _undo(self, edit: StoredEdit) -> Splice | None:
        """A record may come from anyone's branch, so its paths get the same care as a report's."""
        try:
            is_gone = (edit.lengths[1] if isinstance(edit, EditReference) else edit.new) is None
            path = self._paths.fresh(edit.path) if is_gone else self._paths.existing(edit.path).path
        except (RefusedError, StaleError):
            return None
        published = self._published(edit.blob, path) if edit.blob else None
        if isinstance(edit, EditReference):
            if (window := edit.window(published, self._contents[path])) is None:
                return None
            edit = edit.with_text(window, self._read(edit.removed, path) if edit.removed else None)
        return undo.reverse(edit.model_copy(update={"path": path}), self._contents[path], published)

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
        repo = self._contents.repo
        if (original := self._published(blob, path)) is not None:
            yield original
        listing = ("rev-list", f"--max-count={_MAX_VERSIONS}", self._contents.base, "--", path)
        for commit in git(repo.root, *listing).split():
            yield repo.read(commit, [path]).get(path, b"")
