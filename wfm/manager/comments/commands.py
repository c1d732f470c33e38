"""Reads the command in a comment."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wfm.errors import InputError
from wfm.wording import nearest, one_line

if TYPE_CHECKING:
    from markdown_it.token import Token

# What each takes after it. Capitals are required, and brackets optional.
VERBS = {
    "run": "[LEVEL]",
    "status": "",
    "approve": "",
    "reject": "WHY",
    "answer": "TEXT",
    "retry": "[PHASE]",
    "skip": "[WHY]",
    "resume": "",
    "cancel": "[WHY]",
}
_OF_MANY_LINES = ("reject", "answer")
_LINE = re.compile(r"([/@])(?:wfm|faber)(?:[ \t]+([\w-]+)[.!:]?(?=\s|$)|(?=\s|$))", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    verb: str
    words: str = ""

    def check(self) -> None:
        """A condition, as in "approve if it is safe", must not pass for the bare command."""
        if self.verb not in VERBS:
            raise InputError(f'"{self.verb}" is no command', nearest(self.verb, VERBS))
        takes = VERBS[self.verb]
        if takes.isalpha() and not self.words:
            raise InputError(f"{self.verb} needs more", f"write /wfm {self.verb} {takes}")
        if self.words and not takes:
            problem = f'{self.verb} takes no "{one_line(self.words, 40)}"'
            raise InputError(problem, f"write /wfm {self.verb} on a line of its own")


def read(body: str) -> Command | None:
    """The first line that is one, outside quotations, lists, code and HTML."""
    from markdown_it import MarkdownIt

    text = body.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines, tokens = text.split("\n"), MarkdownIt("commonmark").parse(text)
    for before, token in itertools.pairwise(tokens):
        if before.type == "html_block":  # It may have opened an element that what follows is in.
            return None
        if before.type == "paragraph_open" and before.level == 0 and token.map:
            starts = {start[0] for start in map(_LINE.match, _line_starts(token)) if start}
            for number in range(*token.map):
                found = _LINE.match(lines[number].strip())
                if found and found[0] in starts and (command := _command(found, lines, number)):
                    return command
        if any(child.type == "html_inline" for child in token.children or ()):
            return None
    return None


def _line_starts(paragraph: "Token") -> Iterator[str]:
    """Of the lines that begin with plain text."""
    is_start = True
    for child in paragraph.children or ():
        if child.type == "html_inline":
            return
        if is_start and child.type == "text":
            yield child.content
        is_start = child.type in ("softbreak", "hardbreak")


def _command(found: re.Match[str], lines: list[str], number: int) -> Command | None:
    verb, words = (found[2] or "").lower(), found.string[found.end() :]
    verb = "cancel" if verb == "abort" else verb
    if found[1] == "@" and verb not in VERBS:
        return None  # A mention may begin any sentence.
    more = lines[number + 1 :] if verb in _OF_MANY_LINES else []
    return Command(verb, "\n".join([words, *more]).strip())
