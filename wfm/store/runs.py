"""A run's record: a folder with a hash-chained log of events, and the run's outputs.

Each event names the hash of the one before it. The log can therefore be split over any number
of segment files, and two branches that both continue a run add files instead of conflicting.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wfm.errors import InputError
from wfm.layout import SESSIONS_PATH
from wfm.store.files import append, write_atomically
from wfm.store.record import Record


class Event(Record):
    previous: str | None
    at: str
    kind: str
    data: dict[str, Any]

    def digest(self) -> str:
        """Of the content, not the bytes, so that it survives a change of line ends."""
        canonical = json.dumps(self.model_dump(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical.encode()).hexdigest()


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}_{secrets.token_hex(4)}"


class RunWriter:
    """Writes one run's folder under `sessions`."""

    def __init__(self, sessions: Path, workflow: str, run: str) -> None:
        self.directory = sessions / workflow / run
        self.tracked_directory = f"{SESSIONS_PATH}/{workflow}/{run}"
        self._segment = self.directory / f"events-{secrets.token_hex(4)}.jsonl"
        self._previous: str | None = None

    def carry_on(self, last: Event, segment: str | None) -> None:
        """Append after `last`: to `segment`, or else to a new one."""
        self._previous = last.digest()
        self._segment = self.directory / segment if segment else self._segment

    def append(self, kind: str, **data: Any) -> None:
        self.store(self.following(kind, data))

    def following(self, kind: str, data: dict[str, Any]) -> Event:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return Event(previous=self._previous, at=now, kind=kind, data=data)

    def store(self, *events: Event) -> None:
        append(self._segment, b"".join(event.encode(indent=None) for event in events))
        self._previous = events[-1].digest()

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self.directory / name, data)

    def tracked_files(self) -> dict[str, bytes]:
        """The folder as it is committed. Hidden files are for this machine only."""
        files = sorted(self.directory.glob("[!.]*"))
        return {f"{self.tracked_directory}/{file.name}": file.read_bytes() for file in files}


def read_events(folder: Mapping[str, bytes], place: str) -> list[Event]:
    """The events in a run's files, in order. A fork or a broken chain is an error."""
    successors: dict[str | None, Event] = {}
    for name, segment in folder.items():
        if not name.startswith("events-"):
            continue
        # What follows the last line end is an append that a kill cut short.
        for number, line in enumerate(segment.split(b"\n")[:-1], start=1):
            if not line.strip():
                continue
            event = Event.decode(line, f"{place}/{name}:{number}")
            if successors.setdefault(event.previous, event) != event:
                raise InputError(
                    f"{place}/{name}:{number}: the run forks here: it was continued twice",
                    "delete the segment of the continuation that you do not want",
                )
    events: list[Event] = []
    while following := successors.pop(events[-1].digest() if events else None, None):
        events.append(following)
    if successors:
        raise InputError(
            f"{place}: the event log is broken after event {len(events)}", "restore it from git"
        )
    return events
