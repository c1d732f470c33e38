"""One Markdown file, parsed.

The parser knows what is a link but not where it stands. So whatever looks like the start of a
destination is first tagged with its offset, and the tags that come out in links tell their places.
"""

import bisect
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.helpers import parseLinkDestination
from markdown_it.token import Token

_TAG = re.compile("\ufdd0(\\d+)\ufdd1")  # Noncharacters, which Unicode keeps for such uses.
_BEFORE_DESTINATION = re.compile(
    r"\][(:][ \t]*+(?:\r?\n[ \t>]*+(?=[\w./-]*[./]\w))?<?+(?=[^\s)])|\b(?:href|src)=[\"']"
)
_RELATION_LINE = re.compile(r"^[*_> -]*(?:Related|Parent)(?: [Ss]pecs?)?[*_]*:.*", re.MULTILINE)
_RELATED_PATH = re.compile(r"(?<=[\s,`])[\w./-]+\.md\b(?!`?\])")
_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*\r?\n(?=[\w#]).*?\n\1[ \t]*\r?$", re.S | re.M)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HTML_LINK = re.compile(rf"\b(?:href|src)=[\"']{_TAG.pattern}([^\"'\n]*)")
_HTML_ANCHOR = re.compile(r"\s(?:id|name)=[\"']?([^\"'\s>]+)")
_HTML_HEADING = re.compile(r"<h[1-6][^<>]*>(.{1,500}?)</h[1-6]>", re.DOTALL)
_STATED_ANCHOR = re.compile(r"\{:? *#([\w.:-]++)[^{}]*\}")
_STATUS = re.compile(
    r"^[*_>|# -]*status[*_]*(?: ?[:=|]|[ \t]*\r?\n)\W{0,20}([a-z]+)", re.MULTILINE | re.IGNORECASE
)
_HEADER_LINES = 30


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url  # Percent-encoding would garble the tags.


_PARSER = _Parser("commonmark").enable(["table", "strikethrough"])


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
class Document:
    text: str
    front_matter: str
    title: str
    stated_status: str
    anchors: frozenset[str]
    links: list[Link]
    prose: str
    """What a reader sees, less code blocks and HTML."""

    @property
    def lines(self) -> int:
        return self.text.count("\n") + (self.text[-1:] not in ("", "\n"))


def parse(saved: str) -> Document:
    text = re.sub(r"\r(?!\n)", "\n", saved)  # It keeps every offset.
    front_matter = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    tokens = _PARSER.parse(_tagged(text, skip=len(front_matter)))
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
    return Document(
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
        if part.type in ("link_open", "image"):
            url = str(part.attrGet("href") or part.attrGet("src") or "")
            if tag := _TAG.match(url):
                start = int(tag[1])
                bracketed = text[start - 1] == "<"
                end = parseLinkDestination(text, start - bracketed, len(text)).pos - bracketed
                yield start, max(start, end), "markdown", _TAG.sub("", url)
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
    shown = (
        " " if part.type.endswith("break") else part.content
        for part in inline.children or ()
        if part.type in ("text", "code_inline", "softbreak", "hardbreak")
    )
    return _TAG.sub("", "".join(shown))


def _slugs(headings: list[str]) -> set[str]:
    """As GitHub makes them: punctuation is dropped, each space is a hyphen, and repeats count."""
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
