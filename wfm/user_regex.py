"""Runs a regular expression that a project wrote, in the syntax of `re`, within a time limit.

`re` has no limit, and a signal could interrupt it only in the main thread, so `regex` runs it.
"""

import functools
import re
from typing import TYPE_CHECKING

from wfm.errors import InputError
from wfm.text import one_line

if TYPE_CHECKING:
    import regex

MAX_SECONDS = 5

# `re` takes `{id}` and `[[:a:]]` as plain characters, and `regex` as syntax of its own.
_ESCAPE_OR_EXTENSION = re.compile(r"(?s)(\\N\{[^{}]*\}|\\.)|\{(?!\d*+,?\d*+\})|(?<=\[):")
# `regex` compiles a copy for each required repetition, and has no time limit for that.
_HUGE_COUNT = re.compile(r"(?<!\\)\{[1-9]\d{6,}+[,}]")


class PatternError(InputError, ValueError):
    """The text is no regular expression. As a `ValueError`, pydantic gives it a place."""


def checked(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise PatternError(f"not a valid regular expression: {error}") from None
    if _HUGE_COUNT.search(pattern):
        raise PatternError("a regular expression may require 999,999 repetitions at most")
    return pattern


def search(pattern: str, text: str, flags: int = 0) -> bool:
    """`flags` may have `re.IGNORECASE` and `re.MULTILINE`, which `regex` numbers alike."""
    return _matches(pattern, text, flags, is_whole=False)


def fullmatch(pattern: str, text: str, flags: int = 0) -> bool:
    return _matches(pattern, text, flags, is_whole=True)


def _matches(pattern: str, text: str, flags: int, *, is_whole: bool) -> bool:
    compiled = _compiled(pattern, flags)
    match = compiled.fullmatch if is_whole else compiled.search
    try:
        return bool(match(text, timeout=MAX_SECONDS))
    except TimeoutError:
        raise InputError(
            f"the regular expression /{one_line(pattern, 80)}/ takes more than {MAX_SECONDS} s",
            "write it so that a text can match in one way only, unlike (a|aa)+",
        ) from None


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str, flags: int) -> "regex.Pattern[str]":
    import regex  # Slow to import.

    plain = _ESCAPE_OR_EXTENSION.sub(lambda found: found[1] or f"\\{found[0]}", checked(pattern))
    try:
        return regex.compile(plain, int(flags))
    except (regex.error, RecursionError) as error:
        raise PatternError(f"not a valid regular expression: {error}") from None
