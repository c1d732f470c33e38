"""The release, for the layers that may not import `wfm` itself."""

import re

from wfm.errors import InputError

VERSION = "0.1.0"


FORMAT = 1


class NewerFormatError(InputError):
    """Unlike damage, it must be neither repaired nor passed over in silence."""


def require_readable(stated: object, place: str, newest: int = FORMAT) -> None:
    """Call it before anything else is read, so that a newer file is not taken for a broken one."""
    if (digits := str(stated)).isdecimal() and float(digits) > newest:
        message = f"{place}: written in format {digits[:20]}; this wfm reads {newest}"
        raise NewerFormatError(message, "upgrade wfm")


def require_readable_json(data: bytes, place: str) -> None:
    """Without parsing it: what wfm writes begins with its format."""
    if stated := re.match(rb'\W*"format": *(\d+)', data):
        require_readable(stated[1].decode(), place)
