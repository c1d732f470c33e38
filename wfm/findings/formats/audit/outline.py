"""An audit's structure: nested sections, each a series of labelled fields such as `**File:**`."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from wfm import markdown
from wfm.findings.formats.audit.places import is_only_a_place
from wfm.text import without_colour

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

ITEM = markdown.LABEL + 1
"""The level of a list's item or a table's row."""
_MARKERS = re.compile(r"\A\s*+(?:[-*+]|#{1,6}|\d{1,3}[.)])\s++")
NUMBER = re.compile(
    r"\W{0,8}(?:(?P<id>[A-Z]{1,8}-?\d{1,4}(?:\.\d+|[a-z])?)"
    r"(?=[\]*]*(?:[.:)]| [-\u2013\u2014(\[])|\]|\*|$)"
    r"|(?P<dashed>[A-Z]{1,8}-\d{1,4})\b|\d{1,3}(?:\.\d{1,3})*[a-z]?(?=[.:) ])"
    r"|(?:(?i:issue|bug|finding|problem|fix|change) #?|[A-Z]{3,12} #)\d{1,3}(?:\.\d+)?)"
    r"[\]*.:)· \u2013\u2014-]*"
)
"""How a finding's title may begin: `3.`, `SEC-01:` or `Bug 2`."""


class Kind(enum.Enum):
    """What a field holds. Each value is a pattern of its labels, in lower case."""

    PLACE = (
        r"(?:(?:affected|source|target) )?(?:files?|locations?|paths?)(?: \w+ modify| affected)?"
        r"|file s|file lines?|where"
    )
    LINES = r"lines?(?: s| numbers?| range)?"
    PROBLEM = r"(?:the )?(?:issue|problem|bug|finding|description|details?|concern|observation)"
    BEFORE = (
        r"(?:before|current|old|original|existing|problem(?:atic)?|vulnerable|buggy|bad|wrong)"
        r"(?: (?:code|implementation|fix|version))?|code(?: snippet| before)?|(?:change )?from"
        r"|replace|find"
    )
    AFTER = (
        r"(?:after|new|fixed|corrected|correct|improved|updated|good|proposed)"
        r"(?: (?:code|implementation|version))?|(?:suggested|recommended) code|after fix"
        r"|code after|should be|(?:change )?to|(?:replace )?with|replacement"
    )
    FIX = (
        r"(?:(?:the|suggested|recommended|proposed|required|minimal|quick) )?"
        r"(?:fix|change|solution|remediation|recommendations?|suggestion|patch|diff|mitigation)"
        r"(?: required| suggestion)?|suggested|recommended|how to fix"
    )
    SEVERITY = r"severity|priority"
    CONFIDENCE = r"confidence"
    CATEGORY = r"category|type|rule"
    STATUS = r"status|verdict"
    ID = r"id"
    OTHER = r"(?!)"
    TEXT = r"(?!)(?#unlabelled)"


_ONE_LINE = (Kind.PLACE, Kind.LINES, Kind.SEVERITY, Kind.CONFIDENCE, Kind.CATEGORY, Kind.STATUS)
_LABEL = re.compile(
    r"[^\w*`\[]{0,6}(?:(?:\*\*|__)(?P<bold>[^*]{1,120}?)"
    r"(?:[:\uff1a](?:\*\*|__)|(?:\*\*|__) ?[:\uff1a]"
    r"|(?:\*\*|__)$)|(?P<plain>[A-Za-z][^:`*]{1,40}):(?!\S))\s*(?P<value>.*)"
)
_NEXT_LABEL = re.compile(r"(?<=\S)[ |·]{1,5}(?=\*\*([\w ]{2,20})(?::\*\*|\*\*:))")
_PART_OF_A_FINDING = re.compile(
    r"impact|evidence|why\b.*|root cause|risk|explanation|references?|repro\w*|steps to reproduce"
    r"|(?:attack|failure|exploit) scenario|fix applied|proof of concept"
    r"|verification|(?:option|step) \w\b.*"
)


