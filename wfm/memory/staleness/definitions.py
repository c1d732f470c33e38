"""What a source file says of one symbol, and how well a cited signature agrees with it.

A file for which wfm has no grammar is only searched for the name.
"""

import functools
import re
from collections import defaultdict
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from wfm.memory.staleness.mentions import names_in

if TYPE_CHECKING:
    from tree_sitter import Node

    from wfm.languages.symbols import Mention, Source

_MAX_PARSED_BYTES = 400_000
_ARGUMENT = re.compile(
    r"(?:&?mut |&)?(?P<name>[A-Za-z_]\w*)\??(?: ?:[^=]+| [\w.*\[\]]+)?(?P<value> ?=.+)?"
)
_NESTED = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|"[^"]*"|'[^']*'""")


class Presence(IntEnum):
    ABSENT = 0
    """Or only in comments."""
    USED = 1
    """As a library's name would be."""
    NAMED = 2
    """In a string, a key or a local variable, or in a file that is not parsed."""
    DEFINED = 3


class Fit(IntEnum):
    UNKNOWN = 0
    TOO_MANY = 1
    """It has an argument for which there is no parameter."""
    TOO_FEW = 2
    CALLABLE = 3
    EXACT = 4
    """It names the parameters, in their order."""


class Usage(NamedTuple):
    presence: Presence
    fit: Fit = Fit.UNKNOWN
    has_bases: bool = False
    """Whether it is a class that may inherit members."""


def read_usage(path: str, data: bytes, symbol: str) -> Usage:
    """With an owner, as in `Session.open`, only that class's or module's member is defined."""
    *owners, name = (part.encode() for part in names_in(symbol))
    found = [word.span() for word in re.finditer(rb"\b%s\b" % name, data)] if name in data else []
    if not found:
        return Usage(Presence.ABSENT)
    if len(data) > _MAX_PARSED_BYTES or not (source := _parsed(path, data)):
        return Usage(Presence.NAMED)
    mentions = source.mentions(name).values()
    if defining := [m.node for m in mentions if _defines(m, owners, path)]:
        fit = max(_fit(symbol, node, source.language.family) for node in defining)
        return Usage(Presence.DEFINED, fit, any(map(_has_bases, defining)))
    if any(
        m.role.startswith("binds") or (m.node.parent or m.node).type == "pair" for m in mentions
    ):
        return Usage(Presence.NAMED)
    nodes = (source.root.descendant_for_byte_range(*span) for span in found)
    types = {node.type for node in nodes if node and "comment" not in node.type}
    if any("string" in type and "literal" not in type.split("_")[-1:] for type in types):
        return Usage(Presence.NAMED)
    return Usage(Presence.USED if types else Presence.ABSENT)


@functools.lru_cache(maxsize=256)
def _parsed(path: str, data: bytes) -> "Source | None":
    from wfm.languages.symbols import Project  # Slow to import, and seldom needed with a cache.

    return Project(defaultdict(lambda: None, {path: data}), [path]).source(path)


def _defines(mention: "Mention", owners: list[bytes], path: str) -> bool:
    if mention.role == "binds member":
        return not owners or mention.owner.lower() == owners[-1].lower()
    is_module = not owners or owners[-1].decode() in re.split(r"[/.]", path)[-3:-1]
    is_outermost = all(label.startswith(b"mod ") for label in mention.scope)
    return mention.role == "binds" and is_module and is_outermost


def _has_bases(name: "Node") -> bool:
    """Only Python's and JavaScript's classes show all their members in one place."""
    assert name.parent
    is_class = name.parent.type in ("class_definition", "class_declaration")
    parts = (child.type for child in name.parent.children)
    return not is_class or any(part in ("argument_list", "class_heritage") for part in parts)


def _fit(symbol: str, name: "Node", family: str) -> Fit:
    from wfm.languages.signatures import Call, parameters_of, read_signature

    listed, parameters = symbol.partition("(")[2][:-1], parameters_of(name)
    while (flat := _NESTED.sub("0", listed)) != listed:
        listed = flat
    cited = [a for part in listed.split(",") if (a := part.strip()) not in ("", "*", "/", "cls")]
    cited = [argument for argument in cited if not re.fullmatch(r"&?(?:mut )?self", argument)]
    if not (cited and parameters) or any(re.search(r"^\*|\.\.|[…()]", a) for a in cited):
        return Fit.UNKNOWN
    positional: list[bytes] = []
    keywords: list[bytes] = []
    for argument in cited:
        named = _ARGUMENT.fullmatch(argument)
        is_keyword = named and named["value"] and family == "python"
        (keywords if is_keyword else positional).append(named["name"].encode() if named else b"")
    signature = read_signature(parameters, family)
    call = Call(tuple(positional), frozenset(keywords), False, parameters)
    # A cited signature may list the parameters that a call would have to name.
    by_name = call._replace(arguments=(), keywords=call.keywords.union(positional))
    in_order = all(a == b for a, b in zip(positional, signature.positional, strict=False))
    if signature.accepts(by_name) and in_order and by_name.keywords <= signature.keywords:
        return Fit.EXACT
    if signature.accepts(call):
        return Fit.CALLABLE
    return Fit.TOO_FEW if signature.accepts(call._replace(is_open=True)) else Fit.TOO_MANY
