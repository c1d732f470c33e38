"""Syntax trees in a normal form, and the items that make up a test file's outline.

Two sources that differ only in layout and comments have equal normal forms.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import tree_sitter

    from wfm.languages.base import Language

Role = Literal["test", "group", "setup", "function", "variable", "import", "statement"]
Words = tuple[str, ...]
"""Names, operators and literals, without punctuation. A string begins with a double quote."""

# Node types, which tree-sitter's grammars largely share.
_PUNCTUATION = {",", ";", "(", ")", "{", "}", '"', "'", "\n", "\0", "empty_statement"}
_IGNORED = {*_PUNCTUATION, "line_continuation", "string_end"}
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
_STRINGS = {
    *("string", "template_string", "string_literal", "raw_string_literal"),
    *("interpreted_string_literal", "char_literal", "rune_literal"),
}
_NOT_WORDS = {*_PUNCTUATION, "", ".", "::", ":", "[", "]"}


class Place(NamedTuple):
    """Where a node was in its source. All places are equal, so that layout does not count."""

    line: int = 0
    last_line: int = 0
    start: int = 0
    end: int = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place)

    def __hash__(self) -> int:
        return 0


class Node(NamedTuple):
    type: str
    field: str = ""
    """Its role in its parent."""
    text: str = ""
    children: tuple[Node, ...] = ()
    place: Place = Place()

    def child(self, field: str) -> Node:
        """An empty node if there is none."""
        return next((child for child in self.children if child.field == field), Node(""))

    def walk(self, skip: frozenset[str] = frozenset()) -> Iterator[Node]:
        """Yield the nodes in source order, without entering the types in `skip`."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if node.type not in skip:
                pending += reversed(node.children)

    def code(self, skip: frozenset[str] = frozenset()) -> str:
        """The node's tokens, separated by spaces, without strings and brackets."""
        tokens = (node for node in self.walk(skip) if node.text and "string" not in node.type)
        return " ".join(node.text for node in tokens)

    def split(self, separator: str) -> list[Node]:
        """The runs of children between the tokens that have this text."""
        runs: list[list[Node]] = [[]]
        for child in self.children:
            if child.text == separator and child.type == "token":
                runs.append([])
            else:
                runs[-1].append(child)
        return [Node("tokens", "", "", tuple(run), run[0].place) for run in runs if run]

    def words(self) -> Words:
        words, pending = [], [self]
        while pending:
            if (node := pending.pop()).type in _STRINGS:
                words.append('"' + "".join(each.text for each in node.walk()).strip("'\"`"))
            elif node.children:
                pending += reversed(node.children)
            elif node.text not in _NOT_WORDS:
                words.append(node.text)
        return tuple(words)


class Doc(NamedTuple):
    """The docstring or doc comment of a definition. Without one, its place is empty."""

    owner: str
    """The qualified name of the definition. Empty for the file."""
    place: Place
    doctests: tuple[tuple[str, ...], ...]


class Item(NamedTuple):
    """A test, group, definition, import or statement in a test file."""

    role: Role
    name: str
    """Empty for a statement. The runner finds what has the role `setup` by this name."""
    node: Node
    """For a group, this leaves out the members."""
    members: tuple[Item, ...] = ()
    is_titled: bool = False
    """Its name is a string, which defines nothing and need not be unique."""


@functools.lru_cache(maxsize=2)  # The two versions of a file may be compared more than once.
def normal_form(language: Language, source: bytes) -> Node | None:
    """`None` if the source does not parse."""
    root = language.parse(source)
    try:
        return None if root.has_error else _convert(root, "", language)
    except RecursionError:
        return None


def is_literal(word: str) -> bool:
    return word[0] == '"' or word[0].isdigit()


def place_of(first: tree_sitter.Node, last: tree_sitter.Node | None = None) -> Place:
    last = last or first
    return Place(first.start_point[0] + 1, last.end_point[0] + 1, first.start_byte, last.end_byte)


def own_error(node: tree_sitter.Node) -> str | None:
    """The syntax error at this node, as opposed to one in a child."""
    if node.is_missing:
        return f'missing "{node.type}"'
    if node.is_error or (node.has_error and not any(child.has_error for child in node.children)):
        return "invalid syntax"
    return None


def text_of(node: tree_sitter.Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")


def unescape_quotes(text: str) -> str:
    return re.sub(r"""\\(["'])|(\\.)""", r"\1\2", text)


def find_nodes(root: tree_sitter.Node, type: str) -> Iterator[tree_sitter.Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type == type:
            yield node
        else:
            pending += reversed(node.children)


def normalise_tokens(line: str) -> str:
    return " ".join(re.findall(r"""\w+|"[^"]*"|'[^']*'|\S""", line))


def import_item(name: str, *origin: str) -> Item:
    return Item("import", name, Node("import", "", " ".join(origin)))


def variable_items(node: Node, target: Node) -> Iterator[Item]:
    names = [each.text for each in target.walk() if "identifier" in each.type]
    if names in ([], ["_"]):
        yield Item("statement", "", node)
    else:
        yield from (Item("variable", name, node) for name in names)


def without_body(node: Node, body: Node) -> Node:
    if node is body:
        return Node("members")
    return node._replace(children=tuple(without_body(child, body) for child in node.children))


def _convert(node: tree_sitter.Node, field: str, language: Language) -> Node:
    type = _ALIASES.get(node.type, node.type) if node.is_named else "token"
    place = place_of(node)
    if node.is_named and (value := language.literal_value(node)) is not None:
        is_key = field == "key" and language.has_bare_keys
        return Node(
            "property_identifier" if is_key else type.split("_")[-1], field, value, (), place
        )
    if not node.child_count or type in _LEAVES:
        return Node(type, field, _leaf_text(node), (), place)
    children = tuple(_children(node, language))
    is_braced = type == "block" and node.parent and node.parent.type.startswith(("clos", "match_a"))
    if len(children) == 1 and (type in _WRAPPERS or is_braced):
        return children[0]._replace(field=field)
    return Node(type, field, "", children, place)


def _children(node: tree_sitter.Node, language: Language) -> Iterator[Node]:
    # In a macro, and in `[0; 2]`, only the punctuation gives the structure.
    is_flat = node.type in ("token_tree", "array_expression")
    in_output, children = False, node.children
    for at, child in enumerate(children):
        field = node.field_name_for_child(at) or ""
        if child.type.endswith("comment"):
            text = text_of(child)
            in_output = in_output or bool(re.match(language.output_comment, text))
            if in_output or re.search(language.directive, text):
                yield Node("directive", "", " ".join(text.split()), (), place_of(child))
            continue
        in_output = False
        if is_flat:
            is_noise = at in (0, len(children) - 1) or (child.type, at + 2) == (",", len(children))
        else:
            is_noise = child.type in _IGNORED or language.is_docstring(child)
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


def _leaf_text(node: tree_sitter.Node) -> str:
    text = text_of(node)
    if node.type == "string_start":
        return text.rstrip("'\"").lower()
    if node.type == "string_content":
        return unescape_quotes(text)
    return " ".join(text.split()) if node.type == "jsx_text" else text
