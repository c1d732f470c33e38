"""Tells an agent why its change could make a failing test pass without a fix."""

from wfm.checks.test_edits import WEAKENING, find_edits, summarize
from wfm.layout import CONFIG_PATH


def weakening(path: str, old: bytes | None, new: bytes | None) -> str | None:
    """What the change does to the tests, as words that follow "it"."""
    if path == CONFIG_PATH:
        return f"changes the settings of the tests in {path}"
    edits = [edit for edit in find_edits(path, old, new) if edit.kind in WEAKENING]
    return f"edits the tests in {path} ({summarize(edits)})" if edits else None
