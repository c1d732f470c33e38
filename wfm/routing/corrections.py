"""Finds the recorded correction that applies to a request."""

from collections.abc import Callable
from dataclasses import dataclass

from wfm.routing.model import RoutingModel
from wfm.routing.rules import similarity
from wfm.words import split_words, stems

_SIMILAR, _NEARLY_IDENTICAL, _MAX_COMPARED = 0.5, 0.8, 5


@dataclass(frozen=True)
class WorkflowChoice:
    """Workflows that a person or an agent chose, in place of the classifier."""

    workflows: list[str]
    confidence: float
    why: str


def find_exact(request: str, model: RoutingModel) -> WorkflowChoice | None:
    wanted = _key(request)
    for said, workflows in reversed(model.corrections):
        if _key(said) == wanted:
            return WorkflowChoice(workflows, 1, "a person corrected this request")
    return None


def find_similar(
    request: str, model: RoutingModel, guess: Callable[[str], list[str]]
) -> WorkflowChoice | None:
    """A correction of a similar request that the classifier gets wrong in the same way.

    Corrections are kept out of the classifier, where each would shift every other request a little.
    """
    own = stems(request)
    newest = {_key(said): (said, right) for said, right in model.corrections}
    scored = [
        (similarity(own, stems(said), model.rarity), age, said, right)
        for age, (said, right) in enumerate(newest.values())
        if model.deprecated.isdisjoint(right)
    ]
    for score, _, said, right in sorted(scored, reverse=True)[:_MAX_COMPARED]:
        if score >= _NEARLY_IDENTICAL or (score >= _SIMILAR and guess(said) == guess(request)):
            why = f'it is like "{said}", which a person corrected'
            return WorkflowChoice(right, min(0.95, (1 + score) / 2), why)
    return None


def _key(request: str) -> str:
    """A request without letter case and punctuation."""
    return " ".join(split_words(request)) or request
