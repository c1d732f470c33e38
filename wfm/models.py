"""The envelope that every stored JSON format shares."""

import json
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel

from wfm.errors import InputError
from wfm.version import FORMAT, require_readable


def encode_rows(head: dict[str, Any], key: str, rows: Iterable[Any]) -> bytes:
    """JSON with a line for each row, which is short to review, and much quicker than indenting."""
    lines = ",\n".join(map(json.dumps, rows))
    return f'{json.dumps(head)[:-1]}, "{key}": [\n{lines}\n]}}\n'.encode()


class Record(BaseModel, defer_build=True):
    """A JSON document with a format version."""

    format: int = FORMAT

    def encode(self, indent: int | None = 2) -> bytes:
        # The standard library, because it can write source text that was not valid UTF-8.
        return json.dumps(self.model_dump(), indent=indent).encode() + b"\n"

    @classmethod
    def decode(cls, data: bytes, place: str) -> Self:
        try:
            document: Any = json.loads(data)
            require_readable(document["format"], place, cls.model_fields["format"].default)
            return cls.model_validate(document)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{place}: damaged record ({cause})", "restore it from git, or delete its run"
            ) from None
