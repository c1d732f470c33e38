"""Where a source file binds a name, and where it uses one. Scopes are not told apart.

It goes by the names that tree-sitter's grammars conventionally give to nodes and fields.
"""

import re
from collections.abc import Iterator
from typing import Literal

from tree_sitter import Node

from wfm.languages.base import Language

Role = Literal["binds", "uses", "unclear"]


WORD = re.compile(rb"(?<![\w$\x80-\xff])[A-Za-z_][\w$\x80-\xff]*")
_IMPORT = re.compile(r"import_(?:\w+_)?(?:statement|declaration)$|use_declaration|extern_crate")
_TARGETS = re.compile(r"pattern|expression_list|as_pattern_target|dotted_name")
_BINDING_FIELDS = ("name", "pattern", "alias", "parameter")
_ASSIGNMENT = re.compile(r"assignment|for_|short_var|range_clause|receive_statement")
_MEMBER_FIELDS = ("attribute", "property", "field", "macro")
# In these a word may be anything: a key, a tag, a macro's token or part of a path.
_OPAQUE = re.compile(r"token_tree|token_repetition|scoped_|^attribute_item|lifetime|label|ERROR")


def words(text: bytes) -> set[bytes]:
    return set(WORD.findall(text))


class Names:
    def __init__(self, language: Language, data: bytes) -> None:
        self.root = language.parse(data)
        self._offsets: dict[bytes, list[int]] = {}
        self._roles: dict[bytes, set[Role]] = {}
        self._present: dict[bytes, bool] = {}
        self.data = data
        for match in WORD.finditer(data):
            self._offsets.setdefault(match[0], []).append(match.start())

    def roles(self, name: bytes) -> set[Role]:
        if name not in self._roles:
            found = (self._role(at, name) for at in self._offsets.get(name, ()))
            self._roles[name] = {role for role in found if role}
        return self._roles[name]

    def has(self, name: bytes) -> bool:
        """Whether the code binds or uses it, as opposed to a comment or a member's name."""
        if name not in self._present:
            self._present[name] = any(self._role(at, name) for at in self._offsets.get(name, ()))
        return self._present[name]

    def within(self, start: int, end: int, role: Role) -> Iterator[bytes]:
        for match in WORD.finditer(self.data, start, end):
            if self._role(match.start(), match[0]) == role:
                yield match[0]

    def _role(self, at: int, name: bytes) -> Role | None:
        node = self.root.descendant_for_byte_range(at, at + len(name))
        if node is None or node.parent is None:
            return None
        lineage = [above.type for above in ancestors(node)]
        if any(map(_IMPORT.match, lineage)) or node.type.endswith("identifier_pattern"):
            return "binds"
        if node.type in ("type_identifier", "package_identifier") and field_of(node) == "name":
            return None if "qualified_type" in lineage else "binds"
        if node.type not in ("identifier", "shorthand_property_identifier") or node.text != name:
            return None
        if _is_member(node):
            return None
        if any(map(_OPAQUE.search, lineage)):
            return "unclear"
        return "binds" if is_bound(node) or "type_parameter" in lineage[:3] else "uses"


def _is_member(node: Node) -> bool:
    assert node.parent
    holder, field = node.parent.type, field_of(node)
    is_key = holder == "literal_element" and field_of(node.parent) == "key"
    is_label = field == "name" and (holder == "keyword_argument" or holder.startswith("jsx_"))
    return field in _MEMBER_FIELDS or is_key or is_label


def is_bound(node: Node) -> bool:
    assert node.parent
    holder, field = node.parent.type, field_of(node)
    if field in ("right", "value", "type") and holder != "pair_pattern":
        return False
    if holder == "as_pattern":
        return field == "alias"
    if holder == "expression_list":
        return is_bound(node.parent)
    if field == "left":
        return bool(_ASSIGNMENT.match(holder) or _TARGETS.search(holder))
    is_listed = "parameter" in holder or holder in ("global_statement", "nonlocal_statement")
    return field in _BINDING_FIELDS or is_listed or bool(_TARGETS.search(holder))


def field_of(node: Node) -> str | None:
    assert node.parent
    cursor = node.parent.walk()
    cursor.goto_first_child_for_byte(node.start_byte)
    return cursor.field_name


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node
