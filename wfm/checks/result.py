"""The result of one run of a check, and the cache that keeps results between runs."""

import contextlib
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from wfm.base_models import Record
from wfm.checks.recording import RecordedTest, Recording
from wfm.errors import InputError
from wfm.files import write_disposable
from wfm.redaction.redact import Redactor
from wfm.text import short_hash

Outcome = Literal[
    "passed", "failed", "not_started", "no_tests", "timed_out", "flooded", "rewrote", "setup_failed"
]


# No fingerprint covers the network or the date, so results expire.
LIFETIME_SECONDS = 24 * 3600
_NAME = re.compile(r"(?s)([\w./:-]*)(.*)")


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

    def masked(self, redact: Redactor) -> Self:
        tests = _with_masked_names(self.recording.tests, redact)
        tests = [t._replace(message=redact(t.message)) if t.message else t for t in tests]
        recording = replace(self.recording, tests=tests)
        return self.model_copy(update={"output": redact(self.output), "recording": recording})

    def describe(self) -> str:
        return {
            "passed": "passed",
            "failed": f"failed with exit code {self.exit_code}",
            "not_started": "could not start",
            "no_tests": "collected no tests",
            "timed_out": "timed out",
            "flooded": "printed without end, and was stopped past 128 MiB",
            "rewrote": "rewrote the changed files, so it tested another tree",
            "setup_failed": "could not run, as the set-up failed with these dependencies",
        }[self.outcome]


def _with_masked_names(tests: list[RecordedTest], redact: Redactor) -> list[RecordedTest]:
    """A parameter or a title may hold a secret. Such a test can then not be run by name."""
    parts = [_NAME.findall(test.name)[0] for test in tests]
    if redact.mask_known(labels := "\n".join(label for _, label in parts)) == labels:
        return tests
    return [
        test if masked == label else test._replace(name=f"{start}{masked}[{short_hash(label, 8)}]")
        for test, (start, label) in zip(tests, parts, strict=True)
        for masked in [redact.mask_known(label)]
    ]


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
