"""Splits notes and queries into the words that FTS5 stems and compares. The stop list is here."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

MAX_QUERY_WORDS = 256

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not tell where their words end.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003134f"
)
# Indic vowel signs are no letters to `re`, though they are parts of words.
_WORD = rf"([{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_JOINT = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-rt-z]|[A-Z]s[a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = """
    a about am an and any are as at be because been being but by can could d did do does doesn
    doing don for from had has have having he her here his how i if in into is isn it its just ll m
    me my no nor not of on onto or our re s she should so some such t than that the their them then
    there these they this those though to too us ve very was we were what when where whether which
    while who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def searchable(text: str) -> str:
    """The words of `text`, with spaces between them."""
    return " ".join(_words(text, characters=True))


def query_words(query: str) -> list[str]:
    """The distinct words worth looking for. Stop words count only where there is nothing else."""
    words = list(dict.fromkeys(" ".join(_words(query, characters=False)).split()))
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_QUERY_WORDS]


def _words(text: str, *, characters: bool) -> Iterator[str]:
    """Unspaced scripts give pairs of characters.

    `characters` adds each, for one-character queries.
    """
    if text.isascii():  # Spares most queries the time that it takes to compile `_WORD`.
        yield from map(_with_parts, _ASCII_WORD.findall(text))
        return
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    for match in re.finditer(_WORD, plain):
        if run := match[1]:
            yield from run if characters or len(run) == 1 else ()
            yield from (run[start : start + 2] for start in range(len(run) - 1))
        else:
            yield _with_parts(match[0])


@lru_cache(maxsize=2**14)
def _with_parts(word: str) -> str:
    """`parseURL` and `parse_url` both give `parse url parseurl`."""
    parts = [part.casefold() for part in _JOINT.split(word) if part]
    return " ".join([*parts, "".join(parts)] if len(parts) > 1 else parts)
