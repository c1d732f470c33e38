"""Compares texts: whether two say the same, and how alike two notes or two errors are."""

import functools
import math
import re
import unicodedata

from wfm.words import STOP_WORDS, searchable, word_root

SAME_ERROR, SIMILAR_ERROR = 0.75, 0.45

_SAME_WORDS = 0.8
_LETTERS = r"[^\s!-/:-@\[-`{-~]+"
# Punctuation counts where it changes the meaning: -1, 1.5, --force, .env, a/b, *.py, C#, !=.
_TOKEN = re.compile(
    rf"(?:(?<![\w./*-])(?:--?|\*?[./]+|!))?{_LETTERS}"
    rf"(?:(?:[./_]|(?<=\d)[,:-](?=\d)){_LETTERS})*[#+]*|[<>=!]=|[<>=+%$^~|&]"
)
_LINE_MARK = re.compile(r"(?m)^[ \t]*[>+][ \t]|(?<=\w)['\u2019](?=\w)")
_SHORT_OPTION = re.compile(r"-[A-Za-z]")
_NEGATION = re.compile(r"no|not|never|without|cannot|(?:do|does|did|is|ca|wo|should|must)nt")
_NO_SUBJECT = STOP_WORDS | {"always", "never", "must", "use", "using", "only", "all"}


def wording(text: str) -> str:
    """The text without case, spacing and punctuation. Texts with the same wording say the same."""
    text = _LINE_MARK.sub("", unicodedata.normalize("NFKC", text))
    tokens = _TOKEN.findall(text if text.isascii() else "".join(map(_spaced, text)))
    plain = (token if _SHORT_OPTION.fullmatch(token) else token.casefold() for token in tokens)
    return " ".join(plain) or text.strip()


def likeness(ours: str, theirs: str) -> float:
    """From 0 to 1, how far two texts are about the same things. They may still contradict."""
    a, b = subject_words(ours), subject_words(theirs)
    return len(a & b) / math.sqrt(len(a) * len(b) or 1)


def is_rewording(ours: str, theirs: str) -> bool:
    """Whether two short texts have nearly the same words, and the same negations and numbers."""
    a, b = wording(ours), wording(theirs)
    return a == b or (likeness(ours, theirs) >= _SAME_WORDS and _qualifiers(a) == _qualifiers(b))


@functools.lru_cache(maxsize=2**12)
def subject_words(text: str) -> frozenset[str]:
    return frozenset(word_root(w) for w in searchable(text).split() if w not in _NO_SUBJECT)


def error_likeness(ours: str, theirs: str, context: str = "", *, within: bool = False) -> float:
    """The share of common words; with `within`, the share of our words that they have.

    Numbers are ignored, since lines and ports change between attempts. So are the words of
    `context`, which names the command, and is the same for all of its failures.
    """
    a, b = (
        _error_words(text) - _error_words(context) or _error_words(text) for text in (ours, theirs)
    )
    return len(a & b) / len(a if within else a | b)


def _spaced(character: str) -> str:
    """Other scripts' punctuation becomes a space, and a symbol or a wide character a word."""
    if character.isascii():
        return character
    category = unicodedata.category(character)[0]
    if category == "P":
        return " "
    is_word = category == "S" or unicodedata.east_asian_width(character) == "W"
    return f" {character} " if is_word else character


def _qualifiers(words: str) -> list[str]:
    return [w for w in words.split() if _NEGATION.fullmatch(w) or re.search(r"\d|^-", w)]


@functools.lru_cache(maxsize=1024)
def _error_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[^\W\d]+\b", text.lower()) or [text])
