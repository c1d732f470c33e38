"""Finds the scenario files that paths and patterns stand for."""

from collections.abc import Sequence

from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.globs import typed

_HINT = "give paths from the root of the repository, or patterns as in .gitignore"


def scenario_files(checkout: Checkout, patterns: Sequence[str]) -> list[str]:
    """An ignored file counts only if it is named exactly."""
    if not patterns:
        raise InputError("`scenarios` is empty", _HINT)
    patterns = [p.removeprefix(f"{checkout.root}/").removeprefix("./") for p in patterns]
    for pattern in patterns:
        if ".." in pattern.split("/"):
            raise InputError(f"{pattern} leads out of the repository", _HINT)
    named = {pattern for pattern in patterns if not pattern.startswith("/")}
    matched = filter(typed(patterns, _HINT), checkout.files())
    return sorted(
        path
        for path in named.union(matched)
        if path.endswith((".yaml", ".yml")) and (checkout.root / path).is_file()
    )
