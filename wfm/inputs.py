"""Takes in what people, agents and tools have written: no more than a limit, and as text."""

import io
import os
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any

from wfm.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

MIB = 2**20
MAX_BYTES = 128 * MIB
"""For what has no lower limit of its own."""
_SAVE_IT = "save it as UTF-8"


def take(stream: IO[bytes], limit: int) -> bytes:
    """All of it, or else enough to show that it is past `limit`."""
    # In pieces, since `read(limit)` would reserve that much for the smallest input.
    taken = io.BytesIO()
    while piece := stream.read(min(2**16, limit + 1 - taken.tell())):
        taken.write(piece)
    return taken.getvalue()


def is_readable(file: "Path") -> bool:
    """Whether it is a regular file that this user may read. Docker often leaves root's."""
    return os.access(file, os.R_OK) and file.is_file()


def take_file(file: "Path", limit: int) -> bytes:
    with file.open("rb") as stream:
        return take(stream, limit)


def read_file(file: "Path", shown: str, limit: int = MAX_BYTES) -> bytes:
    """All of a regular file, which is refused unread if it is past `limit`."""
    check_size(file.stat().st_size, limit, shown)
    return file.read_bytes()


def check_size(size: int, limit: int, shown: str, hint: str = "is this the right file?") -> None:
    if size > limit:
        raise InputError(f"{shown}: larger than {limit // MIB} MiB", hint)


def decode(data: bytes, errors: str = "replace") -> str:
    """Without a byte order mark, and with every kind of line end as LF."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()


def text(data: bytes, shown: str, errors: str = "strict") -> str:
    """As `decode`, but what is no text is refused, with its line."""
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise InputError(f"{shown}:{line}: not UTF-8: it has NUL bytes, as UTF-16 has", _SAVE_IT)
    try:
        return decode(data, errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown}:{line}: not UTF-8", _SAVE_IT) from None


class RepeatedKeyError(ValueError):
    pass


def unrepeated(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for `json`, which would silently keep the last of two values."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if (first := members.setdefault(key, value)) is not value and first != value:
            raise RepeatedKeyError(f'"{key[:60]}" is given twice in one object')
    return members
