"""Which of people's corrections speaks for a request."""

from collections.abc import Callable
from dataclasses import dataclass

from wfm.routing.model import RoutingModel
from wfm.routing.rules import similarity
from wfm.words import split_words, stems

_SIMILAR, _NEARLY_IDENTICAL, _MAX_COMPARED = 0.5, 0.8, 5


@dataclass(frozen=True)
class WorkflowChoice:
    workflows: list[str]
    confidence: float
    why: str


def find_exact(request: str, knowledge: RoutingModel) -> WorkflowChoice | None:
    wanted = _key(request)
    for said, workflows in reversed(knowledge.corrections):
        if _key(said) == wanted:
            return WorkflowChoice(workflows, 1, "a person corrected this request")
    return None


def find_similar(
    request: str, knowledge: RoutingModel, guess: Callable[[str], list[str]]
) -> WorkflowChoice | None:
    """A correction reaches the requests that are like it and meet the same mistake.

    It is kept out of the classifier, where it would shift every other request a little.
    """
    own = stems(request)
    newest = {_key(said): (said, right) for said, right in knowledge.corrections}
    scored = [
        (similarity(own, stems(said), knowledge.rarity), age, said, right)
        for age, (said, right) in enumerate(newest.values())
        if knowledge.retired.isdisjoint(right)
    ]
    for alike, _, said, right in sorted(scored, reverse=True)[:_MAX_COMPARED]:
        if alike >= _NEARLY_IDENTICAL or (alike >= _SIMILAR and guess(said) == guess(request)):
            why = f'it is like "{said}", which a person corrected'
            return WorkflowChoice(right, min(0.95, (1 + alike) / 2), why)
    return None


def _key(request: str) -> str:
    """Letter case and punctuation make no other request."""
    return " ".join(split_words(request)) or request
