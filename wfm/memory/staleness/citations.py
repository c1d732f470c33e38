"""Finds what might be a path or a symbol in a note, and rewrites paths that have moved."""

import functools
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from wfm import markdown
from wfm.memory import markers

_PIECE = re.compile(
    r"(?P<ticks>`{1,2})(?P<code>[^`]+)(?P=ticks)"
    r"|(?:\]\(|^ {0,3}\[[^\]^]+\]: +)"
    r"(?:<(?P<spaced>[^<>]+)>|(?P<link>(?:[^\s()<>]|\([^\s()]*\))+))"
    r"|\b[a-zA-Z][\w+.-]{0,20}://[^\s`)]*"
    r"|(?P<word>[\w@~$%+./\\-]+(?::\d+(?:-\d+)?|#L\d+(?:-L?\d+)?)?)"
)
_SUFFIX = re.compile(
    r"(?:(?::|#L)(?P<first>\d{1,9})(?:-L?(?P<last>\d{1,9})|:\d+)?"
    r"|::?(?P<symbol>[A-Za-z_](?:[\w.]|::)*)(?:\(\))?|#[\w-]*)$"
)
_SYMBOL = re.compile(r"([A-Za-z_]\w*(?:(?:\.|::|#)[A-Za-z_]\w*)*)(\([^()]*\))?", re.ASCII)
_SPELLED_AS_CODE = re.compile(r"[._:#(]|[a-z][A-Z]")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w*")
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|nuxt|vue|react|express|three|d3)\.js")
_FILE_LIST = re.compile(r"[\s#*_+-]*files (?:modified|changed)[\s*_]*(?::|\(|$)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")

Form = Literal["code", "link", "word", "symbol"]

_BOM = "\ufeff"


class Citation(NamedTuple):
    text: str
    """As written, without a suffix such as `:12`."""
    form: Form
    start: int
    """The column of `text`."""
    lines: tuple[int, int] | None = None

    @property
    def spelled_path(self) -> str:
        return unquote(self.text) if self.form == "link" else self.text

    def places(self, note: str) -> list[str]:
        """The paths from the repository's root that it may mean, the likeliest first."""
        path = self.spelled_path
        from_root = posixpath.normpath(path.lstrip("/"))
        from_note = posixpath.normpath(posixpath.join(posixpath.dirname(note), path))
        if self.form == "link":
            options = [from_note, from_root]
        else:
            options = [from_note if path.startswith(("../", "/")) else from_root]
        return [p for p in options if p.partition("/")[0] not in ("", ".", "..")]


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither in a code block nor in a list of modified files."""
    lines, file_list = dict(authored_lines(text)), ""
    depths = markdown.fence_depths([*lines.values()])
    for (number, line), depth in zip(lines.items(), depths, strict=True):
        if depth:
            continue
        if _FILE_LIST.match(line):
            file_list = line
        elif not (file_list and _continues(file_list, line)):
            file_list = ""
            yield number, line


def authored_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines outside wfm's header and blocks."""
    while "wfm:begin" in text and (
        block := markers.find_block(text.encode(errors="surrogateescape"))
    ):
        written = block.decode(errors="surrogateescape")
        text = text.replace(written, "\n" * written.count("\n"))
    return ((n, line) for n, line in enumerate(text.split("\n")) if not markers.HEADER.match(line))


@functools.lru_cache(maxsize=2**14)
def citations_in(line: str) -> tuple[Citation, ...]:
    found: list[Citation] = []
    for piece in _PIECE.finditer(line):
        if piece["code"]:
            found += _in_code(piece["code"], piece.start("code"))
        elif target := piece["link"] or piece["spaced"]:
            found += _path(target, "link", piece.start("link" if piece["link"] else "spaced"))
        elif (word := piece["word"]) and ("." in word or "/" in word):
            found += _in_word(word.rstrip("."), piece.start())
    return tuple(found)


def without_paths(line: str) -> str:
    """A line without its paths and spacing, which stays the same when a path is corrected."""
    for citation in reversed(citations_in(line)):
        if citation.form != "symbol":
            line = line[: citation.start] + line[citation.start + len(citation.text) :]
    return "".join(line.split())


def rewrite_paths(data: bytes, note: str, moves: Mapping[str, tuple[str, str]]) -> bytes:
    """Rewrite moved paths, each in the style in which it was written.

    `moves` gives the old and the new path for each citation's text.
    """
    text = data.decode(errors="surrogateescape")
    mark, text = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)
    lines = text.split("\n")
    for number, line in prose_lines(text):
        # On a line shared with wfm's block, the citations' columns are wrong.
        for citation in reversed(citations_in(line)) if lines[number].startswith(line) else ():
            if citation.form != "symbol" and citation.text in moves:
                start, end = citation.start, citation.start + len(citation.text)
                new = _spelling(citation, note, *moves[citation.text])
                lines[number] = lines[number][:start] + new + lines[number][end:]
    return (mark + "\n".join(lines)).encode(errors="surrogateescape")


def _continues(label: str, line: str) -> bool:
    if not line.strip():
        return True
    if label.startswith("#"):
        return not line.startswith("#")
    depth = len(line) - len(line.lstrip()) - (len(label) - len(label.lstrip()))
    return depth > 0 or (
        depth == 0 and bool(_LIST_ITEM.match(line)) and not _LIST_ITEM.match(label)
    )


def _in_code(code: str, start: int) -> Iterator[Citation]:
    if (symbol := _SYMBOL.fullmatch(code)) and _SPELLED_AS_CODE.search(code):
        yield Citation(code, "symbol", start)
    # A command is taken whole, and so names no file.
    if not (symbol and symbol[2]):
        yield from _path(code, "code", start)


def _in_word(word: str, start: int) -> Iterator[Citation]:
    if word.startswith("_") and word.endswith("_"):  # Emphasis.
        word, start = word.strip("_"), start + len(word) - len(word.lstrip("_"))
    for citation in _path(word, "word", start):
        name = citation.text
        if "/" in name or (_FILE_NAME.fullmatch(name) and not _PRODUCT.fullmatch(name)):
            yield citation


def _path(text: str, form: Form, start: int) -> Iterator[Citation]:
    suffix = _SUFFIX.search(text)
    path = text[: suffix.start()] if suffix else text
    if not path or ":" in path:
        return
    first = suffix and suffix["first"]
    lines = (int(first), int(suffix["last"] or first)) if suffix and first else None
    yield Citation(path, form, start, lines)
    if suffix and suffix["symbol"] and _FILE_NAME.fullmatch(path):
        yield Citation(suffix["symbol"], "symbol", start + suffix.start("symbol"))


def _spelling(citation: Citation, note: str, old: str, new: str) -> str:
    written, folder = citation.spelled_path, posixpath.dirname(note)
    if posixpath.normpath(posixpath.join(folder, written)) == old:
        new = posixpath.relpath(f"/{new}", f"/{folder}")
    elif written.startswith(("/", "./")):
        new = written[: written.index("/") + 1] + new
    if written.endswith("/"):
        new += "/"
    if citation.form == "link":
        return "".join(quote(c) if c in " %#?()<>" else c for c in new)
    # Only backticks keep a path with a space in one piece.
    return f"`{new}`" if citation.form == "word" and " " in new else new
