"""Gives a replacement the indentation of the code that it replaces.

Agents write a block in three ways: as it stands in the file, flush left, or with only its first
line stripped. The quote and its replacement need not be written in the same way.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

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


def fitted(new: str, quoted: str, actual: str, file: bytes) -> str | None:
    """`new` as whole lines of the file, or `None` if its indentation is ambiguous.

    `actual` is the text of `file` that `quoted` stands for, from the start of its first line.
    """
    lines, quote, real = (_code_lines(text) for text in (new, quoted, actual))
    indent, quoted_indent, own = (margin(block[0]) for block in (real, quote, lines))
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


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _is_flush(lines: list[str], quote: list[str], real: list[str], file: bytes) -> bool | None:
    """Whether the lines after an unindented first one lack the file's indentation too."""
    indent, least = len(margin(real[0])), min(len(margin(line)) for line in real)
    widths = [len(margin(line)) for line in lines[1:]]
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
    if _depth([first]) > 0 or _UNFINISHED.search(first) or _GOES_ON.match(second):
        return widths[0] < indent or (widths[0] != indent and 0 in widths) or quote_is_flush
    return False if widths[0] >= indent else None


def _leaves_its_block(new: str, quoted: str) -> bool:
    """Whether a line at the left edge may start something new at the top level of the file."""
    ours, theirs = (
        min(itertools.accumulate((_depth([line]) for line in _code_lines(text)), initial=0))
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
    import yaml  # Slow to import.

    try:
        list(yaml.parse(text))
    except yaml.YAMLError:
        return False
    return True


def _is_flush_block(lines: list[str], indent: int, step: int, *, default: bool) -> bool:
    """Which reading indents the block that the first line opens as the file indents others."""
    widths = [len(margin(line)) for line in lines[1:]]
    is_closed = _CLOSES.match(lines[-1].strip()) and _depth(lines) == 0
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


def _depth(lines: Sequence[str]) -> int:
    code = "".join(map(_bare, lines))
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _bare(line: str) -> str:
    return _STRING.sub('""', _COMMENT.sub("", line)).rstrip()


def _has_long_literal(text: str) -> bool:
    """A string of several lines, other than a docstring."""
    return any(found[1] is None and "\n" in found[3] for found in _LONG_LITERAL.finditer(text))


def _shifted(text: str, old: str, new: str) -> str | None:
    lines = text.split("\n")
    if not all(line.startswith(old) for line in lines if line.strip()):
        return None
    return "\n".join(new + line.removeprefix(old) if line.strip() else line for line in lines)


def _code_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]
