"""golangci-lint's JSON. Fixes are `SuggestedFixes` since 1.63, and a `Replacement` before that."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Base64Bytes, BaseModel, ConfigDict
from pydantic.alias_generators import to_pascal

from wfm.findings.edits.positions import BYTES, Lines, Offsets, Quote, quote_within, to_text
from wfm.findings.formats.base import any_has, convert_each, first_of, severity_of
from wfm.findings.model import Edit, Finding, Malformed, Notice, Unread

STATISTICS = re.compile(r"(?<=\n)\d+ issues[.:](?:\r?\n\* [\w-]+: \d+)*\s*\Z")
"""What version 2 prints after the report."""
_RULE = re.compile(r"(?:([A-Z]+\d+)|([a-z][\w-]*)): ")
_FORMATTERS = ("gci", "gofmt", "gofumpt", "goimports", "golines", "swaggo")
_NOT_COMPILED = "typecheck"


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal)


class _Position(_Model):
    filename: str
    line: int = 0
    column: int = 0


class _TextEdit(_Model):
    pos: int
    """An offset in the file, and not a `token.Pos`."""
    end: int
    new_text: Base64Bytes | None = None


class _SuggestedFix(_Model):
    message: str = ""
    text_edits: list[_TextEdit] | None = None


class _Inline(_Model):
    start_col: int
    """In bytes, from 0."""
    length: int
    new_string: str


class _Replacement(_Model):
    need_only_delete: bool = False
    new_lines: list[str] | None = None
    inline: _Inline | None = None


class _Issue(_Model):
    from_linter: str
    text: str
    severity: str = ""
    source_lines: list[str] | None = None
    pos: _Position
    line_range: dict[str, int] | None = None
    suggested_fixes: list[_SuggestedFix] | None = None
    replacement: _Replacement | None = None

    def lines(self) -> tuple[int, int]:
        given = self.line_range or {}
        first = given.get("From") or self.pos.line
        return first, given.get("To") or first


class _Warning(_Model):
    text: str


class _Report(_Model):
    warnings: list[_Warning] | None = None
    error: str = ""


def recognises(document: Any) -> bool:
    if not (isinstance(document, dict) and "Issues" in document):
        return False
    return any_has(document["Issues"], "FromLinter") or (
        not document["Issues"] and "Report" in document
    )


def read(document: Any) -> Iterator[Finding | Malformed]:
    issues = list(convert_each(document["Issues"] or [], "issue", _finding))
    yield from issues
    report = _Report.model_validate(document.get("Report") or {})
    if report.error:
        yield Unread("Report", f"golangci-lint failed: {report.error}")
    for warning in report.warnings or ():
        yield Notice("Report", f"golangci-lint warns: {warning.text}")
    if any(isinstance(issue, Finding) and issue.category == _NOT_COMPILED for issue in issues):
        yield Unread(_NOT_COMPILED, "the code does not compile, so the linters did not run")


def _finding(entry: Any) -> Finding:
    issue = _Issue.model_validate(entry)
    linter, at = issue.from_linter, issue.pos
    rule = _RULE.match(issue.text) if linter != _NOT_COMPILED else None
    first, last = issue.lines()
    return Finding(
        source_workflow="golangci-lint",
        file_path=at.filename or None,
        line_start=first or None,
        line_end=last or None,
        category=rule[1] or f"{linter}/{rule[2]}" if rule else linter,
        severity=severity_of(issue.severity),
        title=issue.text[rule.end() if rule else 0 :],
        region=Lines(BYTES, at.line, at.column, at.line, at.column) if at.column else None,
        **_fix(issue),
    )


def _fix(issue: _Issue) -> dict[str, Any]:
    if issue.replacement:
        return _replaced_lines(issue, issue.replacement)
    if issue.from_linter in _FORMATTERS:  # `--fix` ignores these edits too, and runs the formatter.
        return {"why_manual": "a formatter's fix needs --fixer 'golangci-lint run --fix'"}
    return first_of(
        [
            (fix.message, [_edit(issue.pos.filename, edit) for edit in fix.text_edits or ()])
            for fix in issue.suggested_fixes or ()
        ]
    )


def _edit(path: str, edit: _TextEdit) -> Edit:
    span = Offsets(BYTES, edit.pos, edit.end)
    return Edit(path, to_text(edit.new_text or b""), span, loses_line_ends=True)


def _replaced_lines(issue: _Issue, fix: _Replacement) -> dict[str, Any]:
    first, last = issue.lines()
    shown = "".join(f"{line}\n" for line in issue.source_lines or ())
    quote: Quote | None
    if fix.inline:
        start = fix.inline.start_col + 1
        span = Lines(BYTES, first, start, first, start + fix.inline.length)
        new, quote = fix.inline.new_string, quote_within(shown, first, span) if shown else None
    elif fix.need_only_delete or fix.new_lines is not None:
        span = Lines(BYTES, first, 1, last + 1, 1)
        new = "" if fix.need_only_delete else "\n".join(fix.new_lines or ()) + "\n"
        is_whole = shown.count("\n") == last - first + 1
        quote = Quote(shown, line=first, whole_lines=True) if is_whole else None
    else:
        return {}
    return {"edits": (Edit(issue.pos.filename, new, span, quote, loses_line_ends=True),)}
