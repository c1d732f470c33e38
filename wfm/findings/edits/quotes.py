"""Finds quoted code wherever it has moved, and gives its replacement the file's style."""

import codecs
import functools
import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import yaml

from wfm.findings.edits.positions import BOM, Quote, index_lines, to_bytes, to_text
from wfm.text import with_lf

ALREADY_THERE = "the fix is already in the file"
_COMMENT = re.compile(r"\s(?:#|//)[^\"']{0,500}$")
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_OPENS = re.compile(
    r"(?:[:{(\[]|: [|>][-+]?|(?<!\w)(?:do|then|else)|<\w[^<>]*(?<!/)>)$|^<\w[^<>]*$"
)
_ITEM = re.compile(r"- [\w-]+:")
_KEY = re.compile(r"""(?:[\w./-]+|"[^"]*"|'[^']*'):(?:\s|$)""")
_UNFINISHED = re.compile(r"(?:[\\=|&]| \+|=>)$")
_GOES_ON = re.compile(r"[.?:]|&&|\|\||\+ ")
_CLOSES = re.compile(r"[)\]}]|</|(?:end|fi|done|esac)$")
_NEW_SECTION = re.compile(r"\S\r?\n(?:\r?\n){2}\S")
_LONG_LITERAL = re.compile(r"""(?m)^([ \t]*[rR]?(?="{3}|'{3}))?.*?("{3}|'{3}|`)([\s\S]*?)\2""")

_WORD = re.compile(rb"[\w\x80-\xff]")
_REST_OF_LINE = re.compile(rb"(?<=\n)|[ \t]*(?:\r?\n|\Z)")


class StaleError(Exception):
    """The code that a fix is meant for cannot be identified. The message says why."""


class MissingError(StaleError):
    """The quoted code is not in the file."""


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
        raise MissingError("the quoted code is not in the file")
    if quote.line and not quote.whole_lines and new.strip() not in quote.old:
        stated_text = lines.text(quote.line - 1, quote.line + new.strip().count("\n"))
        if with_lf(stated_text).strip() == with_lf(to_bytes(new)).strip():
            raise StaleError(ALREADY_THERE)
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
    if is_applied(data, start, end, written):
        raise StaleError(ALREADY_THERE)
    return start, end, written


def is_applied(data: bytes, start: int, end: int, new: bytes) -> bool:
    """Whether a fix that only adds text is there. Its quote stays, so it would apply again."""
    at = new.find(data[start:end]) if 0 < end - start < len(new) else -1
    return 0 <= at <= start and data.startswith(new, start - at)


def count(data: bytes, quote: Quote) -> int:
    return sum(1 for _ in _occurrences(data, quote))


def is_present(data: bytes, quote: Quote) -> bool:
    """Whether the quoted text is in the file, at any indentation."""
    return any(itertools.chain(_occurrences(data, quote), _reindented(data, quote)))


def confirms(data: bytes, quote: Quote, start: int, end: int) -> bool:
    """Whether the range holds the quoted text, with the quoted context around it."""
    before, old, after = (
        with_lf(to_bytes(part)) for part in (quote.before, quote.old, quote.after)
    )
    # Twice the length leaves room for CRLF.
    leading = with_lf(data[max(start - 2 * len(before), 0) : start])
    trailing = with_lf(data[end : end + 2 * len(after)])
    return (
        with_lf(data[start:end]) == old and leading.endswith(before) and trailing.startswith(after)
    )


def _indent_like(new: str, quoted: str, actual: str, file: bytes) -> str | None:
    """`new` with the indentation of the code that it replaces, or `None` if that is ambiguous.

    Agents write a block as it stands in the file, flush left, or with only its first line stripped,
    and may write the quote and the replacement differently. `actual` is the text of `file` that
    `quoted` stands for, from the start of its first line.
    """
    lines, quote, real = (_code_lines(text) for text in (new, quoted, actual))
    indent, quoted_indent, own = (_margin(block[0]) for block in (real, quote, lines))
    only_indents = new.split() == quoted.split()
    if own == indent or (quoted_indent == indent and only_indents):
        return new
    if own and quoted_indent == indent:
        # A quote at the left edge does not show whether indentation was meant to be given.
        return new if indent[:1] == own[0] else None
    if own:
        return _shifted(new, own, indent) if own == quoted_indent else None
    if not indent:
        return new
    is_flush = _is_flush(lines, quote, real, file) if lines[1:] else True
    first_indented = new.replace(lines[0], indent + lines[0], 1)
    may_be_stripped = is_flush and lines[1:] and quote[1:] == real[1:]
    if is_flush is None or (
        may_be_stripped
        and (_leaves_its_block(new, quoted) or _adds_yaml_key(first_indented, actual, file))
    ):
        return None
    return _shifted(new, "", indent) if is_flush else first_indented


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _is_flush(lines: list[str], quote: list[str], real: list[str], file: bytes) -> bool | None:
    """Whether the lines after an unindented first one lack the file's indentation too."""
    indent, least = len(_margin(real[0])), min(len(_margin(line)) for line in real)
    widths = [len(_margin(line)) for line in lines[1:]]
    quote_is_flush = quote[1:] != real[1:]
    if quote[1:] and (lines[1:] == quote[1:] or least < indent):
        return quote_is_flush
    if not quote_is_flush and _has_long_literal("\n".join(lines)):
        return False if min(widths) >= indent else None  # Indenting a string changes it.
    if widths[0] == 0:
        return True
    first, second = _bare(lines[0]), lines[1].strip()
    if _OPENS.search(first) or (_ITEM.match(first) and not second.startswith(("- ", "#"))):
        return _is_flush_block(lines, indent, _usual_step(file), default=quote_is_flush)
    if depth([first]) > 0 or _UNFINISHED.search(first) or _GOES_ON.match(second):
        return widths[0] < indent or (widths[0] != indent and 0 in widths) or quote_is_flush
    return False if widths[0] >= indent else None


