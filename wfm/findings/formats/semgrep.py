"""`semgrep scan --json`."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.editing.positions import BYTES, Lines, Offsets
from wfm.findings.formats.common import any_has, each, first_line, severity_of
from wfm.findings.model import Edit, Finding, Malformed


class _Position(BaseModel):
    line: int
    col: int | None = None
    offset: int


class _Extra(BaseModel):
    message: str = ""
    severity: str | None = None
    fix: str | None = None
    is_ignored: bool = False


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
    yield from each(document["results"], "result", _finding)
    errors = document.get("errors")
    for error in errors if isinstance(errors, list) else ():
        if isinstance(error, dict) and error.get("level", "error") == "error":
            yield Malformed("errors", f"semgrep failed: {first_line(str(error.get('message')))}")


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
        closed_as="suppressed" if extra.is_ignored else None,
    )
