"""Finds quoted code in a file, whatever its line ends and wherever it has moved."""

import codecs
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from wfm.findings.editing import indentation
from wfm.findings.editing.lines import index_lines
from wfm.findings.editing.positions import BOM, Quote, to_bytes, to_text
from wfm.wording import with_lf

_WORD = re.compile(rb"[\w\x80-\xff]")
_REST_OF_LINE = re.compile(rb"(?<=\n)|[ \t]*(?:\r?\n|\Z)")


class StaleError(Exception):
    """The code that a fix is meant for cannot be identified. The message says why."""


class RepeatedError(StaleError):
    """The quoted code is in the file more than once."""


class UnclearError(StaleError):
    """The code is there, but the fix can be read in more than one way."""


def replacement(data: bytes, quote: Quote, new: str) -> tuple[int, int, bytes]:
    """The one range of `data` that `quote` means, and `new` as it should be written there."""
    options = list(_occurrences(data, quote))
    if not options and not quote.whole_lines:
        options = list(_reindented(data, quote))
    lines = index_lines(data)
    if not options:
        raise StaleError("the quoted code is not in the file")
    if quote.line and not quote.whole_lines and new.strip() not in quote.old:
        stated_text = lines.text(quote.line - 1, quote.line + new.strip().count("\n"))
        if with_lf(stated_text).strip() == with_lf(to_bytes(new)).strip():
            raise StaleError("the fix is already in the file")
    if len(options) > 1 and quote.line:
        first = quote.line + quote.before.count("\n")
        stated = range(first, max(quote.last_line or first, first) + 1)
        options = [o for o in options if lines.line_at(o[0]) + 1 in stated] or options
    if len(options) > 1:
        raise RepeatedError(f"the quoted code is in the file {len(options)} times")
    start, end, text = _placed(data, *options[0], quote, new)
    if quote.old.startswith(BOM) and not data.startswith(codecs.BOM_UTF8, start):
        text = text.removeprefix(BOM)
    written = lines.in_local_style(to_bytes(text), start)
    # A fix that only adds leaves its quote standing, and would be applied again and again.
    at = written.find(data[start:end]) if 0 < end - start < len(written) else -1
    if 0 <= at <= start and data.startswith(written, start - at):
        raise StaleError("the fix is already in the file")
    return start, end, written


def count(data: bytes, quote: Quote) -> int:
    return sum(1 for _ in _occurrences(data, quote))


def confirms(data: bytes, quote: Quote, start: int, end: int) -> bool:
    """Whether the range holds the quoted text, amid the quoted surroundings."""
    before, old, after = (
        with_lf(to_bytes(part)) for part in (quote.before, quote.old, quote.after)
    )
    # Twice the length leaves room for CRLF.
    leading = with_lf(data[max(start - 2 * len(before), 0) : start])
    trailing = with_lf(data[end : end + 2 * len(after)])
    return (
        with_lf(data[start:end]) == old and leading.endswith(before) and trailing.startswith(after)
    )


def _occurrences(data: bytes, quote: Quote) -> Iterator[tuple[int, int]]:
    before, old, after = quote.before.removeprefix(BOM), quote.old, quote.after
    if not before and not data.startswith(codecs.BOM_UTF8):
        old = old.removeprefix(BOM)
    if not (before + old + after):
        yield from [(0, 0)] if not data else []
        return
    pattern = re.compile(b"%s(%s)%s" % tuple(map(_any_line_ends, (before, old, after))))
    position = 0
    while match := pattern.search(data, position):
        in_place = match.end() == len(data) or not quote.ends_file
        if in_place and _stands_alone(data, *match.span(), whole_lines=quote.whole_lines):
            yield match.span(1)
        position = match.start() + (2 if data.startswith(b"\r\n", match.start()) else 1)


def _any_line_ends(text: str) -> bytes:
    return rb"\r?\n".join(map(re.escape, with_lf(to_bytes(text)).split(b"\n")))


def _stands_alone(data: bytes, start: int, end: int, *, whole_lines: bool) -> bool:
    """`x = 1` is not to be found in `max = 10`."""
    at_top = start == 0 or (start == 3 and data.startswith(codecs.BOM_UTF8))
    previous, following = b"" if at_top else data[start - 1 : start], data[end : end + 1]
    first, last = data[start : start + 1], data[end - 1 : end]
    if whole_lines:
        return previous in b"\n" and (last == b"\n" or following in b"\r\n")
    return not (_joined(data, start) and _WORD.match(first)) and not (
        _joined(data, end) and _WORD.match(last)
    )


def _joined(data: bytes, at: int) -> bool:
    """Whether `at` is inside a name or a number."""
    left, right = data[max(at - 1, 0) : at], data[at : at + 2]
    is_top = at == 3 and data.startswith(codecs.BOM_UTF8)
    in_number = left.isdigit() and re.match(rb"\.\d", right)
    return bool(in_number or (_WORD.match(left) and _WORD.match(right))) and not is_top


def _placed(data: bytes, start: int, end: int, quote: Quote, new: str) -> tuple[int, int, str]:
    """Code that begins a line is replaced with its indentation in mind."""
    if quote.whole_lines or quote.before or quote.after or not quote.old.strip():
        return start, end, new
    lines = index_lines(data)
    code = end - len(data[start:end].lstrip())
    top = lines.start(lines.line_at(code)) or 3 * data.startswith(codecs.BOM_UTF8)
    if code < top or data[top:code].strip() or new.isspace():
        return start, end, new
    if not new:
        # Whole lines go with their indentation and their line end.
        rest = _REST_OF_LINE.match(data, end)
        return (top, rest.end(), new) if rest else (start, end, new)
    if start < top and not new.startswith(("\n", "\r\n")):
        start = top  # Only the quote begins with the end of the line before.
    text = indentation.fitted(new, quote.old, to_text(data[top:end]), data)
    if text is None:
        raise UnclearError("it is unclear how the suggestion is meant to be indented")
    unquoted = to_text(data[top:start])
    if text.startswith(unquoted):
        return start, end, text.removeprefix(unquoted)
    return top, end, text


def _reindented(data: bytes, quote: Quote) -> Iterator[tuple[int, int]]:
    """Agents quote blocks flush left, and code gets moved into deeper or shallower ones."""
    flush = textwrap.dedent(quote.old.replace("\r\n", "\n")).lstrip("\n")
    if quote.before or quote.after or not flush.strip():
        return
    indents = re.findall(rb"(?m)^([ \t]*)" + re.escape(to_bytes(flush.partition("\n")[0])), data)
    for indent in map(to_text, dict.fromkeys(indents)):
        shifted = replace(quote, old=textwrap.indent(flush, indent), whole_lines=True)
        yield from _occurrences(data, shifted)
