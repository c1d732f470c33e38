"""`semgrep scan --json`."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.editing.positions import BYTES, Offsets
from wfm.findings.formats.common import any_has, each, first_line, severity_of
from wfm.findings.model import Edit, Finding, Malformed


class _Position(BaseModel):
    line: int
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
    return isinstance(document, dict) and any_has(document.get("results"), "check_id")


def read(document: Any) -> Iterator[Finding | Malformed]:
    return each(document["results"], "result", _finding)


def _finding(entry: Any) -> Finding:
    result = _Result.model_validate(entry)
    extra, span = result.extra, Offsets(BYTES, result.start.offset, result.end.offset)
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
