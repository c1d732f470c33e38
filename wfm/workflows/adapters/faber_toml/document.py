"""Reads the TOML, and finds the line of each value, which `tomllib` does not tell."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wfm.errors import InputError
from wfm.store import links
from wfm.store.yamlfile import Location
from wfm.workflows.reading import read_text

NAME = ".faber.config.toml"

# `tomllib` takes quadratic time and memory over the parts of a key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){40}""")
_TOKEN = re.compile(
    r"""
      \#.* | \n | [][{}=,]
    | \"\"\"(?:\\[\s\S]|[^\\])*?"{3,5} | '''[\s\S]*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
    | [^][{}=,\#"'\n]+
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Document:
    text: str
    value: dict[str, Any]

    def place(self, location: Location) -> str:
        """Of the value, or else of the nearest one around it."""
        paths = (tuple(location[:depth]) for depth in range(len(location), 0, -1))
        return f"{NAME}:{next((self._lines[path] for path in paths if path in self._lines), 1)}"

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        return _Scanner(self.text).scan()


def read(root: Path) -> Document:
    text = read_text(links.readable(root, NAME), NAME)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise InputError(f"{NAME}:{line}: nested more than 40 deep", "is this the right file?")
    try:
        return Document(text, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        problem, _, where = str(error).rpartition(" (at ")
        line = (
            int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(text.splitlines())
        )
        hint = "put text in quotes, close each bracket, and give each key and table once"
        raise InputError(f"{NAME}:{line}: this is not TOML: {problem}", hint) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{NAME}:1: nested too deeply, or a number is too long", "is this the right file?"
        ) from None


class _Scanner:
    """For text that is known to be valid."""

    def __init__(self, text: str) -> None:
        self._tokens: list[tuple[str, int]] = []
        self._lines: dict[tuple[str | int, ...], int] = {}
        line = 1
        for token in _TOKEN.findall(text):
            if (token.strip() or token == "\n") and not token.startswith("#"):
                self._tokens.append((token, line))
            line += token.count("\n")
        self._tokens = [*self._tokens, ("\n", line)][::-1]

    def scan(self) -> dict[tuple[str | int, ...], int]:
        table: tuple[str | int, ...] = ()
        lengths: Counter[tuple[str | int, ...]] = Counter()
        while self._skip("\n"):
            if self._next != "[":
                self._pair(table)
                continue
            line = self._tokens.pop()[1]
            is_array, table = self._next == "[", ()
            self._skip("[")
            for key in (keys := self._keys("]"))[:-1]:
                table = (*table, key)
                table = (*table, lengths[table] - 1) if lengths[table] else table
            table = (*table, keys[-1])
            if is_array:
                lengths[table] += 1
                table = (*table, lengths[table] - 1)
            self._note(table, line)
            self._skip("]")
        return self._lines

    @property
    def _next(self) -> str:
        return self._tokens[-1][0]

    def _skip(self, *tokens: str) -> bool:
        """Whether anything is left."""
        while self._tokens and self._next in tokens:
            self._tokens.pop()
        return bool(self._tokens)

    def _keys(self, end: str) -> list[str]:
        source, keys = "", []
        while (token := self._tokens.pop()[0]) != end:
            source += token
        nested = tomllib.loads(f"{source} = 0")
        while nested:
            key, nested = nested.popitem()
            keys.append(key)
        return keys

    def _pair(self, table: tuple[str | int, ...]) -> None:
        self._value((*table, *self._keys("=")))

    def _value(self, path: tuple[str | int, ...]) -> None:
        token, line = self._tokens.pop()
        self._note(path, line)
        if closing := {"[": "]", "{": "}"}.get(token):
            at = 0
            while self._skip("\n", ",") and self._next != closing:
                self._value((*path, at)) if token == "[" else self._pair(path)
                at += 1
            self._tokens.pop()

    def _note(self, path: tuple[str | int, ...], line: int) -> None:
        for depth in range(len(path)):
            self._lines.setdefault(path[: depth + 1], line)
