"""Python's statements, and the spellings that mean the same."""

from __future__ import annotations

import re
from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.code import DIRECTIVE, CodeSyntax, bracketed, operator_of, types
from wfm.languages.syntax import text_of

if TYPE_CHECKING:
    import tree_sitter

_CONSTANTS = types("string concatenated_string integer float")
_ATOMS = _CONSTANTS | types(
    "identifier attribute call subscript list set dictionary tuple true false none "
    "list_comprehension set_comprehension dictionary_comprehension generator_expression"
)
# The grammar does not group these as Python does, so a tree cannot show their brackets to be idle.
_MISGROUPED = types("await named_expression lambda yield list_splat as_pattern")
_OPERANDS = types("await list_splat dictionary_splat attribute call subscript")
_CODING = r"^#.*?coding[:=][ \t]*[-\w.]+"


class PythonCode(CodeSyntax):
    blocks = types("module block")
    clauses = types("elif_clause else_clause except_clause finally_clause")
    functions = types("function_definition")
    classes = types("class_definition")
    annotations = types("type ->")
    wrappers = MappingProxyType({"decorated_definition": "definition"})

    labels = (clauses - {"elif_clause"}) | {"case_clause", "try_statement"}
    jumps = CodeSyntax.jumps | {"raise_statement"}

    ignored = types("line_continuation string_end")
    leaves = types("string_content format_specifier")
    lists = types(
        "argument_list parameters lambda_parameters list set dictionary list_pattern "
        "import_from_statement future_import_statement"
    )
    aliases = MappingProxyType(
        dict.fromkeys(("expression_list", "pattern_list", "tuple_pattern"), "tuple")
    )
    optional_tokens = MappingProxyType(
        dict.fromkeys(
            ("tuple", "import_from_statement", "future_import_statement", "with_clause"), ("(", ")")
        )
    )
    directive = (
        rf"{DIRECTIVE}|(?i:\bnoqa\b)|#\s*(?:type|mypy|pyright|pyre|pyrefly|pytype|ty|pylint|ruff"
        r"|flake8|fmt|yapf|isort|cython|distutils|doctest|numpydoc)(?::|-\w)"
    )

    def is_transparent(self, node: tree_sitter.Node) -> bool:
        if node.type == "parenthesized_expression":
            return _has_idle_brackets(node)
        if node.type == "argument_list":  # `f((x for x in y))`
            inner = node.named_children
            return len(inner) == 1 and bracketed(inner[0]).type == "generator_expression"
        return False

    def is_redundant(self, node: tree_sitter.Node) -> bool:
        if node.type != "argument_list" or node.named_child_count:
            return False
        return node.parent is not None and node.parent.type == "class_definition"

    def value(self, node: tree_sitter.Node) -> tuple[str, str] | None:
        type = node.type
        if type == "string_start":
            return type, text_of(node).rstrip("'\"").lower()
        if type == "interpolation" and any(child.type == "=" for child in node.children):
            return type, text_of(node)  # `f"{a = }"` prints its own spelling.
        if type == "type_alias_statement" and re.match(r"type\s*[(\[]", text_of(node)):
            return type, text_of(node)  # The grammar misreads `type(a).b = c`.
        if type not in _CONSTANTS:
            return None
        return None if (value := constant(node)) is None else ("constant", _exact(value))

    def gap(self, parent: str, text: bytes) -> bytes:
        return text if parent == "string" else text.strip(b" \t\r\n\f\\")

    def directives(self, comments: Sequence[tree_sitter.Node]) -> list[str]:
        found, in_metadata = super().directives(comments), False
        for comment in comments:
            text = text_of(comment).rstrip()
            is_shebang = comment.start_byte == 0 and text.startswith("#!")
            if is_shebang or (comment.start_point[0] < 2 and re.match(_CODING, text)):
                found.append(text)
            elif in_metadata or text.startswith("# /// "):  # A script's dependencies.
                found.append(text)
                in_metadata = text != "# ///"
        return found

    def docstring_examples(self, node: tree_sitter.Node, source: bytes) -> list[str] | None:
        if node.type != "expression_statement" or node.child_count != 1:
            return None
        if not isinstance(text := constant(node.children[0]), str):
            return None
        if node.parent and node.parent.type == "module" and re.search(rb"[^.]\b__doc__", source):
            return None  # The program reads it, as for its usage.
        return self.prose_examples(text)

    def prose_examples(self, text: str) -> list[str]:
        if ">>>" not in text:
            return []
        import doctest

        try:
            return [each.source + each.want for each in doctest.DocTestParser().get_examples(text)]
        except ValueError:
            return [text]

    def is_silent(self, node: tree_sitter.Node) -> bool:
        if node.type != "expression_statement":
            return node.type in ("pass_statement", "global_statement", "nonlocal_statement")
        only = node.children[0]
        if only.type == "assignment":
            return only.child_by_field_name("right") is None
        return only.type == "ellipsis" or constant(only) is not None

    def is_for_type_checkers(self, node: tree_sitter.Node) -> bool:
        if node.type not in ("import_statement", "import_from_statement", "pass_statement"):
            return False
        owner = node.parent and node.parent.parent
        if owner is None or owner.type != "if_statement":
            return False
        condition = owner.child_by_field_name("condition")
        return bool(condition and re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", text_of(condition)))


def constant(node: tree_sitter.Node) -> object:
    """The value of a string or a number. `None` for anything else, such as an f-string."""
    if node.type not in _CONSTANTS:
        return None
    text = text_of(node)
    if plain := re.fullmatch(r"""[uUrR]?(["'])([^"'\\\r\n]*)\1""", text):
        return plain[2]
    if re.fullmatch(r"0|[1-9][0-9]{0,20}", text):
        return int(text)
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(f"({text})")
    except (ValueError, SyntaxError):
        return None


def _exact(value: object) -> str:
    # Python will not convert a very large integer to decimal.
    return hex(value) if isinstance(value, int) else repr(value)


def _has_idle_brackets(node: tree_sitter.Node) -> bool:
    inner, parent = bracketed(node), node.parent
    if parent is None or (parent.type == "assignment" and parent.children[0] == node):
        return False  # `(a): int` records no annotation.
    if inner.type in _ATOMS:
        return True
    if inner.type in _MISGROUPED or parent.type in _OPERANDS:
        return parent.type in ("parenthesized_expression", "expression_statement", "assignment")
    if inner.type == parent.type == "boolean_operator":
        return operator_of(inner) != operator_of(parent)
    return not {operator_of(inner), operator_of(parent)} & {"^", "**"}
