"""The `Finding` that every report format is read into."""

import enum
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SkipValidation, field_validator

from wfm.findings.edits.positions import Quote, Span
from wfm.git.binary_patch import BinaryPatch
from wfm.git.repo import Mode


class Severity(enum.StrEnum):
    CRITICAL = "CRITICAL"
    HIGH = "HIGH"
    MEDIUM = "MEDIUM"
    LOW = "LOW"


class Confidence(enum.StrEnum):
    HIGH = "HIGH"
    MEDIUM = "MEDIUM"
    LOW = "LOW"


@functools.lru_cache(typed=True)  # A HIGH severity equals a HIGH confidence.
def rank(level: Severity | Confidence) -> int:
    """The position of a level in its enum, with 0 for the highest."""
    return list(type(level)).index(level)


@dataclass(frozen=True, slots=True)
class Edit:
    """A replacement as a report gives it: at a position, of quoted text, or both."""

    path: str
    new: str | bytes
    span: Span | None = None
    quote: Quote | None = None
    loses_line_ends: bool = False
    """Whether `new` should take its file's line ends even though nothing is quoted."""
    blob: str | None = None
    """The start of the id of the git blob that its lines refer to."""

    @property
    def creates(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class FileEdit:
    """Creates a file, if `old` is `None`, or deletes one, if `new` is."""

    path: str
    old: str | None
    new: str | None

    @property
    def creates(self) -> bool:
        return self.old is None


@dataclass(frozen=True, slots=True)
class FileOperation:
    """What a git diff can do beyond editing lines: rename, copy, set a mode or patch a binary."""

    path: str
    source: str | None
    """The file that it starts from. That is `path`, unless the file is new, renamed or copied."""
    deletes_source: bool = False
    edits: tuple[Edit | FileEdit, ...] = ()
    """Edits of `source`, which the new file gets instead; or else the new file's creation."""
    binary: BinaryPatch | None = None
    mode: Mode | None = None

    @property
    def creates(self) -> bool:
        return self.source != self.path


AnyEdit = Edit | FileEdit | FileOperation


def text_edits(edits: Iterable[AnyEdit]) -> Iterator[Edit | FileEdit]:
    for edit in edits:
        yield from edit.edits if isinstance(edit, FileOperation) else [edit]


@functools.lru_cache(maxsize=1024)
def _one_copy(text: str) -> str:
    return text


_Repeated = Annotated[str, AfterValidator(_one_copy)]
"""A text that many findings of a large report share."""


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = ""
    """Empty if the report gives no id, until wfm derives one."""
    source_workflow: str = ""
    source_round: str = ""

    file_path: _Repeated | None = None
    line_start: int | None = Field(default=None, ge=1, lt=2**31)
    line_end: int | None = Field(default=None, ge=1, lt=2**31)
    file_hash_at_discovery: str | None = None

    category: _Repeated = "Other"
    severity: Severity = Severity.MEDIUM
    confidence: Confidence = Confidence.MEDIUM

    title: _Repeated
    description: _Repeated = ""
    current_code: str | None = None
    suggested_fix: str | None = None

    blocks: tuple[str, ...] = ()
    blocked_by: tuple[str, ...] = ()
    related_files: tuple[str, ...] = ()

    verify_command: str | None = None
    expected_outcome: str = ""

    # The format readers derive the fields below, which are not part of the file format.
    edits: Annotated[tuple[AnyEdit, ...], SkipValidation, Field(exclude=True)] = ()
    """The mechanical fix. A finding without one is manual."""
    fix_message: _Repeated = Field(default="", exclude=True)
    """What the tool says that its fix does."""
    rule_name: _Repeated = Field(default="", exclude=True)
    """The rule's name in words, where `category` is a code."""
    is_hunk: bool = Field(default=False, exclude=True)
    """Whether this is one part of a larger change, whose other parts it may need."""
    from_fixer: bool = Field(default=False, exclude=True)
    """Whether it is an edit that a tool has made in place."""
    is_own: bool = Field(default=False, exclude=True)
    """Whether it is the user's own change, which is trusted as no report is."""
    why_manual: str = Field(default="no fix is given", exclude=True)
    is_fix_left_out: bool = Field(default=False, exclude=True)
    """Whether its tool may have a fix that it does not put into reports of this format."""
    other_fields: tuple[tuple[str, str], ...] = Field(default=(), exclude=True)
    """The names and values of whatever else the report says. Only a fixing agent sees them."""
    closed_as: str | None = Field(default=None, exclude=True)
    """The report's own word for a finding that needs no more work."""
    region: Annotated[Span | None, SkipValidation, Field(exclude=True)] = None
    """The exact range of code that the finding marks."""
    other_paths: tuple[tuple[str, str], ...] = Field(default=(), exclude=True)
    """Pairs of a reported path and another path that its spelling could mean."""
    scanned_text: bytes | None = Field(default=None, exclude=True)
    scanned_revision: str | None = Field(default=None, exclude=True)
    duplicates: tuple[str, ...] = Field(default=(), exclude=True)
    """The ids of the findings that were merged into this one."""
    thread: tuple[str, ...] = Field(default=(), exclude=True)
    """For a review comment: the code that it is about, the comment, and its replies."""
    fingerprint: str | None = Field(default=None, exclude=True)
    """Identifies the fix across runs, if it goes into a pull request."""

    @field_validator("verify_command")
    @classmethod
    def _can_be_run(cls, command: str | None) -> str | None:
        if command and b"\0" in os.fsencode(command):
            raise ValueError("it holds a NUL")
        return command

    @property
    def paths(self) -> list[str]:
        """The files that the fix touches."""
        sources = (e.source for e in self.edits if isinstance(e, FileOperation) and e.source)
        return list(dict.fromkeys([*(edit.path for edit in self.edits), *sources]))

    @property
    def states_confidence(self) -> bool:
        return "confidence" in self.model_fields_set


@dataclass(frozen=True)
class Malformed:
    """An entry of a report that could not be read as a finding."""

    place: str
    problem: str

    def describe(self) -> str:
        return f"{self.place} is malformed and was left out: {self.problem}"


@dataclass(frozen=True)
class Unread(Malformed):
    """A part of a report that is missing or was not read. With no finding, that is an error."""

    def describe(self) -> str:
        return f"{self.place}: {self.problem}"


@dataclass(frozen=True)
class Notice(Unread):
    """A remark about a report. Unlike `Unread`, it does not make an empty report an error."""
