"""Finds what a change to a file does to the tests that were there.

New tests, layout and comments are not edits. Each caller chooses the kinds of edit that it refuses.
A file is compared by syntax tree if its language describes its tests, and otherwise by line.

`find_edits` reports whatever could make a failing test pass. `verdicts` grades the same edits, and
calls a weakening only what surely is one.
"""

from collections.abc import Callable, Iterable, Sequence

from wfm import languages
from wfm.checks import test_files
from wfm.checks.test_edits.by_syntax import in_source_file, in_test_file
from wfm.checks.test_edits.inventory import is_same_test, is_sample, plain
from wfm.checks.test_edits.kinds import WEAKENING, EditToTest, Kind
from wfm.checks.test_edits.settings import settings_differ
from wfm.globs import matcher

__all__ = ["WEAKENING", "EditToTest", "Kind", "find_edits", "is_same_test", "summarize"]

_NOT_TESTS = ("README*", ".gitignore", ".gitkeep")


def find_edits(
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    is_test: bool = False,
    read_old: Callable[[str], bytes | None] = lambda _: None,
) -> list[EditToTest]:
    """`None` is a file that does not exist. `is_test` marks a test file with an unusual name.

    `read_old` gives other files as they were, since a file of fixtures can override one above it.
    """
    old, new = plain(old), plain(new)
    if old == new:
        return []
    is_test = is_test or test_files.is_test(path)
    in_sample = is_test and is_sample(path)
    not_tests = _NOT_TESTS + languages.collect(lambda language: language.non_test_files)
    found: Iterable[tuple[str | None, Kind]] = ()
    if not in_sample and (test_files.is_settings(path) or test_files.is_manifest(path)):
        found = [(None, Kind.SETTINGS_CHANGED)] if settings_differ(path, old, new) else []
    elif is_test and (in_sample or not matcher(not_tests)(path)):
        found = in_test_file(path, old, new, read_old)
    elif old and test_files.can_affect_tests(path, old):
        found = in_source_file(path, old, new or b"")
    return [EditToTest(path, test, kind) for test, kind in dict.fromkeys(found)]


def summarize(edits: Sequence[EditToTest]) -> str:
    """The edits to one file, in a few words."""
    more = [f"{len(edits) - 3} more"] if len(edits) > 3 else []
    return ", ".join([*(edit.describe() for edit in edits[:3]), *more])
