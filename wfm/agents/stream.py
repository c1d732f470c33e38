"""Follows the JSON events that a headless agent prints: its progress, limits, answer and errors.

Nothing here starts a process. `headless.StreamDriver` does, and feeds the session its output.
"""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from wfm.agents.base import HINTS, AgentError, ErrorKind, Usage
from wfm.text import count, one_line

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.headless import Request

MAX_ANSWER_BYTES = 4 * 2**20
MAX_RETRY_SECONDS = 60
"""For how long an agent may retry without making progress. Some would retry for ever."""

READ_COMMANDS = ["git status", "git diff", "git log", "git show"]
WRITE_COMMANDS = ["git rm", "git mv"]
"""These two lists are for agents with no tool of their own to see a diff, or to delete a file."""

_PROGRESS_WIDTH = 100
_SUBJECT_KEYS = (
    "command",
    "file_path",
    "filePath",
    "notebook_path",
    "pattern",
    "dir_path",
    "path",
    "query",
    "url",
)
_RATE_LIMIT = (
    r"(?i)(?:status|code|error)\W{0,3}(?:429|529)\b|rate.?limit|too many requests|overloaded|quota"
    r"|resource.?exhausted|usage limit|hit your .{0,20}limit|credit balance|billing|at capacity"
)
_LOGIN = (
    r"(?i)(?:status|code|error)\W{0,3}401\b|unauthori[sz]ed|authenticat|api.?key|auth method"
    r"|not logged in|\b(?:log|sign) ?in\b|refresh token"
)
# shlex would drop the quotes, and permission rules are matched against the text as it is written.
_SUBCOMMAND = r"""(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|&>|[^;&|()\n])+"""


class StreamSession(ABC):
    """One run of an agent's program. A subclass gives the command line, and reads the events."""

    login_hint: ClassVar[str]
    reports_cost: ClassVar[bool] = False

    def __init__(self, name: str, request: "Request", scratch: "Path") -> None:
        self.name = name
        self.request = request
        self.scratch = scratch
        """A directory that lasts as long as the program."""
        self.answer = ""
        self.finished = False
        """Whether the agent has reported success. An exit code of 0 is not enough."""
        self.error: AgentError | None = None
        self.retried_error: AgentError | None = None
        """The error after which the agent is retrying, until it makes progress again."""
        self.usage = Usage()
        self._retrying_since = 0.0

    @abstractmethod
    def arguments(self) -> list[str]:
        """The program's arguments. The prompt goes to its stdin."""

    @abstractmethod
    def read_event(self, event: Any) -> None:
        """Must ignore the events that it does not know, as each release brings new ones."""

    def environment(self) -> Mapping[str, str]:
        return {}

    def prompt(self) -> str:
        """The prompt to send. A leading slash would make it one of the agent's own commands."""
        text = self.request.prompt
        return f"Task:\n{text}" if text.lstrip().startswith("/") else text

    def read_stderr(self, line: str) -> None:
        return None

    def final_usage(self) -> Usage:
        """The usage once the program has exited by itself. It may have left that in `scratch`."""
        return self.usage

    def early_exit_error(self, exit_code: int | None, stderr: str | None) -> AgentError:
        """The error for a program that has exited without reporting success or failure."""
        message = (stderr or "").rpartition("\n")[2]
        if classify_error(message) == "crash":
            message = f"it ended without an answer, with exit code {exit_code}"
        return self.make_error(message, detail=stderr)

    def read_line(self, line: bytes) -> None:
        try:
            event = json.loads(line.decode(errors="replace"))
        except ValueError:
            return  # A wrapper script's banner, or a line that a crash cut short.
        self.read_event(event)
        if len(self.answer) > MAX_ANSWER_BYTES:
            raise too_much_output(self.name)

    def report(self, message: str) -> None:
        for root in (self.request.cwd.resolve(), self.request.cwd.absolute()):
            message = message.replace(f"{root}/", "")
        self.request.progress(one_line(message, _PROGRESS_WIDTH))

    def report_tool_call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        subject = next((arguments[key] for key in _SUBJECT_KEYS if key in arguments), "")
        self.report(f"$ {subject}" if "command" in arguments else f"{tool} {subject}")

    def note_retry(self, message: str, wait: float = 0) -> None:
        """Raise the retried error once further waiting is pointless."""
        earlier, error = self.retried_error, self.make_error(message)
        self.retried_error = error
        if earlier is None:
            self._retrying_since = time.monotonic()
        # One failed login may be an expired token, which the agent renews.
        is_logged_out = earlier and earlier.kind == error.kind == "login"
        if is_logged_out or time.monotonic() + wait - self._retrying_since >= MAX_RETRY_SECONDS:
            raise error
        self.report(f"retrying: {message}")

    def count_turn(self) -> None:
        self.retried_error = None
        self.usage = self.usage._replace(turns=(self.usage.turns or 0) + 1)

    def enforce_turn_limit(self) -> None:
        limit = self.request.max_turns
        if limit is not None and (self.usage.turns or 0) > limit:
            raise self.turn_limit_error()

    def turn_limit_error(self) -> AgentError:
        limit = self.request.max_turns
        turns = "the turns that its own settings allow" if limit is None else count(limit, "turn")
        return AgentError("turns", f"{self.name} did not finish within {turns}", HINTS["turns"])

    def cost_limit_error(self) -> AgentError:
        message = f"{self.name} has spent the ${self.request.max_cost or 0:g} that it was allowed"
        return AgentError("cost", message, "raise the cost limit")

    def make_error(
        self, message: str, kind: ErrorKind | None = None, detail: str | None = None
    ) -> AgentError:
        """The error for a message of the agent's own."""
        kind = kind or classify_error(message)
        what, hint = {
            "login": ("is not logged in", self.login_hint),
            "rate_limit": ("has hit a rate limit or quota", "wait for it, or choose another model"),
        }.get(
            kind, ("failed", f"check that `{self.name}` works by hand, and that it is up to date")
        )
        return AgentError(
            kind, f"{self.name} {what}: {one_line(message, 200)}", hint, detail=detail
        )


def classify_error(message: str) -> ErrorKind:
    """Guess the kind of an error from an agent's message, as agents give no code for it."""
    # A message about a quota often advises another key, so that is looked for first.
    if re.search(_RATE_LIMIT, message):
        return "rate_limit"
    return "login" if re.search(_LOGIN, message) else "crash"


def too_much_output(name: str) -> AgentError:
    hint = "an answer may have 4 MiB, a line 32 and a stream 128; run it by hand to see its output"
    return AgentError("crash", f"{name} printed more than wfm can take, and was ended", hint)


def with_subcommands(commands: Iterable[str]) -> list[str]:
    """Each command and its parts. Agents allow `cd web && npm test` only if both parts are."""
    parts = (part for command in commands for part in (command, *re.findall(_SUBCOMMAND, command)))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def without_redirections(command: str) -> str:
    return re.split(r" +\d?&?[<>]", command)[0]
