"""A run's record: a folder with a hash-chained log of events, and the run's outputs.

Each event names the hash of the one before it. The log can therefore be split over any number
of segment files, and two branches that both continue a run add files instead of conflicting.
"""

import contextlib
import hashlib
import json
import secrets
import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wfm import symlinks
from wfm.errors import InputError
from wfm.files import append, load_state, write_atomically
from wfm.models import Record
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.runs.locations import RunLocation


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


# MERGED store.local_events: The full data of the events that a run's log holds only in part. It is
# never committed.


_FOLDER = "full"


def full_data_name(event: Event) -> str:
    """Within the run's local folder."""
    return f"{_FOLDER}/{event.digest()[:16]}.json"


def with_full_data(folder: Path, events: Sequence[Event]) -> list[Event]:
    """`events`, each with its full data if that is here. Their digests are not the log's."""
    kept = {
        f"{_FOLDER}/{f.name}": f
        for f in symlinks.regular_files(folder, f"{LOCAL}/{_FOLDER}", "*.json")
    }
    files = (kept.get(full_data_name(event)) if kept else None for event in events)
    return [
        event.model_copy(update={"data": data}) if file and (data := load_state(file)) else event
        for event, file in zip(events, files, strict=True)
    ]


def keep_full_data(home: RunLocation) -> None:
    """Keep the data of a work tree's runs for the dashboard, as that tree is to be removed."""
    for folder in home.root.glob(f"{SESSIONS_PATH}/*/*/{LOCAL}/{_FOLDER}"):
        with contextlib.suppress(OSError):  # It is disposable.
            target = kept_folder(home, folder.parent.parent.name) / LOCAL / _FOLDER
            shutil.copytree(folder, target, dirs_exist_ok=True)


def kept_folder(home: RunLocation, run: str) -> Path:
    """It stands for the run's folder once the work tree is gone."""
    return home.root.parent / "kept" / run
