"""Mutations of Rust. Each keeps the types, and keeps every value in use so that nothing warns."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from wfm.languages.code import types
from wfm.languages.mutators.base import (
    WRONG_TEXT,
    Kind,
    Mutation,
    Mutator,
    ancestors,
    field,
    operator,
    parts,
    text,
    walk,
)

_TEMPLATES = {
    r"[iu](?:\d+|size)": "{} + 1",
    r"f32|f64": "{} + 1.0",
    r"bool": "!{}",
    r"String": f"{{}} + {WRONG_TEXT}",
    r"(?:\w+::)*Ordering": "{}.reverse()",
}
_EMPTY = {
    r"&(?:'\w+ )?str": WRONG_TEXT,
    r"char": "'?'",
    r"Option<.*>": "None",
    r"&(?:'\w+ )?\[[^;]*\]|(?:\w+::)*(?:Vec|VecDeque|(?:Hash|BTree)(?:Map|Set)|Cow)<.*>|PathBuf": (
        "Default::default()"
    ),
}
# The type of these comes from where they are used.
_INFERRED = r"\b(?:into|try_into|collect|sum|product|parse|default)\(\)"
_NOT_UNDER_TEST = r"#\[(?:[\w:]*test\b|cfg\((?:\w+\()?(?:test|windows|target_|not\(|debug_))"


class RustMutator(Mutator):
    conditionals: ClassVar[Mapping[str, str]] = {
        "if_expression": "condition",
        "match_pattern": "condition",
    }
    bindings: ClassVar[Mapping[str, tuple[str, str]]] = {
        "let_declaration": ("pattern", "value"),
        "const_item": ("name", "value"),
        "static_item": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "compound_assignment_expr": ("left", "right"),
        "field_initializer": ("field", "value"),
    }
    assignments = types("assignment_expression compound_assignment_expr")
    calls = types("call_expression macro_invocation")
    loops = types("for_expression while_expression loop_expression")
    continues = types("continue_expression")
    strings = types("string_literal raw_string_literal")
    numbers = types("integer_literal float_literal")
    booleans = types("boolean_literal")
    containers = types(
        "array_expression tuple_expression struct_expression field_initializer_list "
        "field_initializer parenthesized_expression unary_expression reference_expression"
    )
    primaries = types(
        "identifier scoped_identifier field_expression index_expression parenthesized_expression"
    )
    returns = types("return_expression")
    imports = types("use_declaration")

    logging = r"(?:\w+::)?(?:trace|debug|info|warn|error|log|event|eprint|eprintln|dbg)!"
    error_call = (
        r"^(?:panic|unreachable|todo|unimplemented|bail|anyhow|ensure|(?:debug_)?assert\w*|Err)$"
        r"|\.(?:expect|context|with_context)$"
    )
    raises = r"(?:return )?Err\(|panic!|bail!"
    exempt_call = r"(?:with_capacity|reserve|reserve_exact|sleep)$"
    unchecked_functions = "main|size_hint|hash|drop|description|expecting"

    def is_exempt(self, node: Node) -> bool:
        if node.type in ("token_tree", "attribute_item", "macro_definition", "array_type"):
            return True
        if node.type == "impl_item" and text(field(node, "trait")).endswith("Debug"):
            return True
        before = node.prev_named_sibling
        while before and (before.is_extra or before.type == "attribute_item"):
            if re.match(_NOT_UNDER_TEST, text(before)):
                return True
            before = before.prev_named_sibling
        return super().is_exempt(node)

    def is_statement(self, node: Node) -> bool:
        is_listed = node.parent is not None and node.parent.type == "block"
        return node.type == "expression_statement" or (is_listed and node.type in self.calls)

    def action(self, statement: Node) -> Node:
        action = super().action(statement)
        return super().action(parts(action)[0]) if action.type == "try_expression" else action

    def can_drop(self, statement: Node) -> bool:
        if not text(statement).endswith(";") or not self.function_of(statement):
            return False
        action = self.action(statement)
        if action.type == "assignment_expression":
            declared = rf"\blet (?:mut )?{re.escape(text(parts(action)[0]))}(?::[^=;]*)?;"
            if re.search(declared, text(self.function_of(statement))):  # It has no value yet.
                return False
        return not re.search(r"\bexit\(", text(action)) and super().can_drop(statement)

    def is_bounded(self, loop: Node) -> bool:
        return loop.type == "for_expression"

    def is_testable(self, condition: Node) -> bool:
        is_pattern = condition.type in ("let_condition", "let_chain")
        return not is_pattern and "cfg!" not in text(condition) and super().is_testable(condition)

    def other_literal(self, node: Node) -> str | None:
        """Not of bytes or of an array's length, which are a part of the type."""
        is_typed = text(node).startswith(("b", "c")) or field(node.parent, "length") == node
        return None if is_typed else super().other_literal(node)

    def arithmetic(self, node: Node) -> str | None:
        is_joined = operator(node) == "+" and parts(node)[1].type == "reference_expression"
        return None if is_joined else super().arithmetic(node)

    def results(self, node: Node) -> Iterator[Mutation]:
        if node.type == "function_item" and (body := field(node, "body")):
            yield from self._wrong(body, field(node, "return_type"))
        elif node.type == "return_expression" and parts(node):
            yield from self._wrong(parts(node)[0], field(self.function_of(node), "return_type"))

    def _wrong(self, value: Node, type: Node | None) -> Iterator[Mutation]:
        if type is None or self.is_exempt(value) or value.type in self.loops | self.syntax.jumps:
            return
        if (branches := _branches(value)) is not None:
            for branch in branches:
                yield from self._wrong(branch, type)
        elif inner := [each for part in self._parts(value, type) for each in self._wrong(*part)]:
            yield inner[0]
        elif new := self._wrong_text(value, type):
            is_shorthand = value.parent and value.parent.type == "shorthand_field_initializer"
            yield Mutation(Kind.RESULT, value, f"{text(value)}: {new}" if is_shorthand else new)

    def _parts(self, value: Node, type: Node) -> Iterator[tuple[Node, Node | None]]:
        """The values that it is built from, with their types."""
        if value.type == "tuple_expression" and type.type == "tuple_type":
            yield from zip(parts(value), parts(type), strict=False)
        elif value.type == "call_expression" and self.callee(value) in ("Ok", "Some"):
            yield from ((part, _payload(type)) for part in parts(parts(value)[1]))
        elif value.type == "struct_expression":
            name = text(field(value, "name"))
            for each in parts(parts(value)[-1]):
                key = text(parts(each)[0])
                yield parts(each)[-1], self._fields.get((_own_name(value, name), key))

    def _wrong_text(self, value: Node, type: Node) -> str | None:
        old, declared = text(value), text(type)
        if new := self.other_literal(value):
            return new
        if declared.endswith("fmt::Result"):
            found = re.match(r"write(?:ln)?!\(\s*(\w+),|(\w+)\.(?:write_str|pad)\(", old)
            return found and f"{old}.and({found[1] or found[2]}.write_str({WRONG_TEXT}))"
        if declared == "bool" and not re.search(_INFERRED, old):
            return self.negated(value)
        is_empty = re.fullmatch(r"None|[\w:]+::(?:new|default)\(\)|vec!\[\]|&\[\]", old)
        if template := _lookup(_TEMPLATES, declared):
            if re.search(_INFERRED, old):
                return f"{{ let v: {declared} = {old}; {template.format('v')} }}"
            return template.format(self.operand(value))
        if is_empty or "impl " in declared:
            return None
        template = _lookup(_TEMPLATES, text(_payload(type)))
        if template and not re.search(_INFERRED, old):
            mapped = template.format("v")
            return f"{self.operand(value)}.map(|v: {text(_payload(type))}| {mapped})"
        empty = _lookup(_EMPTY, declared) or self._other_variant(value)
        return empty and f"{{ let _: {declared} = {old}; {empty} }}"

    def _other_variant(self, value: Node) -> str | None:
        owner, _, old = text(value).rpartition("::")
        variants = self._variants.get(_own_name(value, owner), [])
        others = [name for name in variants if name != old] if old in variants else []
        return f"{owner}::{others[0]}" if others else None

    @cached_property
    def _fields(self) -> dict[tuple[str, str], Node | None]:
        """The type of each field of this file's structs."""
        return {
            (name, text(field(member, "name"))): field(member, "type")
            for name, member in self._members("struct_item")
        }

    @cached_property
    def _variants(self) -> dict[str, list[str]]:
        """The variants without data of this file's enums."""
        found: dict[str, list[str]] = {}
        for name, member in self._members("enum_item"):
            if member.type == "enum_variant" and not field(member, "body"):
                found.setdefault(name, []).append(text(field(member, "name")))
        return found

    def _members(self, type: str) -> Iterator[tuple[str, Node]]:
        for item in walk(self.root):
            if item.type == type and (body := field(item, "body")):
                yield from ((text(field(item, "name")), member) for member in parts(body))


