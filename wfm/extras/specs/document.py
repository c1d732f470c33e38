"""Parses one specification: its title, status, anchors and links.

The parser knows what is a link but not where it is. So anything that looks like the start of a
destination is first tagged with its offset, and the tags that end up in links give their places.
"""

import bisect
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it.token import Token

from wfm import markdown

_TAG = re.compile("\ufdd0(\\d+)\ufdd1")  # Noncharacters, which Unicode keeps for such uses.
_BEFORE_DESTINATION = re.compile(
    r"\][(:][ \t]*+(?:\r?\n[ \t>]*+(?=[\w./-]*[./]\w))?<?+(?=[^\s)])|\b(?:href|src)=[\"']"
)
_RELATION_LINE = re.compile(r"^[*_> -]*(?:Related|Parent)(?: [Ss]pecs?)?[*_]*:.*", re.MULTILINE)
_RELATED_PATH = re.compile(r"(?<=[\s,`])[\w./-]+\.md\b(?!`?\])")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HTML_LINK = re.compile(rf"\b(?:href|src)=[\"']{_TAG.pattern}([^\"'\n]*)")
_HTML_ANCHOR = re.compile(r"\s(?:id|name)=[\"']?([^\"'\s>]+)")
_HTML_HEADING = re.compile(r"<h[1-6][^<>]*>(.{1,500}?)</h[1-6]>", re.DOTALL)
_STATED_ANCHOR = re.compile(r"\{:? *#([\w.:-]++)[^{}]*\}")
_STATUS = re.compile(
    r"^[*_>|# -]*status[*_]*(?: ?[:=|]|[ \t]*\r?\n)\W{0,20}([a-z]+)", re.MULTILINE | re.IGNORECASE
)
_HEADER_LINES = 30


@dataclass(frozen=True)
class Link:
    kind: Literal["markdown", "html", "relation"]
    """A relation is a bare path after `Related:` or `Parent:`."""
    target: str
    line: int
    start: int
    end: int
    """The destination's range in the text. For a reference, that is in its definition."""


@dataclass(frozen=True)
class SpecDocument:
    text: str
    front_matter: str
    title: str
    stated_status: str
    anchors: frozenset[str]
    links: list[Link]
    prose: str
    """The visible text, without code blocks and HTML."""

    @property
    def lines(self) -> int:
        return self.text.count("\n") + (self.text[-1:] not in ("", "\n"))


def parse(saved: str) -> SpecDocument:
    text = re.sub(r"\r(?!\n)", "\n", saved)  # It keeps every offset.
    front_matter = text[: matter.body_start] if (matter := markdown.front_matter(text)) else ""
    tokens = markdown.parse(_tagged(text, skip=len(front_matter)), gfm=True)
    parts = [part for token in tokens for part in token.children or [token]]
    markup = _HTML_COMMENT.sub("", "".join(p.content for p in parts if p.type.startswith("html")))
    headings = [_visible(tokens[n + 1]) for n, t in enumerate(tokens) if t.type == "heading_open"]
    headings += [
        html.unescape(re.sub(r"<[^<>]*>", "", inner)).strip()
        for inner in _HTML_HEADING.findall(markup)
    ]
    prose = "\n".join(_visible(token) for token in tokens if token.type == "inline")
    named = _HTML_ANCHOR.findall(markup) + _STATED_ANCHOR.findall(prose)
    title = re.search(r"^title ?[:=] *[\"']?(.*[^\"'\s])", front_matter, re.M | re.I)
    status = _STATUS.search("\n".join(text.split("\n", _HEADER_LINES)[:_HEADER_LINES]))
    breaks = [match.start() for match in re.finditer("\n", text)]
    links = [
        Link(kind, target, bisect.bisect_left(breaks, start) + 1, start, end)
        for start, end, kind, target in sorted(set(_destinations(text, parts, markup)))
    ]
    return SpecDocument(
        text=saved,
        front_matter=front_matter,
        title=title[1] if title else next(iter(headings), "").strip(),
        stated_status=status[1].lower() if status else "",
        anchors=frozenset([*_slugs(headings), *map(str.lower, named)]),
        links=links,
        prose=prose,
    )


def _tagged(text: str, skip: int) -> str:
    # Both keep every offset. A footnote would pass for a link's definition.
    text = re.sub(r"(?m)^\[\^", "(^", text.replace("\ufdd0", "\ufffd"))
    offsets = {match.end() for match in _BEFORE_DESTINATION.finditer(text, skip)}
    for line in _RELATION_LINE.finditer(text, skip):
        if not re.search(r"\((?:future|planned)\)", line[0], re.IGNORECASE):
            offsets.update(path.start() for path in _RELATED_PATH.finditer(text, *line.span()))
    pieces = []
    for offset in sorted(offsets):
        pieces += [text[skip:offset], f"\ufdd0{offset}\ufdd1"]
        skip = offset
    return "".join([*pieces, text[skip:]])


def _destinations(
    text: str, parts: list[Token], markup: str
) -> Iterator[tuple[int, int, Literal["markdown", "html", "relation"], str]]:
    for part in parts:
        if (url := markdown.link_destination(part)) and (tag := _TAG.match(url)):
            start = int(tag[1])
            yield start, markdown.link_destination_end(text, start), "markdown", _TAG.sub("", url)
        elif part.type in ("text", "code_inline"):
            for tag in _TAG.finditer(part.content):
                start = int(tag[1])
                on_relation_line = _RELATION_LINE.match(text, text.rfind("\n", 0, start) + 1)
                if on_relation_line and (path := _RELATED_PATH.match(text, start)):
                    yield start, path.end(), "relation", path[0]
    for offset, url in _HTML_LINK.findall(markup):
        written = _TAG.sub("", url)
        yield int(offset), int(offset) + len(written), "html", html.unescape(written)


def _visible(inline: Token) -> str:
    return _TAG.sub("", markdown.visible_text(inline))


def _slugs(headings: list[str]) -> set[str]:
    """The headings' anchors as GitHub makes them: no punctuation, hyphens, numbered repeats."""
    slugs: set[str] = set()
    repeats: Counter[str] = Counter()
    for heading in headings:
        kept = (c for c in heading.lower() if c in " -_" or unicodedata.category(c)[0] in "LMN")
        slug = plain = "".join(kept).replace(" ", "-")
        while slug in slugs:
            repeats[plain] += 1
            slug = f"{plain}-{repeats[plain]}"
        slugs.add(slug)
    return slugs
