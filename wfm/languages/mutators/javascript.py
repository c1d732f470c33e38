"""Mutations of JavaScript and TypeScript."""

import re
from collections.abc import Mapping
from typing import ClassVar

from tree_sitter import Node

from wfm.languages.code import types
from wfm.languages.javascript_code import JavaScriptCode
from wfm.languages.mutators.base import WRONG_TEXT, field, parts, text
from wfm.languages.mutators.dynamic import NEGATE, DynamicMutator

_NOT_UNDER_TEST = r"\brequire\.main\b|\bimport\.meta\.(?:main|vitest|url)\b|\bprocess\.platform\b"


class JavaScriptMutator(DynamicMutator):
    conditionals: ClassVar[Mapping[str, str]] = {
        "if_statement": "condition",
        "ternary_expression": "condition",
    }
    bindings: ClassVar[Mapping[str, tuple[str, str]]] = {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "augmented_assignment_expression": ("left", "right"),
        "pair": ("key", "value"),
        "field_definition": ("property", "value"),
        "public_field_definition": ("name", "value"),
        "assignment_pattern": ("left", "right"),
        "object_assignment_pattern": ("left", "right"),
        "required_parameter": ("pattern", "value"),
    }
    assignments = types("assignment_expression augmented_assignment_expression update_expression")
    calls = types("call_expression new_expression")
    loops = types("for_statement for_in_statement while_statement do_statement")
    strings = types("string template_string")
    numbers = types("number")
    containers = types(
        "array object pair parenthesized_expression unary_expression ternary_expression "
        "as_expression satisfies_expression"
    )
    primaries = types(
        "identifier member_expression subscript_expression array parenthesized_expression"
    )
    returns = types("return_statement yield_expression")
    imports = types("import_statement")
    typing = JavaScriptCode.annotations | types(
        "interface_declaration type_alias_declaration ambient_declaration function_signature"
    )

    logging = r"console\.|process\.(?:emitWarning|stderr\.write)\("
    error_call = r"\b(?:[A-Z]\w*)?(?:Error|Exception)$|^(?:assert|invariant)\b"
    raises = r"throw\b"
    exempt_call = r"(?:^|\.)(?:sleep|delay|require|Symbol|Symbol\.for)$"

    by_type: ClassVar[Mapping[str, str]] = {
        r"boolean|\w+ is .*": NEGATE,
        "number": "{} + 1",
        "string": WRONG_TEXT,
        r"(?:readonly )?\w+\[\]|(?:Readonly)?Array<.*>": "{}.slice(1)",
    }
    by_callee: ClassVar[Mapping[str, str]] = {
        r"^Boolean$|\.(?:some|every|includes|has|test|startsWith|endsWith|isArray)$": NEGATE,
        r"^(?:Number|parseInt|parseFloat|Math\.\w+)$|\.indexOf$": "{} + 1",
        r"^String$|\.(?:join|trim|to(?:Lower|Upper)Case|toString|replace(?:All)?)$": WRONG_TEXT,
        r"\.(?:map|filter|flatMap|split|sort)$|^(?:Array\.from|Object\.keys)$": "{}.slice(1)",
    }
    by_node: ClassVar[Mapping[str, str]] = {"array": "{}.slice(1)", "regex": "/mutant/"}
    no_result = r"null|undefined|void(?: 0)?|never|Promise<void>"

    def is_incidental(self, node: Node) -> bool:
        if node.type == "import_statement":  # `import "x"` is there for its effects.
            return parts(node)[0].type != "string"
        if node.type == "export_statement" and (declaration := field(node, "declaration")):
            return declaration.type in self.typing
        return super().is_incidental(node)

    def is_exempt(self, node: Node) -> bool:
        if node.type == "if_statement":
            if re.search(_NOT_UNDER_TEST, text(field(node, "condition"))):
                return True
        elif node.parent and node.parent.type == "throw_statement":
            return True
        elif node.parent and (call := node.parent.parent) and call.type == "call_expression":
            is_timer = re.search(r"\bset(?:Timeout|Interval)$", text(field(call, "function")))
            if is_timer and node.parent.type == "arguments" and node != parts(node.parent)[0]:
                return True
        return node.type == "decorator" or super().is_exempt(node)

    def returned(self, node: Node) -> Node | None:
        if node.type != "arrow_function":
            return super().returned(node)
        body = field(node, "body")
        return None if body is None or body.type == "statement_block" else body

    def other_literal(self, node: Node) -> str | None:
        return WRONG_TEXT if node.type in self.strings else super().other_literal(node)

    def is_statement(self, node: Node) -> bool:
        return node.type in ("expression_statement", "throw_statement")

    def can_drop(self, statement: Node) -> bool:
        if statement.type == "throw_statement":
            return not self.drives_loop(statement)
        # Without these, a module or a class fails to load.
        if re.match(r"super\(|(?:module\.)?exports\b", text(statement)):
            return False
        return super().can_drop(statement)

    def dropped(self, statement: Node) -> str:
        return ";"


class TypeScriptMutator(JavaScriptMutator):
    unknown = f"{WRONG_TEXT} as any"
    # A negated condition narrows types the other way.
    preamble = b"// @ts-nocheck\n"
