"""Mutations of Python."""

import re
from collections.abc import Mapping
from typing import ClassVar

from tree_sitter import Node

from wfm.languages.code import types
from wfm.languages.mutators.base import field, parts, text
from wfm.languages.mutators.dynamic import NEGATE, DynamicMutator

_NOT_UNDER_TEST = r"__name__\s*==|\bsys\.(?:version_info|platform)\b|\bos\.name\b"
_DEFINES_TYPE = (
    r"(?:\w+\.)?(?:TypeVar|ParamSpec|TypeVarTuple|NewType|Union|Optional|Callable|Literal)[(\[]"
)


class PythonMutator(DynamicMutator):
    conditionals: ClassVar[Mapping[str, str]] = {
        "if_statement": "condition",
        "elif_clause": "condition",
        "conditional_expression": "",
        "if_clause": "",
    }
    bindings: ClassVar[Mapping[str, tuple[str, str]]] = {
        "assignment": ("left", "right"),
        "augmented_assignment": ("left", "right"),
        "pair": ("key", "value"),
        "keyword_argument": ("name", "value"),
        "default_parameter": ("name", "value"),
        "typed_default_parameter": ("name", "value"),
    }
    assignments = types("assignment augmented_assignment")
    binary = types("binary_operator boolean_operator comparison_operator")
    calls = types("call")
    loops = types("for_statement while_statement")
    strings = types("string concatenated_string")
    numbers = types("integer float")
    containers = types(
        "list tuple set dictionary pair expression_list parenthesized_expression unary_operator "
        "conditional_expression"
    )
    primaries = types(
        "identifier attribute subscript list list_comprehension parenthesized_expression"
    )
    returns = types("return_statement yield")
    imports = types("import_statement import_from_statement future_import_statement")
    typing = types("type pass_statement")

    invertible = DynamicMutator.invertible | {"is", "is not", "in", "not in"}
    negation = "not "
    never = "False and"
    logging = (
        r"(?s)print\(.*\bfile=sys\.stderr|sys\.stderr\.write\(|traceback\.print_"
        r"|[\w.]+ = (?:\w+\.)?get_?[lL]ogger\("
    )
    error_call = r"\b_?(?:[A-Z]\w*)?(?:Error|Exception|Warning)$"
    raises = r"raise\b"
    exempt_call = r"(?:^|\.)(?:sleep|lru_cache|settimeout)$"
    unchecked_functions = r"__(?:repr|hash|del|sizeof|length_hint|dir)__"

    by_type: ClassVar[Mapping[str, str]] = {
        "bool": NEGATE,
        "int|float": "{} + 1",
        "bytes": 'b"mutant"',
        r"(?:\w+\.)?[lL]ist(?:\[.*\])?": "{}[1:]",
        r"(?:\w+\.)?(?:[dD]ict|Mapping)(?:\[.*\])?": "{}",
        r"(?:\w+\.)?[sS]et(?:\[.*\])?": "set()",
    }
    by_callee: ClassVar[Mapping[str, str]] = {
        r"^(?:bool|all|any|isinstance|hasattr)$|\.(?:startswith|endswith)$": NEGATE,
        r"^(?:int|float|len|sum|abs|round)$|\.count$": "{} + 1",
        r"^(?:list|tuple|sorted)$|\.(?:r?split|splitlines|findall)$": "{}[1:]",
        r"^dict$": "{}",
        r"^set$": "set()",
    }
    by_node: ClassVar[Mapping[str, str]] = {
        "list": "{}[1:]",
        "list_comprehension": "{}[1:]",
        "dictionary": "{}",
        "dictionary_comprehension": "{}",
        "set": "set()",
        "set_comprehension": "set()",
    }
    no_result = "None|NotImplemented|NoReturn|Never"

    def is_incidental(self, node: Node) -> bool:
        if node.type == "expression_statement":
            is_docstring = self.syntax.docstring_examples(node, b"") is not None
            if is_docstring or _defines_type(parts(node)[0]):
                return True
        elif node.type == "if_statement" and not field(node, "alternative"):
            condition = text(field(node, "condition"))
            if re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", condition):
                return True
        return super().is_incidental(node)

    def is_message(self, node: Node) -> bool:
        owner = node.parent
        if owner and owner.type == "assert_statement":
            return node != parts(owner)[0]
        return super().is_message(node)

    def is_exempt(self, node: Node) -> bool:
        if node.type == "if_statement":
            if re.search(_NOT_UNDER_TEST, text(field(node, "condition"))):
                return True
        elif node.type == "expression_statement":
            if re.match(r"__\w+__\b|super\(\)\.__init__\(\)", text(node)):
                return True
        elif node.parent and node.parent.type in ("raise_statement", "concatenated_string"):
            return True
        return node.type in ("assert_statement", "decorator") or super().is_exempt(node)

    def is_text(self, node: Node) -> bool:
        if node.type == "call" and (method := field(node, "function")):
            owner = field(method, "object")
            return owner is not None and owner.type in self.strings and "split" not in text(method)
        return super().is_text(node)

    def is_statement(self, node: Node) -> bool:
        return node.type in ("expression_statement", "raise_statement", "delete_statement")

    def can_drop(self, statement: Node) -> bool:
        if statement.type == "raise_statement":
            is_unreachable = re.match(r"raise (?:NotImplemented|Assertion)Error", text(statement))
            return not is_unreachable and not self.drives_loop(statement)
        if statement.type == "delete_statement":
            return parts(statement)[0].type == "subscript" and not self.drives_loop(statement)
        action = self.action(statement)
        if action.type == "assignment" and not self._overwrites(action):
            return False
        return super().can_drop(statement)

    def dropped(self, statement: Node) -> str:
        return "pass"

    def _overwrites(self, assignment: Node) -> bool:
        """Whether dropping it does more than leave a name undefined."""
        target, function = parts(assignment)[0], self.function_of(assignment)
        if not field(assignment, "right"):
            return False
        if target.type in ("attribute", "subscript"):
            return True
        if function is None or target.type != "identifier":
            return False
        earlier = (function.text or b"")[: target.start_byte - function.start_byte]
        name = re.escape(target.text or b"")
        is_parameter = re.search(rb"\b%s\b" % name, (parts(function)[1].text or b""))
        return bool(is_parameter or re.search(rb"(?m)^\s*%s(?::.*)? = " % name, earlier))


def _defines_type(node: Node) -> bool:
    if node.type != "assignment":
        return False
    is_alias = text(field(node, "type")).endswith("TypeAlias")
    return is_alias or bool(re.match(_DEFINES_TYPE, text(field(node, "right"))))
