"""A digest of every finished run. Such a run never changes, so each is read once and cached."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

import wfm
from wfm.engine import fold
from wfm.engine.digest import RunDigest, digest
from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.learning import folders, outcomes
from wfm.learning.folders import Folder
from wfm.learning.outcomes import ImplementDigest
from wfm.store import places
from wfm.store.files import write_atomically
from wfm.store.runs import read_events

_REVISION = 2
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


class _Entry(BaseModel):
    stamp: str
    run: RunDigest | None = None
    implementation: ImplementDigest | None = None


class _Cache(BaseModel):
    version: str = ""
    entries: dict[str, _Entry] = {}


def load(checkout: Checkout, *, at_most: int | None = None) -> History:
    """`at_most` limits how many runs are read that the cache lacks. The newest come first."""
    file = places.cache_directory(checkout.common_dir) / "history.json"
    cache = _Cache(version=f"{wfm.__version__}/{_REVISION}")
    with contextlib.suppress(OSError, ValueError):
        stored = _Cache.model_validate_json(file.read_bytes())
        cache = stored if stored.version == cache.version else cache
    entries, warnings = cache.entries, list[str]()
    found = folders.finished(checkout)
    new = [f for f in found if f.run not in entries or entries[f.run].stamp != f.stamp]
    new.sort(key=lambda folder: folder.run, reverse=True)
    for folder in new:
        entries.pop(folder.run, None)
    wanted = new[:at_most]
    if fresh := dict(_read(checkout, wanted, warnings)):
        entries |= fresh
        with contextlib.suppress(OSError):  # An agent's sandbox may forbid the cache.
            write_atomically(file, cache.model_dump_json(exclude_defaults=True).encode())
    known = [entries[folder.run] for folder in found if folder.run in entries]
    return History(
        runs=sorted((e.run for e in known if e.run), key=_age),
        implementations=sorted((e.implementation for e in known if e.implementation), key=_age),
        warnings=sorted(warnings),
        unread=len(new) - len(wanted),
    )


def _age(run: RunDigest | ImplementDigest) -> tuple[str, str]:
    return run.began, run.run


def _read(
    checkout: Checkout, wanted: list[Folder], warnings: list[str]
) -> Iterator[tuple[str, _Entry]]:
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        for folder, files in zip(batch, folders.read(checkout, batch), strict=True):
            try:
                if files:  # With no log it is a folder of someone's notes.
                    yield folder.run, _entry(folder, files)
            except InputError as error:
                warnings.append(f"{error.message}; the run is left out ({error.hint})")
            except (LookupError, ValueError, TypeError, AttributeError, StopIteration):
                warnings.append(f"{folder.place}: its log cannot be followed; the run is left out")


def _entry(folder: Folder, files: Mapping[str, bytes]) -> _Entry:
    events = read_events(files, folder.place)
    if events[0].kind != "began":
        done = outcomes.digest(folder.run, events, files, folder.place)
        return _Entry(stamp=folder.stamp, implementation=done)
    state = fold.fold(folder.run, events)
    if not state.ending:
        raise InputError(f"{folder.place}: its log has no end", "restore it from git")
    return _Entry(stamp=folder.stamp, run=digest(state, events))
