"""Decides which of the fixers' edits a pass tries.

A fixer makes all its edits again in each pass, so those that were rolled back are recognised and
left out. Fixers that change the same file take turns: the later one waits, and then runs on the
earlier one's result, as it would if they were run by hand.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from wfm.findings.agent_fixes.patches import difference
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import index_lines
from wfm.findings.edits.splices import Splice
from wfm.findings.fixers.runner import described
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix
from wfm.findings.scan import LineOrigins
from wfm.findings.split import split
from wfm.findings.tracker import ErrorType, FindingTracker, SkipCause, Status, TrackedFinding

MAX_ROUNDS = 5
"""How many passes may land edits of one fixer."""
MAX_PASSES = 16

_TOKEN = re.compile(rb"\w+|\S")


class _Change(NamedTuple):
    """What identifies an edit, even after other fixes have moved or reformatted its lines."""

    path: str
    lines: range
    """In the base, from 1."""
    removed: Counter[bytes]
    added: Counter[bytes]

    def touches(self, other: "_Change") -> bool:
        return self.lines.start < other.lines.stop and other.lines.start < self.lines.stop

    def is_same(self, other: "_Change") -> bool:
        return self.touches(other) and (self.removed, self.added) == (other.removed, other.added)


class _Version:
    """The files as a fixer was given them."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        base = replace(contents, overlay={})
        self.origins = LineOrigins([(base, list(difference(base, contents)))])

    def change(self, splices: Sequence[Splice]) -> _Change:
        path = splices[0].path
        own = [splice for splice in splices if splice.path == path]
        data = self.contents[path] or b""
        lines = index_lines(data).covering(own[0].start, own[-1].end)
        first, last = (self.origins.base_lines(path, n) for n in (lines.start + 1, lines.stop))
        old = Counter(token for s in own for token in _TOKEN.findall(data[s.start : s.end]))
        new = Counter(token for s in own for token in _TOKEN.findall(s.new or b""))
        return _Change(path, range(first.start, last.stop), old - new, new - old)

    def parts(self, entry: TrackedFinding) -> list[tuple[Splice, ...]]:
        return split(self.contents, Fix([entry.finding], entry.splices))


