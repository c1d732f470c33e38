"""The contents of `workflows/routing.yaml` and `routing_words.yaml`, which explain each key."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wfm.words import split_words, word_root

_UNSEEN_RARITY = 6.0

_MAX_PHRASE_WORDS = 3


@dataclass(frozen=True)
class RoutingRules:
    families: dict[str, str]
    shapes: dict[str, str]
    phrases: dict[str, str]
    signals: dict[str, list[tuple[float, str]]]
    bias: dict[str, float]
    prefixes: dict[str, str]
    commands: dict[str, str]
    full_audit: list[str]
    topics: dict[str, str]
    sequels: list[dict[str, str]]
    absorbs: dict[str, list[str]]
    after: dict[str, list[str]]
    prerequisites: dict[str, dict[str, str]]
    modes: dict[str, dict[str, Any]]
    paths: dict[str, str]
    scope_inputs: dict[str, str]
    on_documents: list[str]
    _compiled: dict[str, re.Pattern[str]] = field(default_factory=dict, repr=False)

    def search(self, pattern: str, text: str) -> re.Match[str] | None:
        return self.compiled(pattern).search(text)

    def phrase(self, name: str, text: str) -> re.Match[str] | None:
        return self.search(self.phrases[name], text)

    def without_filler(self, text: str) -> str:
        filler = self.phrase("filler", text)
        return text[filler.end() :].lstrip(" ,") if filler else text

    def without_noise(self, text: str) -> str:
        return self.compiled(self.phrases["false_friend"]).sub("", self.without_filler(text))

    def families_in(self, text: str) -> dict[str, list[int]]:
        """The word families in a text, each with the positions at which it occurs."""
        roots = [word_root(word) for word in split_words(text)]
        found: dict[str, list[int]] = {}
        for start in range(len(roots)):
            phrases = (tuple(roots[start : start + n + 1]) for n in range(_MAX_PHRASE_WORDS))
            for name in sorted({name for key in phrases for name in self._index.get(key, ())}):
                found.setdefault(name, []).append(start)
        return found

    def compiled(self, pattern: str) -> re.Pattern[str]:
        if pattern not in self._compiled:
            whole = re.sub(r"(?<!\?P)<(\w+)>", lambda at: self._expanded(at[1]), pattern)
            whole = whole.replace("\n", "")
            self._compiled[pattern] = re.compile(rf"(?<!\w)(?:{whole})(?!\w)", re.IGNORECASE)
        return self._compiled[pattern]

    def _expanded(self, name: str) -> str:
        if name in self.shapes:
            return f"(?:{self.shapes[name]})"
        members = (re.sub(r"(?<=\w{3})e$", "e?", member) for member in self.families[name].split())
        return f"(?:(?:{'|'.join(members).replace('-', '[ -]')})(?:e?s|ed|ing)?)"

    @cached_property
    def _index(self) -> dict[tuple[str, ...], list[str]]:
        index: dict[tuple[str, ...], list[str]] = {}
        for name, members in self.families.items():
            for member in members.split():
                index.setdefault(tuple(map(word_root, member.split("-"))), []).append(name)
        return index


def similarity(
    ours: Collection[str], theirs: Collection[str], rarity: Mapping[str, float]
) -> float:
    """The similarity of two texts' stems, from 0 to 1. Rare stems count most."""

    def mass(some: Collection[str]) -> float:
        return math.fsum(rarity.get(each, _UNSEEN_RARITY) for each in some)

    shared = [each for each in theirs if each in ours]
    return mass(shared) / math.sqrt(mass(ours) * mass(theirs)) if shared else 0
