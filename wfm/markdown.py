"""Reads Markdown: front matter, code fences, headings, sections and plain text.

markdown-it does the parsing. It is slow to import and slow per line, so it is loaded on first use,
and what a single line decides (a fence, a `#` heading) is read without it.

Fences are found first, by a rule that differs from CommonMark's. Authors nest one fenced example
in another with fences of the same length. CommonMark then ends the outer block early, and takes
the example's headings for the file's own.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LABEL = 7
"""The heading level that `outline` gives to a line that is entirely bold."""
FENCE = re.compile(r"([ \t>]*+)(`{3,}+|~{3,}+)[ \t]*+([^`]*+)")
"""Matches a whole line. The groups are the indent, the fence characters and the language."""

_MAX_OUTLINE_LINE = 4000
_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\r?\n(.*?)^(?:\1|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
_FIRST_KEY = re.compile(r"(?:\s*+#.*+)*+\s*+[\w-]++ *+[:=]")
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]++(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*]{1,120}?):?(?:\*\*|__):?[ \t]*")
_NUMBERING = re.compile(r"^\W*(?:(?:\d+|[A-Z](?=\.)|[IVX]+(?=\.))(?:\.\d+)*[.):]?\s+)?")
_CLOSED_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->\n?", re.DOTALL)
_BLOCK_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)")
_LINE_MARKUP = re.compile(r"^(?:(?:#{1,6}|>|[-*+]|\d{1,3}[.)]|\[[ xX]\])(?:\s+|$))+|<!--|-->")
_BOLD = re.compile(r"(?<![\w/*])\*\*([^\s/*][^*]*)\*\*(?![\w/])")
_RULE = re.compile(r"[-=*_|: ]*")


class FrontMatterSpan(NamedTuple):
    source: str
    """The text between the delimiters, which is at `start:end` in the file."""
    start: int
    end: int
    body_start: int
    """The offset just after the closing delimiter."""


class FencedBlock(NamedTuple):
    start: int
    end: int
    """`lines[start:end]` is the block, with its fences."""
    language: str
    is_closed: bool


class CodeBlock(NamedTuple):
    language: str
    """In lower case."""
    code: str
    is_closed: bool
    lines: range
    """The indexes of its lines in the reply, fences included."""


class Heading(NamedTuple):
    title: str
    level: int
    start: int
    end: int
    """`lines[start:end]` is the heading, with its underline if it has one."""


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    depth: int = 0
    """How many fenced blocks contain the line. A fence counts as inside its block."""


@dataclass(eq=False)
class Section:
    heading: str
    level: int
    line: int
    parent: "Section | None" = field(default=None, repr=False)
    own: list[Line] = field(default_factory=list, repr=False)
    """The lines from its heading up to the next heading."""
    children: list["Section"] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        """The heading without numbering or emphasis."""
        return _NUMBERING.sub("", self.heading[:200], count=1).strip("*_`#: ")

    @property
    def title(self) -> str:
        return title_of(self.name)

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.walk() for line in section.own]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> Iterator["Section"]:
        yield self
        yield from self.parent.lineage() if self.parent else ()


def parse(
    text: str,
    *,
    inline: bool = True,
    html: bool = True,
    gfm: bool = False,
    env: dict[str, Any] | None = None,
) -> list["Token"]:
    """markdown-it's tokens, by strict CommonMark. Link destinations stay as they are written.

    `gfm` adds tables and strikethrough. `env` receives the link definitions.
    """
    return _parser(inline, html, gfm).parse(text, env)


def front_matter(text: str, *, expected: bool = False) -> FrontMatterSpan | None:
    """The YAML or TOML block at the top of a file.

    Unless it is `expected`, it must begin with a key: prose can stand between two rules too.
    """
    if not (match := _FRONT_MATTER.match(text)):
        return None
    if not ((expected and match[1] == "---") or _FIRST_KEY.match(match[2])):
        return None
    return FrontMatterSpan(match[2], *match.span(2), match.end())


def without_front_matter(text: str) -> str:
    return text[matter.body_start :] if (matter := front_matter(text)) else text


def without_comments(text: str) -> str:
    """Remove the HTML comments. An unclosed one stays, as it may be only a mention of `<!--`."""
    return _CLOSED_COMMENT.sub("", text)


def fenced_blocks(lines: Sequence[str]) -> list[FencedBlock]:
    """Every fenced block, nested ones included, in the order in which they end."""
    blocks = _fenced_blocks(lines, nesting=True)
    # If nesting leaves a block open, the author did not mean to nest.
    return blocks if all(b.is_closed for b in blocks) else _fenced_blocks(lines, nesting=False)


def fence_depths(lines: Sequence[str]) -> list[int]:
    """For each line, how many fenced blocks contain it."""
    changes = [0] * (len(lines) + 1)
    for block in fenced_blocks(lines):
        changes[block.start] += 1
        changes[block.end] -= 1
    depth = 0
    return [depth := depth + change for change in changes[:-1]]


def code_blocks(reply: str) -> list[CodeBlock]:
    """The innermost code blocks of an agent's reply.

    Only backticks at the left margin are fences here. Indented ones belong to the code, such as
    the context lines of a diff of a Markdown file.
    """
    lines = reply.split("\n") if "```" in reply else []
    fences = [line if line.startswith("```") else "" for line in lines]
    found: list[CodeBlock] = []
    for start, end, language, is_closed in fenced_blocks(fences):
        if found and start < found[-1].lines.start:
            continue
        if not is_closed:  # The reply may go on straight after the closing fence, on its line.
            closing = next((at for at in range(start + 1, end) if fences[at]), None)
            end, is_closed = (closing + 1, True) if closing else (end, False)
        code = "".join(f"{line}\n" for line in lines[start + 1 : end - is_closed])
        found.append(CodeBlock(language.lower(), code, is_closed, range(start, end)))
    return found


def unfenced(text: str) -> str:
    """The code in `text` if that is one code block and nothing else, and otherwise `text`."""
    if not text.rstrip().endswith("```"):
        return text
    opening, _, rest = text.strip().partition("\n")
    code, newline, closing = rest.rpartition("\n")
    is_block = re.fullmatch(r"```[\w+#-]*\s*", opening) and newline and closing.strip() == "```"
    return code.removesuffix("\r") if is_block and "```" not in code else text


def headings(lines: Sequence[str]) -> list[Heading]:
    """The headings outside fenced blocks.

    An underlined heading has one line. A longer paragraph above `---` is meant as text and a rule.
    """
    found: list[Heading] = []
    prose = ["" if depth else line for line, depth in zip(lines, fence_depths(lines), strict=True)]
    paragraph_start = 0
    for at, line in enumerate(prose):
        if marked := _HASH_HEADING.match(line):
            title = marked[2].rstrip()
            bare = title.rstrip("#")
            title = bare.rstrip() if bare[-1:] in " \t" else title
            found.append(Heading(title, len(marked[1]), at, at + 1))
        elif _UNDERLINE.fullmatch(line):
            if at == paragraph_start + 1:
                found += _underlined_heading(prose[at - 1], line, at - 1)
        elif line.strip():
            continue
        paragraph_start = at + 1
    return found


def split_at_headings(text: str) -> list[tuple[Heading, list[str]]]:
    """Each heading with the lines under it, without front matter and comments.

    The first has level 0 and no title, and holds what precedes the first real heading.
    """
    lines = without_comments(without_front_matter(text)).split("\n")
    found = [Heading("", 0, 0, 0), *headings(lines)]
    ends = [*(heading.start for heading in found[1:]), len(lines)]
    return [(heading, lines[heading.end : end]) for heading, end in zip(found, ends, strict=True)]


def sections_filled(text: str) -> list[tuple[str, bool]]:
    """Each heading's title, and whether there are words or a subheading under it."""
    parts = split_at_headings(text)[1:]
    next_levels = [*(heading.level for heading, _ in parts[1:]), 0]
    return [
        (heading.title, next_level > heading.level or has_words("\n".join(body)))
        for (heading, body), next_level in zip(parts, next_levels, strict=False)
    ]


