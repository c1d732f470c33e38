"""The digests of all finished runs. A finished run never changes, so its digest is cached."""

import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from wfm import cache, symlinks, user_dirs
from wfm.base_models import Record
from wfm.engine.reports.digest import FrozenModel, RunDigest, digest_from_log
from wfm.engine.state.replay import CORRUPT_LOG_ERRORS
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.paths import MANAGER_PATH, OUTCOMES_FILE, canonical
from wfm.runs.index import FinishedRun, finished_runs, read_finished
from wfm.runs.log import Event, new_run_id, read_events
from wfm.text import one_line

if TYPE_CHECKING:
    from wfm.findings.outcomes import FindingOutcome

_MAX_REASONS = 3

PRUNED_PATH = f"{MANAGER_PATH}/pruned"

QUICK_READ_LIMIT = 100
"""How many uncached runs a command other than `learn` and `patterns` may read."""
_REVISION = 5
"""Raise it when a digest gains a field, or is worked out differently."""
_BATCH = 200

_MAX_PAUSE = timedelta(hours=24)


class Tally(FrozenModel):
    """The findings of one category from one workflow or tool."""

    source: str
    category: str
    resolved: int = 0
    failed: int = 0
    stale: int = 0
    skipped: int = 0
    manual: int = 0
    held_back: int = 0
    """Fixes that passed, but that no test runs. They are not counted as skipped."""
    as_suggested: int = 0
    """Findings resolved by their suggested fix, and not by an agent's."""
    modified: int = 0
    """Findings resolved after a person or an agent had changed their fix."""
    replaced: int = 0
    """Findings resolved by an agent's fix, although they had a suggested one."""
    reasons: tuple[str, ...] = ()
    """Why some failed."""

    @property
    def tried(self) -> int:
        return self.resolved + self.held_back + self.failed


class ImplementDigest(FrozenModel):
    """A run of `implement`, summed up by the source of its findings."""

    run: str
    outcome: str = "verified"
    base: str | None = None
    branch: str | None = None
    untested_branch: str | None = None
    began: str
    ended: str
    tallies: tuple[Tally, ...] = ()
    commands: dict[str, float] = Field(default_factory=dict)
    """The seconds that each verifying command took, at its quickest."""


class PrunedRuns(Record, defer_build=True):
    """The digests of runs that `wfm prune` has removed."""

    commit: str | None
    """A commit that still has the full records."""
    runs: list[RunDigest]


@dataclass(frozen=True)
class History:
    runs: list[RunDigest] = field(default_factory=list)
    """The workflow runs, oldest first."""
    implementations: list[ImplementDigest] = field(default_factory=list)
    """The runs of `implement`, oldest first."""
    warnings: list[str] = field(default_factory=list)
    unread: int = 0
    """How many runs were skipped because of the read limit."""
    pruned: Collection[str] = field(default=(), compare=False)
    """The runs of which only the digest is left."""

    @cached_property
    def by_id(self) -> dict[str, RunDigest]:
        return {run.run: run for run in self.runs}

    @cached_property
    def by_workflow(self) -> dict[str, list[RunDigest]]:
        grouped = defaultdict(list)
        for run in self.runs:
            grouped[run.workflow].append(run)
        return dict(sorted(grouped.items()))

    @cached_property
    def began(self) -> dict[str, str]:
        """When each run of either kind began."""
        return {r.run: r.began for r in self.runs} | {r.run: r.began for r in self.implementations}

    def family(self, top: RunDigest) -> list[RunDigest]:
        """A run and all its descendants."""
        family = [top]
        for run in family:
            children = filter(None, map(self.by_id.get, dict.fromkeys(run.children)))
            family += [child for child in children if child.parent == run.run and child is not top]
        return family


class _CacheEntry(BaseModel, defer_build=True):
    signature: str
    run: RunDigest | None = None
    implementation: ImplementDigest | None = None
    damage: str | None = None


class _Cache(BaseModel):
    entries: dict[str, _CacheEntry] = {}


def read_pruned(root: Path) -> tuple[dict[str, RunDigest], list[str]]:
    """The digests by run, and a warning for each file that cannot be read."""
    runs: dict[str, RunDigest] = {}
    warnings = []
    for file in symlinks.regular_files(root, PRUNED_PATH, "*.json"):
        try:
            record = PrunedRuns.decode(file.read_bytes(), f"{PRUNED_PATH}/{file.name}")
            runs |= {run.run: run for run in record.runs}
        except InputError as error:
            warnings.append(f"{error.message} ({error.hint}); its runs are left out")
    return runs, warnings


def write_pruned(root: Path, record: PrunedRuns) -> None:
    write_atomically(root / PRUNED_PATH / f"{new_run_id()}.json", record.encode(indent=None))


