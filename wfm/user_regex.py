"""Runs a regular expression that a project wrote, in the syntax of `re`, within a time limit.

`re` has no limit, and a signal could interrupt it only in the main thread, so `regex` runs it.
Its `\\w` follows Unicode, and so has combining marks and no superscripts.
"""

import functools
import math
import re
from typing import TYPE_CHECKING

from wfm.errors import InputError
from wfm.text import one_line

if TYPE_CHECKING:
    import regex

MAX_SECONDS = 5
MAX_REPETITIONS = 100_000
"""`regex` compiles a copy for each required repetition, and has no time limit for that."""

# `re` takes `{id}` and `[[:a:]]` as plain characters, and `regex` as syntax of its own.
_ESCAPE_OR_EXTENSION = re.compile(r"(?s)(\\N\{[^{}]*\}|\\.)|\{(?!\d*+,?\d*+\})|(?<=\[):")
_REQUIRED_COUNT = re.compile(r"(\)|(?<!\\))\{([1-9]\d*+)[,}]")


class PatternError(InputError, ValueError):
    """The text is no regular expression. As a `ValueError`, pydantic gives it a place."""


def checked(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise PatternError(f"not a valid regular expression: {error}") from None
    counts = _REQUIRED_COUNT.findall(pattern)
    # Groups may nest, and then their counts multiply.
    of_groups = math.prod(int(count) for ends_group, count in counts if ends_group)
    others = (int(count) for ends_group, count in counts if not ends_group)
    if of_groups * max(others, default=1) > MAX_REPETITIONS:
        raise PatternError(
            f"a regular expression may require {MAX_REPETITIONS:,} repetitions at most"
        )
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
