"""Flattens findings that an agent has grouped, as by file, domain or severity.

A group is an object with a list of findings, or a key above one. Its findings inherit its file,
severity, category and status. Whatever else it says becomes their field `group`.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from wfm.findings.formats.base import (
    LIST_NAMES,
    is_finding_under,
    names_closed_findings,
    severity_in,
    snake_case,
    unread_lists,
)
from wfm.findings.model import Malformed

Entry = dict[str, Any]

_MAX_DEPTH = 12
_FILE_KEYS = ("file_path", "file", "path", "filename")
_SEVERITY_KEYS = ("severity", "priority", "level")
_SYNONYMS = (_SEVERITY_KEYS, ("category", "rule", "rule_id", "type", "kind"), ("confidence",))
_STATUS_KEYS = ("status", "verdict", "state", "resolution")
_FINDING_KEYS = ("title", "line", "line_start", "location", "current_code")
_MEMBERS = (*LIST_NAMES, "items", "entries", "results")
_OWN_PARTS = ("location", "locations", "files", "related", "evidence", "references", "notes")
_FILE_NAME = re.compile(r"[^\s:]*\w\.[A-Za-z]\w{0,9}(?:[:#, ].*)?|(?:\S*/)?(?:Make|Docker)file")
_NOT_FINDINGS = re.compile(
    r"(?:^|_)(?:strengths?|positives?|good|praise|passed|ok|clean|un(?:confirmed|verified|certain)"
    r"|speculative|dropped|discarded|disputed|withdrawn|previous|examples?|errors)$"
)


def has_findings(value: Any) -> bool:
    return _holds_findings(value, "", 0)


def flatten(value: Any, fix_keys: Collection[str]) -> Iterator[tuple[str, Any] | Malformed]:
    """Each finding in a list or a whole report, with its place, and what was left unread."""
    walk = _Walk(fix_keys)
    if isinstance(value, dict):
        return walk.group(value, "", {}, 0)
    return walk.items(value, "", "", {}, 0)


class _Walk:
    def __init__(self, fix_keys: Collection[str]) -> None:
        self._fix_keys = fix_keys

    def items(
        self, items: list[Any], name: str, place: str, above: Entry, depth: int
    ) -> Iterator[tuple[str, Any] | Malformed]:
        for number, item in enumerate(items, start=1):
            here = f"{place}finding {number}"
            if isinstance(item, str) and name:
                yield here, _inheriting({"title": item}, above)
            elif not isinstance(item, dict):
                yield here, item
            elif not (lists := self._lists(item, depth)):
                yield here, _inheriting(item, above)
            else:
                if any(item[key] and snake_case(key) in self._fix_keys for key in item):
                    yield here, _inheriting({k: item[k] for k in item if k not in lists}, above)
                yield from self.group(item, f"{place}group {number}, ", above, depth + 1)

    def group(
        self, group: Entry, place: str, above: Entry, depth: int
    ) -> Iterator[tuple[str, Any] | Malformed]:
        lists = self._lists(group, depth, is_group=True)
        own = {snake_case(key): value for key, value in group.items() if key not in lists}
        shared = _shared(own, above) if depth else above
        read = []
        for key in lists:
            name, value = snake_case(key), group[key]
            if names_closed_findings(name) or _NOT_FINDINGS.search(name):
                continue
            read.append(name)
            below, here = _keyed(key, shared), f'{place}"{key}", '
            if isinstance(value, list):
                yield from self.items(value, name, here, below, depth + 1)
            elif is_finding_under(name, value) and not self._lists(value, depth):
                yield f'{place}"{key}"', _inheriting(value, below)
            else:
                yield from self.group(value, here, below, depth + 1)
        yield from unread_lists(group, [*read, *([] if depth else ["errors"])], place)

    def _lists(self, entry: Entry, depth: int, *, is_group: bool = False) -> list[str]:
        """The keys under which an object holds findings."""
        names = {key: snake_case(key) for key in entry}
        stated = set(names.values()) & {*_FINDING_KEYS, *_SEVERITY_KEYS, *self._fix_keys}
        is_finding = bool(stated) and not is_group

        def is_list(name: str, value: Any) -> bool:
            if name in LIST_NAMES and isinstance(value, list):
                return not is_finding or any(isinstance(item, dict) for item in value)
            if name in self._fix_keys or (name in _OWN_PARTS and is_finding_under("", entry)):
                return is_group and not depth and _holds_findings(value, name, depth)
            return (name in _MEMBERS or not is_finding) and _holds_findings(value, name, depth)

        return [key for key, name in names.items() if is_list(name, entry[key])]


def _holds_findings(value: Any, name: str, depth: int) -> bool:
    if depth > _MAX_DEPTH:
        return False
    if isinstance(value, list):
        return any(_holds_findings(item, name, depth + 1) for item in value)
    if not isinstance(value, dict):
        return False
    is_listed = depth and is_finding_under(
        "findings" if _FILE_NAME.fullmatch(name) else name, value
    )
    return bool(is_listed) or any(
        _holds_findings(part, snake_case(key), depth + 1)
        or (snake_case(key) in LIST_NAMES and _is_file_with_sentences(value, part))
        for key, part in value.items()
    )


def _is_file_with_sentences(group: Entry, part: Any) -> bool:
    return isinstance(part, list) and any(key in group for key in _FILE_KEYS)


def _shared(own: Entry, above: Entry) -> Entry:
    """What a group's own fields tell of each finding in it."""
    shared, rest = dict(above), {}
    for key, value in own.items():
        synonyms = next((names for names in (_FILE_KEYS, *_SYNONYMS) if key in names), None)
        if synonyms and isinstance(value, str):
            shared[synonyms[0]] = value
        elif key in _STATUS_KEYS or value is True:  # A flag such as `false_positive`.
            shared[key] = value
        elif value:
            rest[key] = value
    return shared | ({"group": [*above.get("group", ()), rest]} if rest else {})


def _keyed(key: str, above: Entry) -> Entry:
    """What the key above a list tells of each finding in it."""
    if _FILE_NAME.fullmatch(key):
        return above | {"file_path": key}
    first, *others = snake_case(key).split("_")
    if severity_in(first.removesuffix("s")) and set(others) <= {*LIST_NAMES, *_SEVERITY_KEYS}:
        return above | {"severity": first.removesuffix("s")}
    return above if key == "findings" else above | {"group": [*above.get("group", ()), key]}


def _inheriting(entry: Entry, above: Entry) -> Entry:
    if not above:
        return entry
    given = {snake_case(key): value for key, value in entry.items() if value is not None}
    stated = {names[0] for names in (_FILE_KEYS, *_SYNONYMS) if given.keys() & names}
    match given.get("location"):
        case str(place) if _FILE_NAME.fullmatch(place):
            stated.add("file_path")
        case dict(place) if place.keys() & _FILE_KEYS:
            stated.add("file_path")
    return {key: value for key, value in above.items() if key not in stated} | given