def _branches(value: Node) -> list[Node] | None:
    """The expressions that may give it its value. `None` if it does not branch."""
    if value.type in ("block", "unsafe_block", "else_clause", "expression_statement"):
        last = parts(value)[-1:]
        return [each for each in last if not text(each).endswith(";") and "item" not in each.type]
    if value.type == "if_expression":
        return parts(value)[1:]
    if value.type == "match_expression":
        arms = (field(arm, "value") for arm in parts(parts(value)[-1]))
        return [arm for arm in arms if arm]
    return None


def _payload(type: Node) -> Node | None:
    """The `T` of `Option<T>` or `Result<T, E>`."""
    arguments = field(type, "type_arguments")
    is_wrapper = re.fullmatch(r"(?:\w+::)*(?:Option|Result)", text(field(type, "type")))
    return parts(arguments)[0] if arguments and is_wrapper else None


def _own_name(node: Node, name: str) -> str:
    """The name of a type, with `Self` resolved."""
    if name != "Self":
        return name
    owners = (each for each in ancestors(node) if each.type == "impl_item")
    return text(field(next(owners, None), "type")).partition("<")[0]


def _lookup(table: Mapping[str, str], type: str) -> str | None:
    return next((new for old, new in table.items() if re.fullmatch(old, type)), None)
