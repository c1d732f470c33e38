"""What every agent's protocol is turned into, and answered from."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from wfm.screening.changes import Change

Json = dict[str, Any]
Kind = Literal["start", "compacted", "prompt", "before", "after", "stop", "end"]

NOT_APPROVED = "wfm approved nothing"


class Tool(NamedTuple):
    """One call of a tool. A call of wfm's MCP server is given as the command that it equals."""

    cwd: str = ""
    scripts: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    prompt: str = ""
    """What it sends to another agent, or to this one later."""


class Event(NamedTuple):
    kind: Kind
    name: str
    """The host's own."""
    session: str
    cwd: str
    id: str = ""
    """Tells it from an earlier event with the same content."""
    text: str = ""
    """The prompt, or the tool's output."""
    tool: Tool = Tool()
    failed: bool | None = False
    """`None` if the host does not say."""
    is_forced: bool = False
    """A stop that must not be refused: it follows a refusal, or the person has asked for it."""
    is_heard: bool = True
    """Whether the host passes an answer's context on."""
    is_subagent: bool = False
    is_doubled: bool = False
    """The host is known to send it twice, and to pass both answers on."""


class Answer(NamedTuple):
    context: str = ""
    """For the model."""
    notice: str = ""
    """For the person."""
    refusal: str = ""
    """Why the tool is denied, or the agent must go on."""


class Usage(NamedTuple):
    """How full the context is, in tokens."""

    used: int
    window: int | None
    shrinks_unannounced: bool = False
    """The host compacts it without an event."""


class Host(NamedTuple):
    """An agent's hook protocol."""

    read: Callable[[Json], Event | None]
    """Gives `None` for an event that wfm does not want."""
    write: Callable[[Event, Answer], Json]
    usage: Callable[[Json], Usage | None]
