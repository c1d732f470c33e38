"""A digest of every finished run. Such a run never changes, so each is read once and cached."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from wfm.engine.deciding import fold
from wfm.engine.outcome.digest import RunDigest
from wfm.engine.outcome.digesting import digest
from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.learning import folders, outcomes, pruned
from wfm.learning.folders import Folder
from wfm.learning.outcomes import ImplementDigest
from wfm.store import places
from wfm.store.files import write_disposable
from wfm.store.runs import read_events
from wfm.version import VERSION

IN_PASSING = 100
"""Runs that a command with another job may read for the first time. More are for `wfm learn`."""
_REVISION = 3
"""Raise it when a digest gains a field, or is worked out differently."""
_BATCH = 200


@dataclass(frozen=True)
class History:
    runs: list[RunDigest] = field(default_factory=list)
    """Of workflows, oldest first."""
    implementations: list[ImplementDigest] = field(default_factory=list)
    """Oldest first."""
    warnings: list[str] = field(default_factory=list)
    unread: int = 0
    """How many runs were left for a command with more time."""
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
        """`top`, and all that it has started, however indirectly."""
        family = [top]
        for run in family:
            children = filter(None, map(self.by_id.get, dict.fromkeys(run.children)))
            family += [child for child in children if child.parent == run.run and child is not top]
        return family


class _Entry(BaseModel, defer_build=True):
    stamp: str
    run: RunDigest | None = None
    implementation: ImplementDigest | None = None
    damage: str | None = None


class _Cache(BaseModel):
    version: str = ""
    entries: dict[str, _Entry] = {}


def load(checkout: Checkout, *, at_most: int | None = None) -> History:
    """`at_most` limits how many runs are read that the cache lacks. The newest come first."""
    file = places.cache_directory(checkout.common_dir) / "history.json"
    cache = _Cache(version=f"{VERSION}/{_REVISION}")
    with contextlib.suppress(OSError, ValueError):
        stored = _Cache.model_validate_json(file.read_bytes())
        cache = stored if stored.version == cache.version else cache
    entries, found = cache.entries, folders.finished(checkout)
    # A repair need not change a file's size, so damage is looked at again when there is time.
    sound = {id: e.stamp for id, e in entries.items() if not (e.damage and at_most is None)}
    new = [folder for folder in found if sound.get(folder.run) != folder.stamp]
    new.sort(key=lambda folder: folder.run, reverse=True)
    for folder in new:
        entries.pop(folder.run, None)
    wanted = new[:at_most]
    if fresh := dict(_read(checkout, wanted)):
        entries |= fresh
        # An agent's sandbox may forbid the cache, and a name may be no Unicode.
        with contextlib.suppress(OSError, ValueError):
            write_disposable(file, cache.model_dump_json(exclude_defaults=True).encode())
    known = [entries[folder.run] for folder in found if folder.run in entries]
    cleared, warnings = pruned.read(checkout.root)
    warnings += (f"{e.damage}; the run is left out" for e in known if e.damage)
    runs = cleared | {e.run.run: e.run for e in known if e.run}
    return History(
        runs=sorted(runs.values(), key=_age),
        implementations=sorted((e.implementation for e in known if e.implementation), key=_age),
        warnings=sorted(warnings),
        unread=len(new) - len(wanted),
        pruned=cleared.keys() - {folder.run for folder in found},
    )


def _age(run: RunDigest | ImplementDigest) -> tuple[str, str]:
    return run.began, run.run


def _read(checkout: Checkout, wanted: list[Folder]) -> Iterator[tuple[str, _Entry]]:
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        for folder, files in zip(batch, folders.read(checkout, batch), strict=True):
            entry = _Entry(stamp=folder.stamp)
            try:
                if files:  # With no log it is a folder of someone's notes.
                    entry = _entry(folder, files)
            except InputError as error:
                entry.damage = f"{error.message} ({error.hint})"
            except fold.DAMAGE:
                entry.damage = f"{folder.place}: its log cannot be followed"
            yield folder.run, entry


def _entry(folder: Folder, files: Mapping[str, bytes]) -> _Entry:
    events = read_events(files, folder.place)
    if events[0].kind != "began":
        done = outcomes.digest(folder.run, events, files, folder.place)
        return _Entry(stamp=folder.stamp, implementation=done)
    state = fold.fold(folder.run, events)
    if folder.is_closed and not state.ending:
        raise InputError(f"{folder.place}: its log has no end", "restore it from git")
    return _Entry(stamp=folder.stamp, run=digest(state, events) if state.ending else None)
