"""The evidence for each fix: the statements that it changed, followed to the tested tree."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from wfm.checks.equivalence import (
    Comparison,
    Edit,
    Site,
    edits_between,
    is_prose,
    prose_examples,
    whole_file,
)
from wfm.checks.evidence import Assessment, Assessor, Evidence
from wfm.checks.packages.installed import Wanted, wanted
from wfm.checks.packages.locks import decides_packages, is_lock_file
from wfm.checks.recording import OUTSIDE_TESTS, Recording
from wfm.checks.statements import Source
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice, TakenRanges
from wfm.findings.plan import Fix, fixes_by_path, splices_of
from wfm.git.modes import mode_of


@dataclass
class _Change:
    """What one fix did, in terms of the latest version."""

    sites: list[Site] = field(default_factory=list)
    deleted: set[str] = field(default_factory=set)
    packages: list[Wanted] = field(default_factory=list)


def assess(
    steps: Sequence[tuple[Contents, Sequence[Fix]]], tested: Contents, recording: Recording
) -> dict[Fix, Assessment]:
    """Judge the fixes of some passes, each given with the contents before it.

    `tested` is the tree that was recorded. A commit hook may have changed it after the last pass.
    """
    assessor, history = Assessor(recording), _History()
    for before, fixes in steps:
        history.apply(before, fixes)
    history.catch_up(tested, list(history.latest))
    assessments = {}
    for fix, change in history.changes.items():
        for path in filter(assessor.is_loaded, filter(is_prose, fix.paths)):
            change.sites += [whole_file(source)] if (source := history.latest[path]) else []
        assessments[fix] = _with_packages(assessor, change, recording)
    return assessments


def _with_packages(assessor: Assessor, change: _Change, recording: Recording) -> Assessment:
    """A new pin is tested if the tests ran with that version, whoever read the manifest."""
    if not change.packages:
        return assessor.assess(change.sites, change.deleted)
    used = [w for w in change.packages if w.suffix in recording.languages]
    used = [w for w in used if w.key in recording.installed]
    # A lock file also lists packages that only other platforms install.
    pinned = [w for w in change.packages if not is_lock_file(w.path)]
    missing = [w for w in pinned or change.packages[: int(not used)] if w not in used]
    paths = {w.path for w in change.packages}
    others = (
        site
        for site in change.sites
        if (path := site.statement.source.path) not in paths and not is_lock_file(path)
    )
    rest = assessor.assess(others, change.deleted)
    if missing:
        lines = tuple(sorted({(w.path, w.line) for w in missing}))
        return replace(rest, evidence=Evidence.UNTESTED, untested_lines=lines)
    is_weaker = rest.evidence in (None, Evidence.UNTESTED)
    evidence = rest.evidence if is_weaker else Evidence.LOADED
    return replace(rest, evidence=evidence, tests=rest.tests | OUTSIDE_TESTS)


def equivalent_fixes(before: Contents, fixes: Sequence[Fix]) -> set[Fix]:
    """The fixes that leave the same program. They need not be compatible with each other."""
    found: set[Fix] = set()
    for compatible in _compatible_sets(fixes):
        (history := _History()).apply(before, compatible)
        found.update(fix for fix, change in history.changes.items() if change == _Change())
    return found


def _compatible_sets(fixes: Sequence[Fix]) -> Iterator[list[Fix]]:
    while fixes:
        taken, chosen, rest = TakenRanges[Fix](), [], []
        for fix in fixes:
            if taken.overlapping_owner(fix.splices):
                rest.append(fix)
            else:
                taken.take(fix.splices, fix)
                chosen.append(fix)
        yield chosen
        fixes = rest


class _History:
    def __init__(self) -> None:
        self.changes: dict[Fix, _Change] = {}
        self.latest: dict[str, Source | None] = {}
        """Each file that a fix has touched. `None` if it does not exist."""

    def apply(self, before: Contents, fixes: Sequence[Fix]) -> None:
        by_path = dict(splices.by_path(splices_of(fixes)))
        before.prefetch(by_path)
        self.catch_up(before, list(by_path))
        old = dict(self.latest)
        for path, own in by_path.items():
            data = splices.apply(before[path], own)
            self.latest[path] = None if data is None else Source(path, data)
        renames = dict(pair for fix in fixes for pair in self._renames(fix, old))
        editors, changes = fixes_by_path(fixes), {fix: _Change() for fix in fixes}
        comparisons: dict[str, Comparison | None] = {}
        for path, own in by_path.items():
            source, new = old[path], self.latest[renames.get(path, path)]
            sites: list[list[Site]] = []
            if source and new and path not in renames:
                comparisons[path] = comparison = _compare_fixes(source, new, own, editors[path])
                sites = comparison.sites
            elif source and new:
                comparisons[path] = comparison = _compare(source, new)
                sites = [_as_new_file(comparison)] * len(editors[path])
            elif source:
                comparisons[path] = None
                for fix in editors[path] if _matters(source) else ():
                    changes[fix].deleted.add(path)
            elif new and path not in renames.values():
                sites = [_as_new_file(_compare(Source(path, b""), new))] * len(editors[path])
            for fix in editors[path] if decides_packages(path) else ():
                alone = before.spliced(s for s in fix.splices if s.path == path)[path]
                changes[fix].packages += wanted(path, before[path], alone)
            for fix, found in zip(editors[path], sites, strict=False):
                is_chmod = source and any(s.path == path and mode_of(s.new) for s in fix.splices)
                changes[fix].sites += [*found, whole_file(new)] if new and is_chmod else found
        self._follow(comparisons)
        self.changes |= changes

    def catch_up(self, contents: Contents, paths: Sequence[str]) -> None:
        """Follow what changed these files without being a fix."""
        contents.prefetch(paths)
        comparisons: dict[str, Comparison | None] = {}
        for path in paths:
            old, data = self.latest.get(path), contents[path]
            if old and old.data == data:
                continue
            self.latest[path] = new = None if data is None else Source(path, data)
            if old:
                comparisons[path] = _compare(old, new) if new else None
        self._follow(comparisons)

    def _follow(self, comparisons: dict[str, Comparison | None]) -> None:
        """Move the earlier fixes' sites to the new versions. `None` is a deleted file."""
        for change in self.changes.values() if comparisons else ():
            sites = []
            for site in change.sites:
                if (path := site.statement.source.path) not in comparisons:
                    sites.append(site)
                elif comparison := comparisons[path]:
                    sites += comparison.follow(site)
                else:
                    change.deleted.add(path)
            change.sites = list(dict.fromkeys(sites))

    def _renames(self, fix: Fix, old: dict[str, Source | None]) -> Iterator[tuple[str, str]]:
        """Each file that a fix deletes, with one that it creates with much the same text."""
        gone = [source for s in fix.splices if s.new is None and (source := old[s.path])]
        if not gone:
            return
        created = [
            new for path in sorted(fix.paths) if not old[path] and (new := self.latest[path])
        ]
        for source in gone:
            best = max(created, key=functools.partial(_similarity, source), default=None)
            if best and _similarity(source, best) >= 0.5:  # As git does.
                created.remove(best)
                yield source.path, best.path


def _compare(old: Source, new: Source) -> Comparison:
    return Comparison(old, new, edits_between(old.data, new.data))


def _compare_fixes(old: Source, new: Source, ordered: list[Splice], fixes: list[Fix]) -> Comparison:
    index = {splice: n for n, splice in enumerate(ordered)}
    edits = [Edit(splice.start, splice.end, splice.new or b"") for splice in ordered]
    changes = [[index[splice] for splice in fix.splices if splice in index] for fix in fixes]
    return Comparison(old, new, edits, changes)


def _as_new_file(comparison: Comparison) -> list[Site]:
    """The file must be loaded, and what differs must run."""
    sites = [site for found in comparison.sites for site in found]
    is_prose_only = is_prose(comparison.old.path) and is_prose(comparison.new.path)
    return sites if is_prose_only else [whole_file(comparison.new), *sites]


def _matters(deleted: Source) -> bool:
    return not is_prose(deleted.path) or bool(prose_examples(deleted.data))


def _similarity(old: Source, new: Source) -> float:
    ours, theirs = (Counter(source.data.splitlines()) for source in (old, new))
    total = max(ours.total(), theirs.total())
    return (ours & theirs).total() / total if total else 1
