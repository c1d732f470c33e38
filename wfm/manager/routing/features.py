"""What the classifier sees of a text."""

import functools
import math
import re
from collections.abc import Collection, Mapping
from itertools import combinations, pairwise

from wfm.manager.routing.rules import Rules
from wfm.memory.ranking.words import STOP_WORDS

_UNSEEN_RARITY = 5.0
_ARTICLES = frozenset({"a", "an", "the", "our", "my", "please", "s"})
_ENDING = re.compile(
    r"(?<=\w{3})(?:ations?|ating|ate[sd]?|ions?|ings?|ie[sd]|e[sd]|ly|(?<!s)s|[ey])$"
)


def stems(text: str) -> list[str]:
    """Those of the words that carry meaning."""
    return list(dict.fromkeys(_stem(word) for word in words(text) if word not in STOP_WORDS))


def features(text: str, rules: Rules) -> list[str]:
    """Concepts let a word that no example holds count like its synonyms."""
    kept = [_stem(word) for word in words(text) if word not in _ARTICLES]
    concepts = [f"<{name}>" for name in rules.concepts if rules.search(f"<{name}>", text)]
    opening = [f"^{word}" for word in kept[:1]]
    pairs = map(" ".join, (*pairwise(kept), *combinations(concepts, 2)))
    return list(dict.fromkeys([*stems(text), *opening, *concepts, *pairs]))


def likeness(ours: Collection[str], theirs: Collection[str], rarity: Mapping[str, float]) -> float:
    """From 0 to 1, for two texts' stems. Rare ones count most."""

    def mass(some: Collection[str]) -> float:
        return math.fsum(rarity.get(stem, _UNSEEN_RARITY) for stem in some)

    shared = mass(set(ours).intersection(theirs))
    return shared and shared / math.sqrt(mass(ours) * mass(theirs))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


@functools.lru_cache(maxsize=2**13)
def _stem(word: str) -> str:
    return _ENDING.sub("", word.replace("iz", "is"))[:7]
