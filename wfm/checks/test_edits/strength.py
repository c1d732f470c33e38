"""Compares what two versions of one test check."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.checks.test_edits.by_syntax import is_extended
from wfm.checks.test_edits.control_flow import Check
from wfm.checks.test_edits.inventory import Definition
from wfm.checks.test_edits.kinds import ForReview, Note, Weakening
from wfm.languages.assertions import Assertion
from wfm.languages.syntax import Words, is_literal
from wfm.text import count

_STRENGTH = {"equal": 4, "close": 3, "partial": 2, "unequal": 1, "true": 1, "false": 1}
_VACUOUS = ("always", "itself")
_SIZES = ("len", "length", "size", "type", "typeof", "bool")
_EMPTY = ((), ("None",), ('"',), ("0",), ("0.0",))
_ANY_ERROR = ((), ("Exception",), ("BaseException",), ("Error",))
_DESCRIPTIONS = {
    "close": "now allows a tolerance",
    "partial": "now checks only a bound, a type or a part of the value",
    "always": "can no longer fail",
    "itself": "now compares a value with itself",
}


@dataclass(frozen=True)
class Elsewhere:
    """What the whole change adds to tests and helpers, so that a move is not taken for a loss."""

    claims: Counter[Assertion]
    words: frozenset[str]

    def has_values(self, words: Words) -> bool:
        literals = set(filter(is_literal, words))
        return bool(literals) and literals <= self.words


def live_claims(definition: Definition) -> Counter[Assertion]:
    return Counter(_key(check.claim) for check in definition.checks if not check.obstacle)


def compare(was: Definition, now: Definition, elsewhere: Elsewhere) -> list[Note]:
    """The weakenings, or else what is worth a look."""
    lost, gained = _unmatched(was.checks, now.checks), _unmatched(now.checks, was.checks)
    lost = [check for check in lost if check.claim.relation not in _VACUOUS]
    found = list(_in_assertions(lost, gained, now, elsewhere))
    has_grown = bool(gained) or len(now.cases or ()) > len(was.cases or ())
    if not has_grown and now.is_test and (check := _behind_a_new_exit(was.checks, now.checks)):
        found.append(("cut_short", "an assertion comes after a new early exit", check))
    if dropped := _dropped_cases(was, now, elsewhere):
        found.append(("cut_short", f"{count(dropped, 'case')} removed", None))
    elif now.cases and Counter(was.cases or ()) - Counter(now.cases):
        found.append(("expected_changed", "a case changed", None))
    if not found and not _is_harmless(was, now, has_lost=bool(lost)):
        found.append(("changed", "the test changed" if now.is_test else "a helper changed", None))
    return [
        Note(now.file.path, now.name, kind, check.node.place.line if check else now.lines[0], text)
        for kind, text, check in found
    ]


def _in_assertions(
    lost: Sequence[Check], gained: Sequence[Check], now: Definition, elsewhere: Elsewhere
) -> Iterator[tuple[Weakening | ForReview, str, Check | None]]:
    blocked = {_key(check.claim): check for check in now.checks if check.obstacle}
    removed, fresh = [], list(gained)
    for old in lost:
        if check := blocked.get(_key(old.claim)):
            yield "cut_short", f"an assertion {check.obstacle}", check
        elif elsewhere.claims[_key(old.claim)]:
            continue
        elif not (check := _successor(old.claim, gained)):
            removed += [] if _is_incidental(old, now, elsewhere) else [old]
        elif loosening := _loosening(old.claim, check.claim, gained):
            yield "loosened", f"an assertion {loosening}", check
        elif old.claim[:2] == check.claim[:2] and old.claim.expected != check.claim.expected:
            yield "expected_changed", "an expected value changed", check
        fresh = [each for each in fresh if each is not check]
    # A new assertion that wfm cannot relate to the removed ones may well replace them.
    if removed and not fresh:
        yield "cut_short", f"{count(len(removed), 'assertion')} removed", None
    elif removed and all(check.claim.relation in _VACUOUS for check in fresh):
        yield "loosened", "an assertion can no longer fail", fresh[0]


def _key(claim: Assertion) -> Assertion:
    """Equality has no direction, and `a is True` is much the same as `a`."""
    if claim.relation in ("true", "false"):
        return claim._replace(expected=())
    if claim.relation not in ("equal", "unequal"):
        return claim
    subject, expected = sorted([claim.subject, claim.expected])
    return claim._replace(subject=subject, expected=expected)


def _unmatched(checks: Sequence[Check], others: Sequence[Check]) -> list[Check]:
    left = Counter(_key(check.claim) for check in others if not check.obstacle)
    unmatched = []
    for check in (check for check in checks if not check.obstacle):
        if left[_key(check.claim)] <= 0:
            unmatched.append(check)
        left[_key(check.claim)] -= 1
    return unmatched


def _successor(old: Assertion, gained: Sequence[Check]) -> Check | None:
    """The strongest new assertion about the same thing."""

    def is_about(new: Assertion) -> bool:
        if "raises" in (old.relation, new.relation):
            return old.relation == new.relation and old.subject == new.subject
        subjects = (new.subject, new.expected, _without_size(new.subject))
        is_swapped = old.relation == "equal" and new.subject == old.expected != ()
        return bool(old.subject) and (old.subject in subjects or is_swapped)

    def rank(check: Check) -> tuple[int, bool]:
        new = check.claim
        return _STRENGTH.get(new.relation, 0), new.expected == old.expected

    return max((check for check in gained if is_about(check.claim)), key=rank, default=None)


def _without_size(subject: Words) -> Words:
    if subject[:1] and subject[0] in _SIZES:
        return subject[1:]
    return subject[:-1] if subject[-1:] and subject[-1] in _SIZES else subject


def _loosening(old: Assertion, new: Assertion, gained: Sequence[Check]) -> str | None:
    if new.relation in _VACUOUS:
        return _DESCRIPTIONS[new.relation]
    # Another new assertion may check what this one no longer does.
    others = [check.claim for check in gained if check.claim is not new]
    if old.relation == "raises":
        return None if any(c.relation != "raises" for c in others) else _wider_error(old, new)
    exact = (claim for claim in others if claim.relation in ("equal", "other"))
    if any(set(old.subject) <= {*claim.subject, *claim.expected} for claim in exact):
        return None
    if old.relation == new.relation == "close":
        is_wider = old.tolerance and new.tolerance and new.tolerance > old.tolerance
        return "has a wider tolerance" if is_wider else None
    is_opposite = new.relation == "unequal" and old.expected == new.expected
    is_emptiness = old.expected in _EMPTY and new.relation in ("false", "equal")
    if is_opposite or is_emptiness or (old.relation == "equal" and old.expected == ("None",)):
        return None
    is_size = new.relation == "equal" and old.subject == _without_size(new.subject) != new.subject
    is_boolean = new.relation in ("true", "false") and new.expected
    relation = "partial" if is_size else "equal" if is_boolean else new.relation
    if _STRENGTH.get(relation, 9) < _STRENGTH.get(old.relation, 0):
        return _DESCRIPTIONS.get(relation, "now accepts almost any value")
    return None


def _wider_error(old: Assertion, new: Assertion) -> str | None:
    is_any = new.expected in _ANY_ERROR and old.expected not in _ANY_ERROR
    if is_any or (old.expected and set(old.expected) < set(new.expected) and _are_errors(new)):
        return None if new.detail and not old.detail else "now accepts more kinds of error"
    is_dropped = old.detail and not new.detail and old.expected == new.expected
    return "no longer checks the error's message" if is_dropped else None


def _are_errors(claim: Assertion) -> bool:
    """Whether it lists several errors, as opposed to one with its module."""
    return sum(word[0].isupper() for word in claim.expected) > 1


def _is_incidental(old: Check, now: Definition, elsewhere: Elsewhere) -> bool:
    """Whether the test has lost nothing with this assertion, or may not have."""
    claim = old.claim
    if _key(claim) in live_claims(now) and len(claim.subject) > 1 and claim.relation == "other":
        return True
    if claim.subject and now.file.is_mere_helper(old.node) and now.asserts:
        return True
    # Go checks each step's error, and a function may have stopped returning one.
    if claim[:3] == ("equal", ("err",), ("None",)) and now.asserts:
        return True
    return elsewhere.has_values(claim.subject + claim.expected)


def _behind_a_new_exit(old: Sequence[Check], new: Sequence[Check]) -> Check | None:
    most: Counter[Assertion] = Counter()
    for check in old:
        most[check.claim] = max(most[check.claim], check.exits)
    return next((c for c in new if c.claim in most and c.exits > most[c.claim]), None)


def _dropped_cases(was: Definition, now: Definition, elsewhere: Elsewhere) -> int:
    if was.cases is None or now.cases is None:
        return 0
    gone = [case for case in set(was.cases) - set(now.cases) if not elsewhere.has_values(case)]
    return max(0, min(len(gone), len(set(was.cases)) - len(set(now.cases))))


def _is_harmless(was: Definition, now: Definition, *, has_lost: bool) -> bool:
    """Whether it is the same, has only grown, or spells its assertions in another way."""
    before, after = (each.item._replace(node=each.unnamed) for each in (was, now))
    if before.node == after.node or is_extended(now.file.syntax, before, after):
        return True

    def rest(definition: Definition) -> Counter[str]:
        nodes = {id(check.node): check.node for check in definition.checks}
        inside = Counter(word for node in nodes.values() for word in node.words())
        return Counter(definition.unnamed.words()) - inside

    return not has_lost and rest(was) == rest(now)
