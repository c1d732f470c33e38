"""Divides the fixes that have landed into the groups that become commits, and orders them."""

import bisect
import contextlib
import enum
import graphlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from wfm.checks.syntax_errors import new_error
from wfm.findings import dependencies
from wfm.findings.arrangements import fixes_in, result_of
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import LineIndex
from wfm.findings.edits.splices import Splice, applied_ranges, by_path
from wfm.findings.messages.kinds import group_name
from wfm.findings.plan import Fix, Step, fixes_by_path, splices_of
from wfm.findings.reorder import hold_back
from wfm.git.diff import changed_lines
from wfm.git.modes import mode_of
from wfm.git.worktree import Overlay

_Needs = dict[str, set[str]]
"""For each fix, those that must not come after it. A fix goes by its first id, as it is copied."""


class Grouping(enum.StrEnum):
    CATEGORY = "category"
    FILE = "file"
    SINGLE = "single"
    FINDING = "finding"


@dataclass(frozen=True)
class CommitGroup:
    fixes: Mapping[Fix, Contents]
    """Each with the contents that its splices refer to."""
    files: Overlay
    """The files that the group changes, with the changes of all earlier groups."""
    absorbed: Sequence[Fix] = ()
    """Other fixes that the group makes too, through the formatter or an edit that they share."""
    is_repeat: bool = False
    """Whether the order has put some fixes of its rule in an earlier group."""

    @property
    def all_fixes(self) -> list[Fix]:
        return [*self.fixes, *self.absorbed]

    def absorbing(self, ids: Container[str]) -> "CommitGroup":
        """The group with these fixes left out of its description, unless it has no others."""
        own = {fix: before for fix, before in self.fixes.items() if _id(fix) not in ids}
        rest = [fix for fix in self.all_fixes if fix not in own]
        return replace(self, fixes=own, absorbed=rest) if own else self

    def joined_with(self, later: "CommitGroup") -> "CommitGroup":
        fixes, files = {**self.fixes, **later.fixes}, {**self.files, **later.files}
        return CommitGroup(fixes, files, [*self.absorbed, *later.absorbed])


def commit_groups(steps: Sequence[Step], grouping: Grouping) -> Iterator[CommitGroup]:
    """The groups to commit, in order. One whose files do not parse is joined to the next."""
    base, pending = steps[0][0], None
    for group in _ordered_groups(steps, grouping):
        pending = pending.joined_with(group) if pending else group
        if not any(new_error(path, base[path], new) for path, new in pending.files.items()):
            yield pending
            pending = None
    if pending:
        yield pending


def without_empty(groups: Iterable[CommitGroup], start: Contents) -> list[CommitGroup]:
    """A group that changes nothing is absorbed by the last one that changed its files."""
    kept: list[CommitGroup] = []
    files: dict[str, bytes | None] = {}
    for group in groups:
        is_empty = all(data == files.get(path, start[path]) for path, data in group.files.items())
        editors = (n for n in reversed(range(len(kept))) if kept[n].files.keys() & group.files)
        if is_empty and (n := next(editors, None)) is not None:
            kept[n] = replace(kept[n], absorbed=[*kept[n].absorbed, *group.all_fixes])
        else:
            kept.append(group)
            files |= group.files
    return kept


def group_by_file(fixes: Sequence[Fix]) -> list[list[Fix]]:
    """Group fixes by file. Files that share a fix are in one group, since a fix lands whole."""
    together: dict[str, set[str]] = {}
    for fix in fixes:
        files = fix.paths.union(*(together.get(path, ()) for path in fix.paths))
        together.update(dict.fromkeys(files, files))
    groups = defaultdict(list)
    for fix in fixes:
        groups[min(together[min(fix.paths)])].append(fix)
    return list(groups.values())


def _ordered_groups(steps: Sequence[Step], grouping: Grouping) -> Iterator[CommitGroup]:
    steps = [step for step in steps if step[1]]
    if grouping is Grouping.CATEGORY:
        seen, causes = set(), _causes_of_spacing(steps)
        for group in (each.absorbing(causes) for each in _across_steps(steps, causes)):
            name = group_name(next(iter(group.fixes)))
            yield replace(group, is_repeat=name in seen)
            seen.add(name)
    elif grouping is Grouping.FINDING:
        yield from (group for step in steps for group in _within(step, _id))
    else:
        final, before = result_of(steps), _with_contents(steps)
        landed = list(before)
        groups = [landed] if grouping is Grouping.SINGLE else _blockers_first(group_by_file(landed))
        for fixes in groups:
            files = {path: final[path] for fix in fixes for path in fix.paths}
            yield CommitGroup({fix: before[fix] for fix in fixes}, files)


