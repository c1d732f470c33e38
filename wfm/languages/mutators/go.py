"""Mutations of Go. Each keeps every variable and import in use, as the compiler demands."""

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
    field,
    operator,
    parts,
    text,
)

_NUMBER = r"u?int\d*|float\d+|byte|rune|uintptr|time\.Duration"
_ZERO = r'nil|0|""|false|&?[\w.\[\]*]+\{\}|new\(.*\)'


class GoMutator(Mutator):
    conditionals: ClassVar[Mapping[str, str]] = {"if_statement": "condition"}
    bindings: ClassVar[Mapping[str, tuple[str, str]]] = {
        "assignment_statement": ("left", "right"),
        "short_var_declaration": ("left", "right"),
        "var_spec": ("name", "value"),
        "const_spec": ("name", "value"),
        "keyed_element": ("key", "value"),
    }
    assignments = types("assignment_statement inc_statement dec_statement")
    loops = types("for_statement")
    strings = types("interpreted_string_literal raw_string_literal")
    numbers = types("int_literal float_literal")
    containers = types(
        "expression_list composite_literal literal_value literal_element keyed_element "
        "parenthesized_expression unary_expression"
    )
    primaries = types(
        "identifier selector_expression index_expression slice_expression "
        "parenthesized_expression interpreted_string_literal"
    )
    imports = types("import_declaration")

    logging = r"fmt\.Fprint\w*\(os\.Stderr|println\("
    error_call = r"^(?:errors\.(?:New|Wrapf?)|fmt\.Errorf|panic|log\.(?:Fatal|Panic)\w*)$"
    raises = r"panic\(|return .*\b(?:errors\.New|fmt\.Errorf|Err[A-Z])"
    exempt_call = r"^(?:make|time\.(?:Sleep|After|NewTicker|NewTimer))$|\.(?:Grow|WithTimeout)$"
    unchecked_functions = "main|Error|GoString"

    def is_incidental(self, node: Node) -> bool:
        if node.type == "import_declaration":  # `import _ "x"` is there for its effects.
            return not re.search(r'\b_\s+"', text(node))
        return super().is_incidental(node)

    def is_exempt(self, node: Node) -> bool:
        is_enumeration = node.type == "const_spec" and re.search(r"\biota\b", text(node))
        return bool(is_enumeration) or super().is_exempt(node)

    def is_statement(self, node: Node) -> bool:
        is_listed = node.parent is not None and node.parent.type in self.syntax.blocks
        return is_listed and (node.type == "expression_statement" or node.type in self.assignments)

    def can_drop(self, statement: Node) -> bool:
        return not text(statement).startswith("_ =") and super().can_drop(statement)

    def loop_condition(self, loop: Node) -> Node | None:
        header = parts(loop)[0]
        if header.type == "for_clause":
            return field(header, "condition")
        return None if header.type == "block" else header

    def is_bounded(self, loop: Node) -> bool:
        return parts(loop)[0].type == "range_clause"

    def arithmetic(self, node: Node) -> str | None:
        if operator(node) == "+" and not any(part.type in self.numbers for part in parts(node)):
            return f"{text(node)} + {text(parts(node)[1])}"  # They may be strings.
        return super().arithmetic(node)

    def results(self, node: Node) -> Iterator[Mutation]:
        if node.type != "return_statement" or not parts(node):
            return
        values, declared = parts(parts(node)[0]), _result_types(self.function_of(node))
        if len(values) == len(declared):
            at = -1 if _is_failure(node, values, declared) else 0
            if mutation := self._wrong(node, values, values[at], declared[at]):
                yield mutation
        elif declared:  # One call gives them all.
            names = [f"r{n}" for n in range(1, len(declared))]
            rest = ", ".join(names)
            new = f"{{ _, {rest} := {text(values[0])}; return {_empty(declared[0])}, {rest} }}"
            yield Mutation(Kind.RESULT, node, new)

    def _wrong(self, node: Node, values: list[Node], value: Node, type: str) -> Mutation | None:
        basic = self._underlying.get(type, type)
        if new := self.other_literal(value):
            return Mutation(Kind.RESULT, value, new)
        if basic == "bool":
            return Mutation(Kind.RESULT, value, self.negated(value))
        if basic == "string":
            return Mutation(Kind.RESULT, value, f"{WRONG_TEXT} + {self.operand(value)}")
        if re.fullmatch(_NUMBER, basic):
            return Mutation(Kind.RESULT, value, f"{self.operand(value)} + 1")
        if re.fullmatch(_ZERO, text(value)):
            return None
        if basic.startswith("[]"):
            return Mutation(Kind.RESULT, value, f"{self.operand(value)}[:0]")
        returned = ", ".join(_empty(type) if each == value else text(each) for each in values)
        return Mutation(Kind.RESULT, node, f"_ = {text(value)}; return {returned}")

    @cached_property
    def _underlying(self) -> dict[str, str]:
        """The types that this file defines."""
        declarations = (each for each in parts(self.root) if each.type == "type_declaration")
        specs = (spec for declaration in declarations for spec in parts(declaration))
        return {text(field(spec, "name")): text(field(spec, "type")) for spec in specs}


def _result_types(function: Node | None) -> list[str]:
    result = field(function, "result")
    if result is None or result.type != "parameter_list":
        return [text(result)] if result else []
    return [
        text(field(each, "type"))
        for each in parts(result)
        for _ in range(len(each.children_by_field_name("name")) or 1)
    ]


def _is_failure(statement: Node, values: list[Node], declared: list[str]) -> bool:
    """Whether callers ignore all but the last value."""
    last = text(values[-1])
    if declared[-1] != "error":
        return last == "false"
    block = statement.parent and statement.parent.parent
    is_nested = block is not None and field(block.parent, "body") != block
    return last != "nil" and (
        is_nested or last != "err" or bool(re.fullmatch(_ZERO, text(values[0])))
    )


def _empty(type: str) -> str:
    """A value of the type that is not nil, if it can be built."""
    if type.startswith("*"):
        return f"new({type[1:]})"
    if type.startswith(("[]", "map[")):
        return f"{type}{{}}"
    return {"error": "nil", "string": '""', "bool": "false", "int": "0"}.get(type, f"*new({type})")
