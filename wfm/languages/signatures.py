"""The parameters of a function, the arguments of a call, and whether they fit."""

import re
from typing import NamedTuple

from tree_sitter import Node

from wfm.languages.symbols import FUNCTION

_CALLS = ("call", "call_expression", "new_expression")
_VARIADIC = re.compile(rb"\*|\.\.\.|\w+ \.\.\.")
_PARAMETER_NAME = re.compile(rb"(?:(?:mut|public|private|protected|readonly) )*([\w$]*)")


class Call(NamedTuple):
    arguments: tuple[bytes, ...]
    """The positional ones."""
    keywords: frozenset[bytes]
    is_open: bool
    """Whether it spreads a list or a mapping, and so may pass more."""
    node: Node


class Signature(NamedTuple):
    positional: tuple[bytes, ...]
    keywords: frozenset[bytes]
    """The parameters that a call may name."""
    required: frozenset[bytes]
    takes_more: bool
    takes_any_keyword: bool
    types: tuple[bytes, ...]
    """Those of the parameters and then the result's, where a compiler checks them."""

    def accepts(self, call: Call) -> bool:
        if len(call.arguments) > len(self.positional) and not self.takes_more:
            return False
        if not (call.keywords <= self.keywords or self.takes_any_keyword):
            return False
        return call.is_open or self.required <= {
            *self.positional[: len(call.arguments)],
            *call.keywords,
        }

    def reorders(self, other: "Signature", call: Call) -> bool:
        """Whether one of the call's arguments would go to another of the same parameters."""
        pairs = zip(self.positional, other.positional, call.arguments, strict=False)
        return any(a != b and (a in other.positional or b in self.positional) for a, b, _ in pairs)


def parameters_of(name: Node) -> Node | None:
    """The parameter list of the function that this name defines."""
    holder = name.parent
    function = holder and (holder.child_by_field_name("value") or holder)
    if function and FUNCTION.match(function.type):
        return function.child_by_field_name("parameters")
    return None


def read_signature(parameters: Node, family: str) -> Signature:
    positional: list[bytes] = []
    required: set[bytes] = set()
    keywords, types = set(), []
    takes_more = takes_any_keyword = only_keywords = False
    for n, node in enumerate(_items(parameters)):
        text = _text(node)
        if node.type == "self_parameter" or (n == 0 and re.match(rb"(?:self|cls|this)\b", text)):
            continue
        if _VARIADIC.match(text):
            takes_any_keyword |= text.startswith(b"**")
            takes_more |= text != b"*" and not text.startswith(b"**")
            only_keywords = True
        elif text != b"/":
            names = _names(node, n)
            keywords.update(names)
            positional += [] if only_keywords else names
            types += [_text(node.child_by_field_name("type"))] * len(names)
            required.update(() if _is_optional(node) else names)
    checked = types if family != "javascript" else _required_types(parameters)
    function = parameters.parent
    assert function
    result = result_of(function)
    return Signature(
        tuple(positional),
        frozenset(keywords),
        frozenset(required),
        takes_more,
        takes_any_keyword,
        () if family == "python" else (*checked, _text(result) if family != "javascript" else b""),
    )


def result_of(function: Node) -> Node | None:
    return function.child_by_field_name("result") or function.child_by_field_name("return_type")


def _required_types(parameters: Node) -> list[bytes]:
    required = (node for node in _items(parameters) if not _is_optional(node))
    return [_text(type) for node in required if (type := node.child_by_field_name("type"))]


def call_of(name: Node) -> Call | None:
    """The call of which this name is the function."""
    following = name.next_sibling
    if following and following.type == "token_tree" and _text(following).startswith(b"("):
        tokens = (b"\0" if t.type == "," else _text(t) for t in following.children[1:-1])
        arguments = tuple(filter(None, b"".join(tokens).split(b"\0")))
        return Call(arguments, frozenset(), False, following)
    node = name
    while node.parent and node.parent.end_byte == name.end_byte:
        node = node.parent
    call = node.parent
    if not (call and call.type in _CALLS and (listed := call.child_by_field_name("arguments"))):
        return None
    if listed == node:
        return None
    items = [listed] if listed.type == "generator_expression" else _items(listed)
    named = [each for each in items if each.type == "keyword_argument"]
    spread = [each for each in items if re.search("splat|spread|variadic", each.type)]
    return Call(
        tuple(_text(each) for each in items if each not in named and each not in spread),
        frozenset(_text(each.child_by_field_name("name")) for each in named),
        bool(spread),
        listed,
    )


def _names(parameter: Node, position: int) -> list[bytes]:
    if several := parameter.children_by_field_name("name"):
        return [_text(name) for name in several]
    found = _PARAMETER_NAME.match(_text(parameter))
    return [(found and found[1]) or b"%d" % position]


def _is_optional(parameter: Node) -> bool:
    is_marked = re.search("default|optional|assignment", parameter.type)
    return bool(is_marked or parameter.child_by_field_name("value"))


def _items(listed: Node) -> list[Node]:
    return [
        node for node in listed.named_children if not re.search("comment|attribute_item", node.type)
    ]


def _text(node: Node | None) -> bytes:
    return b" ".join(((node and node.text) or b"").split())
