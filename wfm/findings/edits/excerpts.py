"""Places a replacement that a Markdown audit shows as an excerpt, whose bounds are not promised."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace

from wfm.findings.edits import quotes
from wfm.findings.edits.positions import BOM, Quote, to_bytes, to_text
from wfm.findings.edits.quotes import StaleError, UnclearError

_REST_OF_LINE = re.compile(r"\s*(?:(?:#|//).*)?")
_TARGET = re.compile(
    r"([^=(]+?) ?(?<![=!<>]):?=(?![=>])|(return|raise|throw|except|elif|if|while)\b"
)
_SIMILAR, _NEARLY_EQUAL = 0.55, 0.8
_MAX_NEIGHBOURS = 40


def replacement(data: bytes, quote: Quote, new: str) -> tuple[int, int, bytes]:
    """Like `quotes.replacement`, but any doubt raises `UnclearError`, for an agent to resolve."""
    try:
        start, end, written = quotes.replacement(data, quote, new)
    except quotes.MissingError:
        if new.strip() and quotes.is_present(data, replace(quote, old=new)):
            raise StaleError(quotes.ALREADY_THERE) from None
        raise UnclearError("the quoted code is not in the file as the audit shows it") from None
    except quotes.RepeatedError as error:
        raise UnclearError(str(error)) from None
    *above, before = to_text(data[:start]).removeprefix(BOM).split("\n")
    after, *below = to_text(data[end:]).split("\n")
    if data[start:end].endswith(b"\n"):
        after, below = "", [after, *below]
    if before.strip() or not _REST_OF_LINE.fullmatch(after):
        raise UnclearError("the quoted code is only a part of its line")
    indent = to_bytes(before)
    if len(_margins(indent + written)) > max(len(_margins(indent + data[start:end])), 1):
        raise UnclearError("the suggestion mixes tabs and spaces")
    quoted = _lines(quote.old.split("\n"))
    added = [line for line in _lines(new.split("\n")) if line not in quoted]
    reach = min(len(added), _MAX_NEIGHBOURS)
    near = [*_lines(above)[::-1][:reach], *_lines(below)[:reach]]
    grows = len(_lines(new.split("\n"))) > len(quoted)
    if grows and any(_ratio(a, b) >= _NEARLY_EQUAL for a in added[:200] for b in near):
        raise UnclearError("the suggestion repeats lines from around the code that it quotes")
    return start, end, written


def correspond(old: str, new: str) -> bool:
    """Whether two lines of code look like versions of one statement."""
    ours, theirs = _TARGET.match(old), _TARGET.match(new)
    if ours and theirs and ours.groups() == theirs.groups():
        return True
    return old == new or _ratio(old, new) >= _SIMILAR


def _margins(code: bytes) -> set[int]:
    """The characters with which the lines are indented."""
    return set(b"".join(re.findall(rb"(?m)^[ \t]+(?=[^\s*])", code)))


def _lines(lines: Sequence[str]) -> list[str]:
    """The lines that say more than a bracket or a keyword does."""
    return [line.strip() for line in lines if re.search(r"\w\W+\w|\w\(", line)]


def _ratio(a: str, b: str) -> float:
    ours, theirs = (re.findall(r"\w+|[^\w\s(),;.]", line[:500]) for line in (a, b))
    return difflib.SequenceMatcher(None, ours, theirs).ratio()
