"""Finds where a symbol is defined, by keywords and indentation, so as to serve many languages."""

import posixpath
import re
from collections.abc import Iterable, Iterator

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
