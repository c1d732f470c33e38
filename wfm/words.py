"""Splits text into words, with wfm's stop lists and stemmers.

Search leaves stemming to FTS5. Routing's classifier was tuned with `word_root` and `stem`. The
result of `topic_words` is part of stored pattern keys, so it must not change.
"""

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
# `re` does not count Indic vowel signs as letters, though they are parts of words.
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
_TOPIC_STOP_WORDS = """
    about after all also and any are been before but can could does for from have help here how into
    its just make more need new not now our out please run should some that the their them then
    there these they this those today use want was what when where which while who why will with
    would you your
"""
_NOT_TOPICS = frozenset(_TOPIC_STOP_WORDS.split())

_STEM_LENGTH = 7
_INFLECTION = re.compile(r"(?<=\w{3})(?:ings?|ie[sd]|e[sd]|(?<!s)s|[ey])$")
_DERIVATION = re.compile(r"(?<=\w{4})(?:ation|at|ion|l)$")


def searchable(text: str) -> str:
    """The words of `text`, with spaces between them."""
    return " ".join(_words(text, characters=True))


def query_words(query: str) -> list[str]:
    """The distinct words worth looking for. Stop words count only where there is nothing else."""
    words = list(dict.fromkeys(" ".join(_words(query, characters=False)).split()))
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_QUERY_WORDS]


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"'(?=t\b)", "", text.lower()))


@lru_cache(maxsize=2**13)
def word_root(word: str) -> str:
    """Remove the inflection, so that it is the same for `map`, `maps` and `mapping`."""
    return re.sub(r"(\w)\1$", r"\1", _INFLECTION.sub("", word.replace("iz", "is")))


@lru_cache(maxsize=2**13)
def stem(word: str) -> str:
    """Coarser than `word_root`: the same for `translate` and `translations`."""
    return _DERIVATION.sub("", word_root(word))[:_STEM_LENGTH]


def stems(text: str) -> list[str]:
    """The distinct stems of a text, without stop words."""
    return list(dict.fromkeys(stem(word) for word in split_words(text) if word not in STOP_WORDS))


def topic_words(text: str) -> list[str]:
    """The distinct words that say what a text is about, in the singular."""
    found = (word for word in re.findall(r"[^\W\d_]{3,}", text.lower()) if word not in _NOT_TOPICS)
    return list(dict.fromkeys(re.sub(r"(?<=\w{3})(?<![siu])s$", "", word) for word in found))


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
