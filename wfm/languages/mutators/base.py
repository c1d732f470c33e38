"""The mutations that languages share, and the code that is not worth mutating.

A mutant that survives is reported as a missing test. So where a mutation may leave the behaviour as
it was, fail to compile or loop for ever, it is left out.
"""

import enum
import re
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from wfm.languages.base import NEVER
from wfm.languages.code import CodeSyntax, bracketed, types

WRONG_TEXT = '"mutant"'
"""It is not null, false or empty, so only a test that looks at the value notices it."""

_NEGATIONS = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "is": "is not", "in": "not in"}
_NEGATIONS |= {new: old for old, new in _NEGATIONS.items()}
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_CONNECTIVES = {"and": "or", "or": "and", "&&": "||", "||": "&&"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "*", "**": "*"}
_ARITHMETIC |= {"<<": ">>", ">>": "<<", "|": "&", "&": "|", "^": "&"}

# These match the words of a name, as `words` gives them.
_TUNING = (
    r"\b(?:time ?out|deadline|delay|interval|sleep|backoff|jitter|ttl|capacity|epsilon|tolerance"
    r"|(?:cache|buf|buffer|chunk|pool|batch) (?:size|len|limit)|max cache|log ?level)s?\b"
)
_MESSAGE = r"\b(?:msg|errmsg|message|warning|hint|help|usage|description)$"
_HOUSEKEEPING = (
    r"\b(?:cached?|memo)\b|\b(?:close|flush|sync|fsync|r? ?(?:un)?lock|acquire|release|done|wait"
    r"|cancel|stop|drop|dispose|unref|reserve(?: exact)?|grow|shrink to fit|gc collect"
    r"|capture stack trace|object freeze)$"
)
_LOGGER = r"\b(?:s?log|logger|logging|console|warnings|tracing|logrus|[gk]log)\b"
_LOG_CALL = (
    rf"{_LOGGER}.* (?:log|trace|debug|info|warn|warning|error|exception|critical|print|msg)"
    r"(?:f|ln|w| context)?$|^(?:self |this )?(?:log|debug|warn)f?$|^log (?:debug|info|warn|error)"
)


class Kind(enum.IntEnum):
    """What a mutation changes. The most telling come first."""

    RESULT = enum.auto()
    CONDITION = enum.auto()
    STATEMENT = enum.auto()
    OPERATOR = enum.auto()
    VALUE = enum.auto()
    BOUNDARY = enum.auto()
    FALLBACK = enum.auto()
    """Likely to crash or to be harmless, so only for a change that has no other mutation."""


class Mutation(NamedTuple):
    kind: Kind
    node: Node
    new: str


