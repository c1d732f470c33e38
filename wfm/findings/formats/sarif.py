"""SARIF 2.1.0, by its specification, except where a known producer departs from it."""

import codecs
import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from wfm.findings.edits.positions import (
    BYTES,
    Lines,
    Offsets,
    PositionUnits,
    Quote,
    Span,
    quote_within,
)
from wfm.findings.formats import ruff
from wfm.findings.formats.base import convert_each, first_line, severity_of, unread_lists
from wfm.findings.model import Confidence, Edit, Finding, Malformed, Notice, Unread

_MAX_NESTING = 20


class _Object(BaseModel):
    """Base of the SARIF objects that bear on findings, with the standard's defaults."""

    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """The standard has no null, but serialisers write it for what is absent."""
        return (
            {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
        )


class _Message(_Object):
    text: str | None = None
    id: str | None = None
    arguments: list[str] = []


class _Content(_Object):
    text: str | None = None
    binary: Base64Bytes | None = None


class _ArtifactLocation(_Object):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class _Region(_Object):
    start_line: int | None = None
    start_column: int | None = Field(default=None, le=2**26)
    end_line: int | None = None
    end_column: int | None = None
    char_offset: int = -1
    char_length: int = 0
    byte_offset: int = -1
    byte_length: int = 0
    snippet: _Content = _Content()


class _PhysicalLocation(_Object):
    artifact_location: _ArtifactLocation = _ArtifactLocation()
    region: _Region = _Region()
    context_region: _Region = _Region()


class _Location(_Object):
    physical_location: _PhysicalLocation = _PhysicalLocation()


class _Replacement(_Object):
    deleted_region: _Region
    inserted_content: _Content = _Content()


class _ArtifactChange(_Object):
    artifact_location: _ArtifactLocation
    replacements: list[_Replacement] = []


class _Fix(_Object):
    artifact_changes: list[_ArtifactChange] = []
    description: Any = None

    @property
    def message(self) -> str:
        text = self.description.get("text") if isinstance(self.description, dict) else None
        return text if isinstance(text, str) else ""


class _Reference(_Object):
    index: int = -1
    guid: str | None = None


class _RuleReference(_Reference):
    id: str | None = None
    tool_component: _Reference = _Reference()


class _Provenance(_Object):
    invocation_index: int | None = None


class _Result(_Object):
    rule_id: str | None = None
    rule_index: int = -1
    rule: _RuleReference = _RuleReference()
    kind: str = "fail"
    level: str | None = None
    message: _Message = _Message()
    locations: list[_Location] = []
    fixes: list[_Fix] | None = None
    baseline_state: str | None = None
    provenance: _Provenance = _Provenance()


class _Configuration(_Object):
    level: str | None = None


class _Rule(_Object):
    id: str = ""
    guid: str | None = None
    message_strings: dict[str, _Message] = {}
    default_configuration: _Configuration = _Configuration()


class _Component(_Object):
    name: str = "sarif"
    guid: str | None = None
    rules: list[_Rule] = []
    notifications: list[_Rule] = []
    global_message_strings: dict[str, _Message] = {}

    @property
    def program(self) -> str:
        return self.name.lower().partition(" ")[0]


class _Tool(_Object):
    driver: _Component = _Component()
    extensions: list[_Component] = []


class _Artifact(_Object):
    location: _ArtifactLocation = _ArtifactLocation()
    parent_index: int = -1
    encoding: str | None = None
    hashes: dict[str, str] = {}


class _VersionControl(_Object):
    revision_id: str | None = None


class _Override(_Object):
    descriptor: _RuleReference = _RuleReference()
    configuration: _Configuration = _Configuration()


class _Notification(_Object):
    level: str | None = None
    message: _Message = _Message()
    descriptor: _RuleReference = _RuleReference()


class _Invocation(_Object):
    execution_successful: bool = True
    rule_configuration_overrides: list[_Override] = []
    notification_configuration_overrides: list[_Override] = []
    tool_execution_notifications: list[_Notification] = []
    tool_configuration_notifications: list[_Notification] = []

    @property
    def notifications(self) -> list[_Notification]:
        return [*self.tool_execution_notifications, *self.tool_configuration_notifications]


class _Run(_Object):
    invocations: list[_Invocation] = []
    tool: _Tool = _Tool()
    results: list[Any] | None = None
    """Results are validated one by one. `None` means that the tool failed."""
    external_property_file_references: dict[str, Any] = {}
    artifacts: list[_Artifact] = []
    original_uri_base_ids: dict[str, _ArtifactLocation] = {}
    column_kind: Literal["utf16CodeUnits", "unicodeCodePoints"] | None = None
    default_encoding: str = "utf-8"
    newline_sequences: tuple[str, ...] = Field(default=("\r\n", "\n"), min_length=1)
    version_control_provenance: list[_VersionControl] = []


@dataclass(frozen=True)
class _Described:
    rule: str
    level: str
    message: str


class _Rules:
    """Looks up what a result or a notification leaves to its descriptor: name, level and text."""

    def __init__(self, run: _Run, *, of_notifications: bool = False) -> None:
        self._components = [run.tool.driver, *run.tool.extensions]
        self._rules = [c.notifications if of_notifications else c.rules for c in self._components]
        self._by_name = [
            {name: rule for rule in rules for name in (rule.id, rule.guid) if name}
            for rules in self._rules
        ]
        self._overridden = {
            (number, self._find(override.descriptor)[1].id): override.configuration.level
            for number, call in enumerate(run.invocations)
            for override in (
                call.notification_configuration_overrides
                if of_notifications
                else call.rule_configuration_overrides
            )
        }
        self._usual_invocation = 0 if len(run.invocations) == 1 else -1

    def describe(self, result: _Result) -> _Described:
        name, index = result.rule_id or result.rule.id, max(result.rule_index, result.rule.index)
        component, rule = self._find(result.rule.model_copy(update={"id": name, "index": index}))
        stated = result.provenance.invocation_index
        invocation = self._usual_invocation if stated is None else stated
        level = self._overridden.get((invocation, rule.id)) or rule.default_configuration.level
        return _Described(
            name or rule.id,
            result.level or ((level or "warning") if result.kind == "fail" else "none"),
            _text(result.message, rule, component),
        )

    def describe_notification(self, note: _Notification, invocation: int) -> _Described:
        provenance = _Provenance.model_construct(invocation_index=invocation)
        parts = {"level": note.level, "message": note.message, "rule": note.descriptor}
        return self.describe(_Result().model_copy(update=parts | {"provenance": provenance}))

    def _find(self, reference: _RuleReference) -> tuple[_Component, _Rule]:
        """Find a rule in the driver or, as for CodeQL, in an extension."""
        wanted, components = reference.tool_component, self._components
        at = wanted.index + 1 if 0 <= wanted.index < len(components) - 1 else 0
        if wanted.guid and not at:
            at = next((n for n, each in enumerate(components) if each.guid == wanted.guid), 0)
        component, name = components[at], reference.id or ""
        # An id may have one more part than its rule's, as in CA5350/md5.
        names, rules = (reference.guid or "", name, name.rpartition("/")[0]), self._rules[at]
        indexed = rules[reference.index] if 0 <= reference.index < len(rules) else None
        # Rules may share an id, so the index decides, unless it is plainly wrong.
        if indexed and indexed.id in names[1:]:
            return component, indexed
        named = next(filter(None, map(self._by_name[at].get, names)), None)
        return component, named or indexed or _Rule(id=name)


def _text(message: _Message, rule: _Rule, component: _Component) -> str:
    if message.text and not message.arguments and not _escapes_braces(message.text, component):
        return message.text
    id = message.id or ""
    shared = rule.message_strings.get(id) or component.global_message_strings.get(id, message)
    values = {f"{{{n}}}": value for n, value in enumerate(message.arguments)}
    values |= {"{{": "{", "}}": "}"}
    template = message.text or shared.text or ""
    return re.sub(r"\{\{|\}\}|\{\d+\}", lambda match: values.get(match[0], match[0]), template)


def _escapes_braces(text: str, component: _Component) -> bool:
    """The standard doubles each brace. Many producers do not, even in the code that they quote."""
    if "{{" not in text and "}}" not in text:
        return False
    has_single = re.search("[{}]", re.sub(r"\{\{|\}\}", "", text))
    return not has_single and component.program not in ("ruff", "semgrep")


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or "runs" not in document:
        return False
    is_failure = document["runs"] is None and document.get("version") == "2.1.0"
    return is_failure or isinstance(document["runs"], list)


def read(document: Any) -> Iterator[Finding | Malformed]:
    if not str(version := document.get("version", "2.1.0")).startswith("2.1"):
        raise ValueError(f"this is SARIF {version}, and wfm reads 2.1.0")
    if document["runs"] is None:
        yield Unread("runs", "the tool failed to produce any")
        return
    if not document["runs"]:
        yield Notice("runs", "the report holds no run of any tool")
    yield from unread_lists(document, ("runs",))
    for number, entry in enumerate(document["runs"], start=1):
        run = _Run.model_validate(entry)
        if run.external_property_file_references.get("results"):
            yield Unread(f"run {number}", "it keeps results in other files, which are not read")
        elif run.results is None or not all(call.execution_successful for call in run.invocations):
            yield Unread(f"run {number}", "the tool did not finish")
        for note in _notifications(run):
            if note.level in ("error", "warning"):
                kind = Unread if note.level == "error" else Notice
                said = first_line(note.message) or note.rule
                yield kind(f"run {number}", f"the tool gave this {note.level}: {said}")
        yield from convert_each(run.results or [], f"run {number}, result", _Reader(run).finding)


def _notifications(run: _Run) -> Iterator[_Described]:
    descriptors = _Rules(run, of_notifications=True)
    for number, call in enumerate(run.invocations):
        yield from (descriptors.describe_notification(note, number) for note in call.notifications)


class _Reader:
    def __init__(self, run: _Run) -> None:
        self._run = run
        self._tool = run.tool.driver.program
        self._rules = _Rules(run)
        outermost = (artifact for artifact in run.artifacts if artifact.parent_index < 0)
        self._artifacts = {self._path(artifact.location): artifact for artifact in outermost}

    def finding(self, entry: Any) -> Finding:
        result = _Result.model_validate(entry)
        about = self._rules.describe(result)
        place = (result.locations or [_Location()])[0].physical_location
        # Several fixes are alternatives.
        offered = ((self._edits(fix, place), fix.message) for fix in result.fixes or ())
        edits, fix_message = next((each for each in offered if each[0]), ((), ""))
        path = self._path(place.artifact_location) or (edits[0].path if edits else None)
        if not (path or about.message):
            raise ValueError("it has neither a message nor a location")
        artifact = self._artifacts.get(path, _Artifact())
        hashes = {name.lower(): digest.lower() for name, digest in artifact.hashes.items()}
        provenance = self._run.version_control_provenance
        finding = Finding(
            source_workflow=self._tool,
            file_path=path,
            line_start=place.region.start_line,
            line_end=place.region.end_line,
            file_hash_at_discovery=hashes.get("sha-256"),
            category=about.rule or "Other",
            severity=severity_of(about.level),
            title=first_line(about.message) or about.rule,
            description=about.message,
            fix_message=fix_message,
            edits=edits,
            is_fix_left_out=self._tool.lower() != "ruff",
            region=self._marked(path, place.region) if path else None,
            other_paths=self._undecoded(path, place.artifact_location),
            closed_as=_closed_as(result),
            scanned_revision=provenance[0].revision_id if len(provenance) == 1 else None,
        )
        if result.kind in ("review", "open"):  # The tool does not know that anything is wrong.
            finding = finding.model_copy(update={"confidence": Confidence.LOW})
        if edits and self._tool == "ruff" and (path or "").endswith(".ipynb"):
            return finding.model_copy(update={"edits": (), "why_manual": ruff.NOTEBOOK})
        return finding

    def _marked(self, path: str, region: _Region) -> Span | None:
        if not region.start_line:
            return None
        # Many producers give only the column where the code starts.
        ends = {"end_column": region.end_column or region.start_column}
        with contextlib.suppress(ValueError):
            return self._span(
                path, region if region.end_line else region.model_copy(update=ends), ""
            )
        return None

    def _undecoded(
        self, path: str | None, location: _ArtifactLocation
    ) -> tuple[tuple[str, str], ...]:
        """Some producers do not percent-encode, so a `%20` may be part of the name."""
        uri = self._uri(location) or ""
        return ((path, posixpath.normpath(uri)),) if path and "%" in uri else ()

    def _path(self, location: _ArtifactLocation) -> str | None:
        """Against the standard, `a/../b` is taken for `b`."""
        uri = self._uri(location)
        return None if uri is None else posixpath.normpath(unquote(uri, errors="surrogateescape"))

    def _uri(self, location: _ArtifactLocation) -> str | None:
        artifacts, members = self._run.artifacts, list[str]()
        if 0 <= location.index < len(artifacts):
            artifact = artifacts[location.index]
            location = artifact.location if location.uri is None else location
            # A member of an archive must not be taken for the repository's file of that name.
            while 0 <= artifact.parent_index < len(artifacts):
                if len(members) == _MAX_NESTING:
                    raise ValueError("its file is nested in itself, or too deeply")
                members.insert(0, (location.uri or "").lstrip("/"))
                artifact = artifacts[artifact.parent_index]
                location = artifact.location
        if location.uri is None:
            return None
        uri = posixpath.join(location.uri, *members)
        # An undefined base id is the repository's root. Each is used once, so a loop ends.
        bases = dict(self._run.original_uri_base_ids)
        while not re.match(r"/|[\w+]+:", uri) and location.uri_base_id in bases:
            location = bases.pop(location.uri_base_id)
            if not bases.get(location.uri_base_id or "") and posixpath.normpath(uri)[:3] == "../":
                break  # Keep the `..` that leaves the outermost base, so the path is refused.
            uri = posixpath.join(location.uri or "", uri)
        if uri.startswith("file:"):
            uri = urlsplit(uri.replace("#", "%23").replace("?", "%3F")).path
        return uri

    def _edits(self, fix: _Fix, place: _PhysicalLocation) -> tuple[Edit, ...]:
        edits = []
        for change in fix.artifact_changes:
            location, found_in = change.artifact_location, place.artifact_location
            # Some producers give the base id on the result's location only.
            if (
                location.uri is not None
                and location.uri == found_in.uri
                and not location.uri_base_id
            ):
                location = found_in
            if (path := self._path(location)) is None:
                raise ValueError("its fix names no file")
            context = place if path == self._path(found_in) else _PhysicalLocation()
            edits += [self._edit(path, replacement, context) for replacement in change.replacements]
        return tuple(edits)

    def _edit(self, path: str, change: _Replacement, place: _PhysicalLocation) -> Edit:
        region, inserted = change.deleted_region, change.inserted_content
        span = self._span(path, region, inserted.text or "")
        if inserted.text is None and inserted.binary is not None:
            return Edit(path, inserted.binary, span)
        new = inserted.text or ""
        quotes = (self._quote(span, r) for r in (region, place.context_region, place.region))
        quote = next(filter(None, quotes), None)
        if self._tool == "semgrep" and isinstance(span, Lines):
            # semgrep inserts the whole fixed lines, yet deletes only the match.
            if quote is None:
                span = replace(span, start_column=1, end_column=None)
            elif new.startswith(quote.before) and new[len(quote.before) :].endswith(quote.after):
                new = new.removeprefix(quote.before).removesuffix(quote.after)
        return Edit(path, new, span, quote, loses_line_ends=_is_whole_lines(region, new))

    def _span(self, path: str, region: _Region, inserted: str) -> Span:
        counting = self._counting(path)
        if region.start_line is not None:
            first, last = region.start_line, region.end_line or region.start_line
            if _is_whole_lines(region, inserted):
                return Lines(counting, first, 1, last + 1, 1)
            return Lines(counting, first, region.start_column or 1, last, region.end_column)
        if region.char_offset >= 0:
            return Offsets(counting, region.char_offset, region.char_offset + region.char_length)
        if region.byte_offset >= 0:
            return Offsets(BYTES, region.byte_offset, region.byte_offset + region.byte_length)
        raise ValueError("its fix has a region with no position")

    def _counting(self, path: str) -> PositionUnits:
        run = self._run
        if run.column_kind is None and self._tool in ("ruff", "semgrep"):
            return ruff.COUNTING if self._tool == "ruff" else BYTES
        artifact = self._artifacts.get(path)
        encoding = (artifact.encoding if artifact else None) or run.default_encoding
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f'its file has the unknown encoding "{encoding}"') from None
        return PositionUnits(
            "codepoint" if run.column_kind == "unicodeCodePoints" else "utf16",
            newlines=run.newline_sequences,
            encoding=codecs.lookup(encoding).name,
        )

    def _quote(self, span: Span, region: _Region) -> Quote | None:
        """What the snippet of `region` shows of the text that `span` deletes."""
        text = region.snippet.text
        if not text or span.counting.encoding != "utf-8":
            return None
        if region.start_line is None or not isinstance(span, Lines):
            same = self._spans_equal(span, region)
            return Quote(text) if same else None
        first, indent = region.start_line, (region.start_column or 1) - 1
        if self._tool == "semgrep" or _runs_past(text, region):
            return quote_within(text, first, span)  # Many producers quote whole lines.
        # The standard's snippet is the region exactly, so pad it out to its column.
        quote = quote_within(" " * indent + text, first, span)
        if quote is None or len(quote.before) < indent:
            return None
        whole = region.start_column is None and region.end_column is None
        return replace(quote, before=quote.before[indent:], whole_lines=whole)

    @staticmethod
    def _spans_equal(span: Span, region: _Region) -> bool:
        if isinstance(span, Lines):
            return False
        if span.counting == BYTES:
            return (region.byte_offset, region.byte_length) == (span.start, span.end - span.start)
        return (region.char_offset, region.char_length) == (span.start, span.end - span.start)


def _is_whole_lines(region: _Region, inserted: str) -> bool:
    """Whether a region is meant to include its line ends, as in ktlint but not the standard."""
    by_line = region.start_line is not None and not (region.start_column or region.end_column)
    return by_line and inserted.endswith("\n")


def _runs_past(snippet: str, region: _Region) -> bool:
    """Whether a snippet is longer than its region, in UTF-16 units and in code points alike."""
    if region.end_column is None:
        return False
    lines = snippet.split("\n")
    if region.end_line in (None, region.start_line):
        return len(snippet) > region.end_column - (region.start_column or 1)
    return len(lines[-1]) > region.end_column - 1


def _closed_as(result: _Result) -> str | None:
    if result.baseline_state == "absent":
        return "absent"
    return result.kind if result.kind in ("pass", "notApplicable", "informational") else None
