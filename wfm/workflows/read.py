"""Splits a workflow file into its front matter and its prompts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wfm import markdown, readers, yamlfile
from wfm.errors import InputError
from wfm.yamlfile import MAX_BYTES, Location

MAX_LINES = 20_000


@dataclass(frozen=True)
class Prompt:
    text: str
    path: str
    line: int
    """The number of the text's first line."""


@dataclass
class Draft:
    """A workflow before validation. Adapters and skills change it in place."""

    front: Any
    place: Callable[[Location], str]
    """`FILE:LINE` of a location in `front`."""
    prompts: dict[str, Prompt] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    """Messages to show when a run starts."""


def read_text(file: Path, shown: str) -> str:
    if not file.is_file():
        raise InputError(f"{shown}: no such file", "check the path")
    return decode(readers.read_file_prefix(file, MAX_BYTES), shown)


def decode(data: bytes, shown: str) -> str:
    readers.check_size(len(data), MAX_BYTES, shown)
    text = readers.decode_strict(data, shown)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{shown}: more than {MAX_LINES:,} lines", "is this the right file?")
    return text


def has_front_matter(text: str) -> bool:
    """Whether the file is meant to run, unlike a process that is written as prose."""
    if matter := markdown.front_matter(text, expected=True):
        # It may be a site generator's, and the rest prose.
        return bool(re.search(r"(?mi)^(?:phases|steps) *:(?! *\d)|[-\[{] *id *:", matter.source))
    if not (opened := re.match(r"\s*+---\s*+", text)):
        return bool(re.search(r"(?mi)^phases *:[ \t]*\n\s*- id *:", text))
    first_lines = text[opened.end() :].partition("\n\n")[0]
    has_id = re.search(r"(?mi)^[ \t]*- id *:", first_lines)
    return bool(has_id or re.search(r"(?mi)^(?:phases|kind|steps) *:", text))


def parse(text: str, path: str) -> Draft:
    if not (matter := markdown.front_matter(text, expected=True)):
        raise InputError(
            f"{path}:1: there is no front matter",
            "begin the file with a `---` line, then its name and phases, then another `---`",
        )
    # Blank lines in place of the opening, so that YAML counts lines as the file does.
    document = yamlfile.load("\n" * text.count("\n", 0, matter.start) + matter.source, path)
    document.require_readable()
    body = "\n" * text.count("\n", 0, matter.body_start) + text[matter.body_start :]
    return Draft(document.value, document.place, _sections(body, path))


def _sections(body: str, path: str) -> dict[str, Prompt]:
    lines, tokens = body.split("\n"), markdown.parse(body, inline=False)
    headings = [
        (token.map[0], tokens[at + 1].content.strip("` ").lower())
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.markup == "##" and token.map and not token.level
    ]
    prompts: dict[str, Prompt] = {}
    ends = [start for start, _ in headings[1:]] + [len(lines)]
    for (start, name), end in zip(headings, ends, strict=False):
        if name in prompts:
            raise InputError(f'{path}:{start + 1}: "## {name}" is given twice', "merge the two")
        prompts[name] = Prompt("\n".join(lines[start + 1 : end]), path, start + 2)
    return prompts
