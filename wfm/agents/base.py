"""The description of an agent, and the usage and errors that a headless one reports."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from wfm.agents.hooks import Answer, ContextUsage, HookEvent, Subscription
from wfm.agents.tool_calls import Json
from wfm.errors import WfmError

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup
    from wfm.agents.stream import StreamSession

ErrorKind = Literal["missing", "login", "rate_limit", "crash", "hang", "turns", "cost", "stopped"]
HINTS: dict[ErrorKind, str] = {
    "missing": "check its name, its permission to execute, and your PATH",
    "hang": "allow it more time, or give it a smaller piece of work",
    "turns": "allow it more turns, or give it a smaller piece of work",
}


class Agent(NamedTuple):
    """Everything that wfm knows about one coding agent."""

    name: str
    """As in `wfm connect NAME`, `wfm hook NAME` and `--agent NAME`."""
    program: str
    """Its executable. The policy denies passing an approval to it."""
    subscriptions: tuple[Subscription, ...]
    read_event: Callable[[Json], HookEvent | None]
    """Parses a hook's input. Returns `None` for an event that wfm ignores."""
    write_answer: Callable[[HookEvent, Answer], Json]
    setup: Callable[["Path"], "Setup"]
    """What `wfm connect` writes in the repository at the given root."""
    read_context_usage: Callable[[Json], ContextUsage | None] | None = None
    read_unsent_prompt: Callable[[Json], HookEvent | None] | None = None
    """Finds the person's prompt that led to an event, if the agent sends no event for it."""
    event_marker: str | None = None
    """A key that only its events have. Needed if it also runs another agent's hooks."""
    hook_variable: str = ""
    """In place of such a key, an environment variable that only its hooks have."""
    session: type["StreamSession"] | None = None
    """How to run it headless, or `None` if wfm cannot."""
    install: str | None = None
    """The command that installs its program."""
    artifacts: tuple[str, ...] = ()
    """Gitignore patterns for what it leaves in a work tree, which is never part of a fix."""
    caches: tuple[str, ...] = ()
    """Gitignore patterns for what it installs in a work tree for itself, whenever it starts."""
    mcp_client: str = ""
    """The name that it gives an MCP server, in lower case."""
    instruction_files: tuple[str, ...] = ()
    """Gitignore patterns for the instruction files that it loads by itself, by default."""
    instruction_bytes: int | None = None
    """How much of such a file it loads, if not all."""
    expands_imports: bool = False
    """Whether it also loads the files that those name as `@path`."""


class Usage(NamedTuple):
    """What a request used. A figure is `None` if the agent does not report it."""

    input_tokens: int | None = None
    """Includes cached tokens."""
    output_tokens: int | None = None
    cost: float | None = None
    turns: int | None = None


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
