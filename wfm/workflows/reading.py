"""Splits a workflow file into its front matter and its prompts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from wfm.errors import InputError
from wfm.store import yamlfile
from wfm.store.yamlfile import Location
from wfm.wording import with_lf

FRONT_MATTER = re.compile(r"\A\s*^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    text: str
    path: str
    line: int
    """Of the text's first line."""


@dataclass
class Draft:
    """A workflow before it is judged. Adapters and skills change it in place."""

    front: Any
    place: Callable[[Location], str]
    """`FILE:LINE` of a location in `front`."""
    prompts: dict[str, Prompt] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    """Said when a run starts."""


def read_text(file: Path, shown: str) -> str:
    if not file.is_file():
        raise InputError(f"{shown}: no such file", "check the path")
    with file.open("rb") as stream:
        return decode(stream.read(yamlfile.MAX_BYTES + 1), shown)


def decode(data: bytes, shown: str) -> str:
    if len(data) > yamlfile.MAX_BYTES:
        raise InputError(f"{shown}: larger than 1 MiB", "is this the right file?")
    try:
        return with_lf(data).decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{shown}: {error}", "save it as UTF-8") from None


def has_front_matter(text: str) -> bool:
    """Whether the file is meant to run, unlike a process that is written as prose."""
    if matter := FRONT_MATTER.match(text):  # It may be a site generator's, and the rest prose.
        return bool(re.search(r"(?mi)^(?:phases|steps) *:(?! *\d)|[-\[{] *id *:", matter[1]))
    is_opened = text.lstrip().startswith("---")
    keys = r"phases|kind|steps" if is_opened else r"phases(?=\s*:\s*\n\s*- id *:)"
    return bool(re.search(rf"(?mi)^(?:{keys}) *:|\A\s*---\s*\n(?:.+\n)*?\s*- id *:", text))


def parse(text: str, path: str) -> Draft:
    if not (matter := FRONT_MATTER.match(text)):
        raise InputError(
            f"{path}:1: there is no front matter",
            "begin the file with a `---` line, then its name and phases, then another `---`",
        )
    # Blank lines in place of the opening, so that YAML counts lines as the file does.
    document = yamlfile.load("\n" * text.count("\n", 0, matter.start(1)) + matter[1], path)
    body = "\n" * text.count("\n", 0, matter.end()) + text[matter.end() :]
    return Draft(document.value, document.place, _sections(body, path))


def _sections(body: str, path: str) -> dict[str, Prompt]:
    lines, tokens = body.split("\n"), MarkdownIt().disable("inline").parse(body)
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