def outline(text: str) -> Section:
    """The tree of sections. The root holds what precedes the first heading.

    Comments are blanked, and a line that is entirely bold counts as a heading.
    """
    matter = front_matter(text)
    skipped = text.count("\n", 0, matter.body_start) + 1 if matter else 0
    blanked = _BLOCK_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    texts = [line[:_MAX_OUTLINE_LINE] for line in blanked.split("\n")]
    titles = {h.start + skipped: (h.title, h.level) for h in headings(texts[skipped:])}
    root = current = Section("", 0, 1)
    for at, (line, depth) in enumerate(zip(texts, fence_depths(texts), strict=True)):
        if at >= skipped and not depth and (label := _BOLD_LINE.fullmatch(line)):
            titles[at] = label[1], LABEL
        if at in titles:
            title, level = titles[at]
            parent = next(section for section in current.lineage() if section.level < level)
            current = Section(title, level, at + 1, parent)
            parent.children.append(current)
        current.own.append(Line(at + 1, line, depth))
    return root


def title_of(name: str) -> str:
    """A heading as lower-case words without parenthesised parts, for comparing."""
    words = re.sub(r"\([^()]*\)", "", name).replace("&", " and ").lower()
    return " ".join(re.findall(r"[^\W_]+", words))


def plain_lines(text: str) -> list[str]:
    """The lines that have content, without fences, rules, line markers or bold marks.

    Code, link destinations and the text of comments stay, so that they can be searched.
    """
    lines = (" ".join(line.split()) for line in text.splitlines())
    prose = (_BOLD.sub(r"\1", _LINE_MARKUP.sub("", x)) for x in lines if not FENCE.fullmatch(x))
    return [" ".join(line.split()) for line in prose if not _RULE.fullmatch(line)]


