"""`implementation_outcomes.json`: what became of each finding, and the edits that `revert` needs.

A row takes about a kilobyte, so a large run commits a packed form instead. Git has the text of each
fix, so that form keeps only its place, and it counts the findings that were never tried.
"""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel, NonNegativeInt

from wfm.base_models import Record, encode_rows
from wfm.checks.evidence import Evidence
from wfm.findings.edits.positions import to_bytes, to_text
from wfm.findings.edits.undo import EditReference, Origin, Piece, RecordedEdit, Removed
from wfm.findings.model import Confidence, Severity
from wfm.findings.tracker import Status
from wfm.version import decode_record

_WHOLE_FORMAT, _PACKED_FORMAT = 2, 3
_PER_FINDING: dict[str, Any] = {
    "finding_id": "",
    "file_path": None,
    "line_start": None,
    "title": "",
    "failure_reason": None,
    "time_to_implement_ms": 0,
    "verification_time_ms": 0,
    "lines_changed": 0,
    "edits": [],
}
"""The fields that differ from fix to fix, with their values in a packed fix that lacks them."""
_NOT_DISTINCT = "?"


class FindingOutcome(BaseModel):
    finding_id: str
    source_workflow: str
    category: str
    severity: Severity
    confidence: Confidence
    file_path: str | None
    line_start: int | None
    title: str
    status: Status
    succeeded: bool
    attempts: int
    failure_reason: str | None
    time_to_implement_ms: int
    verification_time_ms: int
    lines_changed: int
    suggested_fix_used: bool
    fix_modified: bool
    caused_regression: bool
    evidence: Evidence | None = None
    held_back: bool = False
    edits: list[EditReference] | list[RecordedEdit]
    """Format 1 stored `RecordedEdit`s, with their text."""

    @property
    def is_committed(self) -> bool:
        """Whether its fix passed the checks, and is on either of the run's branches."""
        return self.succeeded or self.held_back


_PER_KIND = [name for name in FindingOutcome.model_fields if name not in _PER_FINDING]


class UnlistedFindings(BaseModel):
    """Findings that neither landed nor failed, which the packed form only counts."""

    source_workflow: str
    category: str
    status: Status
    count: NonNegativeInt


class Outcomes(Record):
    format: int = _WHOLE_FORMAT
    outcomes: list[FindingOutcome]
    unlisted: tuple[UnlistedFindings, ...] = ()

    @classmethod
    def decode(cls, data: bytes, place: str, *, with_edits: bool = True) -> Self:
        """A caller that only counts can do without the packed edits, which take most time."""
        build = functools.partial(cls._from_json, with_edits=with_edits)
        return decode_record(data, place, build, _PACKED_FORMAT)

    @classmethod
    def _from_json(cls, document: dict[str, Any], *, with_edits: bool) -> Self:
        rows = [*document["outcomes"], *_unpack(document, with_edits=with_edits)]
        return cls.model_validate(document | {"outcomes": rows})

    @classmethod
    def require_valid(cls, data: bytes, place: str) -> None:
        """Refuse what `decode` does, but keep no packed row, as a large run has many."""

        def validate(document: dict[str, Any]) -> None:
            cls.model_validate(document)
            for row in _unpack(document):
                FindingOutcome.model_validate(row)

        decode_record(data, place, validate, _PACKED_FORMAT)


