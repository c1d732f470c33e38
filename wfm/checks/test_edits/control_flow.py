"""Finds the assertions in a test, and what keeps each from being reached or from failing it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wfm.languages.assertions import Assertion, of_condition
from wfm.languages.base import TestSyntax
from wfm.languages.syntax import Node

_EXIT = r"(?:return|continue|break)\b|(?:\w+ (?:\.|::) )*_?[eE]xit\b(?! [=.])"
_CATCHES_ASSERTIONS = {"Exception", "BaseException", "AssertionError"}
_NEVER_TRUE = {("False",), ("false",), ("0",), ("0.0",), ("None",)}
_CALLS = ("call", "call_expression", "macro_invocation")


class Check(NamedTuple):
    claim: Assertion
    node: Node
    obstacle: str = ""
    """Why it cannot fail the test."""
    exits: int = 0
    """How many conditional exits come before it."""


def find_checks(syntax: TestSyntax, node: Node, may_assert: Callable[[Node], bool]) -> list[Check]:
    """`may_assert` tells the calls to helpers that count as assertions."""
    return list(_Search(syntax, may_assert).within(node))


@dataclass(frozen=True)
class _Search:
    syntax: TestSyntax
    may_assert: Callable[[Node], bool]

    def within(self, node: Node) -> Iterator[Check]:
        if node.type in self.syntax.block_types:
            yield from self._in_block(node)
        elif node.type in ("if_statement", "if_expression", "elif_clause"):
            yield from self._in_condition(node)
        elif claims := self._claims(node):
            yield from (Check(claim, node) for claim in claims)
            blocks = (n for n in node.walk(frozenset(self.syntax.block_types)) if n is not node)
            for block in (each for each in blocks if each.type in self.syntax.block_types):
                yield from self._in_block(block)
        else:
            for child in (
                each for each in node.children if each.children or each.type == "directive"
            ):
                obstacle = self._obstacle(node) if child.field == "body" else ""
                yield from _behind(obstacle, self.within(child))

    def _claims(self, node: Node) -> list[Assertion]:
        if node.type in _CALLS and re.match(self.syntax.failure, node.code()):
            return [Assertion("other")]
        if claims := self.syntax.read_assertion(node):
            return claims
        is_helper = node.type in _CALLS and self.may_assert(node)
        return [Assertion("other", node.words())] if is_helper else []

    def _in_block(self, block: Node) -> Iterator[Check]:
        obstacle, exits = "", 0
        for statement in block.children:
            checks = list(self.within(statement))
            is_hoisted = statement.type.endswith(("directive", *self.syntax.hoisted_types))
            for check in _behind("" if is_hoisted else obstacle, iter(checks)):
                yield check._replace(exits=check.exits + exits)
            branch = statement.child("consequence")
            if _is_exit(statement):
                obstacle = "comes after an exit"
            elif not checks and any(map(_is_exit, (branch, *branch.children))):
                exits += 1

    def _in_condition(self, node: Node) -> Iterator[Check]:
        """`if a != b { t.Error() }` is an assertion too."""
        condition, body = node.child("condition"), node.child("consequence")
        actions = body.children if body.type in self.syntax.block_types else (body,)
        failures = [each for each in actions if re.match(self.syntax.failure, each.code())]
        if failures:
            yield from (Check(claim, node) for claim in of_condition(condition, holds=False))
        elif actions and all(re.match(self.syntax.log, each.code()) for each in actions):
            claims = of_condition(condition, holds=False)
            yield from (Check(Assertion("always", claim.subject), node) for claim in claims)
        for child in node.children:
            checks = (c for c in self.within(child) if not any(c.node is f for f in failures))
            yield from _behind(self._obstacle(node) if child is body else "", checks)

    def _obstacle(self, node: Node) -> str:
        """What a compound statement does to the assertions in its body."""
        if node.child("condition").words() in _NEVER_TRUE:
            return "is under a condition that never holds"
        if node.type == "with_statement":
            words = {w for each in node.children if each.field != "body" for w in each.words()}
            is_caught = "suppress" in words and not words.isdisjoint(_CATCHES_ASSERTIONS)
        else:
            is_caught = node.type == "try_statement" and any(map(self._swallows, node.children))
        return "has its failure caught" if is_caught else ""

    def _swallows(self, clause: Node) -> bool:
        if clause.type not in ("except_clause", "catch_clause"):
            return False
        *header, body = clause.children
        named = [word for each in header for word in each.words()][1:]
        if clause.type == "except_clause" and named and _CATCHES_ASSERTIONS.isdisjoint(named):
            return False
        # A handler that keeps the error, or passes it on, may fail the test later.
        is_used = named and named[-1] in body.words() and not re.search("print|log", body.code())
        return not (
            is_used or re.search(self.syntax.failure, body.code()) or any(self.within(body))
        )


def _is_exit(node: Node) -> bool:
    is_simple = re.match("return|continue|break|call", node.type)
    return bool(is_simple and re.match(_EXIT, node.code()))


def _behind(obstacle: str, checks: Iterator[Check]) -> Iterator[Check]:
    return (check._replace(obstacle=check.obstacle or obstacle) for check in checks)
