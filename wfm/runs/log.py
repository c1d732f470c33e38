"""A run's folder: a hash-chained log of events, and the run's outputs.

Each event holds the hash of the one before it. The log can therefore be split over any number
of segment files, and two branches that both continue a run add files instead of conflicting.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from wfm import readers, symlinks
from wfm.errors import InputError
from wfm.files import append, load_state, write_atomically
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.version import FORMAT, NewerFormatError, decode_record, require_readable_json

FULL_DATA = "full"
"""The folder in `LOCAL` with the full data of events that the committed log has only in part."""
_SEGMENT_PREFIX = "events-"
_FIELD_TYPES: dict[str, Any] = {
    "previous": str | None,
    "at": str,
    "kind": str,
    "data": dict,
    "format": int,
}


class Event(NamedTuple):
    previous: str | None
    """The digest of the event before it."""
    at: str
    kind: str
    data: dict[str, Any]
    format: int = FORMAT

    @classmethod
    def decode(cls, line: bytes, place: str) -> Self:
        return decode_record(line, place, cls._from_json)

    @classmethod
    def _from_json(cls, document: dict[str, Any]) -> Self:
        for name, expected in _FIELD_TYPES.items():
            if name not in document or not isinstance(document[name], expected):
                raise ValueError(f'"{name}" is missing or has the wrong type')
        return cls(**{name: document[name] for name in _FIELD_TYPES})

    def encode(self) -> bytes:
        """The event as a line of the log, with `format` as the first key."""
        return json.dumps({"format": self.format} | self._asdict()).encode() + b"\n"

    def digest(self) -> str:
        """A hash of the content and not of the bytes, so that it survives changed line endings."""
        canonical = json.dumps(self._asdict(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical.encode()).hexdigest()


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}_{os.urandom(4).hex()}"


class RunWriter:
    """Writes one run's folder under `sessions`."""

    def __init__(self, sessions: Path, workflow: str, run: str) -> None:
        self.directory = sessions / workflow / run
        self.tracked_directory = f"{SESSIONS_PATH}/{workflow}/{run}"
        self._segment = self.directory / f"{_SEGMENT_PREFIX}{os.urandom(4).hex()}.jsonl"
        self._previous: str | None = None

    def continue_after(self, last: Event, segment: str | None) -> None:
        """Chain further events to `last`, and write them to `segment` or else to a new one."""
        self._previous = last.digest()
        self._segment = self.directory / segment if segment else self._segment

    def append(self, kind: str, **data: Any) -> None:
        self.store(self.next_event(kind, data))

    def next_event(self, kind: str, data: dict[str, Any]) -> Event:
        """Make the next event of the chain, without storing it."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return Event(self._previous, now, kind, dict(data))

    def store(self, *events: Event) -> None:
        append(self._segment, b"".join(event.encode() for event in events))
        self._previous = events[-1].digest()

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self.directory / name, data)

    def tracked_files(self) -> dict[str, bytes]:
        """The files to commit, by path. Hidden files are for this machine only."""
        files = sorted(self.directory.glob("[!.]*"))
        return {f"{self.tracked_directory}/{file.name}": file.read_bytes() for file in files}


def is_segment(path: str) -> bool:
    """Whether this file in a run's folder is part of its log."""
    return path.rpartition("/")[2].startswith(_SEGMENT_PREFIX)


def segment_paths(folder: Path) -> list[Path]:
    """Everything in `folder` that is named like a segment, even a symlink."""
    return sorted(folder.glob(f"{_SEGMENT_PREFIX}*"))


def read_segments(folder: Path) -> dict[str, bytes]:
    """The content of each segment that is a regular file, by name."""
    try:  # `scandir` and not `glob`, because a listing calls this for thousands of runs.
        entries = [entry for entry in os.scandir(folder) if is_segment(entry.name)]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    names = sorted(entry.name for entry in entries if entry.is_file(follow_symlinks=False))
    return {name: readers.read_file(folder / name, f"{folder}/{name}") for name in names}


def read_events(files: Mapping[str, bytes], place: str) -> list[Event]:
    """The events in a run's files, in order. A fork or a broken chain is an error."""
    successors: dict[str | None, Event] = {}
    for name in filter(is_segment, files):
        for number, line in enumerate(_lines(files[name]), start=1):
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


def scan_events(files: Mapping[str, bytes], *kinds: str, place: str = "") -> list[Event]:
    """The events of these kinds, in order, without the cost of verifying the whole chain.

    Listings and hooks use it. It skips damage, which `read_events` reports to the commands that
    work on the run. Only a newer format is an error.
    """
    segments = [_lines(files[name]) for name in filter(is_segment, files)]
    for opening in {line[:24] for lines in segments for line in lines}:
        require_readable_json(opening, place)
    # Only a line that has the kind as a JSON string is worth parsing.
    has_kind = re.compile(f'"(?:{"|".join(kinds)})"'.encode()).search
    lines = (line for lines in _in_chain_order(segments) for line in lines)
    return [event for event in _decode_intact(filter(has_kind, lines)) if event.kind in kinds]


def full_data_name(event: Event) -> str:
    """The path of an event's full data, relative to the run's `LOCAL` folder."""
    return f"{FULL_DATA}/{event.digest()[:16]}.json"


def with_full_data(folder: Path, events: Sequence[Event]) -> list[Event]:
    """`events`, each with its full data if this machine has it. That changes their digests."""
    present = symlinks.regular_files(folder, f"{LOCAL}/{FULL_DATA}", "*.json")
    by_name = {f"{FULL_DATA}/{file.name}": file for file in present}
    files = (by_name.get(full_data_name(event)) if by_name else None for event in events)
    return [
        event._replace(data=data) if file and (data := load_state(file)) else event
        for event, file in zip(events, files, strict=True)
    ]


def _lines(segment: bytes) -> list[bytes]:
    """The complete lines. What follows the last newline is an append that a kill cut short."""
    return segment.split(b"\n")[:-1]


def _decode_intact(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        try:
            yield Event.decode(line, "")
        except NewerFormatError:
            raise
        except InputError:
            continue


def _in_chain_order(segments: list[list[bytes]]) -> list[list[bytes]]:
    """Order segments by the hashes that link them. Those past a fork or a break follow by time."""
    if len(segments) < 2:
        return segments
    starts = ((next(_decode_intact(lines), None), lines) for lines in segments)
    pending = sorted(((first, lines) for first, lines in starts if first), key=lambda s: s[0].at)
    ordered: list[list[bytes]] = []
    previous = None
    while pending:
        at = next((at for at, (first, _) in enumerate(pending) if first.previous == previous), 0)
        ordered.append(pending.pop(at)[1])
        previous = next(_decode_intact(reversed(ordered[-1]))).digest()
    return ordered
