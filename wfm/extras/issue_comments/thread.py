"""An issue's comments, which are also the only record of what has been answered.

wfm's own begin with a mark that the page does not show. Anybody can type one, so a mark counts
only from an account that could as well have pushed.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from wfm import markdown
from wfm.errors import InputError
from wfm.forges.base import Comment
from wfm.models import Record
from wfm.text import did_you_mean, one_line

if TYPE_CHECKING:
    from markdown_it.token import Token


_MARKER = re.compile(r"<!-- wfm:(\S+)(?: (\{.*\}))? -->")
_RUN_STATUS_KEY = re.compile(r"run:(\d{4}-\d\d-\d\d_[0-9a-f]{8})")


class Receipt(Record):
    """In the mark of the reply to a command. It is posted before the command is obeyed."""

    clone: str
    """Which took the command on."""
    at: str
    is_done: bool = False
    run: str | None = None
    tip: str | None = None
    """The commit of the run's branch that wfm pushed, and may take up again in another clone."""

    def marking(self, command: Comment, text: str) -> str:
        facts = self.encode(indent=None).decode().strip()
        return f"<!-- wfm:reply:{command.id} {facts} -->\n\n{text}"

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


def has_marker(comment: Comment) -> bool:
    return comment.body.startswith("<!-- wfm")


@dataclass(frozen=True)
class Thread:
    comments: list[Comment]
    """Oldest first."""
    is_trusted: Callable[[str], bool]

    def reply_to(self, command: Comment) -> tuple[Comment, Receipt] | None:
        """Of several, as when two jobs have begun at once, the first."""
        replies = (row for row in self._marked() if row[0] == f"reply:{command.id}")
        return next(((comment, _parse_receipt(facts)) for _, facts, comment in replies), None)

    def follows(self, command: Comment, key: str) -> bool:
        """Whether the comment under `key` was there to be read when `command` was written."""
        earlier = {c.id for c in self.comments[: [c.id for c in self.comments].index(command.id)]}
        return any(name == key and comment.id in earlier for name, _, comment in self._marked())

    def runs(self) -> list[str]:
        """In the order in which they appear."""
        named = (
            card[1] if (card := _RUN_STATUS_KEY.fullmatch(name)) else _parse_receipt(facts).run
            for name, facts, _ in self._marked()
        )
        return list(dict.fromkeys(filter(None, named)))

    def tips(self, run: str) -> set[str]:
        receipts = (_parse_receipt(facts) for _, facts, _ in self._marked())
        return {receipt.tip for receipt in receipts if receipt.tip and receipt.run == run}

    def _marked(self) -> Iterator[tuple[str, str, Comment]]:
        for comment in self.comments:
            if (mark := _MARKER.match(comment.body)) and self.is_trusted(comment.author):
                yield mark[1], mark[2] or "", comment


def _parse_receipt(facts: str) -> Receipt:
    """One that is damaged, or from a newer wfm, still shows that its command was taken on."""
    try:
        return Receipt.decode(facts.encode(errors="replace"), "a reply")
    except InputError:
        return Receipt(clone="", at="", is_done=True)


# MERGED manager.comments.commands: Reads the command in a comment.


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
_MULTILINE_VERBS = ("reject", "answer")
_LINE = re.compile(r"([/@])(?:wfm|faber)(?:[ \t]+([\w-]+)[.!:]?(?=\s|$)|(?=\s|$))", re.IGNORECASE)


@dataclass(frozen=True)
class IssueCommand:
    verb: str
    words: str = ""

    def check(self) -> None:
        """A condition, as in "approve if it is safe", must not pass for the bare command."""
        if self.verb not in VERBS:
            raise InputError(f'"{self.verb}" is no command', did_you_mean(self.verb, VERBS))
        takes = VERBS[self.verb]
        if takes.isalpha() and not self.words:
            raise InputError(f"{self.verb} needs more", f"write /wfm {self.verb} {takes}")
        if self.words and not takes:
            problem = f'{self.verb} takes no "{one_line(self.words, 40)}"'
            raise InputError(problem, f"write /wfm {self.verb} on a line of its own")


def parse_command(body: str) -> IssueCommand | None:
    """The first line that is one, outside quotations, lists, code and HTML."""
    text = body.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines, tokens = text.split("\n"), markdown.parse(text)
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


def _command(found: re.Match[str], lines: list[str], number: int) -> IssueCommand | None:
    verb, words = (found[2] or "").lower(), found.string[found.end() :]
    verb = "cancel" if verb == "abort" else verb
    if found[1] == "@" and verb not in VERBS:
        return None  # A mention may begin any sentence.
    more = lines[number + 1 :] if verb in _MULTILINE_VERBS else []
    return IssueCommand(verb, "\n".join([words, *more]).strip())
