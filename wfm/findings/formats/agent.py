"""`actionable_findings.json`, and the looser shapes that agents write when asked for a review."""

import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from wfm import markdown
from wfm.findings import suggestions
from wfm.findings.edits.positions import Quote
from wfm.findings.formats import diff, groups
from wfm.findings.formats.base import (
    as_text,
    convert_entry,
    first_line,
    normalize_word,
    reported_errors,
    severity_of,
    snake_case,
    unread_lists,
)
from wfm.findings.model import Confidence, Edit, Finding, Malformed

_LISTS = ("findings", "actionable_findings", "issues", "confirmed", "results")
_EXACT_KEYS = ("suggested_fix", "patch", "diff", "replacement", "new_code", "new_string")
_FIX_KEYS = (*_EXACT_KEYS, "suggestion", "fix_suggestion", "required_fix", "recommendation", "fix")
_BEFORE_AND_AFTER = ({"before", "after"}, {"old", "new"})
_PLACE = re.compile(r"(.+?)(?::L?|#L)(\d+)(?::\d+)?(?: ?[-\u2013] ?L?(\d+))?(?:[, ].*)?")
_CONFIDENCE_WORDS = {"certain": "HIGH", "confirmed": "HIGH", "likely": "MEDIUM"}


def _named(*names: str) -> Any:
    return Field(default=None, validation_alias=AliasChoices(*names))


def _words(value: Any) -> Any:
    """Agents also put a list of sentences, or a one-key object, where text is asked for."""
    parts = list(value.values()) if isinstance(value, dict) else value
    if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return value


def _snake_case(entry: dict[str, Any]) -> dict[str, Any]:
    return {snake_case(key): value for key, value in entry.items() if value is not None}


Words = Annotated[str | None, BeforeValidator(_words)]
Names = Annotated[
    list[str] | None, BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = _named("id", "finding_id")
    source_workflow: str | None = None
    source_round: str | None = None
    places: Names = _named(
        "file_path", "file", "path", "filename", "location", "files", "locations"
    )
    line: Names = _named("line_start", "line", "start_line", "line_number", "lines", "line_range")
    line_end: int | None = _named("line_end", "end_line")
    file_hash_at_discovery: str | None = None
    category: Words = _named("category", "rule", "rule_id", "type", "kind")
    severity: str | None = _named("severity", "priority", "level")
    confidence: str | None = _named("confidence", "confidence_score")
    title: Words = _named("title", "summary", "message", "issue", "problem")
    description: Words = _named("description", "detail", "details", "failure_scenario", "body")
    current_code: Words = _named("current_code", "old_code", "original_code", "old_string")
    suggested_fix: Words = _named(*_FIX_KEYS)
    blocks: Names = None
    blocked_by: Names = None
    related_files: Names = None
    verify_command: str | None = None
    expected_outcome: Words = None
    is_remark: bool = False

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        entry = _snake_case(entry)
        if isinstance(entry.get("location"), dict):
            entry = _snake_case(entry.pop("location")) | entry
        for key in _FIX_KEYS:
            if isinstance(pair := entry.get(key), dict) and pair.keys() in _BEFORE_AND_AFTER:
                old, new = sorted(pair, key=lambda name: name in ("after", "new"))
                entry |= {"current_code": pair[old], key: pair[new]}
            elif isinstance(pair, dict | list) or (pair == "" and key not in _EXACT_KEYS):
                # These are steps or remarks, even if they look like code: keep them, but not as a
                # fix.
                entry[key] = _words(pair) or None
                entry["is_remark"] = entry.get("is_remark") or bool(pair)
        return {key: value for key, value in entry.items() if value is not None}


def recognises(document: Any) -> bool:
    entries = _entries(document)
    if entries is None:
        return isinstance(document, dict) and groups.has_findings(document)
    if isinstance(document, dict) and "results" not in document:
        return True
    return not entries or any(map(is_finding, entries)) or groups.has_findings(entries)


def read(document: Any) -> Iterator[Finding | Malformed]:
    header, entries = (
        _snake_case(document) if isinstance(document, dict) else {},
        _entries(document),
    )
    name, convert = _list_name(header), functools.partial(_finding, header)
    for found in groups.flatten(document if entries is None else entries, _FIX_KEYS):
        yield from [found] if isinstance(found, Malformed) else convert_entry(*found, convert)
    if name or entries is None:
        yield from reported_errors(document)
    if name:
        yield from unread_lists(document, {name, "errors"})


def read_one(entry: Any, place: str = "finding") -> Finding | Malformed:
    """An entry that is known to be one finding, and not a group."""
    return next(convert_entry(place, entry, functools.partial(_finding, {})))


def has_list(document: dict[str, Any]) -> bool:
    return _list_name(_snake_case(document)) is not None


def stated_fields(entry: dict[str, Any]) -> set[str]:
    """The fields of `Finding` that an entry gives under any of their names, with a value."""
    parsed = _Entry.model_validate(entry)
    stated = parsed.model_fields_set - {"places", "line"}
    path, line, _ = _place(next(iter(parsed.places or ()), ""))
    return (
        stated
        | ({"file_path"} if path else set())
        | ({"line_start"} if line or parsed.line else set())
    )


def _entries(document: Any) -> list[Any] | None:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    header = _snake_case(document)
    if name := _list_name(header):
        return list(header[name])
    return [document] if is_finding(document) and header.keys() & {"file", "file_path"} else None


def _list_name(header: dict[str, Any]) -> str | None:
    names = [name for name in _LISTS if isinstance(header.get(name), list)]
    return next((name for name in names if header[name]), names[0] if names else None)


def is_finding(entry: Any) -> bool:
    telling = {"title", "summary", "description", "detail", "suggested_fix", "issue", "severity"}
    return isinstance(entry, dict) and bool(_snake_case(entry).keys() & telling)


def _finding(header: dict[str, Any], raw: Any) -> Finding:
    entry = _Entry.model_validate(raw)
    title = first_line(entry.title or entry.description or "")
    if not (title or entry.suggested_fix):
        raise ValueError("it has no title, description or fix")
    (path, line_start, line_end), *others = map(_place, entry.places or [""])
    if entry.line:
        line_start, line_end = _line_range(entry.line)
    line_end = entry.line_end or line_end
    return Finding(
        id=(entry.id or "").strip(),
        source_workflow=entry.source_workflow or str(header.get("workflow", "agent")),
        source_round=entry.source_round or str(header.get("round", "")),
        file_path=path,
        line_start=line_start,
        line_end=line_end,
        file_hash_at_discovery=entry.file_hash_at_discovery,
        category=first_line(entry.category or "") or "Other",
        severity=severity_of(entry.severity),
        title=title or f"change {path}",
        description=entry.description or "",
        current_code=entry.current_code,
        suggested_fix=entry.suggested_fix,
        blocks=_ids(entry.blocks),
        blocked_by=_ids(entry.blocked_by),
        related_files=(*(other for other, _, _ in others if other), *(entry.related_files or ())),
        verify_command=(entry.verify_command or "").strip() or None,
        expected_outcome=entry.expected_outcome or "",
        is_fix_left_out=entry.suggested_fix is None,
        other_fields=tuple(_other_fields(raw, entry)),
        **_confidence(entry.confidence),
        **_fix(entry, path, line_start, line_end),
    )


def _other_fields(raw: dict[str, Any], entry: _Entry) -> Iterator[tuple[str, str]]:
    """What `_Entry` does not take: unknown keys, and all but the first of a field's names."""
    given = _snake_case(raw)
    if isinstance(given.get("location"), dict):
        given = _snake_case(given.pop("location")) | given
    for name, field in _Entry.model_fields.items():
        alias = field.validation_alias
        names = map(str, alias.choices) if isinstance(alias, AliasChoices) else [name]
        given.pop(next((key for key in names if key in given), name), None)
    if "\n" in (entry.title or "").strip():
        given["whole_title"] = entry.title
    return ((key, as_text(value)) for key, value in given.items() if value not in ("", [], {}))


def _ids(names: list[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, names or ())))


