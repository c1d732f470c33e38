"""Finds the literal values in a piece of a file, any of which may be a password.

Where a finding must quote one, it holds a reference that the file itself resolves. Every workflow
command imports this module, so it imports nothing else of `findings`.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from wfm import languages
from wfm.redaction.redact import mentions_secret, random_words, unusual_words
from wfm.text import short_hash

SHORTEST = 4
_SHORTEST_REFERENCED = 6
_PROSE = re.compile(r"(?i)\.(?:md|rst|txt|adoc)$")
_STRING = re.compile(r"""(?<!\w)[A-Za-z@]{,2}(["'`])((?:\\.|(?!\1)[^\\])*+)\1""")
_COMMENT = re.compile(r"(?:#|//|/\*|^\s*\*)(.*)")
_WORD_VALUE = re.compile(r"""(?:[=:] *|(?<!\S)--?\w[\w-]* +)([^\s"'`;,&=]+)(?=[;,&\s]|$)""")
_FLAG_VALUE = re.compile(r"""(?<!\S)-[A-Za-z]([^\s"'`;,&=]+)""")
_BARE_WORD = re.compile(r"""[^\s"'`;,&=:|()<>]+""")
_PROSE_WORD = re.compile(rf"\w{{{SHORTEST},}}")
_LINE_VALUE = re.compile(r"""^[\s-]*(?:export )?[\w.-]+ *[=:] *([^\s"'].*?)(?: +#.*)?\s*$""")
_ENCLOSED = re.compile(r"://[^\s/:@]*:([^\s@]+)@|>([^<>]+)</")
_NUMBER = re.compile(r"(?<![\w.])\d{6,}\b")
_REFERENCE = re.compile(r"\[masked:[0-9a-f]{6}\]")
_VERSIONS = re.compile(r"(?:[\^~=!<>v ,|]*\d{1,4}\.\d[\w.*+-]*+)+")
_LINE_WIDTH = 4000


class _FileKind(NamedTuple):
    quotes_values: bool
    is_prose: bool
    has_versions: bool
    """Whether it is a manifest or a lock file."""


def literals_in(text: str, path: str) -> set[str]:
    kind = _kind_of(path)
    return {value for line in text.splitlines() for value in _literals_of(line[:_LINE_WIDTH], kind)}


def literals_and_words_in(text: str, path: str) -> set[str]:
    """The literals in text that a fix replaces.

    Where values need no quotes, any word may be one, except the command or key that begins a line,
    and a long option. In prose, so may any word on a line that mentions a secret.
    """
    if (kind := _kind_of(path)).quotes_values:
        return literals_in(text, path)
    if kind.is_prose:
        about_secrets = (line for line in text.splitlines() if mentions_secret(line[:_LINE_WIDTH]))
        words = (word for line in about_secrets for word in _PROSE_WORD.findall(line[:_LINE_WIDTH]))
        return literals_in(text, path) | {word for word in words if not mentions_secret(word)}
    lines = (_BARE_WORD.findall(line[:_LINE_WIDTH]) for line in text.splitlines())
    words = (word for line in lines for word in line[1:] or line if not word.startswith("--"))
    return literals_in(text, path) | {word for word in words if _may_be_secret(word, kind)}


def removed_literals(old: str, new: str, path: str, *, any_word: bool = True) -> set[str]:
    """`any_word` is for a finding that has a fix, or whose title mentions a secret."""
    return {
        value
        for value in (literals_and_words_in if any_word else literals_in)(old, path)
        if value not in new
    }


def literals_to_mask(finding: Mapping[str, Any], file: str) -> set[str]:
    """The quoted literals that a finding's fix removes.

    If it has no fix, those that look random or that its own text repeats.
    """
    code, fix = finding.get("current_code") or "", finding.get("suggested_fix")
    path, first = finding["file_path"], finding.get("line_start") or 1
    lines = "\n".join(file.splitlines()[first - 1 : finding.get("line_end") or first])
    said = f"{finding.get('title')}\n{finding.get('description')}"
    quoted = lines if code.strip().partition("\n")[0].strip() in lines else code

    def needs_mask(value: str) -> bool:
        if value not in code:
            return value in said and bool(unusual_words(value))
        return fix is not None or value in said or bool(random_words(value))

    any_word = fix is not None or mentions_secret(finding.get("title") or "")
    return {
        value
        for value in removed_literals(quoted, fix or "", path, any_word=any_word)
        if len(value) >= _SHORTEST_REFERENCED and needs_mask(value)
    }


def with_references(text: str, values: Iterable[str]) -> str:
    if not (present := sorted(filter(text.__contains__, values), key=len, reverse=True)):
        return text
    return re.sub("|".join(map(re.escape, present)), lambda found: reference(found[0]), text)


def reference(value: str) -> str:
    return f"[masked:{short_hash(value, 6)}]"


def has_references(finding: Mapping[str, Any]) -> bool:
    return any(isinstance(text, str) and _REFERENCE.search(text) for text in finding.values())


def resolve_references(finding: Mapping[str, Any], file: str) -> dict[str, Any]:
    """Replace each reference to a literal that `file` still has with that literal."""
    values = {
        reference(value): value for value in literals_and_words_in(file, finding["file_path"])
    }
    return {
        key: _REFERENCE.sub(lambda found: values.get(found[0], found[0]), text)
        if isinstance(text, str)
        else text
        for key, text in finding.items()
    }


def _may_be_secret(value: str, kind: _FileKind) -> bool:
    """A dependency's version is not one, and the title of its bump must show it."""
    return len(value) >= SHORTEST and not (kind.has_versions and _VERSIONS.fullmatch(value))


@functools.lru_cache(maxsize=2**16)
def _literals_of(line: str, kind: _FileKind) -> tuple[str, ...]:
    """A line is asked about for each fix and each commit that comes near it."""
    values = map(str.strip, _in_line(line, kind))
    return tuple({value for value in values if _may_be_secret(value, kind)})


def _in_line(line: str, kind: _FileKind) -> Iterator[str]:
    strings = [found[2] for found in _STRING.finditer(line)]
    yield from strings
    yield from map("".join, _ENCLOSED.findall(line))
    if is_code := kind.quotes_values:
        # Outside strings and comments, a word is a name, unless a string spans several lines.
        yield from _NUMBER.findall(line)
        yield from (word for word in random_words(line) if re.search(r"\d\D+\d", word))
    elif not kind.is_prose:
        yield from _LINE_VALUE.findall(line)
    for text in [*strings, *_COMMENT.findall(_STRING.sub("", line))] if is_code else [line]:
        yield from unusual_words(text)
        yield from _WORD_VALUE.findall(text)
        yield from _FLAG_VALUE.findall(text)


@functools.lru_cache(maxsize=4096)
def _kind_of(path: str) -> _FileKind:
    from wfm.checks.packages.locks import decides_packages

    language = languages.language_of(path)
    quotes_values = language is not None and language.quotes_values
    return _FileKind(quotes_values, bool(_PROSE.search(path)), decides_packages(path))
