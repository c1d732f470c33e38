"""Checks a finding that an agent reports against the code."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from wfm import markdown
from wfm.engine.findings import Entry, Ledger
from wfm.findings.dedupe import DuplicateIndex, Identity
from wfm.findings.edits import quotes
from wfm.findings.edits.positions import Quote
from wfm.findings.formats import agent
from wfm.findings.formats.base import severity_of
from wfm.findings.model import Malformed
from wfm.text import did_you_mean, one_line
from wfm.workflows.contract.model import category_key

_ID_KEYS = ("id", "finding_id")


def locate(finding: Entry, root: Path) -> Entry:
    """Set a finding's lines to where its quote is. Raises `ValueError` if it is not there."""
    path = finding["file_path"].replace("\\", "/")
    file = (root / path).resolve()
    if not file.is_relative_to(root) or not file.is_file():
        raise ValueError(f"{path} is not a file of the repository")
    data, line = file.read_bytes(), finding.get("line_start")
    finding = finding | {"file_path": file.relative_to(root).as_posix()}
    if not (code := markdown.unfenced(finding.get("current_code", ""))).strip():
        if line and line > (length := data.count(b"\n") + 1):
            raise ValueError(f"{path} has {length} lines, and line_start is {line}")
        return finding | {"line_start": line or 1}
    try:
        start, end, _ = quotes.replacement(data, Quote(code, line=line), "\0")
    except quotes.RepeatedError as error:
        raise ValueError(f"{error}: quote more of it, or give its exact line_start") from None
    except quotes.StaleError:
        there = data.split(b"\n")[line - 1 : line] if line else []
        actual = (
            f"; line {line} is `{one_line(there[0].decode(errors='replace'), 100)}`"
            if there
            else ""
        )
        raise ValueError(f"its current_code is not in {path}{actual}") from None
    first, last = (data.count(b"\n", 0, at) + 1 for at in (start, max(end - 1, start)))
    return finding | {"line_start": first, "line_end": last}


def read_finding(given: Entry, categories: Mapping[str, str], ledger: Ledger, root: Path) -> Entry:
    """Validate a new finding, or a revision of the one whose id it has."""
    id = next((value for key, value in given.items() if key.lower() in _ID_KEYS and value), "")
    earlier = ledger.findings.get(str(id).strip().upper())
    return _validate(_fill_in(given, earlier) if earlier else given, categories, root)


def _fill_in(revision: Entry, earlier: Entry) -> Entry:
    """Fill in the fields that a revision omits. A null is omitted too, but withdraws the fix."""
    try:
        replaced = agent.stated_fields(revision) - {"id"}
    except ValidationError:
        return revision  # `read_finding` reports the error.
    if revision.get("suggested_fix", "") is None:
        replaced.add("suggested_fix")
    if "line_start" in replaced:
        replaced.add("line_end")
    given = {key: v for key, v in revision.items() if v is not None and key.lower() not in _ID_KEYS}
    return given | {key: value for key, value in earlier.items() if key not in replaced}


def _validate(given: Entry, categories: Mapping[str, str], root: Path) -> Entry:
    finding = agent.read_one(given)
    if isinstance(finding, Malformed):
        raise ValueError(finding.problem)
    if not finding.file_path:
        raise ValueError("it needs a file_path")
    entry = finding.model_dump(mode="json", exclude_none=True, exclude={"source_workflow"})
    if categories:
        spelt = {category_key(name): name for name in categories}
        if not (category := spelt.get(category_key(finding.category))):
            hint = did_you_mean(finding.category, categories)
            raise ValueError(f'unknown category "{finding.category}"; {hint}')
        entry["category"] = category
        if not {key.lower() for key in given} & {"severity", "priority", "level"}:
            entry["severity"] = severity_of(categories[category]).value
    kept = {key: value for key, value in entry.items() if value or key == "suggested_fix"}
    return locate(kept, root)


def without_repeats(
    findings: list[Entry], as_given: list[Entry], ledger: Ledger, root: Path
) -> list[Entry]:
    """Drop the findings that an earlier round or another role has already reported."""

    known = DuplicateIndex[Entry]()
    for entry in reversed(list(ledger.findings.values())) if findings else ():
        with contextlib.suppress(ValueError):  # Its code may have moved, or gone.
            known.add(_identity(locate(entry, root)), entry)
    fresh = {}
    for finding, given in zip(findings, as_given, strict=True):
        identity = _identity(finding)
        twin = next(known.find(identity), None)
        if finding.get("id") in ledger.findings or not twin:
            fresh[identity.exact_key] = finding
        elif twin["state"] == "NEEDS_REVISION":
            revised = _fill_in(given, twin) | {"category": twin["category"]}
            fresh[identity.exact_key] = _validate(revised, {}, root)
    return list(fresh.values())


def _identity(finding: Entry) -> Identity:
    """Leaves out the fix, since a repeat may revise it."""
    return Identity.from_record(finding, finding.get("current_code") or finding["title"])
