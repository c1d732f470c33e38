"""The files that an action is told to read or write, as text."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from wfm.checks import ignored_tests
from wfm.checks.test_files import bears_on_tests, can_affect_tests
from wfm.engine.actions import ActionContext
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.readers import is_readable

_MAX_BYTES = 2**20


def repository_file(job: ActionContext, path: str) -> Path:
    file = (job.checkout.root / path).resolve()
    if not file.is_relative_to(job.checkout.root) or file.is_dir():
        raise InputError(f'"{path}" is no file of the repository', "name one in run.folder")
    return file


def read_text(file: Path) -> str:
    if os.path.islink(file):  # noqa: PTH114 - never raises.
        return f"(a link to {file.readlink()})\n"
    if not is_readable(file):
        return ""
    with file.open("rb") as opened:
        return as_text(opened.read(_MAX_BYTES + 1))


def as_text(data: bytes) -> str:
    if len(data) > _MAX_BYTES or b"\0" in data:
        return "(binary, or too large to compare)\n"
    return data.decode(errors="replace")


# MERGED actions._originals: The user's uncommitted files as a run found them, of which git has no
# copy.


def save_originals(job: ActionContext, paths: Iterable[str]) -> None:
    """Those that the run has not changed yet."""

    for path in set(paths).difference(job.changed):
        file = job.checkout.root / path
        if not is_readable(file) or file.lstat().st_size < _MAX_BYTES:
            write_atomically(_copy(job, path), read_content(file) or b"")


def save_original_tests(job: ActionContext) -> None:
    """The tests, their runner's settings, and the source files that have tests inside."""
    paths = filter(can_affect_tests, job.unrelated)
    root = job.checkout.root
    save_originals(
        job, (p for p in paths if bears_on_tests(p) or can_affect_tests(p, read_content(root / p)))
    )


def read_original(job: ActionContext, path: str) -> bytes | None:
    return read_content(_copy(job, path))


def changed_ignored_tests(job: ActionContext) -> dict[str, bytes | None]:
    """Those that the run has changed. One that it has added has `None`."""
    return ignored_tests.changed_since(job.checkout.root, _local(job) / ignored_tests.AT_START)


def read_content(file: Path) -> bytes | None:
    """As git sees it."""
    if os.path.islink(file):  # noqa: PTH114 - never raises.
        return bytes(file.readlink())
    return file.read_bytes() if is_readable(file) else None


def _copy(job: ActionContext, path: str) -> Path:
    """Where git ignores it, and under a name that no test runner collects."""
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return _local(job) / "found" / name


def _local(job: ActionContext) -> Path:
    return job.checkout.root / SESSIONS_PATH / job.workflow / job.run / LOCAL
