"""Finds the scenario files that paths and patterns stand for."""

from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from wfm.errors import InputError
from wfm.git.checkout import Checkout

_HINT = "give paths from the root of the repository, or patterns as in .gitignore"


def scenario_files(checkout: Checkout, patterns: Sequence[str]) -> list[str]:
    """An ignored file counts only if it is named exactly."""
    if not patterns:
        raise InputError("`scenarios` is empty", _HINT)
    patterns = [p.removeprefix(f"{checkout.root}/").removeprefix("./") for p in patterns]
    for pattern in patterns:
        if ".." in pattern.split("/"):
            raise InputError(f"{pattern} leads out of the repository", _HINT)
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise InputError(str(error), _HINT) from None
    named = {pattern for pattern in patterns if not pattern.startswith("/")}
    matched = spec.match_files(checkout.files())
    return sorted(
        path
        for path in named.union(map(str, matched))
        if path.endswith((".yaml", ".yml")) and (checkout.root / path).is_file()
    )
