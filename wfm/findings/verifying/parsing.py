"""Tells whether a change gives a file a syntax error that it did not have.

A file is judged by the strictest parser that accepted it before the change. If none did, the file
is broken already or is beyond the parsers, and the change must only not add errors.
"""

import codecs
import functools
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import yaml
from tree_sitter import Node

from wfm import syntax
from wfm.store import jsonc
from wfm.syntax import Language

Parser = Callable[[bytes], list[str]]
"""Gives the syntax errors of a file."""

_PYTHON_SCRIPT = re.compile(rb"#![^\n]*\bpython")
_JSON_WITH_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)(?:[tj]sconfig[^/]*|\.vscode/[^/]*|\.eslintrc|\.?devcontainer)\.json$"
)
_YAML_TEMPLATE = re.compile(rb"(?m)(?:^|[:-] )[ \t]*\{[{%]")
_LINE_NUMBER = re.compile(r" (?:on|\(detected at) line \d+\)?| \(at [^)]*\)$")

# Valid code that the grammars reject, each with a spelling that they accept.
_SCRIPT_GAPS = (
    (rb"&", b"|"),  # In JSX text and attributes.
    (rb"""(["'])\s*with\s*\{[^{}]*\}""", rb"\1"),
    (rb"\b(import|export) (?:defer|type) \*", rb"\1 *"),
    (rb"\b(?:accessor|using) (?=[\w#$]+ *(?:[=;:]|of\b))", b""),
)
_TYPESCRIPT_GAPS = (
    *_SCRIPT_GAPS,
    (rb"""\bimport\((["'])[^"'\n]*\1\)""", b"module_"),
    (rb"([<,]\s*)(?:in out|in|out) (?=\w)", rb"\1"),
)
_GAPS: dict[Language, tuple[tuple[bytes, bytes], ...]] = {
    "python": ((rb"(?m)^([ \t]*)lazy (?=import |from )", rb"\1"),),
    "javascript": _SCRIPT_GAPS,
    # Generic call signatures that only a line break separates.
    "typescript": (*_TYPESCRIPT_GAPS, (rb"(?m)(?<=[\w>\]/]\n)(\s*<)(?=\w|$)", rb";\1")),
    "tsx": _TYPESCRIPT_GAPS,
    "go": (
        (rb"\bnew\((?![\[*<]|(?:map|chan|struct|func|interface)\b)", b"new_("),
        (rb"(?m)^(type \w+\[.*\]) =", rb"\1"),
        (rb"(?m)^(func \([^)]*\) \w+)\[.*?\]\(", rb"\1("),
    ),
    "rust": (
        (rb"""\bunsafe (?=extern(?: "\w+")? ?\{)|\b(?:safe|unsafe) (?=static )""", b""),
        (rb"\bsafe fn\b", b"fn"),
        (rb"~|\$(?=\s)", b"+"),  # Among a macro's tokens.
    ),
}


def new_error(path: str, before: bytes | None, after: bytes | None) -> str | None:
    """`None` stands for a file that does not exist."""
    if after is None or not (parsers := _parsers(path, before or after)):
        return None
    if not (errors := _errors(parsers[0], after)):
        return None
    if before is None:
        return errors[0]
    parser = next((p for p in parsers if not _errors(p, before)), parsers[-1])
    errors = _errors(parser, after)
    return errors[-1] if len(errors) > len(_errors(parser, before)) else None


def language_of(path: str, data: bytes) -> Language | None:
    return syntax.language_of(path) or ("python" if _PYTHON_SCRIPT.match(data) else None)


def _parsers(path: str, data: bytes) -> tuple[Parser, ...]:
    """The strictest first."""
    language, suffix = language_of(path, data), PurePosixPath(path).suffix.lower()
    if language == "python":
        return _python, _grammar("python")
    if language == "javascript":
        return _grammar("javascript"), _grammar("tsx")  # Flow's types are much like TypeScript's.
    if language:
        return (_grammar(language),)
    if _JSON_WITH_COMMENTS.search(path):
        return (_json_with_comments,)
    if suffix in (".yaml", ".yml"):
        return () if _YAML_TEMPLATE.search(data) else (_yaml,)
    return {".json": (_json, _json_with_comments), ".toml": (_toml,)}.get(suffix, ())