class Code(NamedTuple):
    language: str
    text: str


@dataclass
class Section:
    title: str
    level: int
    line: int
    blocks: list["str | Code | list[Section]"] = field(default_factory=list)
    """Lines of text, code blocks, and lists or tables."""
    children: list["Section"] = field(default_factory=list)


@dataclass
class Field:
    kind: Kind
    label: str
    content: list[str | Code]

    @property
    def prose(self) -> str:
        return "\n".join(part for part in self.content if isinstance(part, str)).strip()

    @property
    def codes(self) -> list[Code]:
        return [part for part in self.content if isinstance(part, Code)]


def _with_plain_markup(text: str) -> str:
    """Pasted text has colour codes and no-break spaces, which hide a list item or a heading."""
    if "\xa0" not in text and "\x1b" not in text:
        return text
    lines = text.split("\n")
    return "\n".join(
        line if depth else _MARKERS.sub(lambda m: m[0].replace("\xa0", " "), without_colour(line))
        for line, depth in zip(lines, markdown.fence_depths(lines), strict=True)
    )


def parse(text: str) -> Section:
    """The tree of sections. A heading such as `#### Fix` becomes a label in the section above."""
    from markdown_it.tree import SyntaxTreeNode

    matter = markdown.front_matter(text)
    body = (
        "\n" * text.count("\n", 0, matter.body_start) + text[matter.body_start :]
        if matter
        else text
    )
    body = _with_plain_markup(body)
    path = [root := Section("", 0, 1)]
    for node in SyntaxTreeNode(markdown.parse(body, inline=False, html=False, gfm=True)).children:
        line, blocks = node.map[0] + 1 if node.map else 0, list(_blocks(node))
        first = blocks[0] if blocks and isinstance(blocks[0], str) else ""
        if node.type == "heading":
            title, level, blocks = first, int(node.tag[1]), []
        elif (bold := re.match(r"\W{0,4}\*\*(.+?)\*\*\W*(.*)", first)) and NUMBER.match(bold[1]):
            title, level, blocks = bold[1], markdown.LABEL, [*filter(None, [bold[2]]), *blocks[1:]]
        else:
            path[-1].blocks += blocks
            continue
        if 0 < path[-1].level < level and (label := _as_label(title, path[-1])):
            path[-1].blocks += [label, *blocks]
            continue
        while path[-1].level >= level:
            path.pop()
        path[-1].children.append(section := Section(title, level, line, blocks))
        path.append(section)
    return root


def has_id(title: str) -> bool:
    """Whether a title begins as only a finding's does: `SEC-01` or `Bug 2`, not `2.` or `P1`."""
    number = NUMBER.match(title)
    return bool(
        number and re.search("[A-Za-z]", number[0]) and not re.search(r"\bP\d\b", number[0])
    )


def kind_of(label: str) -> Kind:
    name = markdown.title_of(label)
    return next((kind for kind in Kind if re.fullmatch(kind.value, name)), Kind.OTHER)


def labelled(line: str) -> Field | None:
    """The field that a line begins, if it does."""
    if not (match := _LABEL.fullmatch(line)):
        return None
    kind = kind_of(label := match["bold"] or match["plain"])
    if kind is Kind.OTHER and not match["bold"]:
        return None
    if not label.isascii() and kind is Kind.OTHER and is_only_a_place(match["value"]):
        kind = Kind.PLACE  # The word for "file" in another language.
    return Field(kind, label, [match["value"]] if match["value"] else [])


def is_list_of_fields(items: list[Section]) -> bool:
    """Whether a list gives the fields of one finding, and not a finding in each item."""
    starts = (item.blocks[0] for item in items if item.blocks and not item.title)
    found = (labelled(start) for start in starts if isinstance(start, str))
    return any(each and each.kind is not Kind.OTHER for each in found)


