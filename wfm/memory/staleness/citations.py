"""What in a note might be a path or a symbol. Only git can tell which of them are."""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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


class Citation(NamedTuple):
    text: str
    """As it is written, less a suffix such as `:12`."""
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
    """A line less its paths and spacing, which is the same after a path in it is corrected."""
    for citation in reversed(citations_in(line)):
        if citation.form != "symbol":
            line = line[: citation.start] + line[citation.start + len(citation.text) :]
    return "".join(line.split())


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


# MERGED memory.staleness.definitions: Finds where a symbol is defined, by keywords and indentation,
# so as to serve many languages.


_EXTENSIONS = (
    *("py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "go", "rs", "rb"),
    *("java", "kt", "scala", "cs", "swift", "dart", "php", "c", "h", "cc", "cpp", "hpp"),
    *("ex", "lua", "sh"),
)
SOURCE_GLOBS = tuple(f"*.{extension}" for extension in _EXTENSIONS)

_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final"
    r"|async|unsafe|override|open|data|sealed|partial|suspend|local|declare|const)\s+)*"
)
_TYPE = re.compile(
    rf"\s*{_MODIFIERS}(?:class|struct|enum|trait|interface|type|module|object|record"
    r"|impl(?:<[^>]*>)?(?: \S+ for)?)\s+(\w+)"
    r"\s*(?:$|[^\w\s]|(?:extends|implements|struct|interface)\b)"
)
_FORMS = (
    _TYPE,
    re.compile(rf"\s*{_MODIFIERS}(?:defp?|fn|fun|func|function\*?)\s+(?:\([^)]*\) |\w+\.)?(\w+)"),
    # At the margin only: an indented one is a local variable.
    re.compile(r"(?:export )?(?:const|let|var) (\w+)\b[^=]*="),
    re.compile(r"([A-Z][A-Z\d_]+)\s*(?::[^=]+)?=(?!=)"),
    # A function or method in a language that has no keyword for one.
    re.compile(
        r"\s*(?!\s|(?:if|for|while|switch|catch|else|return|match|new|await)\b)"
        r"(?:[\w<>\[\],.?:]++[ *&]++)*(?:\w+::)?(\w+) ?\([^()'\"]*\)[^;=()]*\{\s*$"
    ),
)
_LONGEST_LINE = 400


def is_source(path: str) -> bool:
    return path.rpartition(".")[2] in _EXTENSIONS


def name_of(symbol: str) -> str:
    """`login` of `Session.login(user)`."""
    return _parts(symbol)[-1]


def names_defined(lines: Iterable[str]) -> set[str]:
    return {name for line in lines if (name := _name_defined(line))}


def is_type(definition: list[str]) -> bool:
    return bool(_TYPE.match(definition[0]))


def definition(text: str, path: str, symbol: str) -> list[str]:
    """The lines that define `symbol` in this file, if any do."""
    *owners, name = _parts(symbol)
    if name not in text:
        return []
    lines = text.split("\n")
    found = list(_blocks(lines, name))
    if owners:
        owner = owners[-1]
        members = [block for scope in _blocks(lines, owner) for block in _blocks(scope, name)]
        # Go and C++ name the owner in the method's own first line.
        qualified = re.compile(rf"func \([^)]*\b{owner}\b|.*\b{owner}(?:::|\.){name}\b")
        members = members or [block for block in found if qualified.match(block[0])]
        is_module = owner in posixpath.splitext(path)[0].split("/")[-2:]
        found = members or (found if is_module else [])
    return [line for block in found for line in block]


def _parts(symbol: str) -> list[str]:
    return re.split(r"\.|::|#", symbol.partition("(")[0].rstrip(".:"))


def _name_defined(line: str) -> str | None:
    matches = (form.match(line) for form in _FORMS if len(line) <= _LONGEST_LINE)
    return next((match[1] for match in matches if match), None)


def _blocks(lines: list[str], name: str) -> Iterator[list[str]]:
    for start, line in enumerate(lines):
        if name in line and _name_defined(line) == name:
            end = start + 1
            while end < len(lines) and _is_inside(lines[end], len(line) - len(line.lstrip())):
                end += 1
            yield lines[start:end]


def _is_inside(line: str, depth: int) -> bool:
    code = line.lstrip()
    indent = len(line) - len(code)
    return not code or indent > depth or (indent == depth and code[0] in ")]{")


# MERGED memory.staleness.likeness: When a difference is large enough to matter to a note. Spacing
# never is.


REWRITTEN_SHARE = 0.5

Comparison = Literal["same", "changed", "missing"]


def compare_file(old: str, new: str, cited_lines: Iterable[tuple[int, int]]) -> Comparison:
    """Changed if half of its lines are gone, or half of a range that the note points at."""
    before, after = old.split("\n"), significant_lines(new)
    parts = [old, *("\n".join(before[max(first - 1, 0) : last]) for first, last in cited_lines)]
    return (
        "changed"
        if any(_is_rewritten(significant_lines(part), after) for part in parts)
        else "same"
    )


def compare_symbol(old: str, new: str, path: str, symbol: str) -> Comparison:
    """Any edit of a function counts. A class is judged as a file is, since it is as broad."""
    before, after = (definition(text, path, symbol) for text in (old, new))
    if not before:
        return "same"
    if not after:
        return "missing"
    if is_type(before):
        changed = _is_rewritten(
            significant_lines("\n".join(before)), significant_lines("\n".join(after))
        )
    else:
        changed = _code(before) != _code(after)
    return "changed" if changed else "same"


def significant_lines(text: str) -> Counter[str]:
    """The lines that say something. A lone bracket survives any rewrite."""
    lines = text.replace(" ", "").replace("\t", "").replace("\r", "").split("\n")
    return Counter(line for line in lines if line.strip("()[]{},;"))


def similarity(one: Counter[str], other: Counter[str]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)


def _is_rewritten(before: Counter[str], after: Counter[str]) -> bool:
    return bool(before) and (before - after).total() >= REWRITTEN_SHARE * before.total()


def _code(lines: list[str]) -> str:
    """Less comment lines, and what a formatter changes."""
    code = "".join(line for line in lines if not line.lstrip().startswith(("# ", "//")))
    return "".join(code.split()).replace("'", '"').replace(",)", ")").replace(",]", "]")


# MERGED memory.staleness.respelling: Rewrites moved paths in a note, each in the style in which it
# was written.


_BOM = "\ufeff"


def rewrite_paths(data: bytes, note: str, moves: Mapping[str, tuple[str, str]]) -> bytes:
    """`moves` gives the old and the new path for each citation's text."""
    text = data.decode(errors="surrogateescape")
    mark, text = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)
    lines = text.split("\n")
    for number, line in prose_lines(text):
        # A line that wfm's block shares has other columns than it seems to.
        for citation in reversed(citations_in(line)) if lines[number].startswith(line) else ():
            if citation.form != "symbol" and citation.text in moves:
                start, end = citation.start, citation.start + len(citation.text)
                new = _spelling(citation, note, *moves[citation.text])
                lines[number] = lines[number][:start] + new + lines[number][end:]
    return (mark + "\n".join(lines)).encode(errors="surrogateescape")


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