class OutcomesEncoder:
    """Encodes both forms a row at a time, since the models of a large run take much memory."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._kinds: dict[tuple[Any, ...], int] = {}
        self._unlisted = Counter[tuple[str, str, Status]]()
        self._files = defaultdict[tuple[str | None, ...], dict[int, dict[str, str]]](dict)

    def whole(self, outcomes: Iterable[FindingOutcome]) -> Iterator[bytes]:
        """Once this has been read to its end, `packed` gives the same outcomes."""
        return encode_rows({"format": _WHOLE_FORMAT}, "outcomes", map(self._row, outcomes))

    def _row(self, outcome: FindingOutcome) -> dict[str, Any]:
        """Once packed, failures keep their rows. So do fixes that create, delete or span files."""
        row = outcome.model_dump()
        edits = [edit for edit in outcome.edits if isinstance(edit, EditReference)]
        places = {(e.path, e.removed.blob if e.removed else None, e.blob) for e in edits}
        if not (outcome.is_committed or outcome.status is Status.FAILED):
            self._unlisted[outcome.source_workflow, outcome.category, outcome.status] += 1
        elif outcome.is_committed and len(places) == 1 and all(map(_is_plain, edits)):
            kind = self._kinds.setdefault(tuple(map(row.get, _PER_KIND)), len(self._kinds))
            fixes = self._files[places.pop()].setdefault(kind, {})
            fixes[outcome.finding_id] = ";".join(map(_pack_edit, edits))
        else:
            self._rows.append(row | {"edits": [edit.abbreviated().model_dump() for edit in edits]})
        return row

    def packed(self) -> bytes:
        tables: dict[str, list[Any]] = {
            "outcomes": self._rows,
            "unlisted": [
                dict(zip(UnlistedFindings.model_fields, (*key, count), strict=True))
                for key, count in self._unlisted.items()
            ],
            "kinds": [dict(zip(_PER_KIND, kind, strict=True)) for kind in self._kinds],
            "files": [[*place, fixes] for place, fixes in self._files.items()],
        }
        parts = (
            f'"{name}": [\n' + ",\n".join(json.dumps(r, separators=(",", ":")) for r in table)
            for name, table in tables.items()
        )
        return (f'{{"format": {_PACKED_FORMAT}, ' + "\n], ".join(parts) + "\n]}\n").encode()


def _is_plain(edit: EditReference) -> bool:
    return edit.removed is not None and edit.lengths[1] is not None and not edit.mode


def _pack_edit(edit: EditReference) -> str:
    """The line, the window's lengths and hash, the removed text, and after `@` the origin."""
    assert edit.removed
    window = edit.short_hash + _NOT_DISTINCT * (not edit.distinct)
    words = [edit.line, *edit.lengths, window, *_pack_text(edit.removed)]
    if origin := edit.origin:
        written = _pack_text(origin.written) if origin.written else ()
        words += [f"@{origin.step}", origin.offset, *written]
    return " ".join(map(str, words))


def _pack_text(text: Removed) -> Iterator[str]:
    yield text.short_hash
    for piece in text.pieces:
        yield f"={quote(to_bytes(piece))}" if isinstance(piece, str) else f"{piece[0]}+{piece[1]}"


def _unpack(document: dict[str, Any], *, with_edits: bool = True) -> Iterator[dict[str, Any]]:
    for path, before, after, by_kind in document.get("files", ()):
        for number, fixes in dict(by_kind).items():
            kind = _PER_FINDING | document["kinds"][int(number)]
            for id, packed in dict(fixes).items():
                texts, line = str(packed).split(";"), int(str(packed).partition(" ")[0])
                edits = [_unpack_edit(text, path, before, after) for text in texts if with_edits]
                own = {"finding_id": id, "file_path": path, "line_start": line}
                yield kind | own | {"title": kind["category"], "edits": edits}


def _unpack_edit(text: str, path: str, before: str | None, after: str | None) -> EditReference:
    text, _, made = text.partition(" @")
    line, ahead, new, behind, window, *removed = text.split(" ")
    origin = None
    if made:
        step, offset, *words = made.split(" ")
        written = _unpack_text(words, None) if words else None
        origin = Origin(step=int(step), offset=int(offset), written=written)
    return EditReference(
        path=path,
        blob=after,
        line=int(line),
        start=0,
        lengths=(int(ahead), int(new), int(behind)),
        hash=window.removesuffix(_NOT_DISTINCT),
        removed=_unpack_text(removed, before),
        distinct=not window.endswith(_NOT_DISTINCT),
        origin=origin,
    )


def _unpack_text(words: list[str], blob: str | None) -> Removed:
    digest, *pieces = words
    return Removed(blob=blob, pieces=tuple(map(_unpack_piece, pieces)), hash=digest)


def _unpack_piece(text: str) -> Piece:
    if text.startswith("="):
        return to_text(unquote_to_bytes(text[1:]))
    start, length = text.split("+")
    return int(start), int(length)