@functools.lru_cache(maxsize=16)
def _errors(parser: Parser, data: bytes) -> list[str]:
    try:
        return parser(data.removeprefix(codecs.BOM_UTF8))
    except (RecursionError, MemoryError):  # CPython's parser raises either.
        return ["it is nested too deeply"]
    except ValueError as error:
        return [_LINE_NUMBER.sub("", getattr(error, "msg", str(error)))]


def _python(data: bytes) -> list[str]:
    """tree-sitter accepts an empty block, bad indentation and much else that Python does not."""
    error = _compile(data)
    # The project may be written for a newer Python than the one that runs wfm.
    if error and not isinstance(error, IndentationError):
        older = _in_older_python(_without_gaps("python", data))
        error = error if older == data else _compile(older)
    return [_LINE_NUMBER.sub("", error.msg)] if error else []


def _compile(data: bytes) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(data, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _in_older_python(data: bytes) -> bytes:
    """With what Python has gained since 3.11 replaced by something that 3.11 accepts."""
    pieces, done, pending = [], 0, [syntax.parse("python", data)]
    while pending:
        node = pending.pop()
        if (older := _older_spelling(node)) is None:
            pending += reversed(node.children)
        else:
            pieces += [data[done : node.start_byte], older]
            done = node.end_byte
    return b"".join([*pieces, data[done:]])


def _older_spelling(node: Node) -> bytes | None:
    kind, parent = node.type, node.parent
    if parent is None:
        return None
    if kind == "string" and not node.has_error:
        return b'""' if re.match(rb"(?i)r?[ft]", node.text or b"") else None
    if kind == "type_parameter" and parent.type in ("function_definition", "class_definition"):
        return b""
    if kind == "type_alias_statement" and not node.has_error:
        return b"pass"
    if kind == "," and parent.type == "except_clause":
        return b" or "
    if kind in ("list_splat", "dictionary_splat") and parent.type.endswith("_comprehension"):
        return b"_"
    return None


@functools.cache
def _grammar(language: Language) -> Parser:
    def errors(data: bytes) -> list[str]:
        found = list(_tree_errors(syntax.parse(language, data + b"\n"), language))
        if found and (respelled := _without_gaps(language, data)) != data:
            fewer = list(_tree_errors(syntax.parse(language, respelled + b"\n"), language))
            return min(found, fewer, key=len)
        return found

    return errors


def _without_gaps(language: Language, data: bytes) -> bytes:
    for gap, spelling in _GAPS[language]:
        data = re.sub(gap, spelling, data)
    return data


def _tree_errors(root: Node, language: Language) -> Iterator[str]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_missing:
            yield f'missing "{node.type}"'
        elif node.is_error or (node.has_error and not any(c.has_error for c in node.children)):
            yield "invalid syntax"
        elif language == "python" and node.type == "block" and not node.child_count:
            yield "expected an indented block"
        # How the pieces of an error are grouped changes with every edit near it.
        if not node.is_error and (node.has_error or language == "python"):
            pending += node.children


def _json(data: bytes) -> list[str]:
    json.loads(data)
    return []


def _json_with_comments(data: bytes) -> list[str]:
    jsonc.loads(data.decode())
    return []


def _toml(data: bytes) -> list[str]:
    tomllib.loads(data.decode())
    return []


def _yaml(data: bytes) -> list[str]:
    """Nothing is constructed, so a project's own tags are no error."""
    try:
        for _ in yaml.compose_all(data, yaml.BaseLoader):
            pass
    except yaml.YAMLError as error:
        return [getattr(error, "problem", None) or "invalid syntax"]
    return []