class NextEdits:
    """Puts the fixers' edits of the last pass's result in the place of those that are untried."""

    def __init__(
        self, tracker: FindingTracker, passes: Sequence[Pass], warn: Callable[[str], None]
    ) -> None:
        self._tracker, self._passes, self._warn = tracker, passes, warn
        self._versions: dict[int, _Version] = {}
        self._now = self._version(passes[-1].after)
        self._rounds = Counter(
            name for done in passes for name in {fix.findings[0].category for fix in done.landed}
        )
        self._earlier: defaultdict[tuple[str, str], list[TrackedFinding]] = defaultdict(list)
        """The edits that have landed or are not to be tried again, by fixer and file."""

    def track(self, edits: Iterable[TrackedFinding]) -> None:
        tracker = self._tracker
        queued = {id for done in self._passes for fix in done.fixes for id in fix.ids}
        replaceable = set()
        for entry in (entry for entry in tracker if entry.made_from):
            if self._is_rejected(entry) or entry.status is Status.RESOLVED:
                self._earlier[_key(entry)].append(entry)
            elif entry.id in queued:
                replaceable.add(entry.id)
            else:
                del tracker.entries[entry.id]
        for entry in filter(None, map(self._without_rejected, edits)):
            entry = self._at_base_lines(self._skipped_if_endless(entry))
            if entry.id in replaceable:
                replaceable.remove(entry.id)
                tracker.entries[entry.id] = entry
            else:
                tracker.add(entry)
        for id in replaceable:
            tracker.set_status(id, Status.SKIPPED, "no longer made once other fixes had landed")

    def _is_rejected(self, entry: TrackedFinding) -> bool:
        """Whether it has failed, or could not land on the very files that there are now."""
        assert entry.made_from
        is_stuck = entry.error_type is ErrorType.CONFLICT and (
            entry.made_from.overlay == self._now.contents.overlay
        )
        return bool(entry.splices) and (entry.is_final or is_stuck)

    def _without_rejected(self, entry: TrackedFinding) -> TrackedFinding | None:
        """A rejected edit may come back in one hunk with a new edit of the next line."""
        rejected = [e for e in self._earlier[_key(entry)] if e.status is not Status.RESOLVED]
        if not (rejected and entry.splices):
            return entry
        change = self._now.change(entry.splices)
        near = [e for e in rejected if self._change_of(e).touches(change)]
        if any(self._change_of(e).is_same(change) for e in near):
            return None
        if not near:
            return entry
        known = [self._change_of(e) for e in near]
        for other in near:
            version = self._version(other.made_from)
            known += map(version.change, version.parts(other))
        kept = [
            splice
            for part in self._now.parts(entry)
            if not any(map(self._now.change(part).is_same, known))
            for splice in part
        ]
        return described(entry._replace(splices=tuple(sorted(kept)))) if kept else None

    def _skipped_if_endless(self, entry: TrackedFinding) -> TrackedFinding:
        if not entry.splices:
            return entry
        name, path = _key(entry)
        change = self._now.change(entry.splices)
        landed = (e for e in self._earlier[name, path] if e.status is Status.RESOLVED)
        if other := self._undone_by(entry):
            reason = f"it would undo {other.ids[0]}"
            names = f"{other.findings[0].category} and {name} undo each other's edits"
            if other.findings[0].category == name:
                names = f"{name} undoes its own edits"
            self._warn(f"{names} in {path}, so the first is kept; make the settings agree")
        elif change.added and (
            same := next((e for e in landed if self._change_of(e).is_same(change)), None)
        ):
            reason = f"it repeats {same.id}"
            self._warn(f"{name} makes the same edit of {path} on each run, so it is made once")
        elif self._rounds[name] >= MAX_ROUNDS:
            reason = f"{name} has had its {MAX_ROUNDS} runs"
            self._warn(f"{name} still changes {path} after {MAX_ROUNDS} runs, so it was stopped")
        else:
            return entry
        return entry._replace(status=Status.SKIPPED, reason=reason)

    def _undone_by(self, entry: TrackedFinding) -> Fix | None:
        """The fix before which the lines were as `entry` would make them."""
        path = entry.splices[0].path
        line = self._now.change(entry.splices).lines.start
        for done, reversal in self._reversals:
            if reversal.issuperset(entry.splices):
                fixes = [fix for fix in done.landed if path in fix.paths]
                if fixes:
                    return min(fixes, key=lambda f: abs((f.findings[0].line_start or 0) - line))
        return None

    @functools.cached_property
    def _reversals(self) -> list[tuple[Pass, set[Splice]]]:
        """For each pass, from the last, the splices that lead back to its start."""
        now = self._now.contents
        return [(done, set(difference(now, done.before))) for done in reversed(self._passes)]

    def _at_base_lines(self, entry: TrackedFinding) -> TrackedFinding:
        if not (entry.splices and entry.finding.line_start):
            return entry
        finding, trace = entry.finding, self._now.origins.base_lines
        path = entry.splices[0].path
        first, last = (trace(path, n or 1) for n in (finding.line_start, finding.line_end))
        return entry.with_finding(line_start=first[0], line_end=last[-1])

    def _change_of(self, entry: TrackedFinding) -> _Change:
        return self._version(entry.made_from).change(entry.splices)

    def _version(self, contents: Contents | None) -> _Version:
        assert contents
        if id(contents) not in self._versions:
            self._versions[id(contents)] = _Version(contents)
        return self._versions[id(contents)]


def take_turns(tracker: FindingTracker) -> None:
    """Make each fixer wait that changes a file which a report or an earlier fixer changes.

    All its edits wait, as they may need each other.
    """
    owners: dict[str, str] = {}
    by_fixer: defaultdict[str, list[TrackedFinding]] = defaultdict(list)
    for entry in tracker.having(None):
        if entry.made_from:
            by_fixer[entry.finding.category].append(entry)
        else:
            owners |= {splice.path: entry.id for splice in entry.splices}
    for entries in by_fixer.values():
        paths = {splice.path for entry in entries for splice in entry.splices}
        if shared := min(paths & owners.keys(), default=None):
            reason = f"it waits for {owners[shared]}, which also changes {shared}"
            for entry in entries:
                tracker.set_status(entry.id, Status.SKIPPED, reason, cause=SkipCause.WAITS)
        else:
            owners |= dict.fromkeys(paths, entries[0].finding.category)


def _key(entry: TrackedFinding) -> tuple[str, str]:
    return entry.finding.category, entry.splices[0].path if entry.splices else ""
