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
_STATED_ANCHOR = re.compile(r"\{(?::|/\*)?(?:[^{}#\n]{0,200} )?(?:#|id=[\"']?)([\w.:/-]++)[^{}]*\}")
_COMMENT_ANCHOR = re.compile(r"^#.*<!-- *(?:\{ *)?#([\w.:-]+)[ }]*-->", re.MULTILINE)
_MYST_LABEL = re.compile(r"^[ \t>*-]*\(([^()\n]+)\)=[ \t\r]*$", re.MULTILINE)
# Inside an admonition, a tab or a component, where CommonMark sees code or HTML.
_NESTED_HEADING = re.compile(r"^[ \t>]*(?:#{1,6}[ \t]*+(?!#)(.+)|===[+!]? +\"(.+)\")", re.MULTILINE)
# Attributes, a role's name, an icon, a tag, and a link's destination.
_HEADING_EXTRAS = re.compile(r"\{[^{}]*\}|:[a-z][\w+-]*:|<[^<>]*>|(?<=\])\([^()]*\)")
_INCLUDE = re.compile(
    r"(?:-8<-+|\{\{ ?#include|\{include\}|\.\. (?:md)?include::|@include:|\{!>?|\bimport \w+ from"
    r"|\{%-?\s*include[\w-]*)\s*[\"']?([@\w./-]+\.(?:mdx?|rst|markdown))\b"
)
_GENERATED_PART = re.compile(
    r"^[ \t]*(?:::: (?!(?:tip|info|note|warning|danger|caution|details|raw)\b)\w[.\w]*[ \t\r]*$"
    r"|::: mkdocs-|-+8<-+[ \t\r]*$|\{[{%].*[%}]\}[ \t\r]*$|\{%"
    r"|<[A-Z]\w*(?:\s[^<>]*)?/>|<!-- *cmdrun)",
    re.MULTILINE,
)
_GENERATING_DIRECTIVE = re.compile(
    r"^[ \t]*[`:]{3,} ?\{(?:eval-rst|auto|doxygen|\w+:\w|click|argparse)", re.M
)
_GENERATED_FILE = re.compile(
    r"\bthis (?:file|page|document) (?:is|was|has been) (?:auto(?:matically)?[- ]?)?generated"
    r"|\bcode generated .* do not edit|@generated"
    r"|<!--\W{0,20}(?:auto-?)?generated (?:file|by|from|with)",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r"^[*_>|# -]*status[*_]*(?: ?[:=|]|[ \t]*\r?\n)\W{0,20}([a-z]+)", re.MULTILINE | re.IGNORECASE
)
_HEADER_LINES = 30
_NOTICE_LINES = 5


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
    """Those of its headings as GitHub makes them, and those that it states in any syntax."""
    site_anchors: frozenset[str]
    """`anchors`, and those that only a site generator would make."""
    stated_ids: frozenset[str]
    """Attributes such as `{#id}`."""
    labels: frozenset[str]
    """MyST's `(label)=`."""
    includes: list[str]
    """The documents that it includes, as they are written."""
    is_extended: bool
    """A generator adds content of its own to the page, such as an API's reference."""
    is_generated: bool
    """It says that a program writes it."""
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
    body = text[len(front_matter) :].strip("\n").split("\n")
    depths = markdown.fence_depths(body)
    unfenced = "\n".join(line for line, depth in zip(body, depths, strict=True) if not depth)
    # A directive of MyST is a fenced block, and may hold labels.
    labels = frozenset(label.strip().lower() for label in _MYST_LABEL.findall(text))
    ids = frozenset(
        map(str.lower, _STATED_ANCHOR.findall(prose) + _COMMENT_ANCHOR.findall(unfenced))
    )
    anchors = ids.union(labels, _slugs(headings), map(str.lower, _HTML_ANCHOR.findall(markup)))
    includes = _INCLUDE.findall(text)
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
        anchors=anchors,
        site_anchors=anchors | _site_anchors(unfenced, headings, title[1] if title else ""),
        stated_ids=ids,
        labels=labels,
        includes=includes,
        is_extended=_is_extended(text, unfenced) or not (prose or includes),
        is_generated=bool(_GENERATED_FILE.search("\n".join([front_matter, *body[:_NOTICE_LINES]]))),
        links=links,
        prose=prose,
    )


def _site_anchors(unfenced: str, headings: list[str], title: str) -> set[str]:
    nested = [heading or tab for heading, tab in _NESTED_HEADING.findall(unfenced)]
    slugs = _slugs([title])
    for found in (headings, nested):
        # A stated id replaces the one made from the text.
        slugs |= _slugs([_HEADING_EXTRAS.sub("", h) for h in found if not _STATED_ANCHOR.search(h)])
    visible = _HTML_COMMENT.sub("", unfenced)
    stated = _STATED_ANCHOR.findall(visible) + _HTML_ANCHOR.findall(visible)
    return slugs.union(map(str.lower, stated))


def _is_extended(text: str, unfenced: str) -> bool:
    rest = "\n".join(line for line in unfenced.split("\n") if not _INCLUDE.search(line))
    return bool(_GENERATED_PART.search(rest) or _GENERATING_DIRECTIVE.search(text))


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