def _causes_of_spacing(steps: Sequence[Step]) -> dict[str, str]:
    """Each fix that only respaces what an earlier fix wrote, with that fix, whose commit it joins.

    A linter's fix may leave the indentation to another of its rules.
    """
    before, causes = _with_contents(steps), dict[str, str]()

    def is_spacing(fix: Fix) -> bool:
        return all(
            s.new is not None
            and (old := before[fix][s.path]) is not None
            and b"".join(old[s.start : s.end].split()) == b"".join(s.new.split())
            for s in fix.splices
        )

    for fix, author in _rewrites(steps) if steps[1:] else ():
        if not fix.findings[0].from_fixer and is_spacing(fix):
            causes[_id(fix)] = causes.get(_id(author), _id(author))
    return causes


def _across_steps(steps: Sequence[Step], causes: Mapping[str, str]) -> Iterator[CommitGroup]:
    """Take out one group at a time, moving its fixes ahead of all that remain."""
    needs: _Needs = {}
    if steps[1:]:
        needs, steps = _needs(steps), list(map(_by_line, steps))
        for fix, other in _rewrites(steps):
            needs.setdefault(_id(fix), set()).add(_id(other))
    names = {_id(fix): group_name(fix) for fix in fixes_in(steps)}
    for id, cause in causes.items():
        names[id] = names[cause]
        needs.setdefault(id, set()).add(cause)
    while steps[1:]:
        members = _next_group(steps, needs, names)
        moved = hold_back(steps, [fix for fix in fixes_in(steps) if _id(fix) not in members])
        if _follow_neighbours(steps, members.intersection(map(_id, fixes_in(moved.last))), needs):
            continue
        if not moved.first:
            break
        final, fixes = result_of(moved.first), _with_contents(moved.first)
        yield CommitGroup(fixes, {path: final[path] for fix in fixes for path in fix.paths})
        steps = moved.last
    for step in steps:
        yield from _within(step, lambda fix: names[_id(fix)])


def _follow_neighbours(steps: Sequence[Step], stuck: set[str], needs: _Needs) -> bool:
    """Make fixes that could not move wait for all earlier ones in their files.

    That is rare: two of their insertions would meet. Returns whether any need is new.
    """
    size = sum(map(len, needs.values()))
    for number, (_, fixes) in enumerate(steps if stuck else ()):
        earlier = fixes_by_path(fixes_in(steps[:number]))
        for fix in (fix for fix in fixes if _id(fix) in stuck):
            others = (other for path in fix.paths for other in earlier[path])
            needs.setdefault(_id(fix), set()).update(map(_id, others))
    return sum(map(len, needs.values())) > size


def _next_group(steps: Sequence[Step], needs: _Needs, names: Mapping[str, Hashable]) -> set[str]:
    """A whole group if any can go first. Otherwise groups need each other, and one is split."""
    groups: defaultdict[Hashable, set[str]] = defaultdict(set)
    last_step = {}
    for number, (_, fixes) in enumerate(steps):
        for id in map(_id, fixes):
            groups[names[id]].add(id)
            last_step[names[id]] = number
    left = {id for ids in groups.values() for id in ids}
    # What a later scan reported was brought about by earlier fixes, so it had better follow them.
    in_order = [groups[name] for name in sorted(groups, key=last_step.__getitem__)]
    wants = [{n for id in ids for n in needs.get(id, ()) if n in left} - ids for ids in in_order]
    if whole := next((ids for ids, w in zip(in_order, wants, strict=True) if not w), None):
        return whole
    parts = [_ready(ids, needs, left) for ids in in_order]
    return max(
        parts, key=lambda part: (sum(w <= part for w in wants), sum(bool(w & part) for w in wants))
    )


def _ready(ids: set[str], needs: _Needs, left: set[str]) -> set[str]:
    """Those of `ids` that need no other fix that is left."""
    while blocked := {id for id in ids if (needs.get(id, set()) & left) - ids}:
        ids = ids - blocked
    return ids


