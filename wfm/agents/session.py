"""What the agents that stream JSON events have in common: progress, limits and the verdict."""

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from wfm.agents import not_installed, running, troubles
from wfm.agents.protocol import HINTS, AgentError, Reply, Request, Usage
from wfm.process import Completed
from wfm.scratch import temporary_directory
from wfm.wording import count, one_line, well_formed, without_colour

_PROGRESS_WIDTH = 100
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "dir_path", "path", "query")


class Session(ABC):
    """One run of an agent's program. A subclass gives the command line, and reads the events."""

    name: ClassVar[str]
    reports_cost: ClassVar[bool] = False

    def __init__(self, request: Request, scratch: Path) -> None:
        self.request = request
        self.scratch = scratch
        """A directory that lasts as long as the program."""
        self.answer = ""
        self.finished = False
        """Whether the agent has said so. An exit code of 0 does not."""
        self.failure: AgentError | None = None
        self.usage = Usage()
        self.retries = troubles.Retries(self.name)

    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def read(self, event: Any) -> None:
        """Events that it does not know are ignored, as each release brings new ones."""

    def environment(self) -> Mapping[str, str]:
        return {}

    def prompt(self) -> str:
        """A leading slash would make it one of the agent's own commands."""
        text = self.request.prompt
        return f"Task:\n{text}" if text.lstrip().startswith("/") else text

    def read_stderr(self, line: str) -> None:
        return None

    def ended_early(self, done: Completed) -> AgentError:
        """The program has ended without a verdict of its own."""
        detail = running.detail(done.stderr)
        last = (detail or "").rpartition("\n")[2]
        words = f"it ended without an answer, with exit code {done.exit_code}"
        if troubles.kind(last) != "crash":
            words = last
        return troubles.failure(self.name, words, detail)

    def run(self) -> Reply:
        path = self.request.env.get("PATH")
        if (program := shutil.which(self.name, path=path)) is None:
            raise not_installed(self.name)
        if self.request.max_cost is not None and not self.reports_cost:
            self.tell("it reports no cost, so only the limits of time and turns hold")
        try:
            self._run(program)
        except AgentError as error:
            # Time that ran out between retries is not a hang.
            cause = (error.trouble == "hang" and self.retries.pending) or error
            cause.usage = self.usage
            raise cause from None
        # JSON can spell half a character, which no file can hold.
        return Reply(well_formed(self.answer), self.usage)

    def _run(self, program: str) -> None:
        done = running.run(
            self.name,
            [program, *self.arguments()],
            replace(self.request, prompt=self.prompt()),
            self._read_line,
            lambda line: self.read_stderr(without_colour(line.decode(errors="replace"))),
            self.environment(),
        )
        if self.failure:
            if self.failure.trouble == "crash":
                self.failure.detail = running.detail(done.stderr)
            raise self.failure
        if not (self.finished and done.succeeded):
            raise self.ended_early(done)

    def _read_line(self, line: bytes) -> None:
        try:
            event = json.loads(line.decode(errors="replace"))
        except ValueError:
            return  # A wrapper script's banner, or a line that a crash cut short.
        self.read(event)
        if len(self.answer) > running.MAX_ANSWER_BYTES:
            raise running.flooded(self.name)

    def tell(self, message: str) -> None:
        for root in (self.request.cwd.resolve(), self.request.cwd.absolute()):
            message = message.replace(f"{root}/", "")
        self.request.progress(one_line(message, _PROGRESS_WIDTH))

    def tell_call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        subject = next((arguments[key] for key in _SUBJECTS if key in arguments), "")
        self.tell(f"$ {subject}" if "command" in arguments else f"{tool} {subject}")

    def retrying(self, words: str, wait: float = 0) -> None:
        self.retries.note(words, wait)
        self.tell(f"retrying: {words}")

    def count_turn(self) -> None:
        self.retries.pending = None
        self.usage = replace(self.usage, turns=(self.usage.turns or 0) + 1)

    def enforce_turns(self) -> None:
        limit = self.request.max_turns
        if limit is not None and (self.usage.turns or 0) > limit:
            raise self.out_of_turns()

    def out_of_turns(self) -> AgentError:
        limit = self.request.max_turns
        turns = "the turns that its own settings allow" if limit is None else count(limit, "turn")
        return AgentError("turns", f"{self.name} did not finish within {turns}", HINTS["turns"])


class StreamingAgent:
    """Keeps nothing between requests, so that several threads can ask at once."""

    def __init__(self, session: type[Session]) -> None:
        self.name = session.name
        self._session = session

    def ask(self, request: Request) -> Reply:
        with temporary_directory() as folder:
            return self._session(request, folder).run()
