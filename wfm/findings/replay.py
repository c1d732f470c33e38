"""Rebuilds a run's passes from its record, to take out fixes that later ones were built on.

The record places each edit in the file as its pass found it. The passes are replayed from the
files before the run, the unwanted fixes are left out with all that need them, and the difference
is carried to the files as they are now.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from wfm.checks import hunks
from wfm.checks.hunks import Run, Text
from wfm.checks.syntax_errors import new_error
from wfm.findings.arrangements import AcrossPasses, fixes_in, result_of
from wfm.findings.contents import Contents
from wfm.findings.edits import splices, undo
from wfm.findings.edits.splices import Splice
from wfm.findings.edits.undo import EditReference
from wfm.findings.evidence import equivalent_fixes
from wfm.findings.model import Finding
from wfm.findings.outcomes import FindingOutcome
from wfm.findings.plan import Fix, Step, splices_of
from wfm.findings.reorder import hold_back
from wfm.git.diff import changed_lines
from wfm.git.history import last_commits
from wfm.git.repo import Mode

ReadBlob = Callable[[str, str], bytes | None]
"""Takes a blob's id and its path."""

MAX_VERSIONS = 30
_MAX_NEARBY = 12


class IncompleteError(Exception):
    """The record is too old to replay, or this clone lacks a version of a file."""


@dataclass(frozen=True)
class Removal:
    ids: set[str]
    """The fixes that were asked for, and those that cannot stay without them."""
    before: Contents
    after: Contents

    @property
    def is_broken(self) -> bool:
        paths = self.before.earlier
        return any(new_error(path, self.before[path], self.after[path]) for path in paths)


class Replay:
    def __init__(
        self, now: Contents, outcomes: Sequence[FindingOutcome], read_blob: ReadBlob
    ) -> None:
        """`outcomes` must have every fix of the files that they touch."""
        self._now, self._read_blob = now, read_blob
        self._versions = functools.cache(self._recent_versions)
        self._arrangement = functools.cache(self._arrange)
        self._published: dict[str, bytes | None] = {}
        originals: dict[str, bytes] = {}
        by_step: defaultdict[int, list[tuple[str, EditReference]]] = defaultdict(list)
        for outcome in outcomes:
            for edit in outcome.edits:
                if not (isinstance(edit, EditReference) and edit.origin and edit.removed):
                    raise IncompleteError
                if (original := read_blob(edit.removed.blob or "", edit.path)) is None:
                    raise IncompleteError
                originals[edit.path] = original
                by_step[edit.origin.step].append((outcome.finding_id, edit))
        self._steps: list[Step] = []
        contents = Contents(now.repo, now.base, earlier=originals)
        for _, edits in sorted(by_step.items()):
            makers: defaultdict[Splice, list[str]] = defaultdict(list)
            for id, edit in edits:
                makers[self._splice(edit, contents)].append(id)
            try:
                splices.consolidate(makers)
            except ValueError:  # The record is damaged.
                raise IncompleteError from None
            self._steps.append((contents, _fixes(makers)))
            contents = result_of(self._steps)
        self._intended = contents

    def without(self, ids: Collection[str], gone: Collection[str]) -> Removal | None:
        """Take `ids` out of the run, from which `gone` are out already."""
        arrangement = self._arrangement(frozenset(gone))
        steps = arrangement.steps if arrangement else ()
        if arrangement is None or not set(ids) <= {
            id for fix in fixes_in(steps) for id in fix.ids
        }.difference(gone):
            return None
        removal = _removal(arrangement, set(ids), set(gone))
        if not removal.is_broken:
            return removal
        # A later fix may rely on the syntax of an earlier one, such as an arrow function's body.
        later = _later_nearby(steps, removal.ids)[:_MAX_NEARBY]
        choices = [*([fix] for fix in later), *(later[:n] for n in range(2, len(later) + 1))]
        wider = (
            _removal(arrangement, removal.ids.union(*(fix.ids for fix in more)), set(gone))
            for more in choices
        )
        return next((each for each in wider if not each.is_broken), removal)

    def is_out(self, id: str, gone: Collection[str]) -> bool:
        """Whether the present files have the lines as they would be without this fix."""
        if all(self._now[path] == data for path, data in self._published.items()):
            return False
        if (removal := self.without([id], gone)) is None or self.carry(removal):
            return False
        return self.carry(Removal(removal.ids, removal.after, removal.before)) is not None

    def carry(self, removal: Removal) -> Contents | None:
        """The present files after `removal`, or `None` if its lines have changed since the run."""
        files = {}
        for path in removal.before.earlier:
            fixed, unfixed = removal.before[path] or b"", removal.after[path] or b""
            if fixed == unfixed:
                continue
            if (now := self._now[path]) is None or self._now.mode(path) is Mode.SYMLINK:
                return None
            files[path] = unfixed if now == fixed else self._carried(path, fixed, unfixed, now)
            if files[path] in (None, now):
                return None
        return self._now.with_files(files) if files else None

    def _arrange(self, gone: frozenset[str]) -> AcrossPasses | None:
        out = [fix for fix in fixes_in(self._steps) if gone.issuperset(fix.ids)]
        steps = hold_back(self._steps, out).first if out else self._steps
        return AcrossPasses(steps) if steps else None

    def _carried(self, path: str, fixed: bytes, unfixed: bytes, now: bytes) -> bytes | None:
        ours, theirs = Text(path, fixed), Text(path, unfixed)
        runs = [Run(*lines) for lines in changed_lines(fixed, unfixed)]
        data, undoing = self._unformatted(ours, Text(path, now), runs), []
        for run in runs:
            made = Splice(path, *theirs.span(run.new), ours[run.old])
            edit = undo.record(made, unfixed, fixed, ours.span(run.old))
            if (splice := undo.reverse(edit, data, fixed)) is None:
                return None
            undoing.append(splice)
        try:
            return splices.apply(data, splices.consolidate(undoing))
        except ValueError:
            return None

    def _unformatted(self, fixed: Text, now: Text, runs: Sequence[Run]) -> bytes:
        """`now`, with the statements at `runs` as they were before a formatter or a hook ran."""
        intended = Text(now.path, self._intended[now.path] or b"")
        published = Text(now.path, self._published.get(now.path) or intended.data)
        rewrites = {
            (intended[old], published[new])
            for old, new in changed_lines(intended.data, published.data)
        }
        restoring: list[Splice] = []
        for hunk in hunks.split(fixed, now):
            if not any(_touches(own.old, run.old) for own in hunk.runs for run in runs):
                continue
            texts = [(fixed[run.old], now[run.new]) for run in hunk.runs]
            back = tuple(Splice(now.path, *now.span(r.new), fixed[r.old]) for r in hunk.runs)
            if rewrites.issuperset(texts) or self._is_layout(texts, back):
                restoring += back
        return splices.apply(now.data, restoring) or b""

    def _is_layout(self, texts: Sequence[tuple[bytes, bytes]], back: tuple[Splice, ...]) -> bool:
        """The words are compared too, since an edited comment leaves the same program."""
        sides = (b" ".join(side).lower() for side in zip(*texts, strict=True))
        old, new = (re.findall(rb"[\w\x80-\xff]+", side) for side in sides)
        return old == new and bool(equivalent_fixes(self._now, [Fix([], back)]))

    def _splice(self, edit: EditReference, before: Contents) -> Splice:
        assert edit.origin
        assert edit.removed
        start, original = edit.origin.offset, before.original(edit.path) or b""
        end, data = start + edit.removed.size, before[edit.path] or b""
        if end > len(data) or not edit.removed.matches(data[start:end]):
            raise IncompleteError
        published = self._read_blob(edit.blob or "", edit.path)
        self._published[edit.path] = published
        if written := edit.origin.written:
            new = written.read([original], search=False)
        else:
            new = self._new_text(edit, published)
        if new is None:
            raise IncompleteError
        return Splice(edit.path, start, end, new)

    def _new_text(self, edit: EditReference, published: bytes | None) -> bytes | None:
        ahead, size, _ = edit.lengths
        if not size:
            return b""
        versions = self._versions(edit.path) if published is None else [published]
        windows = (edit.window(version, None) for version in versions)
        return next((each[ahead : ahead + size] for each in windows if each is not None), None)

    def _recent_versions(self, path: str) -> list[bytes]:
        """A squash onto a changed file loses the published version, but not the fixed lines."""
        repo = self._now.repo
        commits = last_commits(repo.root, self._now.base, path, MAX_VERSIONS)
        return [repo.read(commit, [path]).get(path, b"") for commit in commits]


