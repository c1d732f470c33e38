"""Matches paths against patterns in `.gitignore` syntax."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from wfm.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def matching(
    paths: Iterable[str], patterns: Iterable[str], unless: Iterable[str] = ()
) -> list[str]:
    """The paths that match `patterns` and not `unless`. Each is also tried as a literal path."""
    wanted, unwanted = _normalize(patterns), _normalize(unless)
    chosen, excepted = _spec(wanted), _spec(unwanted)
    bare = ((path, path.removeprefix("./")) for path in paths)
    return [
        path
        for path, name in bare
        if (name in wanted or chosen.match_file(name))
        if not (name in unwanted or excepted.match_file(name))
    ]


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A cached predicate for fixed patterns. Malformed patterns are ignored."""
    return _spec(list(patterns)).match_file


def strict_matcher(patterns: Iterable[str], hint: str) -> Callable[[str], bool]:
    """A predicate for patterns from the user. A malformed pattern is an error."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise InputError(str(error), hint) from None


def as_regexes(patterns: Iterable[str]) -> list[str]:
    """Convert patterns for hooks, which do not import pathspec. Empty if any is negated."""
    compiled = _spec(_normalize(patterns)).patterns
    if any(pattern.include is False for pattern in compiled):
        return []
    found = (getattr(pattern, "regex", None) for pattern in compiled)
    return [f".*?(?:{regex.pattern})" for regex in found if isinstance(regex, re.Pattern)]


def _normalize(patterns: Iterable[str]) -> list[str]:
    return ["*" if pattern in (".", "./") else pattern.removeprefix("./") for pattern in patterns]


def _spec(patterns: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Slow to import, and `wfm status` seldom needs it.

    valid = GitIgnoreSpec([])
    for pattern in patterns:
        with contextlib.suppress(ValueError):
            valid += GitIgnoreSpec.from_lines([pattern])
    return valid
