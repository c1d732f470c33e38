"""Reads a drawing of a directory tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.markdown import Line

_ENTRY = re.compile(r"(?P<lead>[\s│├└─┣┗┃━┬╰|`+\\-]*+)(?:[📁📂📄] *)?(?P<name>[^\s#]+)(?P<rest>.*)")
_BRANCH = re.compile(r"[├└┣┗╰]|[|`+\\]--")


class Entry(NamedTuple):
    line: int
    start: int
    folder: str
    """The names above it, each with a slash after it."""
    name: str
    """A directory's ends in a slash only if the drawing's does."""
    remark: str


def read_drawing(lines: list[Line]) -> list[Entry]:
    """The entries, if the block has branches or indents names under a directory."""
    entries = list(_entries(lines))
    has_branches = any(_BRANCH.search(line.text) for line in lines)
    folders = {entry.name for entry in entries if entry.name.endswith("/")}
    is_indented = any(entry.folder in folders for entry in entries)
    return entries if has_branches or is_indented else []


def _entries(lines: list[Line]) -> Iterator[Entry]:
    above: list[tuple[int, str]] = []
    for line in lines:
        if match := _ENTRY.fullmatch(line.text):
            depth, name = match.end("lead"), match["name"]
            above = [each for each in above if each[0] < depth]
            folder = above[-1][1] if above else ""
            yield Entry(line.number, match.start("name"), folder, name, match["rest"])
            above.append((depth, f"{folder}{name.rstrip('/')}/"))