def _leaves_its_block(new: str, quoted: str) -> bool:
    """Whether a line at the left edge may start something new at the top level of the file."""
    ours, theirs = (
        min(itertools.accumulate((depth([line]) for line in _code_lines(text)), initial=0))
        for text in (new, quoted)
    )
    return ours < theirs or bool(_NEW_SECTION.search(new))


def _adds_yaml_key(new: str, actual: str, file: bytes) -> bool:
    """Whether the file is YAML, and stays so if `new` gives it a top-level key."""
    is_entry = any(
        _KEY.match(line) or line[:2] == "- " for line in map(str.strip, _code_lines(actual))
    )
    if not (is_entry and any(map(_KEY.match, _code_lines(new)))):
        return False
    text = file.decode(errors="replace")
    places = re.finditer(re.escape(actual), text)
    edited = (text[: at.start()] + new + text[at.end() :] for at in places)
    return _is_yaml(text) and any(map(_is_yaml, edited))


def _is_yaml(text: str) -> bool:
    try:
        list(yaml.parse(text))
    except yaml.YAMLError:
        return False
    return True


def _is_flush_block(lines: list[str], indent: int, step: int, *, default: bool) -> bool:
    """Whether the block is flush left, judged by how the file indents other blocks."""
    widths = [len(_margin(line)) for line in lines[1:]]
    is_closed = _CLOSES.match(lines[-1].strip()) and depth(lines) == 0
    if is_closed and not _bare(lines[0]).endswith(":") and widths[-1] in (0, indent):
        return widths[-1] == 0
    if _ITEM.match(lines[0]):
        # The keys of a YAML list's item stand past its dash, and their values a step further.
        step = 2 + step * bool(_OPENS.search(_bare(lines[0])))
    if widths[0] < indent or widths[0] == step:
        return True
    if widths[0] == indent:
        return bool(_ITEM.match(lines[0])) or indent < step or 0 in widths
    return widths[0] != indent + step and (default or 0 in widths)


@functools.lru_cache(maxsize=16)
def _usual_step(file: bytes) -> int:
    widths = map(len, re.findall(rb"(?m)^[ \t]*(?=\S)", file))
    steps = Counter(b - a for a, b in itertools.pairwise(widths) if b > a)
    return max(steps, key=steps.__getitem__, default=4)


def depth(lines: Sequence[str]) -> int:
    """How many more brackets the lines open than they close."""
    code = "".join(map(_bare, lines))
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _bare(line: str) -> str:
    return _STRING.sub('""', _COMMENT.sub("", line)).rstrip()


def _has_long_literal(text: str) -> bool:
    """Whether the text has a multi-line string other than a docstring."""
    return any(found[1] is None and "\n" in found[3] for found in _LONG_LITERAL.finditer(text))


def _shifted(text: str, old: str, new: str) -> str | None:
    lines = text.split("\n")
    if not all(line.startswith(old) for line in lines if line.strip()):
        return None
    return "\n".join(new + line.removeprefix(old) if line.strip() else line for line in lines)


def _code_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]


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
    """Whether a match is made of whole tokens: `x = 1` must not be found in `max = 10`."""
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
    """The range and text of the replacement, with indentation adjusted if it begins a line."""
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
    text = _indent_like(new, quote.old, to_text(data[top:end]), data)
    if text is None:
        raise UnclearError("it is unclear how the suggestion is meant to be indented")
    unquoted = to_text(data[top:start])
    if text.startswith(unquoted):
        return start, end, text.removeprefix(unquoted)
    return top, end, text


def _reindented(data: bytes, quote: Quote) -> Iterator[tuple[int, int]]:
    """Find the quote at another indentation, as when it is flush left or the code has moved."""
    flush = textwrap.dedent(quote.old.replace("\r\n", "\n")).lstrip("\n")
    if quote.before or quote.after or not flush.strip():
        return
    indents = re.findall(rb"(?m)^([ \t]*)" + re.escape(to_bytes(flush.partition("\n")[0])), data)
    for indent in map(to_text, dict.fromkeys(indents)):
        shifted = replace(quote, old=textwrap.indent(flush, indent), whole_lines=True)
        yield from _occurrences(data, shifted)
