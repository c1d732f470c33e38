"""Finds known values in text: whole, escaped, or as what is left of them after a cut."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

MASK = "[masked]"

Span = tuple[int, int]

_ANCHOR = 5
"""The shortest start or end of a value that is recognised beside an ellipsis."""
_TELLING_PART = 16
"""The shortest start or end that is recognised without one."""
_WINDOW = 8
"""The shortest part of a random word that is recognised anywhere."""
_ELLIPSES = ("...", "…")
_WORD = re.compile(r"[^\W_]+")
_PLAIN = re.compile(
    r".{1,5}|\d{1,9}|(?=.{,15}$)(?:[A-Z]+|\D[^\dA-Z]+(?:[A-Z][a-z]{2,})*(?:[A-Z]{2,4})?)"
)
_NUMBERED = re.compile(r"[A-Za-z][a-z]{,11}\d{1,3}")
_NAME_LIKE = re.compile(r"[A-Z]?[a-z]*(?:[A-Z][a-z]+)*[A-Z]?|[A-Z]+[a-z]*|\d+")


def unusual_words(text: str) -> list[str]:
    """The runs of letters and digits that are neither a word nor a small number."""
    return [word for word in _WORD.findall(text) if not _PLAIN.fullmatch(word)]


def random_words(text: str) -> list[str]:
    """Those that are not names with a number either, as `sqlite3` is."""
    return [word for word in unusual_words(text) if not _NUMBERED.fullmatch(word)]


class KnownValues:
    def __init__(self, values: Iterable[str] = (), words: Iterable[str] = ()) -> None:
        """`words` are runs of letters and digits, and cost no time however many they are."""
        self._starts: defaultdict[str, set[str]] = defaultdict(set)
        self._ends: defaultdict[str, set[str]] = defaultdict(set)
        self._words = set(words)
        self._windows: set[str] = set()
        for value in values:
            self.add(value)

    def __bool__(self) -> bool:
        return bool(self._starts or self._words)

    def add(self, value: str) -> None:
        for form in _forms(value):
            self._starts[form[:_ANCHOR]].add(form)
            self._ends[form[-_ANCHOR:]].add(form)
        for word in random_words(value):
            self._windows.update(part for part in _windows(word) if not _NAME_LIKE.fullmatch(part))

    def mask(self, text: str) -> str:
        return replaced(text, self.spans(text)) if self else text

    def spans(self, text: str) -> Iterator[Span]:
        for form, at in _anchored(text, self._starts):
            end = at + _shared(form, text[at : at + len(form)])
            if _counts(form, text, at, end, is_cut=text.startswith(_ELLIPSES, end)):
                yield at, at + len(text[at:end].rstrip())
        for form, at in _anchored(text, self._ends):
            end = at + len(form[-_ANCHOR:])
            start = end - _shared(form[::-1], text[max(end - len(form), 0) : end][::-1])
            if _counts(form, text, start, end, is_cut=text.endswith(_ELLIPSES, 0, start)):
                yield end - len(text[start:end].lstrip()), end
        for word in _WORD.finditer(text) if self._windows or self._words else ():
            if word[0] in self._words or not self._windows.isdisjoint(_windows(word[0])):
                yield word.span()


def replaced(text: str, spans: Iterable[Span]) -> str:
    """With one mask for each group of spans that overlap."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _counts(form: str, text: str, start: int, end: int, *, is_cut: bool) -> bool:
    """Whether `text[start:end]`, which `form` starts or ends with, stands for it."""
    if end - start < len(form):
        # The start of a URL or a path is shared by many that are no secret.
        return is_cut or (end - start >= _TELLING_PART and "/" not in form)
    if len(form) >= _TELLING_PART or unusual_words(form):
        return True
    # A short, plain value is also part of other words. `\n` in a repr is not a letter.
    before = re.sub(r"\\[nrt]$", "", text[max(start - 2, 0) : start])[-1:]
    return not re.search(r"\w", before + text[end : end + 1])


def _forms(value: str) -> set[str]:
    from urllib.parse import quote, quote_plus

    data = value.encode(errors="replace")
    quoted = (repr(value), repr(value + '"')[:-2] + "'", repr(data)[1:], json.dumps(value))
    escaped = {value, quote(data, safe=""), quote_plus(data), *(form[1:-1] for form in quoted)}
    return escaped | {json.dumps(value, ensure_ascii=False)[1:-1]}


def _windows(word: str) -> Iterator[str]:
    return (word[at : at + _WINDOW] for at in range(len(word) - _WINDOW + 1))


def _anchored(text: str, forms: Mapping[str, set[str]]) -> Iterator[tuple[str, int]]:
    """Each place where `text` has one of the keys, with each of that key's forms."""
    for anchor in filter(text.__contains__, forms):
        at = -1
        while (at := text.find(anchor, at + 1)) >= 0:
            yield from ((form, at) for form in forms[anchor])


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    if one == other:
        return len(one)
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
