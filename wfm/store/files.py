"""Writing files safely."""

import contextlib
import errno
import itertools
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wfm.scratch import PARTIAL, partial_file
from wfm.store.versions import FORMAT

_FORMAT_KEY = "wfm format"


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """A reader sees the old content or the new, whenever the writer is killed.

    Without `mode`, the file keeps the one that it has.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial_file(path.parent) as partial:
        partial.write_bytes(data)
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(mode or path.stat().st_mode)
        partial.replace(path)


def clear_partial_files(root: Path, *, within: Iterable[str]) -> None:
    """What killed writers have left in these folders, at any depth."""
    for folder, _, names in itertools.chain.from_iterable(os.walk(root / top) for top in within):
        if PARTIAL in names:
            with contextlib.suppress(OSError), partial_file(Path(folder)):
                pass


def load_cached(path: Path) -> dict[str, Any]:
    """Disposable JSON, which is empty if it is missing, damaged or of another format."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(document, dict) and document.pop(_FORMAT_KEY, FORMAT) == FORMAT
    return document if is_ours else {}


def save_cached(path: Path, document: dict[str, Any], *, needs_room: bool = False) -> None:
    """An agent's sandbox may forbid this. A full disk is an error only if it `needs_room`."""
    try:
        write_atomically(path, json.dumps({_FORMAT_KEY: FORMAT} | document).encode())
    except OSError as error:
        if needs_room and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
