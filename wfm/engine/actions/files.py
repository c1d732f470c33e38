"""File helpers for actions."""

import os
from pathlib import Path

from wfm.checks import ignored_tests
from wfm.engine.actions import ActionContext
from wfm.errors import InputError
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.readers import is_readable

_MAX_BYTES = 2**20


def repository_file(context: ActionContext, path: str) -> Path:
    file = (context.checkout.root / path).resolve()
    if not file.is_relative_to(context.checkout.root) or file.is_dir():
        raise InputError(f'"{path}" is not a file in the repository', "name one in run.folder")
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


def changed_ignored_tests(context: ActionContext) -> dict[str, bytes | None]:
    """The originals of the ignored tests that the run changed; `None` for one that it added."""
    return ignored_tests.changed_since(
        context.checkout.root, _local(context) / ignored_tests.AT_START
    )


def read_content(file: Path) -> bytes | None:
    """A file's content as git sees it: a symlink's is its target."""
    if os.path.islink(file):  # noqa: PTH114 - never raises.
        return bytes(file.readlink())
    return file.read_bytes() if is_readable(file) else None


def _local(context: ActionContext) -> Path:
    return context.checkout.root / SESSIONS_PATH / context.workflow / context.run / LOCAL
