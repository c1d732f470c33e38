"""The result of one run of a check, and the cache that keeps results between runs."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from wfm.base_models import Record
from wfm.checks.recording import Recording
from wfm.errors import InputError
from wfm.files import write_disposable

Outcome = Literal["passed", "failed", "not_started", "no_tests", "timed_out", "flooded", "rewrote"]


# No fingerprint covers the network or the date, so results expire.
LIFETIME_SECONDS = 24 * 3600


class Result(Record):
    outcome: Outcome
    exit_code: int
    output: str
    """Trimmed and masked."""
    tally: dict[str, int] = {}  # noqa: RUF012 - pydantic copies defaults.
    """What the check counted in the full output, such as warnings."""
    recording: Recording = Field(default_factory=Recording)
    mentions: dict[str, list[int]] = {}  # noqa: RUF012
    """The changed files that the full output names, each with its lines."""
    seconds: float = 0
    ended_at: float = 0
    """In seconds since the epoch."""

    @property
    def has_ended(self) -> bool:
        """Whether the command ran to its own end, on the tree that it was given."""
        return self.outcome in ("passed", "failed", "no_tests")

    def describe(self) -> str:
        return {
            "passed": "passed",
            "failed": f"failed with exit code {self.exit_code}",
            "not_started": "could not start",
            "no_tests": "collected no tests",
            "timed_out": "timed out",
            "flooded": "printed without end, and was stopped past 128 MiB",
            "rewrote": "rewrote the changed files, so it tested another tree",
        }[self.outcome]


class ResultCache:
    def __init__(self, directory: Path, *, readable: bool = True) -> None:
        self._directory = directory
        self._readable = readable
        for file in directory.glob("*"):
            with contextlib.suppress(FileNotFoundError):  # Another run may be cleaning up too.
                if time.time() - file.stat().st_mtime > LIFETIME_SECONDS:
                    file.unlink()

    def get(self, key: str) -> Result | None:
        if not self._readable:
            return None
        try:
            return Result.decode((self._directory / key).read_bytes(), key)
        except (FileNotFoundError, InputError):
            return None

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            with contextlib.suppress(OSError):
                (self._directory / key).unlink()

    def put(self, key: str, result: Result) -> None:
        write_disposable(self._directory / key, result.encode(indent=None))
