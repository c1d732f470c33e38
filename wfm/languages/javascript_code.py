"""The statements of JavaScript and TypeScript, and the spellings that mean the same."""

from __future__ import annotations

import re
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.code import DIRECTIVE, CodeSyntax, bracketed, operator_of, types
from wfm.languages.syntax import text_of, unescape_quotes

if TYPE_CHECKING:
    import tree_sitter

_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_CHAINS = types("member_expression subscript_expression call_expression non_null_expression")
_ATOMS = _CHAINS | types("identifier this number string true false null array template_string")
_OPERATIONS = types("binary_expression unary_expression")
_TAKE_ANY_EXPRESSION = types(
    "parenthesized_expression expression_statement return_statement throw_statement "
    "template_substitution if_statement while_statement do_statement switch_statement"
)
_TAKE_ONE_EXPRESSION = types(
    "variable_declarator arguments array pair spread_element jsx_expression arrow_function "
    "assignment_expression augmented_assignment_expression"
)
# The grammars accept these where the language does not, or group them in another way.
_RESTRICTED_OPERATORS = types("?? ** < > in instanceof")
_STARTS_STATEMENT = r"\{|(?:function|class|async|let)\b"


class JavaScriptCode(CodeSyntax):
    blocks = types("program statement_block class_body switch_body")
    bodies = MappingProxyType(
        {
            **dict.fromkeys((*_LOOPS, "arrow_function", "switch_case", "switch_default"), "body"),
            "if_statement": "consequence",
            "else_clause": "",
        }
    )
    clauses = types("else_clause catch_clause finally_clause")
    prefixes = types("decorator")
    functions = types(
        "function_declaration generator_function_declaration function_expression "
        "generator_function arrow_function method_definition"
    )
    classes = types("class_declaration abstract_class_declaration class")
    annotations = types(
        "type_annotation type_parameters type_arguments type_predicate_annotation "
        "asserts_annotation accessibility_modifier override_modifier"
    )
    wrappers = MappingProxyType({"export_statement": "declaration"})

    labels = clauses | {"switch_case", "switch_default"}
    declarations = types(
        "function_declaration generator_function_declaration method_definition import_statement "
        "export_statement interface_declaration type_alias_declaration ambient_declaration "
        "enum_declaration function_signature method_signature abstract_method_signature "
        "index_signature hash_bang_line"
    )
    jumps = CodeSyntax.jumps | {"throw_statement"}

    ignored = types("empty_statement")
    leaves = types("regex")
    lists = types(
        "arguments formal_parameters array object array_pattern object_pattern named_imports "
        "export_clause enum_body type_parameters tuple_type"
    )
    takes_no_comma = types("rest_pattern")
    line_sensitive = types("return yield async throw break continue")
    directive = (
        rf"{DIRECTIVE}|@ts-|\b(?:eslint|tslint|oxlint|jshint|biome|deno|prettier)[-:]|^///\s*<"
        r"|^/\*\s*(?:eslint|jshint|globals?|exported)\s|[#@]__[A-Z_]+__|\bwebpack[A-Z]\w+:"
        r"|@(?:jsx|flow|noflow|vite-|vitest-|jest-)|\$Flow|^//[#@] source(?:Mapping)?URL"
        r"|\b(?:istanbul|[cv]8|node:coverage) (?:ignore|disable|enable)"
    )

    def is_transparent(self, node: tree_sitter.Node) -> bool:
        if node.type == "parenthesized_expression":
            return _has_idle_brackets(node)
        if node.type == "formal_parameters":  # `(a) => a`
            is_arrow = node.parent is not None and node.parent.type == "arrow_function"
            return is_arrow and bool(re.fullmatch(r"\(\s*[\w$]+\s*\)", text_of(node)))
        return node.type == "required_parameter" and node.child_count == 1

    def is_redundant(self, node: tree_sitter.Node) -> bool:
        if node.type != "arguments" or node.named_child_count:
            return False
        return node.parent is not None and node.parent.type == "new_expression"

    def value(self, node: tree_sitter.Node) -> tuple[str, str] | None:
        if node.type == "jsx_text":
            return node.type, re.sub(r"[ \t\r\n]*\n[ \t]*", "\n", text_of(node))
        if node.type != "string" or (parent := node.parent) is None:
            return None
        text = text_of(node)[1:-1]
        if parent.type == "jsx_attribute":  # It has no escapes.
            return node.type, text
        is_key = parent.type == "pair" and parent.children[0] == node
        return "property_identifier" if is_key else node.type, unescape_quotes(text)

    def gap(self, parent: str, text: bytes) -> bytes:
        is_content = parent == "template_string" or (parent == "jsx_element" and b"\n" not in text)
        return text if is_content else text.strip()


def _has_idle_brackets(node: tree_sitter.Node) -> bool:
    if (parent := node.parent) is None:
        return False
    inner, outer = bracketed(node), parent.type
    text, is_first = text_of(inner), node.start_byte == parent.start_byte
    may_start_statement = is_first or outer in ("arrow_function", "export_statement")
    if may_start_statement and re.match(_STARTS_STATEMENT, text):
        return False
    if inner.type == "string":
        return outer != "expression_statement"  # `("use strict")` is no directive.
    if outer in _TAKE_ANY_EXPRESSION:
        return True
    if outer in _TAKE_ONE_EXPRESSION and not is_first:
        return inner.type != "sequence_expression" and not re.search(r"\b(?:in|yield)\b", text)
    if inner.type in _ATOMS:  # Brackets end an optional chain, and the name after `new`.
        return inner.type == "identifier" or not ("?." in text or "new" in (outer[:3], text[:3]))
    operators = {operator_of(inner), operator_of(parent)}
    is_operand = outer in _OPERATIONS or outer == "ternary_expression"
    return is_operand and inner.type in _OPERATIONS and not operators & _RESTRICTED_OPERATORS
