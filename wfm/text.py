"""Small helpers for the text that wfm reads and writes."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
"""Characters that could steer a terminal, reorder its text, or not be printed at all."""
_MARKUP = re.compile(
    r"(?P<code>(?<![^\s(])`[^`|]+`(?!`))|[\\`*\[\]<>|~$]|^[#+-]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
)

Strings = str | Sequence[str]
"""One, or several."""


class Located(Protocol):
    @property
    def file_path(self) -> str | None: ...
    @property
    def line_start(self) -> int | None: ...


def count(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("x", "s")) else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return "<0.1 s"
    if seconds < 60:
        return f"{seconds:.{int(seconds < 10)}f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{seconds / 3600:.1f} h"


def format_location(finding: Located) -> str:
    return ":".join(str(part) for part in (finding.file_path, finding.line_start) if part) or "-"


def one_line(text: str, width: int) -> str:
    """With no control characters either, which could start a trailer or steer a terminal."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text[: 8 * width])
    flat = " ".join(text.split())
    return flat if len(flat) <= width else flat[: width - 3].rstrip() + "..."


def escape_markdown(line: str) -> str:
    """For a sentence or a table's cell in Markdown. Only its simple code spans stay markup."""
    return _MARKUP.sub(lambda found: found["code"] or f"\\{found[0]}", line)


def join_first(items: Sequence[str], limit: int) -> str:
    more = f", and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def as_tuple(given: Strings | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def replace_surrogates(text: str) -> str:
    """With `?` for each half of a character, as JSON or a byte that is not UTF-8 can leave."""
    return text.encode(errors="replace").decode()


def fenced_block(text: str, language: str = "") -> str:
    """A Markdown code block, whose fence is longer than any in `text`."""
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return f"{fence}{language}\n{text}\n{fence}"


def slug(text: str, width: int) -> str:
    """For a file or a branch. ASCII, since systems disagree on how to spell other letters."""
    import unicodedata

    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:width].rstrip("-")


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def short_hash(text: str, length: int) -> str:
    """Stored records hold these, so it cannot change."""
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among `known`."""
    import difflib

    names = list(known)
    if close := difflib.get_close_matches(typed, names, n=1):
        return f'did you mean "{close[0]}"?'
    return f"choose from {join_first(names, 30)}" if names else "there is none to choose from"
