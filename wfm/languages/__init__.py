"""What wfm knows of each programming language and its tools, and the table of those languages.

Hooks import this package before a tool call. So its modules compile no pattern and import
nothing slow (tree-sitter, pathlib, dataclasses, subprocess) until a function needs it.
"""

import functools
from collections.abc import Callable, Iterable
from typing import TypeVar

from wfm.languages import go, javascript, other, python, rust
from wfm.languages.base import NEVER, Language, Runner

T = TypeVar("T")

LANGUAGES: tuple[Language, ...] = (
    rust.Rust(),
    javascript.JavaScript(),
    javascript.TypeScript(),
    javascript.Tsx(),
    go.Go(),
    python.Python(),
    *other.LANGUAGES,
)
"""In a project with several, the first that detects a command supplies it."""


def language_of(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    return _by_suffix(LANGUAGES).get(dot + suffix.lower())


def parsable_language(path: str, source: bytes = b"") -> Language | None:
    """The file's language, if wfm has its grammar. A script's `source` may name it in a shebang."""
    if (language := language_of(path)) and language.grammar:
        return language
    return next((each for each in LANGUAGES if each.is_script(source)), None) if source else None


def is_code(path: str) -> bool:
    language = language_of(path)
    return language is not None and language.is_code


def collect(select: Callable[[Language], Iterable[T]]) -> tuple[T, ...]:
    """The values of one attribute, for all languages."""
    return tuple(value for language in LANGUAGES for value in select(language))


def runners() -> tuple[Runner, ...]:
    return collect(lambda language: language.runners)


def any_of(patterns: Iterable[str]) -> str:
    """One regular expression that matches wherever one of `patterns` does."""
    return "|".join(f"(?:{each})" for each in dict.fromkeys(patterns) if each != NEVER) or NEVER


def cache_names() -> frozenset[str]:
    """The names of tools' caches and reports, which no test loads."""
    return frozenset(collect(lambda language: language.caches))


@functools.cache
def _by_suffix(languages: tuple[Language, ...]) -> dict[str, Language]:
    return {suffix: language for language in languages for suffix in language.suffixes}
