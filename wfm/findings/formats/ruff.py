"""`ruff check --output-format json`, and `json-lines`."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.edits.positions import Lines, PositionUnits
from wfm.findings.formats.base import any_has, as_lines, convert_each, severity_of
from wfm.findings.model import Confidence, Edit, Finding, Malformed

COUNTING = PositionUnits("codepoint", newlines=("\r\n", "\n", "\r"))
NOTEBOOK = "ruff's positions in a notebook are within a cell, not the file"
_CONFIDENCE = {"safe": Confidence.HIGH, "unsafe": Confidence.MEDIUM, "displayonly": Confidence.LOW}


class _Location(BaseModel):
    row: int
    column: int


class _Edit(BaseModel):
    content: str
    location: _Location
    end_location: _Location

    def span(self) -> Lines:
        return _span(self.location, self.end_location)


class _Fix(BaseModel):
    applicability: str = ""
    message: str | None = None
    edits: list[_Edit]


class _Diagnostic(BaseModel):
    code: str | None = None
    name: str | None = None
    """A preview rule may have only a name, and no code."""
    url: str | None = None
    """It ends with the rule's name, which older versions give nowhere else."""
    message: str
    severity: str = "error"
    filename: str
    cell: int | None = None
    location: _Location
    end_location: _Location | None = None
    fix: _Fix | None = None


def recognises(document: Any) -> bool:
    return any_has(as_lines(document), "filename", "location", "code")


def read(document: Any) -> Iterator[Finding | Malformed]:
    return convert_each(as_lines(document), "diagnostic", _finding)


def _span(start: _Location, end: _Location) -> Lines:
    return Lines(COUNTING, start.row, start.column, end.row, end.column)


def _finding(entry: Any) -> Finding:
    found = _Diagnostic.model_validate(entry)
    fix: dict[str, Any] = {}
    if found.fix and found.cell is not None:
        fix = {"why_manual": NOTEBOOK}
    elif found.fix:
        fix["description"] = fix["fix_message"] = found.fix.message or ""
        fix["edits"] = tuple(Edit(found.filename, e.content, e.span()) for e in found.fix.edits)
        if confidence := _CONFIDENCE.get(found.fix.applicability.lower().replace("-", "")):
            fix["confidence"] = confidence
    return Finding(
        source_workflow="ruff",
        file_path=found.filename,
        line_start=found.location.row,
        line_end=found.end_location.row if found.end_location else None,
        category=found.code or found.name or "invalid-syntax",
        rule_name=found.name or (found.url or "").partition("/ruff/rules/")[2].strip("/"),
        severity=severity_of(found.severity),
        title=found.message,
        region=_span(found.location, found.end_location or found.location),
        **fix,
    )
