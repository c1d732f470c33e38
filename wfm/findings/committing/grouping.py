"""Divides the fixes that landed into commits."""

import contextlib
import enum
import functools
import graphlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from wfm.findings.editing.splices import Splice
from wfm.findings.passes import Pass
from wfm.findings.planning.ordering import Fix, splices_of
from wfm.findings.verifying import parsing
from wfm.git.worktree import Overlay


class Grouping(enum.StrEnum):
    CATEGORY = "category"
    FILE = "file"
    SINGLE = "single"
    FINDING = "finding"


@dataclass(frozen=True)
class Step:
    fixes: Sequence[Fix]
    files: Overlay
    """The files that it changes, as they are after it and all steps before it."""

    def then(self, later: "Step") -> "Step":
        return Step([*self.fixes, *later.fixes], {**self.files, **later.files})


def steps(passes: Sequence[Pass], grouping: Grouping) -> Iterator[Step]:
    """A step whose files parse only with a later one is joined to that."""
    base, held = passes[0].before, None
    for step in _steps(passes, grouping):
        held = held.then(step) if held else step
        if not any(parsing.new_error(path, base[path], new) for path, new in held.files.items()):
            yield held
            held = None
    if held:
        yield held


def _steps(passes: Sequence[Pass], grouping: Grouping) -> Iterator[Step]:
    if grouping in (Grouping.CATEGORY, Grouping.FINDING):
        name = _category if grouping is Grouping.CATEGORY else _id
        in_turn = _pass_by_pass(passes, name)
        for _, alike in itertools.groupby(in_turn, lambda step: name(step.fixes[0])):
            yield functools.reduce(Step.then, alike)
        return
    final, landed = passes[-1].after, [fix for done in passes for fix in done.landed]
    groups = [landed] if grouping is Grouping.SINGLE else _blockers_first(by_file(landed))
    for fixes in groups:
        yield Step(fixes, {path: final[path] for fix in fixes for path in fix.paths})


def by_file(fixes: Sequence[Fix]) -> list[list[Fix]]:
    """A fix lands whole, so files that share one are in one group."""
    together: dict[str, set[str]] = {}
    for fix in fixes:
        files = fix.paths.union(*(together.get(path, ()) for path in fix.paths))
        together.update(dict.fromkeys(files, files))
    groups = defaultdict(list)
    for fix in fixes:
        groups[min(together[min(fix.paths)])].append(fix)
    return list(groups.values())


def _category(fix: Fix) -> str:
    return fix.findings[0].category.lower()


def _id(fix: Fix) -> str:
    return fix.findings[0].id


def _pass_by_pass(passes: Sequence[Pass], name: Callable[[Fix], str]) -> Iterator[Step]:
    """A later fix may rest on any earlier one: it removes the import that they left unused."""
    last = None
    for n, done in enumerate(passes):
        groups = defaultdict(list)
        for fix in done.landed:
            groups[name(fix)].append(fix)
        # A group that goes on in the next pass stands at the seam, and so stays one commit.
        recurring = {name(fix) for later in passes[n + 1 : n + 2] for fix in later.landed}
        ranks = {key: (key != last, key in recurring) for key in groups}
        for step in _steps_within(
            done, [groups[key] for key in sorted(ranks, key=ranks.__getitem__)]
        ):
            last = name(step.fixes[0])
            yield step


def _steps_within(done: Pass, groups: list[list[Fix]]) -> Iterator[Step]:
    applied: defaultdict[str, list[Splice]] = defaultdict(list)
    for fixes in _blockers_first(groups):
        for splice in splices_of(fixes):
            applied[splice.path].append(splice)
        paths = {path for fix in fixes for path in fix.paths}
        yield Step(fixes, done.before.spliced(s for path in paths for s in applied[path]))


def _blockers_first(groups: list[list[Fix]]) -> list[list[Fix]]:
    home = {id: n for n, fixes in enumerate(groups) for fix in fixes for id in fix.ids}
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(
        dict.fromkeys(range(len(groups)), ())
    )
    for n, fixes in enumerate(groups):
        graph.add(n, *sorted({home.get(id, n) for fix in fixes for id in fix.blockers} - {n}))
    with contextlib.suppress(graphlib.CycleError):  # Two groups can each need the other.
        return [groups[n] for n in graph.static_order()]
    return groups
