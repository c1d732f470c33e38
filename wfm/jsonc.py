"""JSON with comments and trailing commas, as editors and JavaScript tools read it."""

import json
import re
from typing import Any

# One that is never closed stays, for `json` to refuse.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*.*?\*/|(/\*.*)', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[\]}])')


def loads(text: str) -> Any:
    return json.loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", without_comments(text)))


def without_comments(text: str) -> str:
    """With blanks in their place, so that offsets hold."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[1] or found[2] or re.sub(r"[^\r\n]", " ", found[0]), text
    )
