"""The files that an action is told to read or write, as text."""

import os
from pathlib import Path

from wfm.actions import Job
from wfm.errors import InputError
from wfm.store.inputs import is_readable

_MAX_BYTES = 2**20


def inside(job: Job, path: str) -> Path:
    file = (job.checkout.root / path).resolve()
    if not file.is_relative_to(job.checkout.root) or file.is_dir():
        raise InputError(f'"{path}" is no file of the repository', "name one in run.folder")
    return file


def text_of(file: Path) -> str:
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
