"""What the agents that stream JSON events have in common: progress, limits and the verdict."""

import json
import os
import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from wfm import process
from wfm.agents import not_installed
from wfm.agents.base import HINTS, AgentError, ErrorKind, Reply, Request, Usage
from wfm.files import temporary_directory
from wfm.process import Completed
from wfm.text import count, one_line, replace_surrogates, without_colour

# MERGED agents.running: Runs an agent's program within a request's limits of time and output.


MAX_ANSWER_BYTES = 4 * 2**20
_DETAIL_CHARACTERS = 4000


def run(
    name: str,
    argv: Sequence[str],
    request: Request,
    on_line: Callable[[bytes], None],
    on_error_line: Callable[[bytes], None],
    env: Mapping[str, str] | None = None,
) -> process.Completed:
    """Returns only if the program has ended by itself, with whatever exit code."""
    if request.stop.is_set():
        raise stopped(name)
    try:
        done = process.stream(
            argv,
            cwd=request.cwd,
            env=environment(request) | dict(env or {}),
            stdin=request.prompt.encode(errors="replace"),
            timeout=request.timeout,
            stop=request.stop,
            on_line=on_line,
            on_error_line=on_error_line,
        )
    except OSError as error:
        raise AgentError("crash", f"{name} could not be run: {error}") from error
    if done.exceeded == "stop":
        raise stopped(name)
    if done.exceeded == "time":
        message = f"{name} did not finish within {request.timeout:g} s"
        raise AgentError("hang", message, HINTS["hang"], detail=error_detail(done.stderr))
    if done.exceeded == "output":
        raise flooded(name)
    return done


def environment(request: Request) -> dict[str, str]:
    return {**os.environ, "PWD": str(request.cwd.absolute()), **request.env}


def stopped(name: str) -> AgentError:
    return AgentError("stopped", f"{name} was stopped")


def flooded(name: str) -> AgentError:
    hint = "an answer may have 4 MiB, a line 32 and a stream 128; run it by hand to see its output"
    return AgentError("crash", f"{name} printed more than wfm can take, and was ended", hint)


def error_detail(output: bytes) -> str | None:
    return without_colour(output.decode(errors="replace")).strip()[-_DETAIL_CHARACTERS:] or None


# MERGED agents.troubles: Tells from an agent's own words what has gone wrong with its model.


PATIENCE_SECONDS = 60
"""For how long an agent may retry without getting any further."""

_RATE_LIMIT = re.compile(
    r"(?:status|code|error)\W{0,3}(?:429|529)\b|rate.?limit|too many requests|overloaded|quota"
    r"|resource.?exhausted|usage limit|hit your .{0,20}limit|credit balance|billing|at capacity",
    re.IGNORECASE,
)
_LOGIN = re.compile(
    r"(?:status|code|error)\W{0,3}401\b|unauthori[sz]ed|authenticat|api.?key|auth method"
    r"|not logged in|\b(?:log|sign) ?in\b|refresh token",
    re.IGNORECASE,
)
_HOW_TO_LOG_IN = {
    "claude": "run `claude auth login`, or set ANTHROPIC_API_KEY",
    "codex": "run `codex login`, or set the key of your model provider",
    "gemini": "run `gemini` once to sign in, or set GEMINI_API_KEY",
}


def kind(words: str) -> ErrorKind:
    # A message about a quota often advises another key, so that is looked for first.
    if _RATE_LIMIT.search(words):
        return "rate_limit"
    return "login" if _LOGIN.search(words) else "crash"


def failure(
    name: str, words: str, detail: str | None = None, trouble: ErrorKind | None = None
) -> AgentError:
    trouble = trouble or kind(words)
    what, hint = {
        "login": ("is not logged in", _HOW_TO_LOG_IN[name]),
        "rate_limit": ("has met a rate limit or quota", "wait for it, or choose another model"),
    }.get(trouble, ("failed", f"check that `{name}` works by hand, and that it is up to date"))
    return AgentError(trouble, f"{name} {what}: {one_line(words, 200)}", hint, detail=detail)


class Retries:
    """An agent may retry for many minutes, or for ever, and looks busy all the while."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._since = 0.0
        self.pending: AgentError | None = None

    def note(self, words: str, wait: float) -> None:
        """Raises once it is no use to wait."""
        earlier, self.pending = self.pending, failure(self._name, words)
        if earlier is None:
            self._since = time.monotonic()
        # One refusal may be an expired token, which the agent renews.
        refused_twice = earlier and earlier.kind == self.pending.kind == "login"
        if refused_twice or time.monotonic() + wait - self._since >= PATIENCE_SECONDS:
            raise self.pending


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
        self.retries = Retries(self.name)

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
        detail = error_detail(done.stderr)
        last = (detail or "").rpartition("\n")[2]
        words = f"it ended without an answer, with exit code {done.exit_code}"
        if kind(last) != "crash":
            words = last
        return failure(self.name, words, detail)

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
            cause = (error.kind == "hang" and self.retries.pending) or error
            cause.usage = self.usage
            raise cause from None
        # JSON can spell half a character, which no file can hold.
        return Reply(replace_surrogates(self.answer), self.usage)

    def _run(self, program: str) -> None:
        done = run(
            self.name,
            [program, *self.arguments()],
            replace(self.request, prompt=self.prompt()),
            self._read_line,
            lambda line: self.read_stderr(without_colour(line.decode(errors="replace"))),
            self.environment(),
        )
        if self.failure:
            if self.failure.kind == "crash":
                self.failure.detail = error_detail(done.stderr)
            raise self.failure
        if not (self.finished and done.succeeded):
            raise self.ended_early(done)

    def _read_line(self, line: bytes) -> None:
        try:
            event = json.loads(line.decode(errors="replace"))
        except ValueError:
            return  # A wrapper script's banner, or a line that a crash cut short.
        self.read(event)
        if len(self.answer) > MAX_ANSWER_BYTES:
            raise flooded(self.name)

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


# MERGED agents.allowing: The project's commands, in the pieces that an agent's permission rules are
# matched against.


# shlex would drop the quotes, and the rules are matched against the text as it is written.
_PIECE = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|&>|[^;&|()\n])+""", re.S)


def with_pieces(commands: Iterable[str]) -> list[str]:
    """`cd web && npm test` is allowed only if both `cd web` and `npm test` are."""
    pieces = (piece for command in commands for piece in (command, *_PIECE.findall(command)))
    return list(dict.fromkeys(filter(None, map(str.strip, pieces))))
