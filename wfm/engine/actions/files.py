"""File helpers for actions, and copies of the user's uncommitted files as the run found them."""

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


def save_originals(context: ActionContext, paths: Iterable[str]) -> None:
    """Save a copy of each path that the run has not changed yet, since git has none."""

    for path in set(paths).difference(context.changed):
        file = context.checkout.root / path
        if not is_readable(file) or file.lstat().st_size < _MAX_BYTES:
            write_atomically(_copy_path(context, path), read_content(file) or b"")


def save_original_tests(context: ActionContext) -> None:
    """Save the tests, their runner's settings, and the source files that contain tests."""
    paths = filter(can_affect_tests, context.unrelated)
    root = context.checkout.root
    save_originals(
        context,
        (p for p in paths if bears_on_tests(p) or can_affect_tests(p, read_content(root / p))),
    )


def read_original(context: ActionContext, path: str) -> bytes | None:
    return read_content(_copy_path(context, path))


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


def _copy_path(context: ActionContext, path: str) -> Path:
    """The path of a copy: where git ignores it, under a name that no test runner collects."""
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return _local(context) / "found" / name


def _local(context: ActionContext) -> Path:
    return context.checkout.root / SESSIONS_PATH / context.workflow / context.run / LOCAL
