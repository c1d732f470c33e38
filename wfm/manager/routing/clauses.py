"""Cuts a request into the things that it asks for."""

import re
from dataclasses import dataclass, replace

from wfm.manager.routing.rules import Rules

_THEN = r"then|after that|afterwards?|followed by|finally|(?:once|when) (?:that|it)(?:'s| is) done"
_OTHERS = "and|also|plus|separately|as well as|but first|before|after|once"
_JOINT = re.compile(
    rf"((?:[,;:]\s|[.?!]\s|\s(?:[-+&\u2013\u2014]|->|\u2192)\s|\s|"
    rf"(?<![\w-])(?:{_THEN}|{_OTHERS})(?![\w-]))+)",
    re.IGNORECASE,
)
_SEQUENCE = re.compile(rf"\b(?:{_THEN}|also|separately)\b", re.IGNORECASE)
_LONGEST_ITEM, _MOST = 5, 12


@dataclass(frozen=True)
class Clause:
    text: str
    joint: str = ""
    """The words between it and the clause before."""

    @property
    def waits(self) -> bool:
        return bool(re.search(rf"\b(?:{_THEN}|before|after|once|first)", self.joint, re.I))

    @property
    def is_apart(self) -> bool:
        """Its joint says that it is a task of its own."""
        return bool(_SEQUENCE.search(self.joint))

    @property
    def comes_first(self) -> bool:
        joint = self.joint.lower()
        return bool(re.search(r"\b(?:after|once|first)\s*$", joint) and "." not in joint)


def split(request: str, rules: Rules) -> list[Clause]:
    """In the order in which they are to be done. Background stays with its request."""
    clauses: list[Clause] = []
    background = ""
    pieces = _pieces(request)
    for piece, following in zip(pieces, [*pieces[1:], Clause("")], strict=False):
        # What stands before a colon is a heading for the rest.
        is_label = following.joint.strip() == ":" and not clauses
        # "Then" parts two requests even where their verbs are unknown.
        is_step = (piece if clauses else following).is_apart
        is_item = bool(clauses) and _is_item(piece, clauses[-1], rules)
        if not is_label and (_asks(piece, rules) or (is_step and not is_item)):
            text = f"{background}{piece.joint}{piece.text}" if background else piece.text
            clauses.append(replace(piece, text=text))
            background = ""
        elif not clauses:
            background += piece.joint + piece.text
        elif is_item:
            verb = rules.phrase("inspecting", clauses[-1].text)
            clauses.append(replace(piece, text=f"{verb[0] if verb else ''} {piece.text}"))
        else:
            clauses[-1] = replace(clauses[-1], text=clauses[-1].text + piece.joint + piece.text)
    return _ordered(clauses) if 1 < len(clauses) <= _MOST else [Clause(request)]


def statements(request: str) -> list[str]:
    """The parts that stand side by side, whether or not they ask for anything."""
    parts = re.split(r"\b(?:and|also|plus)\b", request, flags=re.IGNORECASE)
    return [part.strip(" ,.;") for part in parts] if 1 < len(parts) <= _MOST else []


def _pieces(request: str) -> list[Clause]:
    pieces = [Clause("")]
    for at, part in enumerate(_JOINT.split(request)):
        if at % 2 and part.strip():
            pieces.append(Clause("", part))
        else:
            pieces[-1] = replace(pieces[-1], text=pieces[-1].text + part)
    return [piece for piece in pieces if piece.text.strip()]


def _asks(piece: Clause, rules: Rules) -> bool:
    text = rules.without_filler(piece.text.strip())
    if re.search(r"\b(?:before|after|once)\s*$", piece.joint, re.IGNORECASE):
        # "After the upgrade" and "after adding a row" say when something happened.
        is_own = rules.phrase("own_act", piece.text) and rules.phrase("asking", text)
        return bool(is_own or rules.phrase("achieved", text))
    return bool(rules.phrase("asking", text) or rules.phrase("bare_audit", text))


def _is_item(piece: Clause, previous: Clause, rules: Rules) -> bool:
    """The last words of "audit the memory and the specs" borrow the verb."""
    item = re.split(r" (?:in|under|across) ", piece.text)[0]
    return (
        len(item.split()) <= _LONGEST_ITEM
        and not piece.comes_first
        and bool(rules.phrase("inspecting", previous.text))
        and any(rules.search(topic, item) for topic in rules.topics.values())
    )


def _ordered(clauses: list[Clause]) -> list[Clause]:
    for at, clause in enumerate(clauses):
        is_fronted = at == 1 and clauses[0].joint.strip().lower() == "before"
        if at and (clause.comes_first or is_fronted):
            earlier = clauses[at - 1]
            clauses[at - 1 : at + 1] = [Clause(clause.text), Clause(earlier.text, " then ")]
        elif at == 1 and clauses[0].waits:
            clauses[at] = Clause(clause.text, " then ")
    return clauses
