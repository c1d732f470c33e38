"""The literal values in a piece of a file, any of which may be a password.

A name says too little about that, so records copy no literal that a fix removes. Where a finding
must quote one, it has a reference, which the file itself resolves.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wfm.store.known_values import random_words, unusual_words
from wfm.wording import short_hash

SHORTEST = 4
_SHORTEST_REFERENCED = 6
# In these, unlike a shell script or a settings file, a value stands in quotes.
_QUOTING_LANGUAGE = re.compile(
    r"(?i)\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|cs|rb|php|swift|[ch](?:pp)?)$"
)
_PROSE = re.compile(r"(?i)\.(?:md|rst|txt|adoc)$")
_STRING = re.compile(r"""(?<!\w)[A-Za-z@]{,2}(["'`])((?:\\.|(?!\1)[^\\])*+)\1""")
_COMMENT = re.compile(r"(?:#|//|/\*|^\s*\*)(.*)")
_WORD_VALUE = re.compile(r"""(?:[=:] *|(?<!\S)--?\w[\w-]* +)([^\s"'`;,&=]+)(?=[;,&\s]|$)""")
_FLAG_VALUE = re.compile(r"""(?<!\S)-[A-Za-z]([^\s"'`;,&=]+)""")
_BARE_WORD = re.compile(r"""[^\s"'`;,&=:|()<>]+""")
_LINE_VALUE = re.compile(r"""^[\s-]*(?:export )?[\w.-]+ *[=:] *([^\s"'].*?)(?: +#.*)?\s*$""")
_ENCLOSED = re.compile(r"://[^\s/:@]*:([^\s@]+)@|>([^<>]+)</")
_NUMBER = re.compile(r"(?<![\w.])\d{6,}\b")
_REFERENCE = re.compile(r"\[masked:[0-9a-f]{6}\]")
_LINE_WIDTH = 4000


def in_text(text: str, path: str) -> set[str]:
    found = (value for line in text.splitlines() for value in _in_line(line[:_LINE_WIDTH], path))
    return {value for value in map(str.strip, found) if len(value) >= SHORTEST}


def with_words(text: str, path: str) -> set[str]:
    """For text that a fix replaces. Where values need no quotes, any word may be one, except the
    command or key that begins a line, and a long option."""
    if _QUOTING_LANGUAGE.search(path) or _PROSE.search(path):
        return in_text(text, path)
    lines = (_BARE_WORD.findall(line[:_LINE_WIDTH]) for line in text.splitlines())
    words = (word for line in lines for word in line[1:] or line if not word.startswith("--"))
    return in_text(text, path) | {word for word in words if len(word) >= SHORTEST}


def removed(old: str, new: str, path: str, *, has_fix: bool = True) -> set[str]:
    return {value for value in (with_words if has_fix else in_text)(old, path) if value not in new}


def to_withhold(finding: Mapping[str, Any], file: str) -> set[str]:
    """Of the literals that a finding quotes from `file`, those that its fix removes. Without a
    fix, those that look random or that its own words repeat."""
    code, fix = finding.get("current_code") or "", finding.get("suggested_fix")
    path, first = finding["file_path"], finding.get("line_start") or 1
    lines = "\n".join(file.splitlines()[first - 1 : finding.get("line_end") or first])
    said = f"{finding.get('title')}\n{finding.get('description')}"
    quoted = lines if code.strip().partition("\n")[0].strip() in lines else code

    def is_withheld(value: str) -> bool:
        if value not in code:
            return value in said and bool(unusual_words(value))
        return fix is not None or value in said or bool(random_words(value))

    return {
        value
        for value in removed(quoted, fix or "", path, has_fix=fix is not None)
        if len(value) >= _SHORTEST_REFERENCED and is_withheld(value)
    }


def with_references(text: str, values: Iterable[str]) -> str:
    if not (present := sorted(filter(text.__contains__, values), key=len, reverse=True)):
        return text
    return re.sub("|".join(map(re.escape, present)), lambda found: reference(found[0]), text)


def reference(value: str) -> str:
    return f"[masked:{short_hash(value, 6)}]"


def has_references(finding: Mapping[str, Any]) -> bool:
    return any(isinstance(text, str) and _REFERENCE.search(text) for text in finding.values())


def resolved(finding: Mapping[str, Any], file: str) -> dict[str, Any]:
    """With each reference to a literal that `file` still has replaced by that literal."""
    values = {reference(value): value for value in with_words(file, finding["file_path"])}
    return {
        key: _REFERENCE.sub(lambda found: values.get(found[0], found[0]), text)
        if isinstance(text, str)
        else text
        for key, text in finding.items()
    }


def _in_line(line: str, path: str) -> Iterator[str]:
    strings = [found[2] for found in _STRING.finditer(line)]
    yield from strings
    yield from map("".join, _ENCLOSED.findall(line))
    is_code = _QUOTING_LANGUAGE.search(path)
    if is_code:
        # Outside strings and comments, a word is a name, unless a string spans several lines.
        yield from _NUMBER.findall(line)
        yield from (word for word in random_words(line) if re.search(r"\d\D+\d", word))
    elif not _PROSE.search(path):
        yield from _LINE_VALUE.findall(line)
    for text in [*strings, *_COMMENT.findall(_STRING.sub("", line))] if is_code else [line]:
        yield from unusual_words(text)
        yield from _WORD_VALUE.findall(text)
        yield from _FLAG_VALUE.findall(text)
