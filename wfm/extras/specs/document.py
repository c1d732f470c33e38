"""One Markdown file, parsed.

The parser knows what is a link but not where it stands. So whatever looks like the start of a
destination is first tagged with its offset, and the tags that come out in links tell their places.
"""

import bisect
import html
import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from markdown_it.token import Token

from wfm import markdown
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.globs import strict_matcher
from wfm.paths import MANAGER_PATH, META_PATH, SESSIONS_PATH, locate_bank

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
    """What a reader sees, less code blocks and HTML."""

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


# MERGED specs.tree: The files of the working tree, and which of them are the specifications.


MAX_FILE_BYTES = 2 * 2**20
MAX_LINES = 50_000
MARKDOWN = (".md", ".markdown")
OTHER_MARKUP = (".rst", ".adoc", ".asciidoc", ".mdx", ".org", ".textile", ".rdoc", ".pod")

_SITE_SETTINGS = re.compile(
    r"(?:^|/)(?:(?:mkdocs|_config|_?toc|\.?nav)\.ya?ml|(?:book|hugo|zensical)\.toml|\.pages"
    r"|(?:docs|mint|docfx)\.json|(?:docusaurus|astro)\.config\.\w+|sidebars?\.(?:json|\w?[jt]s)"
    r"|\.v(?:ite|ue)press/config\.\w+|(?:docs?|source)/conf\.py)$"
)


class DocumentTree:
    def __init__(self, checkout: Repo) -> None:
        self.root = checkout.root
        listed = (path.removesuffix("/") for path in checkout.files())
        self.files = {path for path in listed if os.path.lexists(self.root / path)}
        self.skipped: dict[str, str] = {}
        """Why a file could not be read."""
        self._records = (*locate_bank(checkout).prefixes, f"{SESSIONS_PATH}/", f"{MANAGER_PATH}/")
        self._documents: dict[str, SpecDocument | None] = {}

    @cached_property
    def markdown(self) -> list[str]:
        return sorted(
            path
            for path in self.files
            if is_markdown(path)
            and not path.startswith(self._records)
            and not (self.root / path).is_symlink()
        )

    @cached_property
    def site_settings(self) -> list[str]:
        """Files that show that a generator turns the Markdown into a site."""
        return sorted(filter(_SITE_SETTINGS.search, self.files))

    def corpus(self, patterns: Sequence[str]) -> list[str]:
        if not patterns:
            for directory in ("specs/", "docs/"):
                held = [path for path in self.markdown if path.startswith(directory)]
                # Workflows and skills alone do not make `specs/` the home of the specifications.
                if not all(path.startswith(f"{META_PATH}/") for path in held):
                    return held
            return self.markdown
        if chosen := list(filter(_chooser(patterns), self.markdown)):
            return chosen
        raise InputError(
            f"no Markdown file matches {', '.join(patterns)}",
            "write patterns as in .gitignore, from the repository's root",
        )

    def left_out(self, patterns: Sequence[str]) -> list[str]:
        """The documents that are written in another markup."""
        others = (path for path in self.files if path.lower().endswith(OTHER_MARKUP))
        return sorted(filter(_chooser(patterns or ["*"]), others))

    def is_checked_out(self, path: str) -> bool:
        """Whether a fresh checkout has it, which an ignored file or a submodule's does not."""
        return path in self.files or path in self._directories

    def has(self, path: str) -> bool:
        """Ignored files count, and so does anything inside a submodule, which may be absent."""
        if self.is_checked_out(path):
            return True
        # Some file systems ignore case, but a forge does not.
        if path.lower() not in self._lower_case and os.path.lexists(self.root / path):
            return True
        while path := posixpath.dirname(path):
            if path in self.files:
                return (self.root / path).is_dir() and not (self.root / path).is_symlink()
        return False

    def ending_in(self, tail: str) -> list[str]:
        namesakes = self._by_name.get(posixpath.basename(tail), [])
        return [path for path in namesakes if f"/{path}".endswith(f"/{tail}")]

    def document(self, path: str) -> SpecDocument | None:
        if path not in self._documents:
            text = self.text(path) if is_markdown(path) and path in self.files else None
            self._documents[path] = None if text is None else parse(text)
        return self._documents[path]

    def text(self, path: str) -> str | None:
        file = self.root / path
        try:
            if file.is_symlink() or not file.is_file():
                self.skipped[path] = "it is not a regular file"
            elif file.stat().st_size > MAX_FILE_BYTES:
                self.skipped[path] = "it is larger than 2 MiB"
            elif (data := file.read_bytes()).count(b"\n") > MAX_LINES:
                self.skipped[path] = f"it is longer than {MAX_LINES:,} lines"
            else:
                return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            self.skipped[path] = "it is not UTF-8"
        except OSError as error:
            self.skipped[path] = f"it cannot be read: {error.strerror}"
        return None

    @cached_property
    def _directories(self) -> set[str]:
        found = {"."}
        for path in self.files:
            while (path := posixpath.dirname(path)) and path not in found:
                found.add(path)
        return found

    @cached_property
    def _lower_case(self) -> set[str]:
        return {path.lower() for path in self.files}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
            found.setdefault(posixpath.basename(path), []).append(path)
        return found


def _chooser(patterns: Sequence[str]) -> Callable[[str], bool]:
    from_root = (re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)
    return strict_matcher(from_root, "write the pattern as in .gitignore")


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)


def join_path(directory: str, path: str) -> str:
    """From the repository's root, as is a `path` that begins with a slash."""
    return posixpath.normpath(posixpath.join(directory, path).lstrip("/"))
