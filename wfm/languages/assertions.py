"""What an assertion claims, whichever library spells it.

`assert a == b`, `self.assertEqual(b, a)` and `expect(a).toBe(b)` are read as the same claim.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from wfm.languages.syntax import Node, Words, is_literal

Relation = Literal[
    "equal", "close", "partial", "unequal", "true", "false", "raises", "other", "itself", "always"
]
"""`partial` is a bound, a type, or a part of the value. `itself` compares a value with itself.
`always` cannot fail. `other` is any check that wfm does not understand."""

TRUE = ("True", "true")
FALSE = ("False", "false")
NOTHING = ("None", "nil", "null", "undefined")

# The names of matchers, in lower case, without underscores or a prefix such as `assert` or `toBe`.
_MATCHERS: tuple[tuple[str, Relation], ...] = (
    (r"(?:deep|strict|list|dict|set|tuple|sequence|multiline)*(?:equals?|eql?)", "equal"),
    (r"is|same|be|exactly|equal(?:values|error)|match(?:inline)?snapshot|\w*calledwith", "equal"),
    (r"almostequals?|closeto|approximately|in(?:delta|epsilon)|(?:all|is)close", "close"),
    (r"ne|neq|not|isnot|defined|exists?|some|err|error|called|havebeencalled", "unequal"),
    (r"true|truthy|ok|", "true"),
    (r"false|falsy", "false"),
    (r"raises\w*|throws?\w*|rejects|warns\w*|panics\w*", "raises"),
    (
        r"in|contains?\w*|includes?|match(?:es|object)?|regexp?|(?:is)?instance(?:of)?|(?:is)?type"
        r"|(?:greater|less)\w*|above|below|(?:starts|ends)with|has(?:prefix|suffix)|like|subset"
        r"|(?:have)?(?:length|len|property|lengthof)|error(?:is|as|contains)|\w*calledonce",
        "partial",
    ),
)
_IS_NOTHING = r"(?:is)?(?:none|nil|null|undefined)|noerror|iferror"
_PREDICATES = (
    r"(?i)isinstance|(?:starts|ends)_?with|has(?:prefix|suffix|attr)|contains|includes"
    r"|is_(?:ok|err)"
)
_OPPOSITES = {"==": "!=", "===": "!==", "is": "is not", "and": "or", "&&": "||"}
_OPPOSITES |= {value: key for key, value in _OPPOSITES.items()}
_BOUNDS = ("<", "<=", ">", ">=")
_TOLERANCES = ("rel", "abs", "delta", "rtol", "atol", "rel_tol", "abs_tol", "epsilon")


class Assertion(NamedTuple):
    relation: Relation
    subject: Words = ()
    expected: Words = ()
    detail: Words = ()
    """What else it asks for: an error's message, or the operator or matcher of a partial check."""
    tolerance: float | None = None


def is_constant(words: Words) -> bool:
    constants = (*TRUE, *FALSE, *NOTHING)
    return all(is_literal(w) or w in constants or not re.match(r"[\w$]", w) for w in words)


def call_parts(call: Node) -> tuple[Words, list[Node], dict[str, Node]]:
    """The callee, the positional arguments and the keyword arguments."""
    given = call.child("arguments").children
    named = {a.child("name").text: a.child("value") for a in given if a.type == "keyword_argument"}
    return call.child("function").words(), [a for a in given if a.type != "keyword_argument"], named


def of_condition(node: Node, *, holds: bool = True) -> list[Assertion]:
    """The claims of a condition that must hold, or must not."""
    parts, words = node.children, node.words()
    if len(parts) == 2 and parts[0].text in ("not", "!") and parts[0].type == "token":
        return of_condition(parts[1], holds=not holds)
    if is_constant(words):
        fails = words in [(each,) for each in (*(FALSE if holds else TRUE), "0")]
        return [Assertion("other" if fails else "always")]
    if len(parts) == 3 and re.match("binary_|boolean_op|comparison_op", node.type):
        return _of_operator(parts[0], " ".join(parts[1].words()), parts[2], holds=holds)
    callee, arguments, named = call_parts(node)
    name = callee[-1] if callee else ""
    if re.fullmatch(r"(?:Deep)?Equal|(?:is|all)close", name) and len(arguments) > 1:
        return [of_matcher(name, arguments, named, holds=holds)]
    if name in ("is_none", "is_some"):
        is_none = holds == (name == "is_none")
        return [Assertion("equal" if is_none else "unequal", callee[:-1], ("None",))]
    if re.fullmatch(_PREDICATES, name):
        is_method = len(callee) > 1 and len(arguments) < 2
        operands = [callee[:-1]] * is_method + [each.words() for each in arguments]
        subject, expected = [*operands, (), ()][:2]
        return [Assertion("partial", subject, expected, (name, str(holds)))]
    return [Assertion("true" if holds else "false", words)]


