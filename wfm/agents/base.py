"""What wfm asks of a coding agent, whichever it is."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from wfm.errors import WfmError

Access = Literal["read", "write"]
ErrorKind = Literal["missing", "login", "rate_limit", "crash", "hang", "turns", "cost", "stopped"]
HINTS: dict[ErrorKind, str] = {
    "missing": "check its name, its permission to execute, and your PATH",
    "hang": "allow it more time, or give it a smaller piece of work",
    "turns": "allow it more turns, or give it a smaller piece of work",
}


@dataclass(frozen=True)
class Request:
    """One piece of work, for a fresh context."""

    prompt: str
    cwd: Path
    access: Access
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to this process's own."""
    model: str | None = None
    max_turns: int | None = None
    max_cost: float | None = None
    """In US dollars."""
    commands: tuple[str, ...] = ()
    """The project's own, which the agent may run without asking, even with `read` access."""
    edit_deny_reason: Callable[[str], str | None] = lambda path: None
    """Why a file, by its path from `cwd`, may not be edited. For agents that ask before they do."""
    progress: Callable[[str], None] = lambda message: None
    stop: threading.Event = field(default_factory=threading.Event)
    """Once set, the agent and all that it has started are ended."""


@dataclass(frozen=True)
class Usage:
    """Each figure is `None` if the agent does not report it."""

    input_tokens: int | None = None
    """With those that were read from a cache."""
    output_tokens: int | None = None
    cost: float | None = None
    turns: int | None = None


@dataclass(frozen=True)
class Reply:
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
    name: str
    """As the user gave it: `claude`, or `cmd:./agent.sh`."""

    def ask(self, request: Request) -> Reply:
        """Raises `AgentError`. Safe to call from several threads at once."""
