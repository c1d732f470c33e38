"""The description of an agent, and the requests, replies and errors of a headless one."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from wfm.agents.hooks import Answer, ContextUsage, Event, Subscription
from wfm.agents.tool_calls import Json
from wfm.errors import WfmError

if TYPE_CHECKING:
    import threading
    from pathlib import Path

    from wfm.agents.settings import Setup
    from wfm.agents.stream import StreamSession

Access = Literal["read", "write"]
ErrorKind = Literal["missing", "login", "rate_limit", "crash", "hang", "turns", "cost", "stopped"]
HINTS: dict[ErrorKind, str] = {
    "missing": "check its name, its permission to execute, and your PATH",
    "hang": "allow it more time, or give it a smaller piece of work",
    "turns": "allow it more turns, or give it a smaller piece of work",
}


class Agent(NamedTuple):
    """All that wfm knows of one coding agent."""

    name: str
    """As in `wfm connect NAME`, `wfm hook NAME` and `--agent NAME`."""
    program: str
    """Its executable. The policy denies passing an approval to it."""
    subscriptions: tuple[Subscription, ...]
    read_event: Callable[[Json], Event | None]
    """Parses a hook's input. Returns `None` for an event that wfm ignores."""
    write_answer: Callable[[Event, Answer], Json]
    setup: "Callable[[Path], Setup]"
    """What `wfm connect` writes in the repository at the given root."""
    read_context_usage: Callable[[Json], ContextUsage | None] | None = None
    event_marker: str | None = None
    """A key that only its events have. Needed if it also runs another agent's hooks."""
    session: "type[StreamSession] | None" = None
    """How to run it headless, or `None` if wfm cannot."""
    install: str | None = None
    """The command that installs its program."""
    artifacts: tuple[str, ...] = ()
    """Gitignore patterns for what it leaves in a work tree, which is never part of a fix."""


class Request(NamedTuple):
    """One piece of work for a headless agent, in a fresh context."""

    prompt: str
    cwd: "Path"
    access: Access
    timeout: float
    env: Mapping[str, str] = MappingProxyType({})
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
    stop: "threading.Event | None" = None
    """Once it is set, the agent and all that it has started are ended."""

    @property
    def is_stopped(self) -> bool:
        return self.stop is not None and self.stop.is_set()


class Usage(NamedTuple):
    """What a request used. A figure is `None` if the agent does not report it."""

    input_tokens: int | None = None
    """Includes cached tokens."""
    output_tokens: int | None = None
    cost: float | None = None
    turns: int | None = None


class Reply(NamedTuple):
    text: str
    usage: Usage = Usage()


class AgentError(WfmError):
    """The agent did not finish. Whatever it has edited is still there."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        hint: str | None = None,
        *,
        detail: str | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message, hint, detail=detail)
        self.kind = kind
        self.usage = usage or Usage()


class Driver(Protocol):
    """Runs an agent headless."""

    name: str
    """As the user gave it: `claude`, or `cmd:./agent.sh`."""

    def ask(self, request: Request) -> Reply:
        """Raises `AgentError`. Safe to call from several threads at once."""
