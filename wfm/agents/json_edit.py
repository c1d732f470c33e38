"""Edits to JSON text that keep every other character, comments included.

`json` does all the reading, on a copy whose comments are blanks, so offsets hold for both.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from wfm.readers import blank_json_comments

Keys = tuple[str | int, ...]

_NEXT_TOKEN = re.compile(r"[^ \t\r\n,:]")
_SPACE = " \t\r\n"


def newline_of(text: str | None) -> str:
    return "\r\n" if text and "\r\n" in text else "\n"


@dataclass(frozen=True)
class _Span:
    start: int
    """Where its key starts, if it has one."""
    value: int
    end: int


class JsonText:
    """A JSON document to edit in place. Raises `json.JSONDecodeError` for invalid text."""

    def __init__(self, text: str) -> None:
        self._newline = newline_of(text)
        self._load(text)
        first = re.search(r'^([ \t]*)"', self._plain, re.MULTILINE)
        self._indent = first[1] if first else "  "

    def get(self, *keys: str | int) -> Any:
        value = self._value
        try:
            for key in keys:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def line(self, *keys: str | int) -> int:
        return self.text.count("\n", 0, self._find(keys).start) + 1

    def put(self, keys: Keys, value: Any) -> None:
        """Set a member or an item, and make the objects that lead to it."""
        parent = self.get(*keys[:-1])
        if parent is None:
            self.put(keys[:-1], {keys[-1]: value})
        elif isinstance(parent, dict) and keys[-1] not in parent:
            self._add(keys[:-1], f"{json.dumps(keys[-1])}: ", value)
        elif self.get(*keys) != value:
            span = self._find(keys)
            margin = self._margin(span.start) if self._opens_line(span.start) else None
            self._splice((span.value, span.end, self._render(value, margin)))

    def append(self, keys: Keys, value: Any) -> None:
        if self.get(*keys) is None:
            self.put(keys, [value])
        else:
            self._add(keys, "", value)

    def remove(self, keys: Keys) -> None:
        """Remove a member or an item, with the comma and the space that adding it brought."""
        parent, span = self._find(keys[:-1]), self._find(keys)
        before, after = self.text[: span.start], self.text[span.end :]
        if not (before[parent.value + 1 :] + after[: parent.end - 1 - span.end]).strip():
            self._splice((parent.value + 1, parent.end - 1, ""))
            return
        following = len(self._plain) - len(self._plain[span.end :].lstrip())
        preceding = len(self._plain[: span.start].rstrip()) - 1
        commas = [at for at in (following, preceding) if self._plain[at] == ","][:1]
        start = len(before.rstrip(_SPACE))
        if self._opens_line(span.start) and not re.match(r",?[ \t]*\r?\n", after):
            # What follows on its line must not end up in a comment, or on the line above.
            in_comment = blank_json_comments(before[:start] + "x").endswith(" ")
            start = span.start if in_comment or after.startswith(",") else start
        self._splice((start, span.end, ""), *((at, at + 1, "") for at in commas))

    def prune(self, keys: Keys) -> None:
        """Remove what is empty, from `keys` upwards. What holds a comment is not empty."""
        while keys and self.get(*keys) in ({}, []):
            span = self._find(keys)
            if self.text[span.value + 1 : span.end - 1].strip():
                return
            self.remove(keys)
            keys = keys[:-1]

    def _add(self, keys: Keys, label: str, value: Any) -> None:
        parent = self._find(keys)
        last = max(self._children(parent).values(), key=lambda span: span.end, default=None)
        close = parent.end - 1
        tail = len(self.text[:close].rstrip(_SPACE))
        if last and "\n" not in self.text[parent.value : close]:
            self._splice((last.end, last.end, f", {label}{self._render(value, None)}"))
            return
        outer = self._margin(parent.value)
        follows_last = last and self._opens_line(last.start)
        margin = self._margin(last.start) if last and follows_last else outer + self._indent
        item = self._newline + margin + label + self._render(value, margin)
        if last:
            self._splice((last.end, last.end, ","), (tail, tail, item))
        else:
            self._splice((tail, close, item + self._newline + outer))

    def _render(self, value: Any, margin: str | None) -> str:
        text = json.dumps(value, indent=None if margin is None else self._indent)
        return text.replace("\n", self._newline + (margin or ""))

    def _line_before(self, at: int) -> str:
        return self.text[self.text.rfind("\n", 0, at) + 1 : at]

    def _opens_line(self, at: int) -> bool:
        return not self._line_before(at).strip()

    def _margin(self, at: int) -> str:
        line = self._line_before(at)
        return line[: len(line) - len(line.lstrip())]

    def _find(self, keys: Keys) -> _Span:
        start = self._token(0)
        span = _Span(start, start, len(self._plain.rstrip()))
        for key in keys:
            span = self._children(span)[key]
        return span

    def _children(self, parent: _Span) -> dict[str | int, _Span]:
        """The spans by key or index. The last of two equal keys wins, as it does for the agents."""
        decode = json.JSONDecoder().raw_decode
        children: dict[str | int, _Span] = {}
        at = parent.value + 1
        while (start := self._token(at)) < parent.end - 1:
            key, at = decode(self._plain, start) if self._plain[parent.value] == "{" else (None, at)
            value = self._token(at)
            at = decode(self._plain, value)[1]
            children[len(children) if key is None else key] = _Span(start, value, at)
        return children

    def _token(self, at: int) -> int:
        found = _NEXT_TOKEN.search(self._plain, at)
        return found.start() if found else len(self._plain)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
            text = text[:start] + new + text[end:]
        self._load(text)

    def _load(self, text: str) -> None:
        self.text = text
        self._plain = blank_json_comments(text)
        self._value = json.loads(self._plain)
