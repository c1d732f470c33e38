"""Syntax trees that are equal when two sources differ only in layout and comments."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter

from wfm.languages import syntax

_PUNCTUATION = {",", ";", "(", ")", "{", "}", '"', "'", "\n", "\0", "empty_statement"}
_IGNORED = {*_PUNCTUATION, "line_continuation", "string_end"}
# Comments that a compiler or a test runner reads.
_DIRECTIVE = re.compile(r"^//go:|^// \+build|@(?:jest|vitest)-environment")
_EXAMPLE_OUTPUT = re.compile(r"(?i)(?://|/\*)\s*(?:unordered )?output:")
_WRAPPERS = {
    *("parenthesized_expression", "parenthesized_type", "expression_statement"),
    *("formal_parameters", "required_parameter"),
}
_ALIASES = {
    **dict.fromkeys(("expression_list", "pattern_list", "tuple_pattern"), "tuple"),
    "parameter": "parameters",
}
# The children of these do not cover all of their text.
_LEAVES = {"string_content", "format_specifier", "regex"}


class Node(NamedTuple):
    type: str
    field: str = ""
    """What it is to its parent."""
    text: str = ""
    children: tuple["Node", ...] = ()

    def child(self, field: str) -> "Node":
        """An empty node if there is none."""
        return next((child for child in self.children if child.field == field), Node(""))

    def walk(self, skip: frozenset[str] = frozenset()) -> Iterator["Node"]:
        """In source order. It does not enter the types in `skip`."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if node.type not in skip:
                pending += reversed(node.children)

    def code(self, skip: frozenset[str] = frozenset()) -> str:
        """Its tokens with a space between them, less strings and brackets."""
        tokens = (node for node in self.walk(skip) if node.text and "string" not in node.type)
        return " ".join(node.text for node in tokens)


def normal_form(path: str, source: bytes) -> Node | None:
    """`None` if wfm has no grammar for the file, or the file does not parse."""
    if not (language := syntax.language_of(path)):
        return None
    root = syntax.parse(language, source)
    try:
        return None if root.has_error else _convert(root, "", language)
    except RecursionError:
        return None


def text_of(node: tree_sitter.Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")


def _convert(node: tree_sitter.Node, field: str, language: str) -> Node:
    type = _ALIASES.get(node.type, node.type) if node.is_named else "token"
    if (value := _literal(node, language)) is not None:
        is_key = field == "key" and language != "python"  # Prettier unquotes keys.
        return Node("property_identifier" if is_key else type.split("_")[-1], field, value)
    if not node.child_count or type in _LEAVES:
        return Node(type, field, _leaf_text(node))
    children = tuple(_children(node, language))
    is_braced = type == "block" and node.parent and node.parent.type.startswith(("clos", "match_a"))
    if len(children) == 1 and (type in _WRAPPERS or is_braced):
        return children[0]._replace(field=field)
    return Node(type, field, "", children)


def _children(node: tree_sitter.Node, language: str) -> Iterator[Node]:
    # In a Rust macro, and in `[0; 2]`, only the punctuation gives the structure.
    is_flat = node.type in ("token_tree", "array_expression")
    in_output, children = False, node.children
    for at, child in enumerate(children):
        field = node.field_name_for_child(at) or ""
        if child.type.endswith("comment"):
            text = text_of(child)
            in_output = language == "go" and (in_output or bool(_EXAMPLE_OUTPUT.match(text)))
            if in_output or _DIRECTIVE.search(text):
                yield Node("directive", "", " ".join(text.split()))
            continue
        in_output = False
        if is_flat:
            is_noise = at in (0, len(children) - 1) or (child.type, at + 2) == (",", len(children))
        else:
            is_noise = child.type in _IGNORED or _is_docstring(child, language)
        if is_noise:
            continue
        converted = _convert(child, _ALIASES.get(field, field), language)
        if child.type == "statement_list":
            yield from converted.children
        elif converted.children or not _is_optional(node.type, converted):
            yield converted


def _is_optional(parent: str, empty: Node) -> bool:
    """`new A()` and `class A():` mean the same without their brackets."""
    is_bracket = empty.type in ("arguments", "argument_list")
    return is_bracket and parent in ("new_expression", "class_definition")


def _is_docstring(node: tree_sitter.Node, language: str) -> bool:
    if language != "python" or node.type != "expression_statement" or node.child_count != 1:
        return False
    return node.children[0].type == "string" and _literal(node.children[0], language) is not None


def _literal(node: tree_sitter.Node, language: str) -> str | None:
    """The value of a string or a number, where it can be written in several ways."""
    if not node.is_named:
        return None
    if language == "python" and node.type in ("string", "concatenated_string", "integer", "float"):
        # An f-string has no constant value.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError, SyntaxError):
            return repr(ast.literal_eval(f"({text_of(node)})"))
    elif node.type == "string":
        return _unescaped(text_of(node)[1:-1])
    elif node.type == "number":
        with contextlib.suppress(ValueError):
            return repr(float(text_of(node)))
        return text_of(node).lower()
    return None


def _leaf_text(node: tree_sitter.Node) -> str:
    text = text_of(node)
    if node.type == "string_start":
        return text.rstrip("'\"").lower()
    if node.type == "string_content":
        return _unescaped(text)
    return " ".join(text.split()) if node.type == "jsx_text" else text


def _unescaped(text: str) -> str:
    return re.sub(r"""\\(["'])|(\\.)""", r"\1\2", text)
