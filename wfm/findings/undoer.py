"""Finds a past run's fixes in a later version of the files, and takes them out."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from wfm.errors import WfmError
from wfm.findings.contents import Contents
from wfm.findings.edits import undo
from wfm.findings.edits.quotes import StaleError
from wfm.findings.edits.splices import Splice, consolidate
from wfm.findings.edits.undo import EditReference, RecordedEdit, Removed
from wfm.findings.locate.paths import RefusedError, ReportPaths
from wfm.findings.messages import trailers
from wfm.findings.outcomes import FindingOutcome
from wfm.findings.records import PastRun
from wfm.findings.replay import MAX_VERSIONS, IncompleteError, ReadBlob, Removal, Replay
from wfm.git import history
from wfm.git.diff import changed_lines
from wfm.git.history import last_commits, log
from wfm.git.modes import WithMode
from wfm.git.repo import Mode, Repo

_MAX_NEAREST = 8

StoredEdit = EditReference | RecordedEdit


class _LostError(WfmError):
    """The text that a fix removed is nowhere in this clone."""


class Undoer:
    def __init__(
        self, contents: Contents, read_blob: ReadBlob, reverted: Collection[str] = ()
    ) -> None:
        """`reverted` are the fixes that the overlay of `contents` takes out."""
        self.reverted = set(reverted)
        self.contents = contents
        self._paths = ReportPaths(contents, contents.repo.root, contents.repo.root, ())
        self.read_blob = read_blob

    def take_out(self, run: PastRun, ids: Sequence[str]) -> tuple[list[str], Contents] | None:
        """The files without these fixes, and the ids of all the fixes that have to go for that."""
        asked = [run.outcomes[id] for id in ids]
        try:
            replay = Replay(self.contents, self._neighbours(run, asked), self.read_blob)
        except IncompleteError:
            return self._reverse_all(run, ids) or self._reverse_with_later(run, ids)
        removals = list(self._removals(replay, run, ids))
        for removal in removals:
            if contents := replay.carry(removal):
                return sorted(removal.ids), contents
        # Each edit is then followed by itself, which survives a move or an edit on the same line.
        return self._reverse_all(run, sorted(removals[0].ids) if removals else ids)

    def _neighbours(self, run: PastRun, asked: Sequence[FindingOutcome]) -> list[FindingOutcome]:
        """The fixes in the same files, and in the other files of those."""
        committed = [each for each in run.outcomes.values() if each.is_committed]
        paths, found = _paths(asked), list[FindingOutcome]()
        while len(more := [o for o in committed if _paths([o]) & paths]) > len(found):
            paths, found = _paths(more), more
        held = [each for each in found if each.held_back]
        if any(each in asked or self.holds(each.edits) for each in held):
            return found
        return [each for each in found if not each.held_back]

    def _removals(self, replay: Replay, run: PastRun, ids: Sequence[str]) -> Iterator[Removal]:
        """One for each account of which fixes are out already, the likeliest first.

        A squash drops the trailers that say so, and a revert may itself have been reverted.
        """
        repo = self.contents.repo
        since = log(repo.root, self.contents.base, without=filter(None, [repo.resolve(run.base)]))
        own = (commit for commit in since if run.id in commit.trailers(trailers.RUN))
        gone = {id for commit in own for id in trailers.values(commit, trailers.REVERTS)}
        gone |= self.reverted
        if removal := replay.without(ids, gone):
            edits = {edit for id in removal.ids for edit in run.outcomes[id].edits}
            related = (
                other
                for id, other in run.outcomes.items()
                if id not in ids and not edits.isdisjoint(other.edits)
            )
            unseen = (other.finding_id for other in related if not self.holds(other.edits))
            missing = {id for id in unseen if replay.is_out(id, gone)}
            if missing - gone and (smaller := replay.without(ids, gone | missing)):
                yield smaller
            yield removal
        if gone and (removal := replay.without(ids, ())):
            yield removal

    def _reverse_with_later(
        self, run: PastRun, ids: Sequence[str]
    ) -> tuple[list[str], Contents] | None:
        """With no replay, a fix that is in the way is found by trying the nearest ones."""
        for other in nearest_fixes(run, ids[0])[:_MAX_NEAREST] if len(ids) == 1 else ():
            if found := self._reverse_all(run, [other, *ids]):
                return found
        return None

    def _reverse_all(self, run: PastRun, ids: Sequence[str]) -> tuple[list[str], Contents] | None:
        """Reverse the recorded edits of each fix, in any order that works."""
        undoer, done, waiting = self, list[str](), list(ids)
        while waiting:
            tries = (undoer._reverse(run, id) for id in waiting)
            if (found := next(filter(None, tries), None)) is None:
                return None
            done += found[0]
            undoer = Undoer(found[1], self.read_blob)
            waiting = [id for id in waiting if id not in done]
        return done, undoer.contents

    def _reverse(self, run: PastRun, id: str) -> tuple[list[str], Contents] | None:
        edits = set[StoredEdit](run.outcomes[id].edits)
        sharers = [other for other in run.outcomes.values() if not edits.isdisjoint(other.edits)]
        leaving = [other for other in sharers if set(other.edits) == edits]
        # An edit that another fix shares, such as an import, stays for as long as that fix does.
        staying = [o for o in sharers if o not in leaving and self.holds(o.edits)]
        needed = {edit for other in staying for edit in other.edits}
        if staying and edits <= needed:
            larger = (other.finding_id for other in staying if edits < set(other.edits))
            first = self._reverse(run, other) if (other := next(larger, None)) else None
            rest = first and Undoer(first[1], self.read_blob)._reverse(run, id)
            return (first[0] + rest[0], rest[1]) if first and rest else None
        splices = self._undo_all([edit for edit in run.outcomes[id].edits if edit not in needed])
        try:
            whole = consolidate(filter(None, splices)) if all(splices) else ()
        except ValueError:
            return None
        ids = [other.finding_id for other in leaving]
        return (ids, self.contents.with_splices(whole)) if whole else None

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
        for version in last_commits(repo.root, self.contents.base, path, MAX_VERSIONS):
            yield repo.read(version, [path]).get(path, b"")


def is_merged(
    repo: Repo, head: str, run: PastRun, finding: str, undoer_at: Callable[[str], Undoer]
) -> bool:
    """Whether HEAD has the branch with this fix.

    A squash can drop the run's id, so this also asks whether HEAD's files are closer to the run's
    result than to its base.
    """
    base, edits = repo.resolve(run.base), run.outcomes[finding].edits
    if run.outcomes[finding].held_back:  # Merging the first branch brings the id, but not this fix.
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


def nearest_fixes(run: PastRun, id: str) -> list[str]:
    """The run's other fixes in the files of this one, by their distance from it."""
    own = run.outcomes[id].edits
    distances = {
        other.finding_id: min(near)
        for other in run.outcomes.values()
        if other.is_committed and other.edits != own
        if (near := [abs(a.line - b.line) for a in own for b in other.edits if a.path == b.path])
    }
    return sorted(distances, key=distances.__getitem__)


def _paths(fixes: Iterable[FindingOutcome]) -> set[str]:
    return {edit.path for fix in fixes for edit in fix.edits}