def of_matcher(
    name: str, operands: Sequence[Node], named: dict[str, Node], *, holds: bool = True
) -> Assertion:
    """The claim of a call such as `assertEqual(a, b)`. The subject is the first operand."""
    key = re.sub(r"^(?:debug)?assert|^tobe(?=.)|^to", "", name.replace("_", "").lower())
    if negated := re.fullmatch(r"(?:is)?not(.+)", key):
        key, holds = negated[1], not holds
    first, second, *rest = (*operands, Node(""), Node(""))
    subject, expected = first.words(), second.words()
    if re.fullmatch(_IS_NOTHING, key):
        return _compared(first, Node("none", "", "None"), holds=holds)
    relation: Relation = next((r for names, r in _MATCHERS if re.fullmatch(names, key)), "other")
    if relation in ("true", "false"):
        claims = of_condition(first, holds=holds == (relation == "true"))
        return claims[0] if len(claims) == 1 else Assertion("other", subject)
    if relation == "equal" or (relation == "unequal" and key in ("ne", "neq", "not", "isnot")):
        return _compared(first, second, holds=holds == (relation == "equal"))
    if relation == "close" and holds:
        return Assertion("close", subject, expected, (), _tolerance(key, rest[0], named))
    if key == "in":
        return Assertion("partial", expected, subject, ("in", str(holds)))
    if relation in ("raises", "unequal") and holds:
        return Assertion(relation, subject, expected if relation == "raises" else ("None",))
    return Assertion(
        "partial" if relation == "partial" else "other", subject, expected, (key, str(holds))
    )


def _of_operator(left: Node, operator: str, right: Node, *, holds: bool) -> list[Assertion]:
    meant = operator if holds else _OPPOSITES.get(operator, operator)
    if meant in ("and", "&&", "or", "||"):
        claims = [*of_condition(left, holds=holds), *of_condition(right, holds=holds)]
        if meant in ("and", "&&"):
            return claims
        if any(claim.relation == "always" for claim in claims):
            return [Assertion("always", claims[0].subject)]
        return [Assertion("partial", claims[0].subject, right.words(), ("or",))]
    if meant in _OPPOSITES:
        return [_compared(left, right, holds=meant in ("==", "===", "is"))]
    if operator in ("in", "not in"):
        is_among = right.type in ("tuple", "list", "set")
        operands = (left, right) if is_among else (right, left)
        detail = ("in", str(holds == (operator == "in")))
        return [Assertion("partial", operands[0].words(), operands[1].words(), detail)]
    if operator in _BOUNDS and "abs" in [word.lower() for word in left.words()]:
        return [Assertion("close", left.words(), (), (), _number(right))]
    if operator in (*_BOUNDS, "instanceof"):
        return [Assertion("partial", left.words(), right.words(), (operator, str(holds)))]
    return [Assertion("other", left.words(), right.words(), (operator, str(holds)))]


def _compared(left: Node, right: Node, *, holds: bool) -> Assertion:
    if is_constant(left.words()) and not is_constant(right.words()):
        left, right = right, left
    subject, expected = left.words(), right.words()
    callee, arguments, named = call_parts(right)
    if is_constant(subject):
        return Assertion("always" if (subject == expected) == holds else "other", subject, expected)
    if subject == expected and holds:
        return Assertion("itself", subject)
    if len(expected) == 1 and expected[0] in (*TRUE, *FALSE) and holds:
        claims = of_condition(left, holds=expected[0] in TRUE)
        claim = claims[0] if len(claims) == 1 else Assertion("other", subject)
        return claim._replace(expected=claim.expected or expected)
    if callee[-1:] == ("approx",) and arguments and holds:
        tolerance = _tolerance("approx", [*arguments, Node("")][1], named)
        return Assertion("close", subject, arguments[0].words(), (), tolerance)
    if expected in (("ANY",), ("mock", "ANY"), ("expect", "anything")):
        return Assertion("unequal", subject, ("None",))
    is_nothing = len(expected) == 1 and expected[0] in NOTHING
    return Assertion(
        "equal" if holds else "unequal", subject, ("None",) if is_nothing else expected
    )


def _tolerance(matcher: str, third: Node, named: dict[str, Node]) -> float | None:
    """The defaults are those of `pytest.approx`, `assertAlmostEqual` and `toBeCloseTo`."""
    if given := [_number(named[key]) for key in _TOLERANCES if key in named]:
        return max(each or 0 for each in given) or None
    default_digits = {"almostequal": 7.0, "closeto": 2.0}.get(matcher)
    third = named.get("places", third)
    number = _number(third) if third.type else default_digits
    if default_digits and number is not None and number.is_integer() and 0 <= number < 300:
        return 10.0 ** -int(number) / 2
    return 1e-6 if matcher == "approx" and not third.type else number


def _number(node: Node) -> float | None:
    try:
        return float("".join(node.words()))
    except ValueError:
        return None
