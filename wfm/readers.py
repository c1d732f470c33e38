"""Takes in what people, agents and tools have written: no more than a limit, and as text."""

import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any

from wfm.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path
    from xml.etree import ElementTree

MIB = 2**20
MAX_BYTES = 128 * MIB
"""For what has no lower limit of its own."""
_SAVE_IT = "save it as UTF-8"


def read_prefix(stream: IO[bytes], limit: int) -> bytes:
    """All of it, or else enough to show that it is past `limit`."""
    # In pieces, since `read(limit)` would reserve that much for the smallest input.
    taken = io.BytesIO()
    while piece := stream.read(min(2**16, limit + 1 - taken.tell())):
        taken.write(piece)
    return taken.getvalue()


def is_readable(file: "Path") -> bool:
    """Whether it is a regular file that this user may read. Docker often leaves root's."""
    return os.access(file, os.R_OK) and file.is_file()


def read_file_prefix(file: "Path", limit: int) -> bytes:
    with file.open("rb") as stream:
        return read_prefix(stream, limit)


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


def decode_strict(data: bytes, shown: str, errors: str = "strict") -> str:
    """As `decode`, but what is no text is refused, with its line."""
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise InputError(f"{shown}:{line}: not UTF-8: it has NUL bytes, as UTF-16 has", _SAVE_IT)
    try:
        return decode(data, errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown}:{line}: not UTF-8", _SAVE_IT) from None


class DuplicateKeyError(ValueError):
    pass


def reject_duplicate_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for `json`, which would silently keep the last of two values."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if (first := members.setdefault(key, value)) is not value and first != value:
            raise DuplicateKeyError(f'"{key[:60]}" is given twice in one object')
    return members


# One that is never closed stays, for `json` to refuse.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*.*?\*/|(/\*.*)', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[\]}])')


def parse_jsonc(text: str) -> Any:
    return json.loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", blank_json_comments(text)))


def blank_json_comments(text: str) -> str:
    """With blanks in their place, so that offsets hold."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[1] or found[2] or re.sub(r"[^\r\n]", " ", found[0]), text
    )


MAX_XML_DEPTH = 100


def xml_elements(file: "Path", *tags: str) -> Iterator["ElementTree.Element"]:
    """Each that has one of `tags`, whole. Raises `ValueError` where the file is damaged."""
    from xml.etree import ElementTree  # Hooks import this module, and read no XML.

    above: list[ElementTree.Element] = []
    wanted = 0
    try:
        with file.open("rb") as stream:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start":
                    above.append(element)
                    wanted += element.tag in tags
                    if len(above) > MAX_XML_DEPTH:
                        raise ValueError(f"nested more than {MAX_XML_DEPTH} deep")
                    continue
                above.pop()
                if element.tag in tags:
                    wanted -= 1
                    yield element
                if above and not wanted:
                    del above[-1][0]
    except (ElementTree.ParseError, LookupError) as error:  # The latter, for an unknown encoding.
        raise ValueError(str(error)) from None
