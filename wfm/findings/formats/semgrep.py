"""`semgrep scan --json`."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.edits.positions import BYTES, Lines, Offsets
from wfm.findings.formats.base import any_has, convert_each, first_line, severity_of, unread_lists
from wfm.findings.model import Edit, Finding, Malformed, Notice, Unread


class _Position(BaseModel):
    line: int
    col: int | None = None
    offset: int


class _Extra(BaseModel):
    message: str = ""
    severity: str | None = None
    fix: str | None = None


class _Result(BaseModel):
    check_id: str
    path: str
    start: _Position
    end: _Position
    extra: _Extra = _Extra()


def recognises(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    return any_has(results, "check_id") or (results == [] and "errors" in document)


def read(document: Any) -> Iterator[Finding | Malformed]:
    yield from convert_each(document["results"], "result", _finding)
    errors = document.get("errors")
    for error in errors if isinstance(errors, list) else ():
        details = error if isinstance(error, dict) else {"message": error}
        said = first_line(str(details.get("message") or details.get("long_msg") or error))
        if str(details.get("level", "error")).lower() == "error":
            yield Unread("errors", f"semgrep failed: {said}")
        else:  # Such as a file that it could not parse, or a rule that timed out.
            yield Notice("errors", f"semgrep did not scan everything: {said}")
    if isinstance(paths := document.get("paths"), dict) and paths.get("scanned") == []:
        yield Notice("paths", "semgrep scanned no file")
    yield from unread_lists(document, ("results", "errors", "paths", "time", "explanations"))


def _finding(entry: Any) -> Finding:
    result = _Result.model_validate(entry)
    extra, start, end = result.extra, result.start, result.end
    lines = Lines(BYTES, start.line, start.col, end.line, end.col) if start.col else None
    span = Offsets(BYTES, start.offset, end.offset, lines)
    return Finding(
        source_workflow="semgrep",
        file_path=result.path,
        line_start=result.start.line,
        line_end=result.end.line,
        category=result.check_id,
        severity=severity_of(extra.severity),
        title=first_line(extra.message) or result.check_id,
        description=extra.message,
        edits=() if extra.fix is None else (Edit(result.path, extra.fix, span),),
        region=span,
    )
