"""What the readers of all formats share."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from wfm.findings.model import Confidence, Edit, Finding, Malformed, Notice, Severity, Unread
from wfm.text import count, one_line

_SEVERITIES = {
    word: severity
    for severity, words in {
        Severity.CRITICAL: "critical blocker blocking fatal p0",
        Severity.HIGH: "high error major important p1",
        Severity.MEDIUM: "medium moderate warning warn p2",
        Severity.LOW: "low minor nit nitpick trivial info hint remark note "
        "help none suggestion style p3 p4",
    }.items()
    for word in words.split()
}
_CLOSED = re.compile(
    r"\W*+(?:is.|already.)?(?:false.?positive|fixed|resolved|done|closed|won.?t.?fix|dismissed"
    r"|rejected|invalid|refuted|duplicate|acknowledged|deferred|ignored?|suppress(?:ed)?|muted|waived"
    r"|silenced|skip(?:ped)?|excluded|baselined|accepted.?risk|risk.?accepted|by.?design"
    r"|not.?(?:an?.?(?:bug|issue)|applicable))(?:[\s.!*]*$| ?[(:]| (?:-|of|in|by) )"
)
_ANNOTATIONS = ("extra", "properties", "metadata", "triage")
_STATUS_KEYS = {"status", "state", "lifecycle", "verdict", "resolution", "disposition"}
_STATUS_KEYS |= {"triage", "triage_state", "triage_status"}
_SUPPRESSION_KEYS = {"suppressed", "is_suppressed", "suppression", "suppressions", "ignored"}
_SUPPRESSION_KEYS |= {"is_ignored", "suppression_states", "suppressed_by", "nolint", "noqa"}
_ERROR_KEYS = ("error", "errors", "truncated", "incomplete")
_YES = ("true", "yes", "y", "1")
_NO = ("", "false", "no", "n", "0", "none", "null", "n/a")
_OTHER_FIX_KEYS = {"suggestions", "suggested_fixes", "fixes", "edits", "replacements", "fix_regex"}
_OTHER_FIX_KEYS |= {"autofix", "fixed_code", "proposed_fix", "remediation"}
LIST_NAMES = {"findings", "actionable_findings", "issues", "bugs", "problems", "violations"}
LIST_NAMES |= {"vulnerabilities", "diagnostics", "defects", "gaps"}
_TEXT_KEYS = {"title", "summary", "description", "detail", "message", "issue", "problem", "text"}
_TEXT_KEYS |= {"body", "comment", "suggested_fix", "patch", "check_id", "messages"}
_DETAIL_KEYS = {"file", "file_path", "path", "filename", "location", "locations", "line", "pos"}
_DETAIL_KEYS |= {"severity", "priority", "suggested_fix", "patch", "suggestion", "fix"}


class TooLargeError(ValueError):
    """A report is past a limit of its format."""


def normalize_word(word: str | None) -> str:
    """Lower-case a word, and replace the full-width letters of an East Asian keyboard."""
    return unicodedata.normalize("NFKC", word or "").strip().lower()


@functools.lru_cache
def severity_of(word: str | None) -> Severity:
    """The severity that a tool's word means. An unknown word counts as MEDIUM."""
    return severity_in(word) or Severity.MEDIUM


def severity_in(text: str | None) -> Severity | None:
    words = re.findall(r"\w+", normalize_word(text))
    return next((_SEVERITIES[w] for w in words if w in _SEVERITIES), None)


def as_lines(document: Any) -> Any:
    """The entries of JSON lines. A file with one line was parsed as a single object."""
    return [document] if isinstance(document, dict) else document


def any_has(entries: Any, *keys: str) -> bool:
    """Whether any entry has all the keys. The first entry alone could be malformed."""
    return isinstance(entries, list) and any(
        isinstance(entry, dict) and all(key in entry for key in keys) for entry in entries
    )


def convert_each(
    entries: Iterable[Any], label: str, convert: Callable[[Any], Finding | None]
) -> Iterator[Finding | Malformed]:
    """Convert the entries one by one, so that a malformed one does not stop the rest."""
    for number, entry in enumerate(entries, start=1):
        yield from convert_entry(f"{label} {number}", entry, convert)


def convert_entry(
    place: str, entry: Any, convert: Callable[[Any], Finding | None]
) -> Iterator[Finding | Malformed]:
    try:
        if finding := convert(entry):
            yield _with_marks(finding, entry)
    except ValueError as error:
        yield Malformed(place, describe(error))


def without_repeats(entries: Iterable[Finding | Malformed]) -> Iterator[Finding | Malformed]:
    seen: set[Finding] = set()
    for entry in entries:
        if isinstance(entry, Malformed) or entry not in seen:
            yield entry
        if isinstance(entry, Finding):
            seen.add(entry)


