"""Reads text, JSON and XML from people, agents and tools, within size limits."""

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
"""The limit for any input that has no smaller one."""
MAX_XML_DEPTH = 100
_UTF8_HINT = "save it as UTF-8"
# An unclosed string or comment is kept, so that `json` refuses it.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*.*?\*/|(/\*.*)', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[\]}])')
_DEEP_KEY = r"""(?:\.[ \t]*(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){40}"""


class DuplicateKeyError(ValueError):
    pass


def read_prefix(stream: IO[bytes], limit: int) -> bytes:
    """Read at most `limit + 1` bytes, which is enough to show that a stream is too long."""
    # In pieces, since `read(limit)` would reserve that much for the smallest input.
    buffer = io.BytesIO()
    while piece := stream.read(min(2**16, limit + 1 - buffer.tell())):
        buffer.write(piece)
    return buffer.getvalue()


def is_readable(file: "Path") -> bool:
    """Whether this user may read a regular file. Docker often leaves files that root owns."""
    return os.access(file, os.R_OK) and file.is_file()


def read_file_prefix(file: "Path", limit: int) -> bytes:
    with file.open("rb") as stream:
        return read_prefix(stream, limit)


def read_file(file: "Path", shown: str, limit: int = MAX_BYTES) -> bytes:
    """Read a regular file, or refuse it if it is over `limit`. `shown` names it in the error."""
    check_size(file.stat().st_size, limit, shown)
    return file.read_bytes()


def check_size(size: int, limit: int, shown: str, hint: str = "is this the right file?") -> None:
    if size > limit:
        raise InputError(f"{shown}: larger than {limit // MIB} MiB", hint)


def decode(data: bytes, errors: str = "replace") -> str:
    """Decode UTF-8, drop a byte order mark, and convert every line ending to LF."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()


def decode_strict(data: bytes, shown: str, errors: str = "strict") -> str:
    """Like `decode`, but refuse data that is not UTF-8 text, and name the line."""
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise InputError(f"{shown}:{line}: not UTF-8: it has NUL bytes, as UTF-16 has", _UTF8_HINT)
    try:
        return decode(data, errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown}:{line}: not UTF-8", _UTF8_HINT) from None


def check_toml_depth(text: str, shown: str) -> None:
    """tomllib takes quadratic time and memory for the parts of a dotted key."""
    if deep := re.search(_DEEP_KEY, text):
        line = text.count("\n", 0, deep.start()) + 1
        raise InputError(f"{shown}:{line}: nested more than 40 deep", "is this the right file?")


def reject_duplicate_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for `json`, which would silently keep the last of two values."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if (first := members.setdefault(key, value)) is not value and first != value:
            raise DuplicateKeyError(f'"{key[:60]}" is given twice in one object')
    return members


def parse_jsonc(text: str) -> Any:
    """Parse JSON with comments and trailing commas, as editors and JavaScript tools do."""
    return json.loads(blank_trailing_commas(blank_json_comments(text)))


def blank_trailing_commas(text: str) -> str:
    """Replace JSON's trailing commas with spaces, so that offsets stay the same."""
    return _STRING_OR_TRAILING_COMMA.sub(lambda found: found[1] or " ", text)


def blank_json_comments(text: str) -> str:
    """Replace comments with spaces, so that offsets stay the same."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[1] or found[2] or re.sub(r"[^\r\n]", " ", found[0]), text
    )


def xml_elements(file: "Path", *tags: str) -> Iterator["ElementTree.Element"]:
    """Stream the elements that have one of `tags`. A damaged file raises `ValueError`.

    expat itself refuses entities that expand too far.
    """
    from xml.etree import ElementTree  # Hooks import this module, and read no XML.

    ancestors: list[ElementTree.Element] = []
    wanted = 0
    try:
        with file.open("rb") as stream:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start":
                    ancestors.append(element)
                    wanted += element.tag in tags
                    if len(ancestors) > MAX_XML_DEPTH:
                        raise ValueError(f"nested more than {MAX_XML_DEPTH} deep")
                    continue
                ancestors.pop()
                if element.tag in tags:
                    wanted -= 1
                    yield element
                if ancestors and not wanted:
                    del ancestors[-1][0]
    except (ElementTree.ParseError, LookupError) as error:  # LookupError: an unknown encoding.
        raise ValueError(str(error)) from None
