"""Picks the one workflow for a text, from the classifier, the signals and the nearest example."""

import math
import re
from dataclasses import dataclass, field

from wfm.manager.routing import classifier, naming
from wfm.manager.routing.features import features
from wfm.manager.routing.knowledge import NOTHING, Knowledge, Known
from wfm.manager.routing.words import SHORTEST_RESPELT, letters, likeness, stem, stems, words

_LIKENESS_WEIGHT, _ALIKE = 3.0, 0.3
# Signals exist only for the built-in workflows, so the others lean more on their examples.
_OWN_LIKENESS_WEIGHT, _KEYWORD_WEIGHT = 10.0, 5.0
# Three sources that often agree would otherwise be too sure of themselves.
_TEMPERATURE = 1.4


@dataclass(frozen=True)
class Verdict:
    workflow: str
    text: str
    confidence: float
    reasons: list[str]
    signal: float = 0
    """The weight of the signals for `workflow`."""
    rivals: dict[str, float] = field(default_factory=dict)

    @property
    def is_named(self) -> bool:
        return self.signal == math.inf


def judge(text: str, knowledge: Knowledge) -> Verdict:
    if name := naming.asked_for(text, knowledge):
        return Verdict(name, text, 1, [f"{name}: it is named"], math.inf)
    rules = knowledge.rules
    plain = rules.essence(_respelt(text, knowledge))
    own = stems(plain)
    learned = classifier.score(knowledge.weights, features(plain, rules))
    scores, signals, reasons = {}, {}, {}
    for label in (NOTHING, *knowledge.offered):
        fired = _signals(plain, label, knowledge)
        signals[label] = sum(weight for weight, _ in fired)
        reasons[label] = [f'it says "{said}"' for weight, said in sorted(fired)[-1:] if weight > 0]
        scores[label] = learned.get(label, 0) + signals[label] + rules.bias.get(label, 0)
        if known := knowledge.workflows.get(label):
            alike, example = _nearest(own, known, knowledge.rarity)
            weight = _LIKENESS_WEIGHT if known.is_built_in else _OWN_LIKENESS_WEIGHT
            scores[label] += weight * alike**2
            reasons[label] += [f'it is like "{example}"'] if alike > _ALIKE else []
    shares = classifier.softmax([value / _TEMPERATURE for value in scores.values()])
    ranked = sorted(zip(scores, shares, strict=True), key=lambda pair: -pair[1])
    best, confidence = ranked[0]
    if not (knowledge.rarity.keys() & own or signals[best] > 0 or rules.families_in(plain)):
        return Verdict(NOTHING, text, 0, ["no example has any of its words"])
    why = ", and ".join(reasons[best]) or "its words are nearest to that workflow's examples"
    said = f"{best}: {why}" if best else "it is most like the requests that no workflow serves"
    return Verdict(best, text, confidence, [said], signals[best], dict(ranked[1:]))


def _signals(text: str, label: str, knowledge: Knowledge) -> list[tuple[float, str]]:
    """The weight of each that fires, and the words that it fires on."""
    rules, known = knowledge.rules, knowledge.workflows.get(label)
    if known and not known.is_built_in:
        return [(_KEYWORD_WEIGHT, word) for word in words(text) if stem(word) in known.keywords][:1]
    patterns = rules.signals.get(label, ())
    return [(w, found[0]) for w, pattern in patterns if (found := rules.search(pattern, text))]


def _respelt(text: str, knowledge: Knowledge) -> str:
    def meant(typed: re.Match[str]) -> str:
        word = typed[0].lower()
        if len(word) < SHORTEST_RESPELT or stem(word) in knowledge.rarity:
            return typed[0]
        near = knowledge.spellings.get(letters(word), "")
        return near if abs(len(near) - len(word)) <= 1 else typed[0]

    return re.sub(r"[A-Za-z]+", meant, text)


def _nearest(own: list[str], known: Known, rarity: dict[str, float]) -> tuple[float, str]:
    alike = ((likeness(own, theirs, rarity), text) for text, theirs in known.examples.items())
    return max(alike, default=(0, ""))
