"""What one run of one command showed."""

import contextlib
import re
import time
from pathlib import Path
from typing import Literal

from wfm.errors import InputError
from wfm.files import write_disposable
from wfm.models import Record
from wfm.process import COULD_NOT_START, Completed
from wfm.text import without_colour

Outcome = Literal["passed", "failed", "not_started", "no_tests", "timed_out", "flooded", "rewrote"]

_ENDING = 2**22
"""A runner that has found no test says so near the end, however much it printed before."""
_PYTEST_IS_MISSING = re.compile(r".*: No module named pytest")

# Some runners exit with 0 when they find nothing to run, so their words decide.
_RAN_NOTHING = re.compile(
    r"""
      ^(?:=+\ )?no\ tests\ ran\ in\ \d                    # pytest
    | ^(?:=+\ )?(?:\d+\ (?:skipped|deselected|warnings?),?\ )+in\ \d
    | ^Ran\ 0\ tests\ in\                                 # unittest
    | ^No\ test(?:s|\ files)\ found                       # jest, vitest
    | ^(?:\#|\u2139)\ tests\ 0$                           # node --test
    | ^\ +0\ passing\b                                    # mocha
    | ^running\ 0\ tests$                                 # cargo
    | \[no\ test(?:\ files|s\ to\ run)\]$                 # go
    """,
    re.MULTILINE | re.VERBOSE,
)
_RAN_SOMETHING = re.compile(
    r"""
      \b[1-9]\d*\ (?:passed|failed|passing|failing)\b
    | ^(?:Ran|running)\ [1-9]\d*\ tests?\b
    | ^(?:\#|\u2139)\ tests\ [1-9]
    | ^(?:ok|FAIL)\ *\t[^[\n]*$
    """,
    re.MULTILINE | re.VERBOSE,
)


class Result(Record):
    outcome: Outcome
    exit_code: int
    output: str
    """Trimmed and masked."""
    tally: dict[str, int] = {}  # noqa: RUF012 - pydantic copies defaults.
    """What the check counted in the full output: tests, or warnings."""
    mentions: dict[str, list[int]] = {}  # noqa: RUF012
    """The changed files that the full output of a failure names, each with its lines."""
    seconds: float = 0
    ended_at: float = 0
    """In seconds since the epoch."""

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


def classify(done: Completed) -> Outcome:
    if done.exceeded:
        return "timed_out" if done.exceeded == "time" else "flooded"
    if done.exit_code in COULD_NOT_START:
        return "not_started"
    output = without_colour(done.output)
    if done.exit_code and _PYTEST_IS_MISSING.fullmatch(output.strip()):
        return "not_started"
    if _RAN_NOTHING.search(output, len(output) - _ENDING) and not _RAN_SOMETHING.search(output):
        return "no_tests"
    return "passed" if done.exit_code == 0 else "failed"


# MERGED checks.cache: Results of checks, kept between runs.


# No fingerprint covers the network or the date, so a result does not last.
LIFETIME_SECONDS = 24 * 3600


class ResultCache:
    def __init__(self, directory: Path, *, readable: bool = True) -> None:
        self._directory = directory
        self._readable = readable
        for file in directory.glob("*"):
            with contextlib.suppress(FileNotFoundError):  # Another run may be clearing up too.
                if time.time() - file.stat().st_mtime > LIFETIME_SECONDS:
                    file.unlink()

    def get(self, key: str) -> Result | None:
        if not self._readable:
            return None
        try:
            return Result.decode((self._directory / key).read_bytes(), key)
        except (FileNotFoundError, InputError):
            return None

    def put(self, key: str, result: Result) -> None:
        write_disposable(self._directory / key, result.encode(indent=None))
