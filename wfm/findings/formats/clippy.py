"""`cargo clippy --message-format json`, and rustc's own `--error-format json`."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from wfm.findings.edits.positions import BYTES, Lines, Offsets, PositionUnits, quote_within
from wfm.findings.formats.base import any_has, as_lines, convert_each, severity_of, without_repeats
from wfm.findings.model import Confidence, Edit, Finding, Malformed, Unread

_DEEPEST_FOLDER = 100
_COLUMNS = PositionUnits("codepoint")
_CONFIDENCE = {"MachineApplicable": Confidence.HIGH, "HasPlaceholders": Confidence.LOW}
_FINISHED = "build-finished"
_CARGO_REASONS = ("compiler-message", "compiler-artifact", _FINISHED)


class _SourceLine(BaseModel):
    text: str


class _Span(BaseModel):
    file_name: str
    byte_start: int
    byte_end: int
    line_start: int
    line_end: int
    column_start: int
    column_end: int
    is_primary: bool = False
    text: list[_SourceLine] = []
    suggested_replacement: str | None = None
    suggestion_applicability: str | None = None

    def edit(self, manifest: str | None) -> Edit:
        lines = Lines(_COLUMNS, self.line_start, self.column_start, self.line_end, self.column_end)
        source = "\n".join(line.text for line in self.text)
        return Edit(
            _resolved(self.file_name, manifest),
            self.suggested_replacement or "",
            Offsets(BYTES, self.byte_start, self.byte_end),
            quote_within(source, self.line_start, lines) if source.strip() else None,
        )


class _Code(BaseModel):
    code: str


class _Diagnostic(BaseModel):
    message: str
    code: _Code | None = None
    level: str = "warning"
    spans: list[_Span] = []
    children: list["_Diagnostic"] = []

    def suggestion(self) -> list[_Span]:
        """Spans of one range are alternatives, of which the first is taken; others are parts."""
        parts: dict[tuple[str, int, int], _Span] = {}
        for span in self.spans:
            if span.suggested_replacement is not None:
                parts.setdefault((span.file_name, span.byte_start, span.byte_end), span)
        return list(parts.values())


def recognises(document: Any) -> bool:
    entries = as_lines(document)
    return any_has(entries, "spans", "children") or (
        any_has(entries, "reason")
        and any(isinstance(e, dict) and e.get("reason") in _CARGO_REASONS for e in entries)
    )


def read(document: Any) -> Iterator[Finding | Malformed]:
    # Under --all-targets, each target that compiles a file reports on it.
    yield from without_repeats(convert_each(as_lines(document), "message", _finding))
    ends = [e for e in as_lines(document) if isinstance(e, dict) and e.get("reason") == _FINISHED]
    if any(end.get("success") is False for end in ends):
        yield Unread(_FINISHED, "the build failed, so some code may not have been checked")
    elif not ends and any_has(as_lines(document), "reason"):
        yield Unread(_FINISHED, "this last message is missing, so the report may be cut off")


def _resolved(name: str, manifest: str | None) -> str:
    """File names start at cargo's workspace, which is the package's directory or one above it."""
    if not manifest or not manifest.startswith("/") or manifest.count("/") > _DEEPEST_FOLDER:
        return name
    package = PurePosixPath(manifest).parent
    above = (root / name for root in reversed(package.parents))
    return str(next((path for path in above if path.is_relative_to(package)), package / name))


def _finding(entry: Any) -> Finding | None:
    manifest = None
    if isinstance(entry, dict) and entry.get("reason") == "compiler-message":
        entry, manifest = entry.get("message"), str(entry.get("manifest_path") or "")
    elif isinstance(entry, dict) and "spans" not in entry:
        if entry.keys() & {"reason", "$message_type", "artifact"}:
            return None
        raise ValueError("it is not a message of cargo or rustc")
    diagnostic = _Diagnostic.model_validate(entry)
    if not diagnostic.spans:  # Without a code, a summary such as "3 warnings emitted".
        if diagnostic.code is None:
            return None
        return Finding(
            source_workflow="clippy",
            category=diagnostic.code.code,
            severity=severity_of(diagnostic.level),
            title=diagnostic.message,
        )
    place = next((span for span in diagnostic.spans if span.is_primary), diagnostic.spans[0])
    offered = [parts for child in diagnostic.children if (parts := child.suggestion())]
    # As `cargo fix` does, take all that is machine-applicable together.
    sure = [
        s for parts in offered for s in parts if s.suggestion_applicability == "MachineApplicable"
    ]
    chosen = sure or next(iter(offered), [])
    label = chosen[0].suggestion_applicability if chosen else None
    helps = (child.message for child in diagnostic.children if child.suggestion())
    return Finding(
        source_workflow="clippy",
        file_path=_resolved(place.file_name, manifest),
        line_start=place.line_start,
        line_end=place.line_end,
        category=diagnostic.code.code if diagnostic.code else "rustc",
        severity=severity_of(diagnostic.level),
        confidence=_CONFIDENCE.get(label or "", Confidence.MEDIUM),
        title=diagnostic.message,
        fix_message=next(helps, ""),
        edits=tuple(span.edit(manifest) for span in chosen),
    )
