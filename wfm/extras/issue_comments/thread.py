"""Parses an issue's comments, which are also the only record of what has been answered.

wfm's comments begin with a hidden marker. Anybody can type one, so a marker counts only from an
account with write access.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from wfm import markdown
from wfm.base_models import Record
from wfm.errors import InputError
from wfm.forges.base import Comment
from wfm.text import did_you_mean, one_line

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKER = re.compile(r"<!-- wfm:(\S+)(?: (\{.*\}))? -->")
_RUN_STATUS_KEY = re.compile(r"run:(\d{4}-\d\d-\d\d_[0-9a-f]{8})")


# Each command's arguments. Those in brackets are optional.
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
_MULTILINE_VERBS = ("reject", "answer")
_LINE = re.compile(r"([/@])(?:wfm|faber)(?:[ \t]+([\w-]+)[.!:]?(?=\s|$)|(?=\s|$))", re.IGNORECASE)


class Receipt(Record):
    """The data in the marker of a reply. It is posted before the command is executed."""

    clone: str
    """The clone that claimed the command."""
    at: str
    is_done: bool = False
    run: str | None = None
    tip: str | None = None
    """The commit of the run's branch that wfm pushed, which another clone may adopt."""

    def render(self, command: Comment, text: str) -> str:
        data = self.encode(indent=None).decode().strip()
        return f"<!-- wfm:reply:{command.id} {data} -->\n\n{text}"

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


@dataclass(frozen=True)
class Thread:
    comments: list[Comment]
    """Oldest first."""
    is_trusted: Callable[[str], bool]

    def reply_to(self, command: Comment) -> tuple[Comment, Receipt] | None:
        """The reply to a command. If two jobs replied at once, the first counts."""
        replies = (row for row in self._marked() if row[0] == f"reply:{command.id}")
        return next(((comment, _parse_receipt(data)) for _, data, comment in replies), None)

    def follows(self, command: Comment, key: str) -> bool:
        """Whether the comment under `key` was there to be read when `command` was written."""
        earlier = {c.id for c in self.comments[: [c.id for c in self.comments].index(command.id)]}
        return any(name == key and comment.id in earlier for name, _, comment in self._marked())

    def runs(self) -> list[str]:
        """The ids of the issue's runs, in order of appearance."""
        named = (
            card[1] if (card := _RUN_STATUS_KEY.fullmatch(name)) else _parse_receipt(data).run
            for name, data, _ in self._marked()
        )
        return list(dict.fromkeys(filter(None, named)))

    def tips(self, run: str) -> set[str]:
        receipts = (_parse_receipt(data) for _, data, _ in self._marked())
        return {receipt.tip for receipt in receipts if receipt.tip and receipt.run == run}

    def _marked(self) -> Iterator[tuple[str, str, Comment]]:
        for comment in self.comments:
            if (mark := _MARKER.match(comment.body)) and self.is_trusted(comment.author):
                yield mark[1], mark[2] or "", comment


@dataclass(frozen=True)
class IssueCommand:
    verb: str
    argument: str = ""

    def check(self) -> None:
        """Refuse wrong arguments, so that "approve if it is safe" does not count as "approve"."""
        if self.verb not in VERBS:
            raise InputError(f'"{self.verb}" is not a command', did_you_mean(self.verb, VERBS))
        takes = VERBS[self.verb]
        if takes.isalpha() and not self.argument:
            raise InputError(f"{self.verb} needs more", f"write /wfm {self.verb} {takes}")
        if self.argument and not takes:
            problem = f'{self.verb} takes no "{one_line(self.argument, 40)}"'
            raise InputError(problem, f"write /wfm {self.verb} on a line of its own")


def has_marker(comment: Comment) -> bool:
    return comment.body.startswith("<!-- wfm")


def parse_command(body: str) -> IssueCommand | None:
    """The first line that is a command, outside quotations, lists, code and HTML."""
    text = body.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines, tokens = text.split("\n"), markdown.parse(text)
    for before, token in itertools.pairwise(tokens):
        if (
            before.type == "html_block"
        ):  # It may have opened an HTML element that contains what follows.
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


def _parse_receipt(data: str) -> Receipt:
    """A receipt that is damaged, or from a newer wfm, still counts as an answer."""
    try:
        return Receipt.decode(data.encode(errors="replace"), "a reply")
    except InputError:
        return Receipt(clone="", at="", is_done=True)


def _line_starts(paragraph: "Token") -> Iterator[str]:
    """The opening text of each line that begins with plain text."""
    is_start = True
    for child in paragraph.children or ():
        if child.type == "html_inline":
            return
        if is_start and child.type == "text":
            yield child.content
        is_start = child.type in ("softbreak", "hardbreak")


def _command(found: re.Match[str], lines: list[str], number: int) -> IssueCommand | None:
    verb, argument = (found[2] or "").lower(), found.string[found.end() :]
    verb = "cancel" if verb == "abort" else verb
    if found[1] == "@" and verb not in VERBS:
        return None  # A mention may begin any sentence.
    more = lines[number + 1 :] if verb in _MULTILINE_VERBS else []
    return IssueCommand(verb, "\n".join([argument, *more]).strip())
