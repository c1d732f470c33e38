"""Results of checks, kept between runs."""

import contextlib
import time
from pathlib import Path

from wfm.checks.result import Result
from wfm.errors import InputError
from wfm.store.files import write_disposable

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
