"""The contents of `workflows/routing.yaml` and `routing_words.yaml`, which explain each key."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wfm.manager.routing.words import root, words

_LONGEST_PHRASE = 3


@dataclass(frozen=True)
class Rules:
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

    def essence(self, text: str) -> str:
        return self.compiled(self.phrases["false_friend"]).sub("", self.without_filler(text))

    def families_in(self, text: str) -> dict[str, list[int]]:
        """Each with the positions of the words at which it occurs."""
        roots = [root(word) for word in words(text)]
        found: dict[str, list[int]] = {}
        for start in range(len(roots)):
            phrases = (tuple(roots[start : start + n + 1]) for n in range(_LONGEST_PHRASE))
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
                index.setdefault(tuple(map(root, member.split("-"))), []).append(name)
        return index
