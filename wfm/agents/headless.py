"""Running an agent headless: the request, the reply, and the limits of time and output."""

import os
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from wfm import process
from wfm.agents import not_installed
from wfm.agents.base import HINTS, Agent, AgentError, Usage
from wfm.agents.stream import StreamSession, too_much_output
from wfm.files import temporary_directory
from wfm.text import replace_surrogates, without_colour

Access = Literal["read", "write"]

_DETAIL_CHARACTERS = 4000


@dataclass(frozen=True)
class Request:
    """One piece of work for an agent, in a fresh context."""

    prompt: str
    cwd: Path
    access: Access
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to this process's environment."""
    model: str | None = None
    max_turns: int | None = None
    max_cost: float | None = None
    """In US dollars."""
    commands: tuple[str, ...] = ()
    """The project's commands, which the agent may run without asking, even with `read` access."""
    edit_deny_reason: Callable[[str], str | None] = lambda path: None
    """Why a file, by its path from `cwd`, may not be edited. For agents that ask before they do."""
    progress: Callable[[str], None] = lambda message: None
    stop: threading.Event = field(default_factory=threading.Event)
    """Once it is set, the agent and all that it has started are ended."""
    web: bool = False
    """Whether the agent gets its own tools to search the web and fetch pages."""


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = field(default_factory=Usage)


class Driver(Protocol):
    """Runs an agent headless."""

    name: str
    """As the user gave it: `claude`, or `cmd:./agent.sh`."""

    def ask(self, request: Request) -> Reply:
        """Raises `AgentError`. Safe to call from several threads at once."""


class StreamDriver:
    """Drives an agent that prints JSON events. Each request has its own `StreamSession`."""

    def __init__(self, agent: Agent) -> None:
        assert agent.session
        self.name = agent.name
        self._program, self._session = agent.program, agent.session

    def ask(self, request: Request) -> Reply:
        if (program := shutil.which(self._program, path=request.env.get("PATH"))) is None:
            raise not_installed(self._program)
        with temporary_directory() as scratch:
            session = self._session(self.name, request, scratch)
            if request.max_cost is not None and not session.reports_cost:
                session.report("it reports no cost, so only the limits of time and turns hold")
            try:
                _run_session(program, session)
            except AgentError as error:
                # Time that ran out between retries is not a hang.
                cause = (error.kind == "hang" and session.retried_error) or error
                cause.usage = session.usage
                raise cause from None
        # JSON can hold a lone surrogate, which cannot be written to a file.
        return Reply(replace_surrogates(session.answer), session.usage)


def run(
    name: str,
    argv: Sequence[str],
    request: Request,
    on_line: Callable[[bytes], None],
    on_error_line: Callable[[bytes], None],
    env: Mapping[str, str] | None = None,
) -> process.Completed:
    """Run a program on the request's prompt. Raises `AgentError` unless it exits by itself."""
    if request.stop.is_set():
        raise stopped_error(name)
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
        raise stopped_error(name)
    if done.exceeded == "time":
        message = f"{name} did not finish within {request.timeout:g} s"
        raise AgentError("hang", message, HINTS["hang"], detail=error_detail(done.stderr))
    if done.exceeded == "output":
        raise too_much_output(name)
    return done


def environment(request: Request) -> dict[str, str]:
    return {**os.environ, "PWD": str(request.cwd.absolute()), **request.env}


def stopped_error(name: str) -> AgentError:
    return AgentError("stopped", f"{name} was stopped")


def error_detail(output: bytes) -> str | None:
    return without_colour(output.decode(errors="replace")).strip()[-_DETAIL_CHARACTERS:] or None


def _run_session(program: str, session: StreamSession) -> None:
    done = run(
        session.name,
        [program, *session.arguments()],
        replace(session.request, prompt=session.prompt()),
        session.read_line,
        lambda line: session.read_stderr(without_colour(line.decode(errors="replace"))),
        session.environment(),
    )
    session.usage = session.final_usage()
    if session.error:
        if session.error.kind == "crash":
            session.error.detail = error_detail(done.stderr)
        raise session.error
    if not (session.finished and done.succeeded):
        raise session.early_exit_error(done.exit_code, error_detail(done.stderr))