class Mutator:
    """Mutates one file. The sets hold node types."""

    conditionals: ClassVar[Mapping[str, str]] = {}
    """For each type that branches, the field of its condition."""
    bindings: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """For each type that gives a value to a name or a key, the fields of the two."""
    assignments: frozenset[str] = frozenset()
    """The bindings and updates of a variable that exists already."""
    binary = types("binary_expression")
    calls = types("call_expression")
    loops: frozenset[str] = frozenset()
    continues = types("continue_statement")
    strings: frozenset[str] = frozenset()
    numbers: frozenset[str] = frozenset()
    booleans = types("true false")
    containers: frozenset[str] = frozenset()
    """A value in one of these is a part of its value."""
    primaries: frozenset[str] = frozenset()
    """Expressions that need no brackets as an operand."""
    returns = types("return_statement")
    imports: frozenset[str] = frozenset()
    typing: frozenset[str] = frozenset()
    """What only a type checker reads."""

    invertible = types("== != === !== < <= > >=")
    """The comparisons that have an opposite."""
    negation = "!"
    never = "false &&"
    logging: str = NEVER
    """Matches the start of other statements that only log."""
    error_call: str = NEVER
    """Matches the functions whose strings are messages."""
    raises: str = NEVER
    """Matches the start of a statement that reports an error."""
    exempt_call: str = NEVER
    """Matches the functions whose arguments are sizes, delays or labels."""
    unchecked_functions: str = NEVER
    """Matches the names of functions whose exact result is not promised."""
    preamble = b""
    """A first line that keeps a type checker from rejecting a mutant."""

    def __init__(self, root: Node, syntax: CodeSyntax) -> None:
        self.root, self.syntax = root, syntax

    # What cannot matter.

    def is_incidental(self, node: Node) -> bool:
        """Whether it is logging, a type hint or an import."""
        if node.type in self.imports or node.type in self.typing:
            return True
        if node.type == "expression_statement" and parts(node)[0].type in self.conditionals:
            node = parts(node)[0]
        if node.type in self.conditionals:
            header = (part for part in parts(node) if part not in _branches(node))
            calls = (each for part in header for each in walk(part) if each.type in self.calls)
            return self._only_logs(node) and all(
                re.search(_LOGGER, words(self.callee(call))) for call in calls
            )
        return self._is_logging(node)

    def is_message(self, node: Node) -> bool:
        """Whether it is text for people, in an error or under a name that says so."""
        if not self.is_text(node):
            return False
        for owner in ancestors(node):
            if owner.type in self.calls and re.search(self.error_call, self.callee(owner)):
                return True
            if owner.type in self.syntax.blocks or owner.type in self.syntax.functions:
                break
            if re.search(_MESSAGE, words(self._bound_name(owner))):
                return True
            if owner.type.endswith("statement") and re.match(self.raises, text(owner)):
                return True
        return False

    def is_text(self, node: Node) -> bool:
        """Whether it is a string, or is built from one."""
        if node.type in self.binary and operator(node) in ("+", "%"):
            return any(map(self.is_text, parts(node)))
        return node.type in self.strings

    def is_exempt(self, node: Node) -> bool:
        """Whether nothing in it is to be mutated."""
        if node.is_extra or self.is_incidental(node) or self.is_message(node):
            return True
        if node.type in self.syntax.functions:
            return bool(re.fullmatch(self.unchecked_functions, text(field(node, "name"))))
        if node.type in self.calls:
            callee = self.callee(node)
            return bool(re.search(self.exempt_call, callee) or re.search(self.error_call, callee))
        if node.type in self.conditionals:
            return self._only_logs(node)
        if (value := self.bound_value(node)) is None or value.type in self.syntax.functions:
            return False
        name = words(self._bound_name(node))
        is_version = name.endswith("version") and re.match(r"[\"']v?\d", text(value))
        return bool(is_version or re.search(_TUNING, name)) or self.is_message(value)

    def _is_logging(self, node: Node) -> bool:
        if not self.is_statement(node):
            return False
        call = parts(node)[0] if node.type == "expression_statement" else node
        if call.type in self.calls and re.search(_LOG_CALL, words(self.callee(call))):
            return True
        return bool(re.match(self.logging, text(node)))

    def _only_logs(self, node: Node) -> bool:
        if node.type in self.conditionals:
            return bool(_branches(node)) and all(map(self._only_logs, _branches(node)))
        if node.type in self.syntax.blocks or node.type == "else_clause":
            return all(self.is_incidental(part) or self._only_logs(part) for part in parts(node))
        return self._is_logging(node)

    # Mutations.

    def mutations(self, node: Node) -> Iterator[Mutation]:
        """Those that the node itself gives rise to. Its children are asked separately."""
        for mutation in self.results(node):
            if not self.is_exempt(mutation.node):
                yield mutation
        if condition := self._condition(node):
            yield from self._conditions(node, condition)
        elif node.type in self.binary:
            yield from self._operators(node)
        elif node.type in self.continues and self._can_break(node):
            yield Mutation(Kind.STATEMENT, node.children[0], "break")
        elif (new := self.other_literal(node)) and (kind := self._literal_kind(node)):
            yield Mutation(kind, node, new)
        if self.is_statement(node) and self.can_drop(node):
            yield Mutation(Kind.STATEMENT, node, self.dropped(node))

    def results(self, node: Node) -> Iterator[Mutation]:
        """Wrong values for what the node returns or defines, of the same type where it is known."""
        return iter(())

    def negated(self, node: Node) -> str:
        inner = bracketed(node)
        if inner.type in self.booleans:
            return self.other_literal(inner) or ""
        if inner.child_count == 2 and inner.children[0].type == self.negation.strip():
            return text(inner.children[1])
        if inner.type in self.binary and operator(inner) in self.invertible - _BOUNDARIES.keys():
            return self._inverse(inner)
        return self.negation + self.operand(node)

    def operand(self, node: Node) -> str:
        is_primary = node.type in self.primaries or node.type in self.calls | self.numbers
        return text(node) if is_primary else f"({text(node)})"

    def other_literal(self, node: Node) -> str | None:
        if node.type in self.booleans:
            old = text(node)
            return {"true": "false", "false": "true", "True": "False", "False": "True"}[old]
        if node.type in self.strings:
            return re.sub(r"(?s)^(b?).*", rf"\1{WRONG_TEXT}", text(node))
        return _other_number(text(node)) if node.type in self.numbers else None

    def arithmetic(self, node: Node) -> str | None:
        """The operation with another operator."""
        new = _ARITHMETIC.get(operator(node))
        return new and spliced(node, node.children[1], new)

    def is_statement(self, node: Node) -> bool:
        return node.type == "expression_statement"

    def can_drop(self, statement: Node) -> bool:
        """Whether it is a call or an assignment that the program needs."""
        action = self.action(statement)
        if action.type in self.calls:
            name = self.callee(action)
        elif action.type in self.assignments:
            name = text(parts(action)[0])
        else:
            return False
        is_idle = re.search(f"{_HOUSEKEEPING}|{_TUNING}", words(name)) or self.is_exempt(action)
        return not is_idle and not self.drives_loop(statement)

    def action(self, statement: Node) -> Node:
        """The expression that a statement evaluates."""
        while statement.type in ("expression_statement", "await", "await_expression"):
            statement = parts(statement)[0]
        return statement

    def dropped(self, statement: Node) -> str:
        """It stays in the text, so that its variables and imports are still used."""
        return f"if false {{ {text(statement)} }}"

    def loop_condition(self, loop: Node) -> Node | None:
        return field(loop, "condition")

    def is_bounded(self, loop: Node) -> bool:
        """Whether a loop ends whatever its body does."""
        return field(loop, "right") is not None

    def is_testable(self, condition: Node) -> bool:
        """Whether a condition can be negated."""
        return bracketed(condition).type not in self.booleans

    def callee(self, call: Node) -> str:
        """The called name, without the arguments of the calls that lead to it."""
        name = text(parts(call)[0])
        while (shorter := re.sub(r"\([^()]*\)|\s+", "", name)) != name:
            name = shorter
        return name

    def function_of(self, node: Node) -> Node | None:
        return next((each for each in ancestors(node) if each.type in self.syntax.functions), None)

    def bound_value(self, node: Node) -> Node | None:
        return field(node, self.bindings[node.type][1]) if node.type in self.bindings else None

    def _bound_name(self, node: Node) -> str:
        return text(field(node, self.bindings[node.type][0])) if node.type in self.bindings else ""

    def _condition(self, node: Node) -> Node | None:
        if node.type in self.loops:
            return None if self.is_bounded(node) else self.loop_condition(node)
        if node.type not in self.conditionals:
            return None
        name = self.conditionals[node.type]
        return field(node, name) if name else parts(node)[:2][-1]

    def _conditions(self, owner: Node, condition: Node) -> Iterator[Mutation]:
        if not self.is_testable(condition):
            return
        if condition.type == "parenthesized_expression":
            condition = parts(condition)[0]
        if owner.type in self.loops:  # Negated, it might never end.
            yield Mutation(Kind.CONDITION, condition, f"{self.never} {self.operand(condition)}")
        else:
            yield Mutation(Kind.CONDITION, condition, self.negated(condition))

    def _operators(self, node: Node) -> Iterator[Mutation]:
        if node.child_count != 3 or self.drives_loop(node):
            return
        old, token = operator(node), node.children[1]
        if old in _CONNECTIVES:
            yield Mutation(Kind.OPERATOR, token, _CONNECTIVES[old])
        elif old in self.invertible:
            if not self._is_whole_condition(node):
                yield Mutation(Kind.OPERATOR, node, self._inverse(node))
            if old in _BOUNDARIES and self._has_visible_boundary(node):
                yield Mutation(Kind.BOUNDARY, token, _BOUNDARIES[old])
        elif not self.is_text(node) and (new := self.arithmetic(node)):
            yield Mutation(Kind.OPERATOR, node, new)

    def _inverse(self, comparison: Node) -> str:
        return spliced(comparison, comparison.children[1], _NEGATIONS[operator(comparison)])

    def _is_whole_condition(self, node: Node) -> bool:
        """Whether negating it would repeat another mutation."""
        owner = next(each for each in ancestors(node) if each.type != "parenthesized_expression")
        return owner.type in self.conditionals or self._is_result(node)

    def _is_result(self, node: Node) -> bool:
        lists = ("parenthesized_expression", "expression_list")
        owner = next(each for each in ancestors(node) if each.type not in lists)
        return owner.type in self.returns or owner.type in self.syntax.blocks

    def _has_visible_boundary(self, comparison: Node) -> bool:
        """Whether a fixed limit decides a result or an error. At a clamp's, both ways agree."""
        limits = (text(part) for part in parts(comparison))
        if not any(re.fullmatch(r"[1-9][\d_]*|[A-Z][A-Z\d_]+", limit) for limit in limits):
            return False
        owner = next(e for e in ancestors(comparison) if e.type != "parenthesized_expression")
        body = field(owner, "consequence") if owner.type in self.conditionals else None
        return self._is_result(comparison) or bool(
            re.match(self.raises, text(body).strip("{ \r\n\t"))
        )

    def _literal_kind(self, literal: Node) -> Kind | None:
        """`None` for one that is a key, a pattern, a size or a first value that is overwritten."""
        node = literal
        for owner in ancestors(literal):
            if owner.type in self.bindings:
                if self.bound_value(owner) != node:
                    return None
                if owner.type not in self.containers:
                    return self._binding_kind(owner, literal)
            elif owner.type in self.returns:
                return None if self._is_result(literal) else Kind.VALUE
            elif owner.type in ("arguments", "argument_list"):
                return None if self.drives_loop(literal) else Kind.FALLBACK
            elif owner.type not in self.containers:
                return None
            node = owner
        return None

    def _binding_kind(self, binding: Node, literal: Node) -> Kind | None:
        if self.drives_loop(binding):
            return None
        if re.search("argument|parameter|pattern", binding.type):
            return Kind.FALLBACK
        function, name = self.function_of(binding), self._bound_name(binding)
        if function is None:
            return Kind.RESULT if self.bound_value(binding) == literal else Kind.VALUE
        writes = re.findall(
            rf"(?<![\w.]){re.escape(name)}(?:\s*:[^=\n]*)?\s*=(?!=)", text(function)
        )
        return Kind.VALUE if len(writes) <= 1 else Kind.FALLBACK

    def _can_break(self, jump: Node) -> bool:
        """Not out of an endless loop, after which the function may have no value to return."""
        loop = next((each for each in ancestors(jump) if each.type in self.loops), None)
        can_end = loop is not None and (self.is_bounded(loop) or self.loop_condition(loop))
        return bool(can_end) and not parts(jump)

    def drives_loop(self, node: Node) -> bool:
        """Whether changing it may keep a loop from ending."""
        statement = node
        for owner in ancestors(node):
            if owner.type in self.syntax.functions:
                break
            if statement == node and self.is_statement(owner):
                statement = owner
            if owner.type in self.loops and not self.is_bounded(owner):
                names = _names(text(self.loop_condition(owner))) - {"True", "true"}
                is_header = node.end_byte <= (field(owner, "body") or owner).start_byte
                if is_header or not names or names & _names(text(statement).partition("=")[0]):
                    return True
        return False


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node) -> list[Node]:
    """Its named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]


def operator(node: Node) -> str:
    """Of an operation with two operands."""
    return node.children[1].type if node.child_count == 3 else ""


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def spliced(node: Node, part: Node, new: str) -> str:
    """The node's text with one part replaced."""
    data, start = node.text or b"", node.start_byte
    before, after = data[: part.start_byte - start], data[part.end_byte - start :]
    if part.type in _ARITHMETIC and after[:1] in b"+-*/&":  # `a+-b` must not become `a--b`.
        new += " "
    return before.decode(errors="surrogateescape") + new + after.decode(errors="surrogateescape")


def words(name: str) -> str:
    """`self._maxSize` as `self max size`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _branches(conditional: Node) -> list[Node]:
    names = ("consequence", "alternative")
    return [child for name in names for child in conditional.children_by_field_name(name)]


def _names(code: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", code)) - {"self", "this", "len", "let"}


def _other_number(old: str) -> str | None:
    """One less, which fits wherever the number does."""
    found = re.fullmatch(r"(0x[\da-fA-F_]+|0[bo][\d_]+|0|[1-9][\d_]*)((?:[.iufn]\w*)?)", old)
    if not found or len(old) > 30:
        return None
    value = int(found[1].replace("_", ""), 0)
    return f"{value - 1 if value else 1}{found[2]}"
