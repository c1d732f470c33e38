"""When a run counts as hung: at a generous multiple of the time that its check usually takes."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_MULTIPLE = 10
_LEAST_SECONDS = 10
_LEAST_FOR_AN_UNTIMED_TEST = 30


@dataclass
class UsualTime:
    """The longest that a check has taken to end by itself."""

    seconds: float | None = None
    is_complete: bool = False
    """Whether that includes all of its tests."""

    def add(self, seconds: float, *, is_complete: bool) -> None:
        self.seconds = max(self.seconds or 0, seconds)
        self.is_complete |= is_complete


@dataclass(frozen=True)
class TimeLimit:
    """It follows `usual`, which may become known during the run."""

    usual: UsualTime
    factor: float = 1

    @property
    def seconds(self) -> float:
        """For the whole run. Until a complete one has been timed, for each test."""
        if self.usual.seconds is None:
            return math.inf
        least = _LEAST_SECONDS if self.usual.is_complete else _LEAST_FOR_AN_UNTIMED_TEST
        return self.factor * (least + _MULTIPLE * self.usual.seconds)

    def start(self, recordings: Path | None = None) -> Callable[[], bool]:
        """Returns a test for whether the time is up. Each test that ends writes to `recordings`."""
        started = since = time.monotonic()

        def is_exceeded() -> bool:
            nonlocal since
            if time.monotonic() - since > self.seconds and not self.usual.is_complete:
                since = max(since, time.monotonic() - _idle_seconds(recordings))
            # A suite that has made progress for long may well have a long test.
            return time.monotonic() - since > max(self.seconds, since - started)

        return is_exceeded


@dataclass(frozen=True)
class FixedLimit(TimeLimit):
    usual: UsualTime = field(default_factory=lambda: UsualTime(is_complete=True))
    fixed: float = math.inf

    @property
    def seconds(self) -> float:
        return self.fixed


NO_LIMIT = FixedLimit()


def _idle_seconds(folder: Path | None) -> float:
    newest = 0.0
    for file in folder.rglob("*") if folder else ():
        try:
            newest = max(newest, os.lstat(file).st_mtime)
        except FileNotFoundError:  # The command is still running.
            continue
    return time.time() - newest