def first_of(alternatives: Sequence[tuple[str, Sequence[Edit]]]) -> dict[str, Any]:
    """A finding's fields for the first of a tool's fixes, each a description and its edits."""
    if not (offered := [fix for fix in alternatives if fix[1]]):
        return {}
    description, edits = offered[0]
    # Of several, only the author knows the right one.
    doubt = {"confidence": Confidence.LOW} if offered[1:] else {}
    return {"description": description, "fix_message": description, "edits": tuple(edits), **doubt}


def _with_marks(finding: Finding, entry: dict[str, Any]) -> Finding:
    """Apply the status and fix keys that triage tools and converters add to any format."""
    for part in (entry, *(entry.get(name) for name in _ANNOTATIONS)):
        for key, value in part.items() if isinstance(part, dict) else ():
            if not value or finding.closed_as:
                continue
            if word := _closed_as(snake_case(key), value):
                finding = finding.model_copy(update={"closed_as": word})
            elif snake_case(key) in _OTHER_FIX_KEYS and not _says_why(finding):
                why = f'wfm cannot read a fix from its "{key}"'
                finding = finding.model_copy(update={"why_manual": why})
    return finding


def _says_why(finding: Finding) -> bool:
    """Whether the reader has found a fix, or a reason why there is none."""
    return bool(finding.edits) or "why_manual" in finding.model_fields_set


def _closed_as(key: str, value: Any) -> str | None:
    if key in _STATUS_KEYS:
        return value.strip() if isinstance(value, str) and _is_closed(value) else None
    if key not in _SUPPRESSION_KEYS and not _is_closed(key):
        return None
    if isinstance(value, list | dict):
        given = value if isinstance(value, list) else [value]
        is_set = key in _SUPPRESSION_KEYS and any(map(_is_in_force, given))
    else:  # "fixed" may also hold the fixed code, and "suppressed" the reason.
        word = normalize_word(str(value))
        is_set = word in _YES or (key in _SUPPRESSION_KEYS and word not in _NO)
    word = "suppressed" if key in _SUPPRESSION_KEYS else key.removeprefix("is_").replace("_", " ")
    return word if is_set else None


def _is_in_force(suppression: Any) -> bool:
    """Whether a suppression applies. In SARIF one may be rejected or under review."""
    if not isinstance(suppression, dict):
        return bool(suppression)
    state = suppression.get("status") or suppression.get("state")
    is_off = any(suppression.get(key) is False for key in ("suppressed", "active", "value"))
    return not is_off and snake_case(str(state)) not in ("rejected", "under_review")


@functools.lru_cache(maxsize=1024)
def _is_closed(word: str) -> bool:
    return bool(_CLOSED.match(normalize_word(word)))


@functools.lru_cache(maxsize=1024)
def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", key.strip()).lower()


def unread_lists(document: Any, read: Container[str], place: str = "") -> Iterator[Malformed]:
    """Report the findings that an object holds under keys other than those in `read`."""
    for key, value in document.items() if isinstance(document, dict) else ():
        name = snake_case(key)
        if name in read or not (found := _findings_in(value, name)):
            continue
        if names_closed_findings(name):
            yield Notice(f'{place}"{key}"', f"skipped {count(found, 'finding')}")
        else:
            yield Unread(f'{place}"{key}"', f"wfm does not read the {count(found, 'finding')} here")


def names_closed_findings(name: str) -> bool:
    """Whether a key such as `false_positives` is for findings that need no more work."""
    return _is_closed(name.removesuffix("_findings").removesuffix("_issues").removesuffix("s"))


def is_finding_under(name: str, entry: dict[str, Any]) -> bool:
    """Whether an object in an unknown part of a report, under the key `name`, is a finding."""
    keys = set(map(snake_case, entry))
    return bool(keys & _TEXT_KEYS and (keys & _DETAIL_KEYS or name in LIST_NAMES))


def _findings_in(value: Any, name: str) -> int:
    total, pending = 0, [(value, name)]
    while pending:
        value, name = pending.pop()
        if isinstance(value, list):
            pending += [(item, name) for item in value]
        elif isinstance(value, dict):
            if is_finding_under(name, value):
                total += 1
            else:
                pending += [
                    (v, snake_case(k)) for k, v in value.items() if isinstance(v, list | dict)
                ]
        else:
            total += bool(value) and isinstance(value, str) and name in LIST_NAMES
    return total


def reported_errors(document: dict[str, Any]) -> Iterator[Malformed]:
    """The errors that a tool reports about itself, beside its findings."""
    for key, value in document.items():
        is_a_count = isinstance(value, int) and not isinstance(value, bool)
        if snake_case(key) in _ERROR_KEYS and value and not is_a_count:
            yield Unread(f'"{key}"', f"the report may be incomplete: {one_line(str(value), 200)}")


def describe(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors(include_input=False)[0]
    what = "expected an object" if problem["type"] == "model_type" else problem["msg"]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), what]))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()