def _fixes(makers: Mapping[Splice, list[str]]) -> list[Fix]:
    """An edit that several findings share, such as an import, is a fix of its own."""
    made: defaultdict[tuple[str, ...], list[Splice]] = defaultdict(list)
    for splice, ids in makers.items():
        made[tuple(ids)].append(splice)
    return [Fix([Finding(id=id, title="") for id in ids], tuple(own)) for ids, own in made.items()]


def _removal(arrangement: AcrossPasses, ids: set[str], gone: set[str]) -> Removal:
    """A shared edit goes with the last of its findings, and takes them all along if it must go."""
    leaving = ids | gone
    while True:
        held = arrangement.held_with(fix for fix in arrangement.fixes if set(fix.ids) <= leaving)
        more = {id for fix in held for id in fix.ids}
        for id in leaving - gone - more:  # It has no edit of its own.
            smallest = min((fix.ids for fix in arrangement.fixes if id in fix.ids), key=len)
            more.update(smallest)
        if more <= leaving:
            after = arrangement.history([fix for fix in arrangement.fixes if fix not in held])[1]
            return Removal(leaving - gone, result_of(arrangement.steps), after)
        leaving |= more


def _later_nearby(steps: Sequence[Step], ids: set[str]) -> list[Fix]:
    """The fixes of later passes, the nearest to these first."""
    places: list[tuple[str, int, int]] = []
    distances: dict[Fix, int] = {}
    for _, fixes in steps:
        for fix in (fix for fix in fixes if ids.isdisjoint(fix.ids)):
            pairs = ((s, a, b) for s in fix.splices for path, a, b in places if path == s.path)
            if gaps := [max(s.start - b, a - s.end) for s, a, b in pairs]:
                distances[fix] = min(gaps)
        places += [(s.path, s.start, s.end) for f in fixes if ids & {*f.ids} for s in f.splices]
        made = set(splices_of(fixes))
        places = [(path, _moved(made, path, a), _moved(made, path, b)) for path, a, b in places]
    return sorted(distances, key=distances.__getitem__)


def _moved(made: Collection[Splice], path: str, offset: int) -> int:
    ahead = (s for s in made if s.path == path and s.end <= offset)
    return offset + sum(len(s.new or b"") - (s.end - s.start) for s in ahead)


def _touches(a: range, b: range) -> bool:
    if a and b:
        return a.start < b.stop and b.start < a.stop
    return a.start <= b.stop and b.start <= a.stop
