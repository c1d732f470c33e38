"""Escapes untrusted text before it is posted to a forge.

There, text can notify people, close issues, load images and, on GitLab, run quick actions. Each
forge reads escapes and code spans in its own way, but an invisible word joiner breaks the pattern
on all of them.
"""

import re
from typing import Any

from wfm.markdown import parse
from wfm.text import UNSAFE_CHARACTERS, escape_markdown, fenced_block, one_line

MAX_BODY_BYTES = 60_000
"""GitHub takes 65,536 characters, and the others more."""
_MAX_TITLE = 200
_JOINER = "\u2060"
_TRUNCATED = "\n\n*The rest is left out, to fit the forge's limit.*"

_INVISIBLE = re.compile("[\U000e0000-\U000e01ef]")
_KEYWORD = r"(?i:\b(?:clos|fix|resolv|implement|reopen)\w*:?\s+(?:issues?\s+)?)"
_CLOSING = rf"(?={_KEYWORD}\S*[#!/-]\d)\w"
_ACTIVE = re.compile(rf"{_CLOSING}|@|[#!](?=\d)|!(?=\[)|<(?=[A-Za-z/!?])|&(?=#|\w+;)|\bGH-(?=\d)")
_QUICK_ACTION = re.compile(r"^(?=/[A-Za-z])", re.MULTILINE)
_BEFORE_AN_ISSUE = re.compile(
    r"(?:(?<=\w)/(?:-/)?(?:issues|work_items|pulls?)/|[#!]|\b(?i:GH-))(?=\d)"
)
_CLOSED_TICKET = re.compile(rf"({_KEYWORD}[A-Z][A-Z0-9_]+)-(?=\d)")
_SKIPS_CI = re.compile(r"(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]")
# A quick test for the last three patterns. A commit may have 50,000 lines, and few match.
_MAY_ACT = re.compile(r"[-#!/]\d|\[")


def plain(text: str, width: int = 200) -> str:
    """One line for a sentence or a table's cell. Only its simple code spans are markup."""
    return escape_markdown(_defuse(one_line(text, width))).replace("://", f":{_JOINER}//")


def in_commit(text: str, width: int) -> str:
    """One line for a commit message, which closes no issue and skips no CI.

    People and commitlint read it as plain text, so the change is visible, and keeps keywords whole.
    """
    if not _MAY_ACT.search(line := one_line(text, 2 * width)):
        return one_line(line, width)
    line = _BEFORE_AN_ISSUE.sub(" no. ", line)
    return one_line(_SKIPS_CI.sub(r"(\1)", _CLOSED_TICKET.sub(r"\1 ", line)), width)


def as_quoted_words(text: str) -> str:
    """Somebody's words for a commit message, with no mention and no quick action.

    There a mention notifies even from a code span. GitLab makes a description of a lone commit's
    message, in which any word may have been wrapped to the start of a line.
    """
    text = re.sub(r"(?<![A-Za-z0-9])@+(?=\w)", "", text)
    return re.sub(r"(?<!\S)/[A-Za-z_]+(?!\S)", r"`\g<0>`", text)


def block(text: str, language: str = "text") -> str:
    """A code block, which nothing in `text` can end."""
    return fenced_block(_defuse_code(_normalize(text).strip("\n")), language)


def prose(markdown: str) -> str:
    """Escape a Markdown document, keeping its headings, lists, links and code."""
    markdown = _normalize(markdown)
    code = {n for start, end, _ in _fences(markdown) for n in range(start, end)}
    lines = enumerate(markdown.split("\n"))
    return _close_fences(
        "\n".join(_defuse_code(line) if n in code else _defuse(line) for n, line in lines)
    )


def title(text: str) -> str:
    """Escape a title. It becomes a squashed commit's message, where closing keywords act too."""
    return in_commit(text.replace(_JOINER, ""), _MAX_TITLE).replace("@", f"@{_JOINER}")


def truncate(body: str) -> str:
    """Cut a body to a size that every forge allows."""
    data = body.encode(errors="replace")
    if len(data) <= MAX_BODY_BYTES:
        return data.decode()
    kept = data[: MAX_BODY_BYTES - 500].decode(errors="ignore")
    return _close_fences(kept[: kept.rfind("\n")] if "\n" in kept[-2000:] else kept) + _TRUNCATED


def visible(text: str, *, is_markdown: bool = True) -> str:
    """A text from a forge, for an agent: without the words that nobody sees on its page."""
    return _INVISIBLE.sub("", _without_comments(text) if is_markdown else text)


def _without_comments(body: str) -> str:
    """Remove HTML comments outside code, and link definitions that no link uses."""
    lines = UNSAFE_CHARACTERS.sub("", body.replace("\r\n", "\n")).split("\n")
    hidden, found = {}, dict[str, Any]()
    tokens = parse("\n".join(lines), env=found)
    used = {child.meta.get("label") for token in tokens for child in token.children or ()}
    unused = [each for label, each in found.get("references", {}).items() if label not in used]
    for start, end in (each["map"] for each in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    for token in tokens:
        is_html = token.type == "html_block" or any(
            child.type == "html_inline" for child in token.children or ()
        )
        if is_html and token.map:
            hidden[token.map[0]] = token.map[1]
    for start, end in reversed(hidden.items()):
        lines[start:end] = [re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", "\n".join(lines[start:end]))]
    return "\n".join(lines)


def _defuse(text: str) -> str:
    return _QUICK_ACTION.sub(_JOINER, _ACTIVE.sub(rf"\g<0>{_JOINER}", text))


def _defuse_code(text: str) -> str:
    """Break only closing keywords and quick actions, which GitLab also looks for in code."""
    return re.sub(rf"(?m){_CLOSING}|^(?=/[A-Za-z_]+(?:\s|$))", rf"\g<0>{_JOINER}", text)


def _normalize(text: str) -> str:
    return UNSAFE_CHARACTERS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def _fences(markdown: str) -> list[tuple[int, int, str]]:
    """The first line of each code block, the line after it, and its fence."""
    tokens = parse(markdown, inline=False, html=False)
    return [(t.map[0], t.map[1], t.markup) for t in tokens if t.type == "fence" and t.map]


def _close_fences(markdown: str) -> str:
    """Close an open code block, which would otherwise swallow the text after it."""
    probe = f"{markdown}\n\nend"
    fences = [fence for _, end, fence in _fences(probe) if end > probe.count("\n")]
    return "\n".join([markdown, *fences])