def fields(section: Section, *, with_lists: bool = True) -> list[Field]:
    """Without lists, only those that give fields are read."""
    found = [Field(Kind.TEXT, "", [])]
    for part in _parts(section, with_lists):
        if isinstance(part, str) and (begun := labelled(part)):
            found.append(begun)
        elif found[-1].kind in _ONE_LINE and (found[-1].content or isinstance(part, Code)):
            if isinstance(part, str) and part.startswith("- ") and found[-1].prose.startswith("- "):
                found[-1].content.append(part)
            else:
                found.append(Field(Kind.TEXT, "", [part]))
        else:
            found[-1].content.append(part)
    return [each for each in found if each.content or each.label]


def _parts(section: Section, with_lists: bool) -> Iterator[str | Code]:
    for block in section.blocks:
        if not isinstance(block, list):
            yield block
        elif (are_fields := is_list_of_fields(block)) or with_lists:
            for item in block:
                parts = list(_parts(item, with_lists=True))
                if are_fields:
                    yield from parts
                else:  # The dash marks the start of an item.
                    yield from (
                        f"- {p}" if not n and isinstance(p, str) else p for n, p in enumerate(parts)
                    )


def _as_label(title: str, parent: Section) -> str | None:
    """A subheading as a label, unless it begins a list of findings, as `Recommendations` does."""
    name, _, value = title.replace("**", "").partition(": ")
    kind, words = kind_of(name), markdown.title_of(name)
    if parent.level == 1:
        return None
    if has_id(parent.title) and not NUMBER.match(title) and not (value and kind is Kind.PROBLEM):
        return f"**{name.rstrip(':')}:** {value}".strip()
    if words == "recommendations" or (
        kind is Kind.OTHER and not _PART_OF_A_FINDING.fullmatch(words)
    ):
        return None
    if value and kind not in (*_ONE_LINE[1:], Kind.OTHER):
        return None  # A title, such as "Bug: it leaks" or "File: a.py".
    return f"**{name.rstrip(':')}:** {value}".strip()


def _blocks(node: "SyntaxTreeNode") -> Iterator[str | Code | list[Section]]:
    if node.type == "inline":
        for line in node.content.split("\n"):
            yield from _split_at_labels(line.strip())
    elif node.type in ("fence", "code_block"):
        yield Code(node.info.strip().lower(), node.content)
    elif node.type in ("bullet_list", "ordered_list"):
        yield [
            _item(item, [b for part in item.children for b in _blocks(part)])
            for item in node.children
        ]
    elif node.type == "table":
        yield from _table(node)
    else:
        for child in node.children:
            yield from _blocks(child)


def _split_at_labels(line: str) -> Iterator[str]:
    start = 0
    for found in _NEXT_LABEL.finditer(line):
        if kind_of(found[1]) is not Kind.OTHER and re.search(r"\w", line[start : found.start()]):
            yield line[start : found.start()]
            start = found.end()
    yield line[start:]


def _item(node: "SyntaxTreeNode", blocks: list[str | Code | list[Section]]) -> Section:
    return Section("", ITEM, node.map[0] + 1 if node.map else 0, blocks)


def _table(table: "SyntaxTreeNode") -> Iterator[str | list[Section]]:
    """A row's cells are its fields. A table of names and values gives its section's fields."""
    nodes = [row for part in table.children for row in part.children]
    header, *rows = ([cell.children[0].content for cell in row.children] for row in nodes)
    if len(header) == 2 and any(kind_of(row[0]) is not Kind.OTHER for row in rows):
        yield from (f"**{name.strip('*: ')}:** {value}" for name, value in rows)
        return
    names = [name.strip("*: ").replace("#", "ID") or "ID" for name in header]
    kinds = [
        Kind.PROBLEM if name.lower() in ("title", "summary") else kind_of(name) for name in names
    ]
    titled = kinds.index(Kind.PROBLEM) if Kind.PROBLEM in kinds else None
    items = []
    for node, row in zip(nodes[1:], rows, strict=True):
        cells = zip(names, row, strict=True)
        items.append(_item(node, [f"**{name}:** {cell}" for name, cell in cells if cell]))
        items[-1].title = (row[titled] if titled is not None else "") or " | ".join(row)
    yield items
