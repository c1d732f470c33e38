"""A text's words, and how alike two texts are by them."""

import functools
import math
import re
from collections.abc import Collection, Mapping

from wfm.memory.ranking.words import STOP_WORDS

SHORTEST_RESPELT = 5

_UNSEEN_RARITY, _STEM_LENGTH = 6.0, 7
_INFLECTION = re.compile(r"(?<=\w{3})(?:ings?|ie[sd]|e[sd]|(?<!s)s|[ey])$")
_DERIVATION = re.compile(r"(?<=\w{4})(?:ation|at|ion|l)$")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"'(?=t\b)", "", text.lower()))


@functools.lru_cache(maxsize=2**13)
def root(word: str) -> str:
    """The same for `map`, `maps` and `mapping`."""
    return re.sub(r"(\w)\1$", r"\1", _INFLECTION.sub("", word.replace("iz", "is")))


@functools.lru_cache(maxsize=2**13)
def stem(word: str) -> str:
    """Coarser than `root`: the same for `translate` and `translations`."""
    return _DERIVATION.sub("", root(word))[:_STEM_LENGTH]


def stems(text: str) -> list[str]:
    """Those of the words that carry meaning."""
    return list(dict.fromkeys(stem(word) for word in words(text) if word not in STOP_WORDS))


def letters(word: str) -> str:
    """The same for a word with letters swapped, doubled or undoubled."""
    return word[0] + "".join(sorted(set(word[1:])))


def likeness(ours: Collection[str], theirs: Collection[str], rarity: Mapping[str, float]) -> float:
    """From 0 to 1, for two texts' stems. Rare ones count most."""

    def mass(some: Collection[str]) -> float:
        return math.fsum(rarity.get(each, _UNSEEN_RARITY) for each in some)

    shared = [each for each in theirs if each in ours]
    return mass(shared) / math.sqrt(mass(ours) * mass(theirs)) if shared else 0
