"""`clang-tidy --export-fixes`: YAML, with offsets in bytes and no line numbers."""

import functools
import posixpath
import re
from collections.abc import Iterator
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_pascal

from wfm.findings.edits.positions import BYTES, Offsets
from wfm.findings.formats.base import convert_each, first_of, severity_of, without_repeats
from wfm.findings.model import Confidence, Edit, Finding, Malformed, Unread
from wfm.yamlfile import MAX_DEPTH

# With `--export-fixes=-`, each document follows the same diagnostics as text.
_DOCUMENT = re.compile(
    r"^(?:--- *\r?\n)?(?:MainSourceFile:|Diagnostics: *\r?\n *- (?:BuildDirectory|Diagnostic\w+):)"
    r".*?(?:^\.\.\. *\r?$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_NOT_COMPILED = "clang-diagnostic-error"


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal)


class _Replacement(_Model):
    file_path: str
    offset: int
    length: int
    replacement_text: str


class _Message(_Model):
    message: str
    file_path: str = ""
    file_offset: int = 0
    replacements: list[_Replacement] = []


class _Diagnostic(_Model):
    diagnostic_name: str
    diagnostic_message: _Message
    notes: list[_Message] = []
    level: str = ""
    build_directory: str = ""

    @model_validator(mode="before")
    @classmethod
    def _nest(cls, entry: Any) -> Any:
        """Before version 9, the message's fields were the diagnostic's own."""
        return {"DiagnosticMessage": entry} | entry if isinstance(entry, dict) else entry

    def path(self, given: str) -> str:
        return given if re.match(r"\w:", given) else posixpath.join(self.build_directory, given)

    def edits(self, message: _Message) -> list[Edit]:
        return [
            Edit(
                self.path(part.file_path),
                part.replacement_text,
                Offsets(BYTES, part.offset, part.offset + part.length),
                loses_line_ends=True,
            )
            for part in message.replacements
        ]


class _Unit(_Model):
    diagnostics: list[Any]


class _Loader(yaml.BaseLoader):
    """Refuses aliases and deep lists, which clang-tidy never writes and which are slow to read."""

    def fetch_alias(self) -> None:
        raise yaml.MarkedYAMLError(problem_mark=self.get_mark())

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:  # noqa: N803
        if self.flow_level > MAX_DEPTH:
            raise RecursionError
        super().fetch_flow_collection_start(TokenClass)


def recognises(document: Any) -> bool:
    return isinstance(document, str) and bool(_DOCUMENT.search(document))


def read(document: Any) -> Iterator[Finding | Malformed]:
    # A header's diagnostics are repeated for each file that includes it.
    return without_repeats(e for found in _DOCUMENT.finditer(document) for e in _unit(found))


def _unit(found: re.Match[str]) -> Iterator[Finding | Malformed]:
    try:  # Every scalar stays text: a replacement may be `true`, `0x1` or `~`.
        loaded = yaml.load(found[0], _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = found.string.count("\n", 0, found.start()) + (mark.line if mark else 0) + 1
        raise ValueError(f"broken YAML at line {line}") from None
    entries = _Unit.model_validate(loaded).diagnostics
    has_errors = any(
        isinstance(entry, dict) and entry.get("DiagnosticName") == _NOT_COMPILED
        for entry in entries
    )
    yield from convert_each(entries, "diagnostic", functools.partial(_finding, has_errors))
    if has_errors:
        yield Unread(_NOT_COMPILED, "the code does not compile, so its fixes have LOW confidence")
    if not found[0].rstrip().endswith("\n..."):
        yield Unread("its last line", "it is not `...`, so the report may be cut off")


def _finding(has_errors: bool, entry: Any) -> Finding:
    found = _Diagnostic.model_validate(entry)
    main = found.diagnostic_message
    offered = [main] if main.replacements else found.notes
    fix = first_of([(message.message, found.edits(message)) for message in offered])
    # clang-tidy applies these only with `--fix-errors` and `--fix-notes`.
    if fix and (has_errors or not main.replacements):
        fix["confidence"] = Confidence.LOW
    notes = dict.fromkeys(note.message for note in found.notes if note.message != main.message)
    return Finding(
        source_workflow="clang-tidy",
        file_path=found.path(main.file_path) if main.file_path else None,
        category=found.diagnostic_name,
        severity=severity_of(found.level),
        title=main.message,
        region=Offsets(BYTES, main.file_offset, main.file_offset),
        **fix | {"description": "\n".join(notes), "fix_message": ""},
    )
