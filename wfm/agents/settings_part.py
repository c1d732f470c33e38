"""One thing that wfm puts in one file. Parts only turn text into text, and do no I/O."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from wfm.errors import InputError


class TakenError(Exception):
    """The user has something of their own in the part's place. The message says so."""


@dataclass(frozen=True)
class Part(ABC):
    """Text is `None` where there is no file. Text that cannot be parsed is an `InputError`."""

    path: str
    role: str
    """`hooks`, `MCP server`, `skill`, `command` or `instructions`."""

    def is_in(self, text: str | None) -> bool:
        """In this version or an older one."""
        return self.taken_from(text) != text

    @abstractmethod
    def put_in(self, text: str | None) -> str: ...

    @abstractmethod
    def taken_from(self, text: str | None) -> str | None: ...

    def obstacle(self, text: str | None) -> str | None:
        """A setting of the user's that keeps the part from working."""
        return None

    def refusal(self, line: int, problem: str) -> InputError:
        return InputError(
            f"{self.path}:{line}: {problem}", "nothing was changed: repair it, and run this again"
        )


def newline_of(text: str | None) -> str:
    return "\r\n" if text and "\r\n" in text else "\n"


def with_paragraph(text: str | None, paragraph: str) -> str:
    """At the end, after a blank line."""
    newline = newline_of(text)
    gap = "" if not text else newline if text.endswith("\n") else 2 * newline
    return (text or "") + gap + paragraph.replace("\n", newline)


def without_paragraph(before: str, after: str) -> str | None:
    """What was around it, less the blank line that set it apart."""
    newline = newline_of(before + after)
    if before.endswith(2 * newline) and (not after or after.startswith(newline)):
        before = before.removesuffix(newline)
    return (before + after if before else after.removeprefix(newline)) or None
