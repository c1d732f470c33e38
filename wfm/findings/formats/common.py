"""What the readers of all formats share."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from wfm.findings.model import Finding, Malformed, Severity

_SEVERITIES = {
    word: severity
    for severity, words in {
        Severity.CRITICAL: "critical blocker blocking fatal p0",
        Severity.HIGH: "high error major important p1",
        Severity.MEDIUM: "medium moderate warning warn p2",
        Severity.LOW: "low minor nit nitpick trivial info note help none suggestion style p3 p4",
    }.items()
    for word in words.split()
}


def plain(word: str | None) -> str:
    """In lower case, and not in the full-width letters of an East Asian keyboard."""
    return unicodedata.normalize("NFKC", word or "").strip().lower()


@functools.lru_cache
def severity_of(word: str | None) -> Severity:
    """A word that says nothing of severity counts as MEDIUM."""
    words = re.findall(r"\w+", plain(word))
    return next((_SEVERITIES[w] for w in words if w in _SEVERITIES), Severity.MEDIUM)


def as_lines(document: Any) -> Any:
    """JSON lines with a single line are parsed as that line's object."""
    return [document] if isinstance(document, dict) else document


def any_has(entries: Any, *keys: str) -> bool:
    """Any, because the first entry may be the malformed one."""
    return isinstance(entries, list) and any(
        isinstance(entry, dict) and all(key in entry for key in keys) for entry in entries
    )


def each(
    entries: Iterable[Any], label: str, convert: Callable[[Any], Finding | None]
) -> Iterator[Finding | Malformed]:
    """Convert the entries one by one, so that a malformed one does not stop the rest."""
    for number, entry in enumerate(entries, start=1):
        try:
            if finding := convert(entry):
                yield finding
        except ValueError as error:
            yield Malformed(f"{label} {number}", describe(error))


def describe(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors(include_input=False)[0]
    what = "expected an object" if problem["type"] == "model_type" else problem["msg"]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), what]))


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()
