"""What git knows of the fixes of an `implement` run: their text, and where they are now."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wfm.findings import pull_request
from wfm.findings.edits.positions import to_bytes, to_text
from wfm.findings.edits.undo import EditReference, RecordedEdit
from wfm.findings.messages import trailers
from wfm.findings.outcomes import FindingOutcome
from wfm.git import diff, history, objects, refs
from wfm.git.history import LogEntry
from wfm.git.repo import Repo
from wfm.learning.history import ImplementDigest
from wfm.runs.index import FinishedRun
from wfm.text import with_lf

Edit = EditReference | RecordedEdit
Fate = Literal["merged", "on_branch", "reverted", "discarded"]

_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+).*")


@dataclass
class FixReader:
    repo: Repo
    _blobs: dict[str, bytes] = field(default_factory=dict)

    def fates(
        self, run: FinishedRun, digest: ImplementDigest, fixes: Sequence[FindingOutcome]
    ) -> dict[str, Fate]:
        """By id. A squash may leave no trailer and no record, and then only its text tells."""
        if not fixes:
            return {}
        repo, names = self.repo, (digest.branch, digest.untested_branch)
        default = (ref.id for ref in self._branches if ref.branch == repo.default_branch)
        merged = [self._commits(digest, tip) for tip in {repo.head, *default} if tip]
        own = [(r.branch, self._commits(digest, r.id)) for r in self._branches if r.branch in names]
        touched, fates = functools.partial(history.changed_files, repo.root), dict[str, Fate]()
        for commit in (commit for commits in merged for commit in commits):
            fates |= dict.fromkeys(trailers.values(commit, trailers.FINDING), "merged")
        for commits in [*merged, *(commits for _, commits in own)]:
            reverts = pull_request.find_reverts(commits, touched, named_by=trailers.FINDING)
            fates |= dict.fromkeys(reverts.fixes, "reverted")
        # A branch's name may have been given to other work.
        kept = {name for name, commits in own if any(c.trailers(trailers.RUN) for c in commits)}
        has_record, unknown = (repo.root / run.place).is_dir(), []
        for fix in (fix for fix in fixes if fix.finding_id not in fates):
            if has_record and not fix.held_back:
                fates[fix.finding_id] = "merged"
            elif names[fix.held_back] in kept or digest.untested_branch in kept:
                fates[fix.finding_id] = "on_branch"
            else:
                unknown.append(fix)
        return fates | self._fates_by_text(unknown)

    def load(self, edits: Iterable[Edit]) -> None:
        """Read the blobs that these edits name, with one process."""
        references = [edit for edit in edits if isinstance(edit, EditReference)]
        ids = {id for e in references for id in (e.blob, e.removed and e.removed.blob) if id}
        wanted = [id for id in ids - self._blobs.keys() if id.isalnum()]
        self._blobs |= objects.read_blobs(self.repo.root, wanted)

    def patch(self, edits: Iterable[Edit]) -> str:
        """Call `load` first. Edits whose blobs this clone lacks are left out."""
        return "".join(map(self._patch, edits))

    @functools.cached_property
    def _branches(self) -> list[refs.Ref]:
        return refs.branches(self.repo.root)

    def _commits(self, digest: ImplementDigest, tip: str) -> list[LogEntry]:
        """Without those of other runs, whose findings may have the same ids."""
        since = history.log(self.repo.root, tip, without=filter(None, [digest.base]))
        return [c for c in since if digest.run in (c.trailers(trailers.RUN) or [digest.run])]

    def _fates_by_text(self, fixes: Sequence[FindingOutcome]) -> dict[str, Fate]:
        edits = [edit for fix in fixes for edit in fix.edits]
        self.load(edits)
        root, head = self.repo.root, self.repo.head
        entries = objects.look_up(root, ((head, edit.path) for edit in edits if head))
        blobs = objects.read_blobs(root, {entry.id for entry in entries.values()})
        files = {path: with_lf(blobs.get(entry.id, b"")) for (_, path), entry in entries.items()}
        found = {
            fix.finding_id: {self._is_in(edit, files.get(edit.path)) for edit in fix.edits} - {None}
            for fix in fixes
        }
        # A fix that a later one rewrote has no text left to find, and goes with the others.
        is_squashed = {True} in found.values()
        return {
            id: "merged" if is_squashed and False not in answers else "discarded"
            for id, answers in found.items()
        }

    def _is_in(self, edit: Edit, data: bytes | None) -> bool | None:
        """`None` if a later fix of its run has rewritten it."""
        if isinstance(edit, RecordedEdit):
            is_deletion = edit.new is None
            window: bytes | None = to_bytes(edit.before + (edit.new or "") + edit.after)
        else:
            is_deletion = edit.lengths[1] is None
            window = edit.window(self._blobs.get(edit.blob or ""), data)
            if window is None and edit.origin and edit.origin.written:
                return None
        if is_deletion or data is None:
            return is_deletion and data is None
        return window is not None and with_lf(window) in data

    def _patch(self, edit: Edit) -> str:
        if isinstance(edit, RecordedEdit):
            return _patch_of(edit)
        original = self._blobs.get(edit.removed.blob or "", b"") if edit.removed else b""
        old = edit.removed.read([original], search=False) if edit.removed else None
        if edit.removed and old is None:
            return ""
        if (window := edit.window(self._blobs.get(edit.blob or ""), None)) is not None:
            return _patch_of(edit.with_text(window, old))
        written = edit.origin and edit.origin.written
        new = written.read([original], search=False) if written else None
        if not edit.origin or old is None or new is None:
            return ""
        before, after = b"", b"\n"
        if edit.origin.step == 0:  # Only the first pass began with a file that git has.
            before = original[: edit.origin.offset].rpartition(b"\n")[2]
            after = original[edit.origin.offset + len(old) :].partition(b"\n")[0] + after
        made = to_text(diff.patch(edit.path, before + old + after, before + new + after))
        return made and _HUNK.sub("@@ @@", made) + "A later fix of the run changed this again\n"


def _patch_of(edit: RecordedEdit) -> str:
    """Render an edit as a diff. It holds only part of the file, so line numbers are offset."""
    old, new = (
        None if text is None else to_bytes(edit.before + text + edit.after)
        for text in (edit.old, edit.new)
    )
    made = to_text(diff.patch(edit.path, old, new))
    return _HUNK.sub(lambda hunk: f"@@ +{edit.line + max(int(hunk[1]), 1) - 1} @@", made)
