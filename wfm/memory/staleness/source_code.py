"""Finds a symbol's definition in source code, and decides whether cited code has changed.

Definitions are found by keywords and indentation, which works for many languages. A change of
spacing never counts.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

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

_REWRITTEN_SHARE = 0.5

Comparison = Literal["same", "changed", "missing"]


def is_source(path: str) -> bool:
    return path.rpartition(".")[2] in _EXTENSIONS


def name_of(symbol: str) -> str:
    """`login` of `Session.login(user)`."""
    return _parts(symbol)[-1]


def names_defined(lines: Iterable[str]) -> set[str]:
    return {name for line in lines if (name := _name_defined(line))}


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
    """Compare a symbol's definitions.

    Any edit of a function counts; a class is compared like a file.
    """
    before, after = (definition(text, path, symbol) for text in (old, new))
    if not before:
        return "same"
    if not after:
        return "missing"
    if _is_type(before):
        changed = _is_rewritten(
            significant_lines("\n".join(before)), significant_lines("\n".join(after))
        )
    else:
        changed = _code(before) != _code(after)
    return "changed" if changed else "same"


def significant_lines(text: str) -> Counter[str]:
    """The lines without spacing, except lone brackets, which survive any rewrite."""
    lines = text.replace(" ", "").replace("\t", "").replace("\r", "").split("\n")
    return Counter(line for line in lines if line.strip("()[]{},;"))


def similarity(one: Counter[str], other: Counter[str]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)


def _is_type(definition: list[str]) -> bool:
    return bool(_TYPE.match(definition[0]))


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


def _is_rewritten(before: Counter[str], after: Counter[str]) -> bool:
    return bool(before) and (before - after).total() >= _REWRITTEN_SHARE * before.total()


def _code(lines: list[str]) -> str:
    """The code without comment lines, and without what a formatter changes."""
    code = "".join(line for line in lines if not line.lstrip().startswith(("# ", "//")))
    return "".join(code.split()).replace("'", '"').replace(",)", ")").replace(",]", "]")