def load(checkout: Repo, *, at_most: int | None = None) -> History:
    """Load the history. `at_most` limits how many uncached runs are read, newest first."""
    file = user_dirs.cache_directory(checkout.common_dir) / "history.json"
    entries: dict[str, _CacheEntry] = {}
    with contextlib.suppress(ValueError):
        entries = _Cache.model_validate_json(cache.load_json_bytes(file, _REVISION)).entries
    found = finished_runs(checkout)
    # A repair need not change a file's size, so damaged runs are read again if the limit allows.
    reusable = {id: e.signature for id, e in entries.items() if not (e.damage and at_most is None)}
    new = [folder for folder in found if reusable.get(folder.run) != folder.signature]
    new.sort(key=lambda folder: folder.run, reverse=True)
    for folder in new:
        entries.pop(folder.run, None)
    wanted = new[:at_most]
    if fresh := dict(_digest_runs(checkout, wanted)):
        entries |= fresh
        with contextlib.suppress(ValueError):  # A name may not be valid Unicode.
            data = _Cache(entries=entries).model_dump_json(exclude_defaults=True)
            cache.save_json_bytes(file, _REVISION, data.encode())
    known = [entries[folder.run] for folder in found if folder.run in entries]
    pruned, warnings = read_pruned(checkout.root)
    warnings += (f"{e.damage}; the run is left out" for e in known if e.damage)
    runs = pruned | {e.run.run: e.run for e in known if e.run}
    return History(
        runs=sorted(runs.values(), key=_start_order),
        implementations=sorted(
            (e.implementation for e in known if e.implementation), key=_start_order
        ),
        warnings=sorted(warnings),
        unread=len(new) - len(wanted),
        pruned=pruned.keys() - {folder.run for folder in found},
    )


def predecessors(history: History) -> dict[str, RunDigest]:
    """For each run's id, the run that completed just before it: in one plan, or within a day."""
    known = history.by_id
    lines = [[known[id] for id in run.children if id in known] for run in history.runs]
    lines.append([run for run in history.runs if not run.parent])
    return {
        second.run: first
        for line in lines
        for first, second in itertools.pairwise(line)
        if first.outcome == "completed" and (second.parent or _came_next(first, second))
    }


def _implement_digest(
    run: str, events: Sequence[Event], files: Mapping[str, bytes], place: str
) -> ImplementDigest:
    from wfm.findings.outcomes import Outcomes  # Slow to import.

    groups: defaultdict[tuple[str, str], list[FindingOutcome]] = defaultdict(list)
    statuses: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    stored = Outcomes.decode(files[OUTCOMES_FILE], f"{place}/{OUTCOMES_FILE}", with_edits=False)
    for outcome in stored.outcomes:
        groups[key := (canonical(outcome.source_workflow), outcome.category)].append(outcome)
        statuses[key]["held_back" if outcome.held_back else outcome.status.value] += 1
    for each in stored.unlisted:
        statuses[canonical(each.source_workflow), each.category][each.status.value] += each.count
    # A run that fails may stop early, and the first one fills caches.
    times: defaultdict[str, list[float]] = defaultdict(list)
    for data in (e.data for e in events if e.kind == "checked" and e.data["passed"]):
        times[one_line(data["command"], 200)].append(data["ms"] / 1000)
    last = next(event for event in reversed(events) if event.kind == "finished")
    return ImplementDigest(
        run=run,
        outcome=last.data["outcome"],
        base=events[0].data.get("base"),
        branch=last.data.get("branch"),
        untested_branch=last.data.get("untested_branch"),
        began=events[0].at,
        ended=last.at,
        tallies=tuple(_tally(*key, groups[key], counts) for key, counts in statuses.items()),
        commands={command: min(seconds) for command, seconds in times.items()},
    )


def _tally(
    source: str, category: str, outcomes: list["FindingOutcome"], statuses: Counter[str]
) -> Tally:
    failures = (o for o in outcomes if o.status == "failed")
    reasons = dict.fromkeys(one_line(f"{o.title}: {o.failure_reason}", 200) for o in failures)
    return Tally(
        source=one_line(source, 64),
        category=one_line(category, 64),
        as_suggested=sum(o.succeeded and o.suggested_fix_used for o in outcomes),
        modified=sum(o.succeeded and o.fix_modified for o in outcomes),
        replaced=sum(o.succeeded and o.fix_modified and not o.suggested_fix_used for o in outcomes),
        reasons=tuple(reasons)[:_MAX_REASONS],
        **statuses,
    )


def _start_order(run: RunDigest | ImplementDigest) -> tuple[str, str]:
    return run.began, run.run


def _digest_runs(checkout: Repo, wanted: list[FinishedRun]) -> Iterator[tuple[str, _CacheEntry]]:
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        for folder, files in zip(batch, read_finished(checkout, batch), strict=True):
            entry = _CacheEntry(signature=folder.signature)
            try:
                if files:  # With no log it is a folder of someone's notes.
                    entry = _digest_run(folder, files)
            except InputError as error:
                entry.damage = f"{error.message} ({error.hint})"
            except CORRUPT_LOG_ERRORS:
                entry.damage = f"{folder.place}: its log cannot be read"
            yield folder.run, entry


def _digest_run(folder: FinishedRun, files: Mapping[str, bytes]) -> _CacheEntry:
    events = read_events(files, folder.place)
    if events[0].kind != "began":
        done = _implement_digest(folder.run, events, files, folder.place)
        return _CacheEntry(signature=folder.signature, implementation=done)
    digest = digest_from_log(folder.run, events)
    if folder.is_closed and not digest:
        raise InputError(f"{folder.place}: its log has no end", "restore it from git")
    return _CacheEntry(signature=folder.signature, run=digest)


def _came_next(first: RunDigest, second: RunDigest) -> bool:
    pause = datetime.fromisoformat(second.began) - datetime.fromisoformat(first.ended)
    return timedelta(0) <= pause <= _MAX_PAUSE
