"""An issue's comments, which are also the only record of what has been answered.

wfm's own begin with a mark that the page does not show. Anybody can type one, so a mark counts
only from an account that could as well have pushed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from wfm.errors import InputError
from wfm.forges.protocol import Comment
from wfm.store.record import Record

_MARK = re.compile(r"<!-- wfm:(\S+)(?: (\{.*\}))? -->")
_CARD = re.compile(r"run:(\d{4}-\d\d-\d\d_[0-9a-f]{8})")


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


def is_marked(comment: Comment) -> bool:
    return comment.body.startswith("<!-- wfm")


@dataclass(frozen=True)
class Thread:
    comments: list[Comment]
    """Oldest first."""
    is_trusted: Callable[[str], bool]

    def reply_to(self, command: Comment) -> tuple[Comment, Receipt] | None:
        """Of several, as when two jobs have begun at once, the first."""
        replies = (row for row in self._marked() if row[0] == f"reply:{command.id}")
        return next(((comment, _receipt(facts)) for _, facts, comment in replies), None)

    def follows(self, command: Comment, key: str) -> bool:
        """Whether the comment under `key` was there to be read when `command` was written."""
        earlier = {c.id for c in self.comments[: [c.id for c in self.comments].index(command.id)]}
        return any(name == key and comment.id in earlier for name, _, comment in self._marked())

    def runs(self) -> list[str]:
        """In the order in which they appear."""
        named = (
            card[1] if (card := _CARD.fullmatch(name)) else _receipt(facts).run
            for name, facts, _ in self._marked()
        )
        return list(dict.fromkeys(filter(None, named)))

    def tips(self, run: str) -> set[str]:
        receipts = (_receipt(facts) for _, facts, _ in self._marked())
        return {receipt.tip for receipt in receipts if receipt.tip and receipt.run == run}

    def _marked(self) -> Iterator[tuple[str, str, Comment]]:
        for comment in self.comments:
            if (mark := _MARK.match(comment.body)) and self.is_trusted(comment.author):
                yield mark[1], mark[2] or "", comment


def _receipt(facts: str) -> Receipt:
    """One that is damaged, or from a newer wfm, still shows that its command was taken on."""
    try:
        return Receipt.decode(facts.encode(errors="replace"), "a reply")
    except InputError:
        return Receipt(clone="", at="", is_done=True)
