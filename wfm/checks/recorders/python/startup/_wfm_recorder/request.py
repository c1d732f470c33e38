"""What wfm asked for, and which of the project's files a path stands for."""

from __future__ import annotations

import os
import sys
from io import FileIO

FOLDER = os.environ["WFM_PYTHON_RECORDER"]
_INSTALLED = "/site-packages/"
_ENVIRONMENT = tuple(
    f"{prefix}/{folder}/" for prefix in (sys.prefix, sys.base_prefix) for folder in ("bin", "lib")
)


def read(name: str) -> list[str]:
    with open(f"{FOLDER}/{name}", "rb") as file:
        return file.read().decode("utf-8", "surrogatepass").split("\0")[:-1]


ROOT, ON_FAILURE = read("settings")
IS_PARTIAL = os.path.exists(f"{FOLDER}/only")
MEASURED = {path: number for number, path in enumerate(read("measure"))}
"""The log refers to a measured file by its number."""
_NAMES = {path.rpartition("/")[2] for path in MEASURED}


def from_root(path: str) -> str:
    """Absolute if it is outside the tree."""
    if not path.startswith(ROOT) or "/." in path[len(ROOT) - 1 :]:
        path = os.path.realpath(path)
    return path[len(ROOT) :] if f"{path}/".startswith(ROOT) else path


def is_project_code(filename: str) -> bool:
    is_library = filename.startswith(("<", *_ENVIRONMENT)) or _INSTALLED in filename
    return not is_library and not from_root(filename).startswith("/")


def measured_path(path: str) -> str | None:
    """The measured file that `path` is, or is an installed copy of."""
    if path.rpartition("/")[2] not in _NAMES:
        return None
    if path.startswith(ROOT) and path[len(ROOT) :] in MEASURED:
        return path[len(ROOT) :]
    path = os.path.realpath(path)
    if (relative := from_root(path)) in MEASURED:
        return relative
    if _INSTALLED not in path or not path.startswith(os.path.dirname(ROOT[:-1])):
        return None
    ending = "/" + path.rpartition(_INSTALLED)[2]
    sources = (source for source in MEASURED if f"/{source}".endswith(ending))
    return next((source for source in sources if _are_equal(ROOT + source, path)), None)


def source_number(filename: str) -> int | None:
    """The number of a code object's file, if that is measured and holds the code's own lines.

    Template engines give a template's name to the Python that they generate from it.
    """
    name = filename.rpartition("/")[2]
    path = measured_path(filename) if name.endswith((".py", ".pyw")) or "." not in name else None
    return MEASURED[path] if path else None


def _are_equal(source: str, copy: str) -> bool:
    """The paths are opened as bytes, which the audit hook passes over."""
    with FileIO(os.fsencode(source)) as first, FileIO(os.fsencode(copy)) as second:
        return first.readall() == second.readall()