def _needs(steps: Sequence[Step]) -> _Needs:
    """A fix follows its blockers, and the earlier steps' fixes whose names it uses or frees."""
    step_of = {fix: number for number, (_, fixes) in enumerate(steps) for fix in fixes}
    needs: _Needs = defaultdict(set)
    for fix, others in dependencies.needs(steps).items():
        earlier = (o for o in others if step_of[o] < step_of[fix] or fix.blockers & {*o.ids})
        needs[_id(fix)].update(map(_id, earlier))
    return needs


def _by_line(step: Step) -> Step:
    """The same step, less the lines that a splice writes back unchanged.

    An import sorter replaces a whole block, which would tie it to every fix inside.
    """
    before, parts = step[0], dict[Splice, Sequence[Splice]]()
    for path, ordered in by_path(splices_of(step[1])):
        own = {splice: _changed_parts(splice, before[path] or b"") for splice in ordered}
        narrow = [part for each in own.values() for part in each]
        if all(a.end < b.start or a.start < a.end < b.end for a, b in itertools.pairwise(narrow)):
            parts |= own
    narrowed = (tuple(part for s in fix.splices for part in parts.get(s, [s])) for fix in step[1])
    return before, [replace(fix, splices=own) for fix, own in zip(step[1], narrowed, strict=True)]


def _changed_parts(splice: Splice, data: bytes) -> list[Splice]:
    old, new = LineIndex(data[splice.start : splice.end]), LineIndex(splice.new or b"")
    if min(len(old), len(new)) < 2 or mode_of(splice.new):
        return [splice]
    return [
        Splice(
            splice.path,
            splice.start + old.start(removed.start),
            splice.start + old.start(removed.stop),
            new.text(added.start, added.stop),
        )
        for removed, added in changed_lines(old.data, new.data)
    ] or [splice]


def _rewrites(steps: Sequence[Step]) -> Iterator[tuple[Fix, Fix]]:
    """Each fix that edits what a fix of an earlier step wrote, with that fix."""
    written: defaultdict[str, list[tuple[int, int, Fix]]] = defaultdict(list)
    for before, fixes in steps:
        editors = fixes_by_path(fixes)
        for path, ordered in by_path(splices_of(fixes)):
            owners = {s: fix for fix in editors[path] for s in fix.splices}
            places, ends = applied_ranges(ordered), [splice.end for splice in ordered]
            now = [(*places[splice], owners[splice]) for splice in ordered]
            if before[path] is None:
                now = [(-1, end + 1, fix) for _, end, fix in now]
            for start, end, author in written[path]:
                first = stop = bisect.bisect_right(ends, start)
                while stop < len(ordered) and (
                    ordered[stop].start < end or ordered[stop].new is None
                ):
                    yield owners[ordered[stop]], author
                    stop += 1
                shifts = (
                    places[ordered[n - 1]][1] - ends[n - 1] if n else 0 for n in (first, stop)
                )
                now.append((start + next(shifts), end + next(shifts), author))
            written[path] = now


def _within(step: Step, name: Callable[[Fix], Hashable]) -> Iterator[CommitGroup]:
    before, groups = step[0], defaultdict(list)
    for fix in step[1]:
        groups[name(fix)].append(fix)
    applied: defaultdict[str, list[Splice]] = defaultdict(list)
    for fixes in _blockers_first(list(groups.values())):
        for splice in splices_of(fixes):
            applied[splice.path].append(splice)
        paths = {path for fix in fixes for path in fix.paths}
        files = before.spliced(splice for path in paths for splice in applied[path])
        yield CommitGroup(dict.fromkeys(fixes, before), files)


def _blockers_first(groups: list[list[Fix]]) -> list[list[Fix]]:
    group_of = {id: n for n, fixes in enumerate(groups) for fix in fixes for id in fix.ids}
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(
        dict.fromkeys(range(len(groups)), ())
    )
    for n, fixes in enumerate(groups):
        graph.add(n, *sorted({group_of.get(id, n) for fix in fixes for id in fix.blockers} - {n}))
    with contextlib.suppress(graphlib.CycleError):  # Two groups can each need the other.
        return [groups[n] for n in graph.static_order()]
    return groups


def _with_contents(steps: Iterable[Step]) -> dict[Fix, Contents]:
    return {fix: before for before, fixes in steps for fix in fixes}


def _id(fix: Fix) -> str:
    return fix.findings[0].id