def has_words(text: str) -> bool:
    """Whether the text has a word outside comments and markup."""
    return any(re.search(r"\w", line) for line in plain_lines(without_comments(text)))


def visible_text(inline: "Token") -> str:
    """The text that a reader sees of an inline token."""
    return "".join(
        " " if part.type.endswith("break") else part.content
        for part in inline.children or ()
        if part.type in ("text", "code_inline", "softbreak", "hardbreak")
    )


def link_destination(token: "Token") -> str | None:
    """The destination of a link or an image, or `None` for any other token."""
    if token.type not in ("link_open", "image"):
        return None
    return str(token.attrGet("href") or token.attrGet("src") or "")


def link_destination_end(text: str, start: int) -> int:
    """The end offset of the link destination that begins at `start`, inside any `<>`."""
    from markdown_it.helpers import parseLinkDestination

    bracketed = text[start - 1] == "<"
    return max(start, parseLinkDestination(text, start - bracketed, len(text)).pos - bracketed)


@functools.cache
def _parser(inline: bool, html: bool, gfm: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:  # noqa: N802
            return url

    parser = Parser("commonmark", {"html": html, "store_labels": True})
    parser.enable(["table", "strikethrough"] if gfm else [])
    return parser.disable([] if inline else ["inline"])


def _fenced_blocks(lines: Sequence[str], *, nesting: bool) -> list[FencedBlock]:
    """With `nesting`, a fence that names a language opens a block within the open one."""
    blocks: list[FencedBlock] = []
    opened: list[tuple[int, str, str]] = []
    for at, line in enumerate(lines):
        if not (fence := FENCE.fullmatch(line)):
            continue
        marks, language = fence[2], fence[3].strip()
        if not opened or (nesting and language and marks == opened[-1][1]):
            opened.append((at, marks, language))
        elif not language and marks.startswith(opened[-1][1]):
            start, _, language = opened.pop()
            blocks.append(FencedBlock(start, at + 1, language, is_closed=True))
    return blocks + [FencedBlock(at, len(lines), language, False) for at, _, language in opened]


def _underlined_heading(line: str, underline: str, at: int) -> list[Heading]:
    """The heading, or nothing if the line is something else, such as a list item."""
    tokens = parse(f"{line}\n{underline}", inline=False)
    if tokens[0].type != "heading_open":
        return []
    return [Heading(tokens[1].content, int(tokens[0].tag[1]), at, at + 2)]
