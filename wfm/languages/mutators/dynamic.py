"""Wrong values in languages that run code of the wrong type."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from tree_sitter import Node

from wfm.languages.code import bracketed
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

NEGATE = "<negate>"
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "|", "&", "^")


class DynamicMutator(Mutator):
    """In the templates, `{}` stands for the old value."""

    by_type: ClassVar[Mapping[str, str]] = {}
    """The template for each pattern of a function's declared result."""
    by_callee: ClassVar[Mapping[str, str]] = {}
    by_node: ClassVar[Mapping[str, str]] = {}
    no_result: str
    """Matches the values and the declared results that mean that there is none."""
    unknown = WRONG_TEXT
    """The wrong value, where the type is not known."""

    def results(self, node: Node) -> Iterator[Mutation]:
        if value := self.returned(node):
            function = node if node.type in self.syntax.functions else self.function_of(node)
            declared = text(field(function, "return_type")).strip(":\"' ")
            kind = Kind.FALLBACK if text(value) in ("self", "this") else Kind.RESULT
            if not re.fullmatch(self.no_result, declared):
                yield from self._wrong(kind, value, declared)
        elif self._defines(node) and (value := self.bound_value(node)):
            is_literal = value.type in self.strings or self.other_literal(value)
            is_code = value.type in self.syntax.functions | self.syntax.classes
            if not (is_literal or is_code or self.drives_loop(node)):
                # A wrong value of the right type tells as much here as in a result.
                is_typed = self.is_text(value) or self._template(bracketed(value), "")
                is_plain = value.type not in self.containers and not self.function_of(node)
                kind = Kind.VALUE if is_typed and is_plain else Kind.FALLBACK
                yield from self._wrong(kind, value, "")

    def _defines(self, node: Node) -> bool:
        return node.type not in self.containers and node.type != "keyword_argument"

    def returned(self, node: Node) -> Node | None:
        return next(iter(parts(node)), None) if node.type in self.returns else None

    def arithmetic(self, node: Node) -> str | None:
        """A sum loses an operand, since it may be of strings or lists."""
        if operator(node) == "+" and not any(part.type in self.numbers for part in parts(node)):
            return text(parts(node)[0])
        return super().arithmetic(node)

    def _wrong(self, kind: Kind, value: Node, declared: str) -> Iterator[Mutation]:
        inner = bracketed(value)
        if re.fullmatch(self.no_result, text(inner)) or self.is_exempt(inner):
            return
        first = next(iter(parts(inner)), None)
        if first and inner.type in ("expression_list", "tuple"):
            yield from self._wrong(kind, first, "")
        elif first and first.type == "pair" and not self.is_exempt(first):
            yield from self._wrong(kind, parts(first)[-1], "")
        elif new := self._wrong_text(inner, declared):
            yield Mutation(kind, inner, new)

    def _wrong_text(self, value: Node, declared: str) -> str | None:
        if new := self.other_literal(value):
            return new
        if self.is_text(value):
            return WRONG_TEXT
        if value.type in self.binary and operator(value) in _ARITHMETIC:
            return self.arithmetic(value)
        template = self._template(value, declared)
        if template == NEGATE:
            return self.negated(value)
        if template is None:
            return self.unknown
        return template.replace("{}", self.operand(value), 1) if template != "{}" else template

    def _template(self, value: Node, declared: str) -> str | None:
        if value.type in self.binary and operator(value) not in ("and", "or", "&&", "||", "??"):
            return NEGATE
        if value.type in self.containers and not parts(value):
            return None
        if value.children and value.children[0].type == self.negation.strip():
            return NEGATE
        callee = self.callee(value) if value.type in self.calls else ""
        return (
            self.by_node.get(value.type)
            or next((new for old, new in self.by_type.items() if re.fullmatch(old, declared)), None)
            or next((new for old, new in self.by_callee.items() if re.search(old, callee)), None)
        )
