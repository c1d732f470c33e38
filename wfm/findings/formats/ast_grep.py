"""`ast-grep run` and `ast-grep scan`, with `--json` in any style: pretty, stream or compact."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from wfm.findings.edits.positions import BYTES, Offsets, Quote
from wfm.findings.formats.base import any_has, as_lines, convert_each, first_line, severity_of
from wfm.findings.model import Edit, Finding, Malformed
from wfm.text import one_line


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Bytes(_Model):
    start: int
    end: int

    def span(self) -> Offsets:
        return Offsets(BYTES, self.start, self.end)


class _Position(_Model):
    line: int
    """From 0."""


class _Range(_Model):
    byte_offset: _Bytes
    start: _Position
    end: _Position


class _CharCount(_Model):
    leading: int
    """The code points of `lines` before the match."""


class _Match(_Model):
    text: str
    range: _Range
    file: str
    lines: str = ""
    char_count: _CharCount | None = None
    replacement: str | None = None
    replacement_offsets: _Bytes | None = None
    """A rule can make the fix reach beyond the match, as over a comma."""
    rule_id: str | None = None
    severity: str | None = None
    message: str = ""
    note: str | None = None

    def edit(self, new: str) -> Edit:
        replaced = self.replacement_offsets or self.range.byte_offset
        quote = self._quote() if replaced == self.range.byte_offset else None
        return Edit(self.file, new, replaced.span(), quote, loses_line_ends=True)

    def _quote(self) -> Quote | None:
        if not (self.char_count and self.lines.startswith(self.text, self.char_count.leading)):
            return None
        before = self.lines[: self.char_count.leading]
        after = self.lines[len(before) + len(self.text) :].removesuffix("\r")
        line = self.range.start.line + 1 - before.count("\n")
        return Quote(self.text, before, after, line=line, whole_lines=True)


def recognises(document: Any) -> bool:
    entries = as_lines(document)
    return any_has(entries, "text", "range", "file") and any_has(
        [entry.get("range") for entry in entries if isinstance(entry, dict)], "byteOffset"
    )


def read(document: Any) -> Iterator[Finding | Malformed]:
    return convert_each(as_lines(document), "match", _finding)


def _finding(entry: Any) -> Finding:
    match = _Match.model_validate(entry)
    new, code = match.replacement, f"`{one_line(match.text, 40)}`"
    change = f"replace {code} with `{one_line(new, 40)}`" if new else f"remove {code}"
    return Finding(
        source_workflow="ast-grep",
        file_path=match.file,
        line_start=match.range.start.line + 1,
        line_end=match.range.end.line + 1,
        category=match.rule_id or "ast-grep",
        severity=severity_of(match.severity),
        title=first_line(match.message) or (f"{code} matches" if new is None else change),
        description=match.note or "",
        edits=() if new is None else (match.edit(new),),
        why_manual="the rule has no `fix`, or the pattern no --rewrite",
        region=match.range.byte_offset.span(),
    )
