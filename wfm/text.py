"""Small helpers for the text that wfm reads and writes."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
"""Characters that could control a terminal, reorder its text, or fail to encode."""
# Not compiled here, as an agent's hook imports this module on every tool call.
_MARKUP = (
    r"(?P<code>(?<![^\s(])`[^`|]+`(?!`))|[\\`*\[\]<>|~$]"
    r"|^[#+-]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
)

Strings = str | Sequence[str]
"""One string or several."""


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
    """Shorten to one line, without control characters that could start a trailer or an escape."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text[: 8 * width])
    flat = " ".join(text.split())
    return flat if len(flat) <= width else flat[: width - 3].rstrip() + "..."


def escape_markdown(line: str) -> str:
    """Escape a sentence or a table cell for Markdown. Simple code spans are left as they are."""
    return re.sub(_MARKUP, lambda found: found["code"] or f"\\{found[0]}", line)


def join_first(items: Sequence[str], limit: int) -> str:
    more = f", and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def as_tuple(given: Strings | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON or invalid UTF-8 can produce, with `?`."""
    return text.encode(errors="replace").decode()


def fenced_block(text: str, language: str = "") -> str:
    """A Markdown code block, whose fence is longer than any in `text`."""
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return f"{fence}{language}\n{text}\n{fence}"


def slug(text: str, width: int) -> str:
    """A name for a file or a branch. It is ASCII, as systems encode other letters differently."""
    import unicodedata

    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:width].rstrip("-")


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def short_hash(text: str, length: int) -> str:
    """Stored records hold these hashes, so the algorithm must not change."""
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among `known`."""
    import difflib

    names = list(known)
    if close := difflib.get_close_matches(typed, names, n=1):
        return f'did you mean "{close[0]}"?'
    return f"choose from {join_first(names, 30)}" if names else "there are none to choose from"
