"""wfm's version, and the version of the formats that it stores."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

from wfm.errors import InputError

VERSION = "0.1.0"
FORMAT = 1

T = TypeVar("T")


class NewerFormatError(InputError):
    """A file comes from a newer wfm. Unlike a damaged one, it is never repaired or skipped."""

    def __init__(self, place: str, stated: str, newest: int) -> None:
        self.reason = f"written in format {stated}; this wfm reads {newest}"
        super().__init__(f"{place}: {self.reason}", "upgrade wfm")


def require_readable(stated: object, place: str, newest: int = FORMAT) -> None:
    """Refuse a newer format. Call it first, so that such a file is not reported as broken."""
    if (digits := str(stated)).isdecimal() and float(digits) > newest:
        raise NewerFormatError(place, digits[:20], newest)


def require_readable_json(data: bytes, place: str, newest: int = FORMAT) -> None:
    """Refuse newer JSON without parsing it: wfm writes the `format` key first."""
    if stated := re.match(rb'\W*"format": *(\d+)', data):
        require_readable(stated[1].decode(), place, newest)


def decode_record(data: bytes, place: str, build: Callable[[Any], T], newest: int = FORMAT) -> T:
    """Parse a stored JSON record, check its format version, and pass it to `build`."""
    try:
        document = json.loads(data)
        require_readable(document["format"], place, newest)
        return build(document)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged_record(place, error) from None


def damaged_record(place: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(
        f"{place}: damaged record ({cause})", "restore it from git, or delete its run"
    )
