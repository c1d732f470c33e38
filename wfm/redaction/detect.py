"""Detects credentials in files. A match blocks a commit, so prose and placeholders must pass."""

import json
import re
from pathlib import Path

from wfm.redaction.redact import (
    TOKEN_SHAPES,
    KnownValues,
    Redactor,
    mask_spans,
    random_words,
    unusual_words,
)

_SHORTEST_RANDOM = 10
_LONGEST_MEAN_SYLLABLE = 3.5

_PRIVATE_KEY = re.compile(
    r"""
    -----BEGIN[A-Z ]{1,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?:[\s>]+(?:Proc-Type|DEK-Info):\ \S+)*
    (?:[\s>]*+[A-Za-z0-9+/=]{16,}+)+
    (?:(?:[\s>]++[A-Za-z0-9+/=]++){0,2}[\s>]*+-----END[A-Z ]*-----)?
    """,
    re.VERBOSE,
)
_LABELLED = re.compile(
    r"""
      ://[^\s/:@]{0,100}:([^\s/@"'\\]{1,200})@
    | (?: \bbearer\ +
        | (?:secret|token|passw(?:or)?d|(?:api|access|private|secret)[_ -]?key)
          [*"'`]{0,3}\ {0,2}[=:][ *"'`]{0,5}
      )([\w+/=!@#%^&.~-]{1,400}+)(?![(\[])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"x{6}|0{12}|^[$<{%]|(?<![a-z0-9])your[_-]", re.IGNORECASE)
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')


def env_secrets(root: Path) -> KnownValues:
    """The values of the env files that cannot be mistaken for prose or a number."""
    secrets = Redactor.for_checkout(root).secrets
    certain = (
        value
        for value, is_labelled in secrets.items()
        if not value.isdigit()
        if random_words(value) or (is_labelled and (unusual_words(value) or not value.isalpha()))
    )
    return KnownValues(_blank_escapes(form) for v in certain for form in (v, json.dumps(v)[1:-1]))


def secret_lines(data: bytes, known: KnownValues | None = None) -> list[int]:
    text = data.decode(errors="surrogateescape")
    return sorted({text.count("\n", 0, start) + 1 for start, _ in _spans(text, known)})


def mask_secrets(data: bytes, known: KnownValues | None = None) -> bytes:
    """Mask the credentials in `data`. Every other byte is kept, and valid JSON stays valid."""
    text = data.decode(errors="surrogateescape")
    return mask_spans(text, _spans(text, known)).encode(errors="surrogateescape")


def _blank_escapes(text: str) -> str:
    """Replace JSON escapes with spaces, so that offsets stay the same."""
    return _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)


def _spans(text: str, known: KnownValues | None) -> list[tuple[int, int]]:
    text = _blank_escapes(text)
    spans = [key.span() for key in _PRIVATE_KEY.finditer(text)]
    spans += known.spans(text) if known else ()
    # TOKEN_SHAPES would take a key's first line, which prose may quote, and all that follows it.
    tokens = TOKEN_SHAPES.finditer(text.replace("-----BEGIN", "     BEGIN"))
    spans += [token.span() for token in tokens if not _PLACEHOLDER.search(token[0])]
    values = (match.span(1 if match[1] else 2) for match in _LABELLED.finditer(text))
    return sorted([*spans, *(span for span in values if _looks_random(text[slice(*span)]))])


def _looks_random(value: str) -> bool:
    """Words and identifiers change between letters, capitals and digits less often than keys."""
    if _PLACEHOLDER.search(value) or not re.search(r"\d", value):
        return False
    pieces = (piece for piece in re.split(r"[_./-]", value) if len(piece) >= _SHORTEST_RANDOM)
    return any(
        len(piece) <= _LONGEST_MEAN_SYLLABLE * len(_SYLLABLE.findall(piece)) for piece in pieces
    )
