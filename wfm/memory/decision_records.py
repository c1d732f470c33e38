"""Reads a decision record's status, as Nygard's template, MADR and adr-tools write it."""

import posixpath
import re
from collections.abc import Collection
from urllib.parse import unquote

# A field's line, in front matter, a list or a table; or the lines under a heading.
_STATUS = re.compile(
    r"^[-*_|> \t]*status[*_ \t]*[:|](.*)|^#+[ \t]+status\b(.*(?:\n(?!#).*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_WITHDRAWN = re.compile(
    r"^[^\w\n]*(?:super[sc]eded|deprecated|rejected|withdrawn|obsolete|replaced)\b(?! in part).*",
    re.IGNORECASE | re.MULTILINE,
)
_PROPOSED = re.compile(r"\W*(?:proposed|draft)\b", re.IGNORECASE)
_FILE = re.compile(r"[^\s()\[\]<>\"'`]+\.md")
_NUMBER = re.compile(r"\bby\W+(?:[A-Za-z]+[- ]?)?(\d{1,9})\b")


def is_withdrawn(text: str) -> bool:
    """Whether the status says that the decision no longer holds, or was never taken."""
    return bool(_withdrawal(text))


def is_in_force(text: str) -> bool:
    """Whether the decision has been taken and still holds. One without a status does."""
    return not (is_withdrawn(text) or _PROPOSED.match(_status(text)))


def successor(path: str, text: str, records: Collection[str]) -> str | None:
    """The one of `records` that the status names as its replacement, by a link or a number."""
    status, folder = _withdrawal(text), posixpath.dirname(path)
    named = [posixpath.normpath(f"{folder}/{unquote(name)}") for name in _FILE.findall(status)]
    if number := _NUMBER.search(status):
        numbered = re.compile(rf"{re.escape(folder)}/[^\d/]*0*{int(number[1])}\D[^/]*")
        named += filter(numbered.fullmatch, records)
    return next((other for other in named if other in records and other != path), None)


def _withdrawal(text: str) -> str:
    return found[0] if (found := _WITHDRAWN.search(_status(text))) else ""


def _status(text: str) -> str:
    return (found[1] or found[2] or "") if (found := _STATUS.search(text)) else ""
