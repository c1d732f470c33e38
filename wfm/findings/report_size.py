"""Counts the findings of a report in little memory, so that too many are refused before parsing.

Parsed JSON takes six times the memory of its text. This pass keeps only a count of each object.
"""

import contextlib
import functools
import json
import re
from typing import Any

from wfm import readers
from wfm.findings.formats.base import LIST_NAMES, is_finding_under, snake_case

_MARKS_IN_TEXT = ("\ndiff --git ", "\n@@ -", " DiagnosticName: ")
"""What begins a file and a hunk of a diff, and a diagnostic of clang-tidy."""
_JSON_START = re.compile(r"(?m)^(?:\xef\xbb\xbf)?(?=\{|\[\s*+[{/])")
_LIST_NAMES = {*LIST_NAMES, "results", "messages"}
_OTHER_FINDING_KEYS = {"posn", "spans"}


def has_more_findings_than(limit: int, data: bytes) -> bool:
    """Repeats count. Those of a Markdown audit do not, as it has a small limit of its own."""
    encoding = json.detect_encoding(data)
    # Latin-1 keeps the structure, whereas one emoji would make each character take four bytes.
    text = data.decode("latin-1" if encoding.startswith("utf-8") else encoding, "replace")
    if any(text.count(mark) > limit for mark in _MARKS_IN_TEXT):
        return True
    if text.count("{") <= limit:
        return False
    with contextlib.suppress(ValueError, RecursionError):  # Reading it will name the mistake.
        with contextlib.suppress(json.JSONDecodeError):
            return _exceeds(limit, text)
        return _exceeds(limit, readers.blank_trailing_commas(readers.blank_json_comments(text)))
    return False


def _exceeds(limit: int, text: str) -> bool:
    """Whether the JSON values that begin a line hold more than `limit` findings."""
    decoder, total, position = json.JSONDecoder(object_hook=_counted), 0, 0
    while total <= limit and (start := _JSON_START.search(text, position)):
        value, position = decoder.raw_decode(text, start.end())
        total += _count(value, other=isinstance(value, list))
    return total > limit


def _counted(members: dict[str, Any]) -> tuple[int] | None:
    """Replace an object with its number of findings, in a type that JSON does not have."""
    lists, is_finding = _shape(tuple(members))
    if listed := [members[key] for key in lists if isinstance(members[key], list)]:
        return (_count(listed, other=1),)
    if is_finding:
        return (1,)
    inside = sum(_count(each) for each in members.values() if isinstance(each, tuple | list))
    return (inside,) if inside else None


def _count(value: Any, other: int = 0) -> int:
    """`other` is what an object counts whose keys do not show it to be a finding."""
    if isinstance(value, list):
        return sum(_count(each, other) for each in value)
    return value[0] if isinstance(value, tuple) else other * (value is None)


@functools.lru_cache(maxsize=1024)
def _shape(keys: tuple[str, ...]) -> tuple[list[str], bool]:
    """The keys that may list findings, and whether the keys are those of a finding."""
    is_tools = not _OTHER_FINDING_KEYS.isdisjoint(keys)
    lists = [key for key in keys if snake_case(key) in _LIST_NAMES]
    return lists, is_tools or is_finding_under("", dict.fromkeys(keys))
