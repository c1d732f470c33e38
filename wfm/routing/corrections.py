"""Which of people's corrections speaks for a request."""

from collections.abc import Callable
from dataclasses import dataclass

from wfm.routing.model import Knowledge
from wfm.routing.rules import likeness, stems, words

_ALIKE, _NEARLY_THE_SAME, _MOST_COMPARED = 0.5, 0.8, 5


@dataclass(frozen=True)
class Precedent:
    workflows: list[str]
    confidence: float
    why: str


def same(request: str, knowledge: Knowledge) -> Precedent | None:
    wanted = _key(request)
    for said, workflows in reversed(knowledge.corrections):
        if _key(said) == wanted:
            return Precedent(workflows, 1, "a person corrected this request")
    return None


def similar(
    request: str, knowledge: Knowledge, guess: Callable[[str], list[str]]
) -> Precedent | None:
    """A correction reaches the requests that are like it and meet the same mistake.

    It is kept out of the classifier, where it would shift every other request a little.
    """
    own = stems(request)
    newest = {_key(said): (said, right) for said, right in knowledge.corrections}
    scored = [
        (likeness(own, stems(said), knowledge.rarity), age, said, right)
        for age, (said, right) in enumerate(newest.values())
        if knowledge.retired.isdisjoint(right)
    ]
    for alike, _, said, right in sorted(scored, reverse=True)[:_MOST_COMPARED]:
        if alike >= _NEARLY_THE_SAME or (alike >= _ALIKE and guess(said) == guess(request)):
            why = f'it is like "{said}", which a person corrected'
            return Precedent(right, min(0.95, (1 + alike) / 2), why)
    return None


def _key(request: str) -> str:
    """Letter case and punctuation make no other request."""
    return " ".join(words(request)) or request
