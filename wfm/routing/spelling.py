"""Corrects misspelt words in a request, before it is classified.

The opening verb matters most. It is all that tells "show memory usage" from a complaint about
memory, so without it the subject alone would choose an audit.
"""

import re
from collections.abc import Iterable
from string import ascii_lowercase

from wfm.routing.rules import RoutingRules
from wfm.words import STOP_WORDS, split_words, word_root

# A short word that no example has is more often another real word than a misspelling.
_MIN_SWAPPED, _MIN_CHANGED, _MAX_LENGTH = 4, 6, 30
_VERB_FAMILIES = ("build", "reshape", "repair", "inspect", "verify")


class Speller:
    def __init__(self, counts: dict[str, int], rules: RoutingRules) -> None:
        """`counts` is the result of `count_words`."""
        self._counts, self._rules = counts, rules
        self._roots = set(map(word_root, counts))

    def correct(self, text: str, *, guess: bool = True) -> str:
        """Without `guess`, only the opening verb and swapped or doubled letters are corrected."""
        start = len(text) - len(self._rules.without_filler(text))
        return re.sub(
            r"[A-Za-z]+",
            lambda at: self._meant(at[0].lower(), at.start() == start, guess) or at[0],
            text,
        )

    def _meant(self, word: str, is_opening: bool, guess: bool) -> str | None:
        if word in self._counts or len(word) > _MAX_LENGTH:
            return None
        if word.endswith(("s", "ed", "ing")) and word_root(word) in self._roots:
            return None
        swapped = self._known(_swapped_or_doubled(word))
        changed = self._known(_one_letter_changed(word))
        verbs = list(filter(self._is_verb, swapped + changed)) if is_opening else []
        likely = swapped if len(word) >= _MIN_SWAPPED else []
        possible = changed if guess and len(word) >= _MIN_CHANGED else []
        return max(verbs or likely or possible, key=self._counts.__getitem__, default=None)

    def _known(self, words: Iterable[str]) -> list[str]:
        return [word for word in words if word in self._counts]

    def _is_verb(self, word: str) -> bool:
        return any(word in self._rules.families[name].split() for name in _VERB_FAMILIES)


def count_words(examples: Iterable[str], rules: RoutingRules) -> dict[str, int]:
    """Each word that routing knows, with how often the examples have it."""
    named = " ".join([*rules.families.values(), rules.phrases["false_friend"], *STOP_WORDS])
    counts = dict.fromkeys(sorted(split_words(named)), 0)
    for word in split_words(" ".join(examples)):
        counts[word] = counts.get(word, 0) + 1
    return counts


def _swapped_or_doubled(word: str) -> list[str]:
    """The words from which `word` comes by swapping two letters, or doubling or undoubling one."""
    found = [word[:at] + word[at] + word[at:] for at in range(len(word))]
    for at in range(1, len(word)):
        head, one, other, tail = word[: at - 1], word[at - 1], word[at], word[at + 1 :]
        found.append(head + one + tail if one == other else head + other + one + tail)
    return found


def _one_letter_changed(word: str) -> list[str]:
    """The words with one letter more, less or different."""
    return [
        word[:at] + letter + word[at + dropped :]
        for at in range(len(word) + 1)
        for dropped in (0, 1)
        for letter in ("", *ascii_lowercase)
    ]
