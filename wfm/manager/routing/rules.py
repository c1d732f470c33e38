"""The contents of `workflows/routing.yaml`, which explains each key."""

import re
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Rules:
    concepts: dict[str, str]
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
    unrelated: list[str]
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

    def compiled(self, pattern: str) -> re.Pattern[str]:
        if pattern not in self._compiled:
            whole = re.sub(r"(?<!\?P)<(\w+)>", lambda at: f"(?:{self.concepts[at[1]]})", pattern)
            whole = whole.replace("\n", "")
            self._compiled[pattern] = re.compile(rf"(?<!\w)(?:{whole})(?!\w)", re.IGNORECASE)
        return self._compiled[pattern]
