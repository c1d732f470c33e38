"""A run's folder: a hash-chained log of events, and the run's outputs.

Each event holds the hash of the one before it. The log can therefore be split over any number
of segment files, and two branches that both continue a run add files instead of conflicting.

That hash is longer than most events. So it is written only where it cannot be computed, at the
start of a segment, and with each new status, where it shows that no earlier line was changed. Other
lines are short: `[MILLISECONDS, KIND, PHASE, DATA]`, which follows the line above it. In them,
`"tree":"."` stands for the id in the segment's latest `tree` event.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, Self

from wfm import readers, symlinks
from wfm.errors import InputError
from wfm.files import append, load_state, write_atomically
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.version import NewerFormatError, damaged_record, decode_record, require_readable_json

FULL_DATA = "full"
"""The folder in `LOCAL` with the full data of events that the committed log has only in part."""
PROOF_FILE = "proof.json"
"""The file in `LOCAL` with the run's latest proof."""
LOG_FORMAT = 2
_SEGMENT_PREFIX = "events-"
_SEALING_KINDS = ("stands", "finished")
_SAME_TREE = b'"tree":"."'
_MILLISECOND = timedelta(milliseconds=1)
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
    format: int = LOG_FORMAT

    @classmethod
    def decode(cls, line: bytes, place: str) -> Self:
        return decode_record(line, place, cls._from_json, LOG_FORMAT)

    @classmethod
    def decode_short(cls, line: bytes, place: str, before: "Event | None") -> Self:
        """Decode a short line. Without the event `before`, its `previous` and `at` are empty."""
        try:
            milliseconds, kind, *rest = json.loads(line)
            phase = {"phase": rest.pop(0)} if rest and isinstance(rest[0], str) else {}
            (data,) = rest or [{}]
            at = _later(before.at, milliseconds) if before else ""
            fields = {"previous": before.digest() if before else "", "at": at, "kind": kind}
            return cls._from_json(fields | {"data": phase | data, "format": LOG_FORMAT})
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise damaged_record(place, error) from None

    @classmethod
    def _from_json(cls, document: dict[str, Any]) -> Self:
        for name, expected in _FIELD_TYPES.items():
            if name not in document or not isinstance(document[name], expected):
                raise ValueError(f'"{name}" is missing or has the wrong type')
        return cls(**{name: document[name] for name in _FIELD_TYPES})

    def encode(self) -> bytes:
        """The event as a line of the log, with `format` as the first key."""
        return _json_line({"format": self.format} | self._asdict())

    def encode_after(self, before: "Event | None", tree: bytes = _SAME_TREE) -> bytes:
        """The event as the line below that of `before`: a short one, if that loses nothing."""
        if not before or before.format != LOG_FORMAT or self.kind in _SEALING_KINDS:
            return self.encode()
        span = datetime.fromisoformat(self.at) - datetime.fromisoformat(before.at)
        data = dict(self.data)
        phase = [data.pop("phase")] if isinstance(data.get("phase"), str) else []
        line = _json_line([span // _MILLISECOND, self.kind, *phase, *([data] if data else [])])
        is_whole = self.previous == before.digest() and self.format == LOG_FORMAT
        is_whole = is_whole and _later(before.at, span // _MILLISECOND) == self.at
        is_whole = is_whole and _SAME_TREE not in line
        return line.replace(tree, _SAME_TREE) if is_whole else self.encode()

    def digest(self) -> str:
        """A hash of the content and not of the bytes, so that it survives changed line endings."""
        canonical = json.dumps(self._asdict(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical.encode()).hexdigest()


@dataclass
class _Lines:
    """Encodes or decodes a segment's lines in order, as a short line depends on those above it."""

    last: Event | None = None
    tree: bytes = _SAME_TREE
    """What `_SAME_TREE` stands for."""

    @classmethod
    def after(cls, segment: bytes) -> Self:
        """The state at the end of a segment. Damaged lines are skipped."""
        lines = cls()
        for _ in _decode_intact(_lines(segment), lines.decode):
            pass
        return lines

    def encode(self, event: Event) -> bytes:
        line = event.encode_after(self.last, self.tree)
        self._add(event)
        return line

    def decode(self, line: bytes, place: str) -> Event:
        if not (self.last and _is_short(line)):
            return self._add(Event.decode(line, place))
        return self._add(Event.decode_short(line.replace(_SAME_TREE, self.tree), place, self.last))

    def _add(self, event: Event) -> Event:
        self.last = event
        if event.kind == "tree" and isinstance(id := event.data.get("id"), str):
            self.tree = b'"tree":' + json.dumps(id).encode()
        return event


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}_{os.urandom(4).hex()}"


class RunWriter:
    """Writes one run's folder under `sessions`."""

    def __init__(self, sessions: Path, workflow: str, run: str) -> None:
        self.directory = sessions / workflow / run
        self.tracked_directory = f"{SESSIONS_PATH}/{workflow}/{run}"
        self._segment = self.directory / f"{_SEGMENT_PREFIX}{os.urandom(4).hex()}.jsonl"
        self._previous: str | None = None
        self._lines = _Lines()

    def continue_after(self, last: Event, segment: str | None) -> None:
        """Chain further events to `last`, and write them to `segment` or else to a new one."""
        self._previous = last.digest()
        if segment:
            self._segment = self.directory / segment
            self._lines = _Lines.after(self._segment.read_bytes())

    def append(self, kind: str, **data: Any) -> None:
        self.store(self.next_event(kind, data))

    def next_event(self, kind: str, data: dict[str, Any]) -> Event:
        """Make the next event of the chain, without storing it."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return Event(self._previous, now, kind, dict(data))

    def store(self, *events: Event) -> None:
        lines = replace(self._lines)  # The append may fail.
        append(self._segment, b"".join(map(lines.encode, events)))
        self._previous, self._lines = events[-1].digest(), lines

    def write(self, name: str, data: bytes | Iterator[bytes]) -> None:
        write_atomically(self.directory / name, data)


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
        decode = _Lines().decode
        for number, line in enumerate(_lines(files[name]), start=1):
            if not line.strip():
                continue
            event = decode(line, f"{place}/{name}:{number}")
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


def appendable_segment(segments: Mapping[str, bytes], last: Event) -> str | None:
    """The segment that ends with the event `last`, and that no kill has cut short."""
    for name, data in segments.items():
        if data.endswith(b"\n") and _Lines.after(data).last == last:
            return name
    return None


def scan_events(files: Mapping[str, bytes], *kinds: str, place: str = "") -> list[Event]:
    """The events of these kinds, in order, without the cost of verifying the whole chain.

    Listings and hooks use it. It skips damage, which `read_events` reports to the commands that
    work on the run. Only a newer format is an error. Short lines give only a kind and data.
    """
    segments = [_lines(files[name]) for name in filter(is_segment, files)]
    for opening in {line[:24] for lines in segments for line in lines if not _is_short(line)}:
        require_readable_json(opening, place, LOG_FORMAT)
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


def _json_line(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _later(at: str, milliseconds: int) -> str:
    later = datetime.fromisoformat(at) + milliseconds * _MILLISECOND
    return later.isoformat(timespec="milliseconds")


def _is_short(line: bytes) -> bool:
    return line.startswith(b"[")


def _decode_alone(line: bytes, place: str) -> Event:
    return Event.decode_short(line, place, None) if _is_short(line) else Event.decode(line, place)


def _decode_intact(
    lines: Iterable[bytes], decode: Callable[[bytes, str], Event] = _decode_alone
) -> Iterator[Event]:
    for line in lines:
        try:
            yield decode(line, "")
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
        if len(pending) > 1 and (events := [*_decode_intact(ordered[-1], _Lines().decode)]):
            previous = events[-1].digest()
    return ordered
