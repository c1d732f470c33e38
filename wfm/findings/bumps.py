"""Regroups a change's hunks so that each raised pin is a finding, with its part of the lock file.

What cannot be told apart stays together, so that no choice of findings leaves a manifest and a lock
file that disagree.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wfm.checks.equivalence import edits_between
from wfm.checks.packages import locks, pins
from wfm.checks.packages.pins import Bump, canonical
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.positions import index_lines, to_text
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Edit
from wfm.findings.tracker import Status, TrackedFinding
from wfm.text import join_first

CATEGORY = "dependencies"


@dataclass(eq=False)
class _Group:
    """What lands whole or not at all."""

    entries: list[TrackedFinding]
    """The findings that it comes from."""
    splices: list[Splice] = field(default_factory=list)
    bumps: list[tuple[str, Bump]] = field(default_factory=list)
    """Each with the path of its manifest."""

    @property
    def names(self) -> set[str]:
        return {canonical(bump.new.name) for _, bump in self.bumps}

    @property
    def paths(self) -> set[str]:
        unplaced = (entry.finding.file_path or "" for entry in self.entries if not entry.splices)
        return {*(splice.path for splice in self.splices), *unplaced}


def separate(contents: Contents, entries: Sequence[TrackedFinding]) -> list[TrackedFinding]:
    """One report's findings, with its hunks of manifests and lock files regrouped."""
    by_file: defaultdict[tuple[str, ...], list[TrackedFinding]] = defaultdict(list)
    others: list[TrackedFinding] = []
    for entry in entries:
        paths = sorted({s.path for s in entry.splices} or [entry.finding.file_path or ""])
        is_packages = any(pins.ecosystem_of(path) or locks.is_lock_file(path) for path in paths)
        is_open = entry.finding.is_hunk and entry.status is not Status.SKIPPED
        (by_file[tuple(paths)] if is_packages and is_open else others).append(entry)
    groups = [group for own in by_file.values() for group in _split(contents, own)]
    for name in {name for group in groups for name in group.names}:
        groups = _joined(groups, [group for group in groups if name in group.names])
    changed = {path for paths in by_file for path in paths}
    for lock in sorted(filter(locks.is_lock_file, changed)):
        groups = _with_lock_file(contents, groups, lock)
    return [*(_finding(contents, group, changed) for group in groups), *others]


def _split(contents: Contents, hunks: Sequence[TrackedFinding]) -> Iterator[_Group]:
    """A group for each pin that the hunks of one file raise, and for what is left of each hunk."""
    placed, found = [hunk for hunk in hunks if hunk.splices and not hunk.status], list[Bump]()
    old, new = _versions(contents, [splice for hunk in placed for splice in hunk.splices])
    if old and new:
        found = pins.bumps(path := placed[0].splices[0].path, old, new)
    yield from (_Group([h], [*h.splices]) for h in hunks if not (found and h in placed))
    if not (found and old and new):
        return

    def nearest(start: int) -> TrackedFinding:
        return min(
            placed, key=lambda h: min(max(s.start - start, start - s.end) for s in h.splices)
        )

    rest: defaultdict[int, list[Splice]] = defaultdict(list)
    starts = [(0, 0), *((bump.old.end, bump.new.end) for bump in found)]
    ends = [*((bump.old.start, bump.new.start) for bump in found), (len(old), len(new))]
    for (a, c), (b, d) in zip(starts, ends, strict=True):
        for start, end, text in edits_between(old[a:b], new[c:d]):
            rest[placed.index(nearest(a + start))].append(Splice(path, a + start, a + end, text))
    for bump in found:
        raised = Splice(path, bump.old.start, bump.old.end, new[bump.new.start : bump.new.end])
        yield _Group([nearest(raised.start)], [raised], [(path, bump)])
    yield from (_Group([placed[n]], own) for n, own in rest.items())


def _versions(contents: Contents, own: Sequence[Splice]) -> tuple[bytes | None, bytes | None]:
    """The file without and with the splices, if they are compatible edits of one file's text."""
    if len({splice.path for splice in own}) != 1 or any(s.only_sets_mode for s in own):
        return None, None
    try:
        old = contents[own[0].path]
        return old, splices.apply(old, splices.consolidate(own))
    except ValueError:
        return None, None


def _with_lock_file(contents: Contents, groups: list[_Group], lock: str) -> list[_Group]:
    own = [group for group in groups if lock in group.paths]

    def exists(path: str) -> bool:
        return path == lock or path in contents

    manifests = [g for g in groups if any(lock in locks.lock_files_of(p, exists) for p in g.paths)]
    old, new = _versions(contents, [splice for group in own for splice in group.splices])
    bumped, changes = {name for group in manifests for name in group.names}, None
    if old and new and all(entry.status is None for group in own for entry in group.entries):
        changes = locks.attribute(lock, old, new, bumped)
    if not changes:
        return _joined(groups, [*manifests, *own])
    groups = [group for group in groups if group not in own]
    for change in changes:
        groups = _joined(groups, [group for group in groups if group.names & change.owners])
        owner = next(group for group in groups if group.names & change.owners)
        owner.splices.append(Splice(lock, change.start, change.end, change.new))
    return groups


def _joined(groups: list[_Group], members: Iterable[_Group]) -> list[_Group]:
    first, *rest = dict.fromkeys(members)
    for other in rest:
        first.entries += other.entries
        first.splices += other.splices
        first.bumps += other.bumps
    return [group for group in groups if group not in rest]


def _finding(contents: Contents, group: _Group, changed: set[str]) -> TrackedFinding:
    entry = group.entries[0]
    if len(group.entries) > 1 or group.bumps or any(map(locks.is_lock_file, group.paths)):
        entry = entry.with_finding(is_hunk=False)  # The search for culprits must not split it.
    if group.bumps:
        entry = _named(contents, entry, group)
    try:
        made = splices.consolidate(group.splices)
    except ValueError:
        return entry._replace(splices=(), status=Status.STALE, reason="its hunks overlap")
    if made != entry.splices:
        edits = tuple(Edit(splice.path, to_text(splice.new or b"")) for splice in made)
        entry = entry.with_finding(edits=edits)._replace(splices=made)
    if len(group.entries) > 1 and (bad := next((e for e in group.entries if e.status), None)):
        reason = f"it goes with a change to {bad.finding.file_path}: {bad.reason}"
        return entry._replace(splices=(), status=bad.status, reason=reason)
    for path, bump in group.bumps:
        for lock in set(locks.lock_files_of(path, contents.__contains__)) - changed:
            if locks.is_behind(lock, contents[lock] or b"", bump):
                reason = f"{lock} would still have the old version; update it in the same change"
                return entry._replace(splices=(), status=Status.MANUAL, reason=reason)
    return entry


def _named(contents: Contents, entry: TrackedFinding, group: _Group) -> TrackedFinding:
    path, first = group.bumps[0]
    names = list(dict.fromkeys(bump.new.name for _, bump in group.bumps))
    titles = list(dict.fromkeys(bump.title for _, bump in group.bumps))
    return entry.with_finding(
        id="bump-" + re.sub(r"[^\w.]+", "-", first.new.name).strip("-"),
        category=entry.finding.category if entry.made_from else CATEGORY,
        title=f"bump {join_first(names, 3)}" if names[1:] else titles[0],
        description="; ".join(titles) if titles[1:] else "",
        file_path=path,
        line_start=index_lines(contents[path] or b"").line_at(first.old.start) + 1,
        line_end=None,
    )
