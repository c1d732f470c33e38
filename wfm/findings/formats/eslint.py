"""`eslint --format json`."""

import functools
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from wfm.findings.edits.positions import BOM, BYTES, Lines, Offsets, PositionUnits, to_bytes
from wfm.findings.formats.base import any_has, convert_each, describe, unread_lists
from wfm.findings.model import Confidence, Edit, Finding, Malformed, Notice, Severity
from wfm.text import count

_COUNTING = PositionUnits("utf16")


class _Fix(BaseModel):
    range: tuple[int, int]
    text: str

    def span(self) -> Offsets:
        if self.range == (-1, 0):  # ESLint's name for the byte order mark.
            return Offsets(BYTES, 0, len(BOM.encode()))
        return Offsets(_COUNTING, *self.range)


class _Suggestion(BaseModel):
    desc: str = ""
    fix: _Fix


class _Message(BaseModel):
    rule: str | None = Field(default=None, alias="ruleId")
    severity: int = 1
    message: str
    line: int | None = None
    column: int | None = None
    end_column: int | None = Field(default=None, alias="endColumn")
    end_line: int | None = Field(default=None, alias="endLine")
    fix: _Fix | None = None
    suggestions: list[_Suggestion] = []

    def region(self) -> Lines | None:
        if not (self.line and self.column):
            return None
        end = (self.end_line or self.line, self.end_column or self.column)
        return Lines(_COUNTING, self.line, self.column, *end)


class _File(BaseModel):
    path: str = Field(alias="filePath")
    messages: list[Any]
    suppressed: list[Any] = Field(default=[], alias="suppressedMessages")
    source: str | None = None
    output: str | None = None
    """What `--fix-dry-run` made of the source. The remaining messages refer to this."""


def recognises(document: Any) -> bool:
    return any_has(_files(document), "filePath", "messages")


def read(document: Any) -> Iterator[Finding | Malformed]:
    suppressed = 0
    for number, entry in enumerate(_files(document), start=1):
        try:
            file = _File.model_validate(entry)
            scanned = file.output or file.source
            convert = functools.partial(_finding, file.path, to_bytes(scanned) if scanned else None)
        except ValueError as error:
            yield Malformed(f"file {number}", describe(error))
        else:
            yield from convert_each(file.messages, f"file {number}, message", convert)
            suppressed += len(file.suppressed)
    if suppressed:  # Not listed, so that a clean project's report stays empty.
        yield Notice("suppressedMessages", f"skipped {count(suppressed, 'finding')}")
    yield from unread_lists(document, ("results", "metadata"))


def _files(document: Any) -> Any:
    """`json-with-metadata` wraps the same list."""
    return document.get("results") if isinstance(document, dict) else document


def _finding(path: str, scanned: bytes | None, entry: Any) -> Finding:
    message = _Message.model_validate(entry)
    fix, details = message.fix, {"confidence": Confidence.HIGH} if message.fix else {}
    if not fix and message.suggestions:
        # A suggestion may change behaviour, and of several only the author knows the right one.
        fix, alone = message.suggestions[0].fix, len(message.suggestions) == 1
        details = {"confidence": Confidence.MEDIUM if alone else Confidence.LOW}
    return Finding(
        source_workflow="eslint",
        file_path=path,
        line_start=message.line or None,
        line_end=message.end_line,
        category=message.rule or "eslint",
        severity=Severity.HIGH if message.severity >= 2 else Severity.MEDIUM,
        title=message.message,
        description=message.suggestions[0].desc if message.suggestions else "",
        fix_message=message.suggestions[0].desc if fix and not message.fix else "",
        edits=(Edit(path, fix.text, fix.span()),) if fix else (),
        region=message.region(),
        scanned_text=scanned,
    ).model_copy(update=details)
