"""Records of routing: requests that no workflow fitted, and people's corrections."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from wfm import symlinks
from wfm.base_models import Record
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.paths import REQUESTS_PATH
from wfm.routing import journal

Warn = Callable[[str], None]


class UnroutedRequest(Record):
    id: str
    at: str
    request: str


class Correction(Record):
    id: str
    at: str
    request: str
    routed: list[str]
    workflows: list[str]
    """The right workflows, in order. Empty if none fits."""


_PREFIXES = {UnroutedRequest: "unrouted", Correction: "correction"}
"""How the name of each kind's files begins."""

_Record = TypeVar("_Record", UnroutedRequest, Correction)


def record_unrouted(root: Path, request: str) -> Path:
    return _write(root, UnroutedRequest.model_validate(journal.make_entry(root, request)))


def record_correction(
    root: Path, request: str, routed: Sequence[str], workflows: Sequence[str]
) -> Path | None:
    answers = {"routed": list(routed), "workflows": list(workflows)}
    record = Correction.model_validate(journal.make_entry(root, request) | answers)
    earlier = [said for said in corrections(root) if said.request == record.request]
    # A repeat, as after a kill, adds nothing.
    is_repeat = earlier and earlier[-1].workflows == record.workflows
    return None if is_repeat else _write(root, record)


def unrouted(root: Path, warn: Warn = lambda message: None) -> list[UnroutedRequest]:
    """The requests that no workflow fitted and no person has corrected since, oldest first."""
    found = _read(root, UnroutedRequest, warn)
    for noted in journal.read(root):
        with contextlib.suppress(ValueError):
            found.append(UnroutedRequest.model_validate(noted))
    newest = {correction.request: correction for correction in corrections(root, warn)}
    found += [
        UnroutedRequest(id=said.id, at=said.at, request=said.request)
        for said in newest.values()
        if not said.workflows
    ]
    placed = {request for request, said in newest.items() if said.workflows}
    return sorted((u for u in found if u.request not in placed), key=lambda u: (u.at, u.id))


def corrections(root: Path, warn: Warn = lambda message: None) -> list[Correction]:
    """The corrections, oldest first. A record that cannot be read is passed to `warn`."""
    return sorted(_read(root, Correction, warn), key=lambda said: (said.at, said.id))


def _write(root: Path, record: UnroutedRequest | Correction) -> Path:
    file = symlinks.writable(root, f"{REQUESTS_PATH}/{_PREFIXES[type(record)]}-{record.id}.json")
    try:
        write_atomically(file, record.encode())
    except OSError as error:
        what = f"{REQUESTS_PATH}: cannot be written ({error.strerror})"
        raise InputError(what, "make it a folder that you may write to") from None
    journal.remove(root, record.request)
    return file


def _read(root: Path, kind: type[_Record], warn: Warn) -> list[_Record]:
    records = []
    for file in symlinks.regular_files(root, REQUESTS_PATH, f"{_PREFIXES[kind]}-*.json"):
        place = f"{REQUESTS_PATH}/{file.name}"
        try:
            records.append(kind.decode(file.read_bytes(), place))
        except InputError as error:
            warn(f"{error.message} ({error.hint})")
        except OSError as error:
            warn(f"{place}: {error.strerror}")
    return records
