"""The kinds of edit that a change can make to a test."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from wfm.text import one_line


class Kind(StrEnum):
    DELETED = "deleted"
    """The test was removed or renamed."""
    SKIPPED = "skipped"
    """The test is skipped, expected to fail, or excluded by another test's `only`."""
    CHANGED = "changed"
    REDEFINED = "redefined"
    """A test, or a name that tests use, now means something else."""
    SETUP_ADDED = "setup_added"
    """New code runs before or around the old tests."""
    SETTINGS_CHANGED = "settings_changed"
    EXTENDED = "extended"
    """A test has only gained assertions or cases."""


WEAKENING = frozenset(Kind) - {Kind.EXTENDED}
"""The kinds that can make a failing test pass."""


@dataclass(frozen=True)
class EditToTest:
    path: str
    test: str | None
    """The test, or the helper or name that tests use. `None` for the file as a whole."""
    kind: Kind

    def describe(self) -> str:
        name = self.test and f"`{one_line(self.test, 80)}`"
        if self.kind == Kind.SETTINGS_CHANGED:
            return "runner settings"
        if self.kind == Kind.SETUP_ADDED:
            return f"setup added: {name}" if name else "setup added"
        return f"{name} {self.kind}" if name else self.kind.value


Found = Iterator[tuple[str | None, Kind]]

Weakening = Literal["deleted", "skipped", "cut_short", "loosened", "switched_off"]
ForReview = Literal["expected_changed", "changed", "detects_runner", "special_case"]


class Note(NamedTuple):
    """A verdict on an edit. Unlike a `Kind`, it calls a weakening only what surely is one."""

    path: str
    test: str | None
    kind: Weakening | ForReview
    line: int | None
    """In the new version of the file."""
    detail: str
