"""reviewdog's diagnostic format: rdjson, and rdjsonl with a diagnostic on each line.

Columns are bytes, from 1. Two producers depart from the specification: ruff counts code points,
and Biome's suggestions are sentences about the fix.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.edits.positions import BYTES, Lines, PositionUnits
from wfm.findings.formats import ruff
from wfm.findings.formats.base import (
    as_lines,
    convert_each,
    first_line,
    first_of,
    severity_of,
    unread_lists,
)
from wfm.findings.model import Edit, Finding, Malformed

_SEVERITIES: dict[str | int | None, str] = {1: "ERROR", 2: "WARNING", 3: "INFO"}
"""Protobuf's JSON may give an enum by its number."""
_SITES = {"ruff": "//docs.astral.sh/ruff", "biome": "//biomejs.dev/"}
"""Diagnostics that were split into lines have lost their source, but not their rule's address."""


class _Position(BaseModel):
    line: int = 0
    column: int = 0


class _Range(BaseModel):
    start: _Position
    end: _Position | None = None

    def span(self, counting: PositionUnits) -> Lines:
        start, end = self.start, self.end if self.end and self.end.line else self.start
        if not (start.column or end.column):  # Whole lines, without the last line end.
            return Lines(counting, start.line, 1, end.line, None)
        return Lines(counting, start.line, start.column or 1, end.line, end.column or 1)


class _Location(BaseModel):
    path: str = ""
    range: _Range | None = None


class _Suggestion(BaseModel):
    range: _Range
    text: str = ""

    def span(self, counting: PositionUnits) -> Lines:
        span = self.range.span(counting)
        if span.end_column is None and not self.text:  # reviewdog then deletes the lines.
            return Lines(counting, span.start_line, 1, span.end_line + 1, 1)
        return span


class _Source(BaseModel):
    name: str = ""


class _Code(BaseModel):
    value: str | None = None
    url: str | None = None


class _Header(BaseModel):
    source: _Source | None = None
    severity: str | int | None = None


class _Diagnostic(_Header):
    message: str = ""
    location: _Location = _Location()
    code: _Code = _Code()
    suggestions: list[_Suggestion] = []


def recognises(document: Any) -> bool:
    entries = _entries(document)
    if isinstance(document, dict) and document.keys() <= {"diagnostics", "source", "severity"}:
        return isinstance(document.get("source"), dict) or (
            "diagnostics" in document and (entries == [] or _has_diagnostic(entries))
        )
    return _has_diagnostic(entries)


def read(document: Any) -> Iterator[Finding | Malformed]:
    is_result = isinstance(document, dict) and "message" not in document
    header = _Header.model_validate(document if is_result else {})
    if not isinstance(entries := _entries(document), list):
        raise ValueError("its diagnostics are not a list")
    yield from convert_each(entries, "diagnostic", functools.partial(_finding, header))
    if is_result:
        yield from unread_lists(document, ("diagnostics",))


def _entries(document: Any) -> Any:
    if isinstance(document, dict) and "message" not in document:
        return document.get("diagnostics") or []
    return as_lines(document)


def _has_diagnostic(entries: Any) -> bool:
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"message": _, "location": {"path": _, "range": {"start": {"line": _}}}}:
                return True
            case {"message": _, "location": {"path": _}, "source": {"name": _}}:
                return True
    return False


def _finding(header: _Header, entry: Any) -> Finding:
    found = _Diagnostic.model_validate(entry)
    if not (found.message or found.suggestions):
        raise ValueError("it has no message")
    source = found.source or header.source or _Source()
    known = (name for name, site in _SITES.items() if site in (found.code.url or ""))
    tool = next(known, source.name.lower() or "rdjson")
    counting = ruff.COUNTING if tool == "ruff" else BYTES
    path, marked = found.location.path, found.location.range
    region = marked.span(counting) if marked and marked.start.line else None
    severity = found.severity or header.severity
    said = [found.message] if "\n" in found.message.strip() else []
    if tool == "biome":
        said += [suggestion.text for suggestion in found.suggestions]
        fix = {"why_manual": "Biome's rdjson has no fixes"}
    elif tool == "ruff" and path.endswith(".ipynb"):
        fix = {"why_manual": ruff.NOTEBOOK}
    else:
        fix = _fix(path, found.suggestions, counting)
    return Finding(
        source_workflow=tool,
        file_path=path or None,
        line_start=region.start_line if region else None,
        line_end=region.end_line if region else None,
        category=found.code.value or tool,
        severity=severity_of(_SEVERITIES.get(severity, str(severity))),
        title=first_line(found.message) or f"change {path}",
        is_fix_left_out=tool != "ruff",
        region=region if region and region.end_column and tool != "biome" else None,
        **fix | {"description": "\n".join(said)},
    )


def _fix(path: str, suggestions: list[_Suggestion], counting: PositionUnits) -> dict[str, Any]:
    """Suggestions are the parts of one fix, unless they overlap, as alternatives do."""
    if suggestions and not path:
        return {"why_manual": "the finding names no file"}
    spans = [suggestion.span(counting) for suggestion in suggestions]
    edits = [
        Edit(path, suggestion.text, span, loses_line_ends=True)
        for suggestion, span in zip(suggestions, spans, strict=True)
    ]
    ranges = sorted(
        ((s.start_line, s.start_column), (s.end_line, s.end_column or float("inf"))) for s in spans
    )
    # ruff's are always parts, and two of them may insert at one place.
    overlap = counting is BYTES and any(
        a[1] > b[0] or a == b for a, b in itertools.pairwise(ranges)
    )
    return first_of([("", [edit]) for edit in edits] if overlap else [("", edits)])