def _place(text: str) -> tuple[str | None, int | None, int | None]:
    if match := _PLACE.fullmatch(text.strip()):
        return match[1], int(match[2]) or None, int(match[3] or 0) or None
    return text.strip() or None, None, None


def _line_range(given: list[str]) -> tuple[int | None, int | None]:
    numbers = [int(number) for number in re.findall(r"(?<![.\d])\d{1,9}", " ".join(given))]
    if not numbers and "".join(given).strip().lower() not in ("", "n/a"):
        raise ValueError(f'its line is "{given[0]}", not a number')
    return min(numbers, default=0) or None, max(numbers) if len(numbers) > 1 else None


def _confidence(given: str | None) -> dict[str, Any]:
    if not (word := normalize_word(given)):
        return {}
    if number := re.fullmatch(r"(\d+(?:\.\d+)?) ?(%?)", word):
        value = float(number[1])
        share = value / (100 if value > 10 or number[2] else 10 if value > 1 else 1)
        word = "HIGH" if share >= 0.8 else "MEDIUM" if share >= 0.5 else "LOW"
    word = re.split(r"[(:]| - ", word)[0].strip(" .*")  # As in "High (reproduced)".
    word = _CONFIDENCE_WORDS.get(word, word.upper())
    # Some other word, such as "speculative", does not justify changing code unasked.
    return {"confidence": Confidence.__members__.get(word, Confidence.LOW)}


def _fix(entry: _Entry, path: str | None, first: int | None, last: int | None) -> dict[str, Any]:
    if entry.suggested_fix is None:
        return {}
    new = markdown.unfenced(entry.suggested_fix)
    if diff.recognises(new):
        return {"edits": diff.edits_of(new), "other_paths": diff.other_paths_of(new)}
    old = markdown.unfenced(entry.current_code or "")
    if not path:
        return {"why_manual": "the finding names no file"}
    if not old.strip():
        return {"why_manual": "the suggestion does not quote the code that it would replace"}
    if "`" not in old and (inline := re.fullmatch(r"`([^`]+)`", new.strip())):
        new = inline[1]
    if entry.is_remark or suggestions.is_advice(new, old, path):
        return {"why_manual": "the suggestion reads as advice, not as code"}
    if new and old.endswith("\n") and not new.endswith("\n"):
        new += "\n"
    return {"edits": (Edit(path, new, quote=Quote(old, line=first, last_line=last)),)}
