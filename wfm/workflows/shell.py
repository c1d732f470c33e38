"""Fills a command in, so that each value stays one argument however the command quotes it.

A value never becomes part of the script. The script gets a reference to an environment variable,
and a shell does not parse what a variable holds.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wfm.workflows import language

_MARK = re.compile("\0(\\d+)\0")
_TOKEN = re.compile(r"""\0\d+\0|\\[^\0]|\$\(|.""", re.DOTALL)
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")
_HERE_DOCUMENT = re.compile(
    r"""(?P<opening><<-? *(?P<quote>['"\\]?)(?P<end>\w++)['"]?)(?P<rest>.*)"""
    r"(?P<body>\n(?:.*\n)*?\t*(?P=end)$)",
    re.MULTILINE,
)
_DOCUMENT = "<<"
_MAX_DOCUMENTS = 100


class Trusted(str):
    """One of the project's configured commands, which is shell text itself."""


@dataclass(frozen=True)
class Command:
    script: str
    shown: str
    """As a person would type it."""
    values: dict[str, str] = field(default_factory=dict)


def fill(template: str, variables: language.Variables) -> Command:
    values: list[list[str]] = []

    def mark(value: Any) -> str:
        if isinstance(value, Trusted):
            return value
        several = value if isinstance(value, list) else [value]
        values.append([language.as_text(item).replace("\0", "") for item in several])
        return f"\0{len(values) - 1}\0"

    marked = language.render(template, variables, mark)
    if marked.count(_DOCUMENT) > _MAX_DOCUMENTS:  # The end of each is sought in all that follows.
        raise language.LanguageError(f"a command may have `<<` {_MAX_DOCUMENTS} times at most")
    script, shown, named = [], [], dict[str, str]()
    for text, context in _pieces(marked):
        if not (found := _MARK.fullmatch(text)):
            script.append(text)
            shown.append(text)
            continue
        words = values[int(found[1])] if not context else [" ".join(values[int(found[1])])]
        names = [f"WFM_VALUE_{len(named) + n}" for n in range(len(words))]
        named.update(zip(names, words, strict=True))
        if context == _DOCUMENT:
            script.append(f"${{{names[0]}}}")
            shown.append(f"${{{names[0]}}}")
        else:
            script.append(context + " ".join(f'"${{{name}}}"' for name in names) + context)
            shown.append(context + shlex.join(words) + context)
    # As in a CI file, a line that fails ends a command of several.
    strict = "set -e\n" if "\n" in marked.strip() else ""
    return Command(strict + "".join(script), "".join(shown), named)


def _pieces(marked: str) -> Iterator[tuple[str, str]]:
    """Each with what it is inside of: a quote, a here-document, or nothing."""
    quotes, at = [""], 0  # One quote for each level of parentheses.
    while at < len(marked):
        if not quotes[-1] and (comment := _COMMENT.match(marked, at)):
            at = comment.end()
        elif not quotes[-1] and (document := _HERE_DOCUMENT.match(marked, at)):
            if document["quote"] and _MARK.search(document["body"]):
                raise language.LanguageError("a quoted here-document cannot hold a value")
            yield document["opening"], ""
            yield from _pieces(document["rest"])
            yield from ((part, _DOCUMENT) for part in re.split("(\0\\d+\0)", document["body"]))
            at = document.end()
        elif token := _TOKEN.match(marked, at):
            yield token[0], quotes[-1]
            _follow(token[0], quotes)
            at = token.end()


def _follow(token: str, quotes: list[str]) -> None:
    quote = quotes[-1]
    if quote == "'":
        quotes[-1] = "" if token.endswith("'") else quote
    elif token == '"' or (token == "'" and not quote):
        quotes[-1] = "" if quote else token
    elif token == "$(" or (token == "(" and not quote):
        quotes.append("")
    elif token == ")" and not quote and len(quotes) > 1:
        quotes.pop()
