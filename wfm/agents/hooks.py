"""Hook events and answers, in the form that every agent's protocol is translated to and from.

`read_event` and `write_answer` speak Claude Code's protocol. Codex and Gemini mostly follow it.
"""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from wfm.agents.tool_calls import Json, ToolCall, get_text, read_tool_call

EventKind = Literal["start", "compacted", "prompt", "before", "after", "stop", "end"]

BRIEFING_SECONDS = 30
"""The timeout of an event that may bring a briefing, which takes seconds with a cold cache."""

UNDER_ACP = "WFM_ACP"
"""Is set for an agent that asks wfm's ACP driver before each tool call."""

_TRANSCRIPT_TAIL_BYTES = 2**20


class Subscription(NamedTuple):
    """An event at which the agent runs `wfm hook AGENT`."""

    event: str
    """As the agent's settings spell it."""
    kind: EventKind
    timeout: int = 10
    """In seconds, whatever the agent's own unit."""
    matcher: str | None = None
    """A regular expression for the tool's name or the trigger, or `None` for every call."""


class HookEvent(NamedTuple):
    kind: EventKind
    name: str
    """The agent's own name for the event."""
    session: str
    cwd: str
    id: str = ""
    """Distinguishes this event from an earlier one with the same content."""
    text: str = ""
    """The prompt, or the tool's output."""
    tool: ToolCall = ToolCall()
    failed: bool | None = False
    """Whether the tool failed, or `None` if the agent does not say."""
    is_forced: bool = False
    """A stop that must not be blocked: it follows a blocked stop, or the user asked for it."""
    accepts_context: bool = True
    """Whether the agent passes the answer's context on to the model."""
    subagent: str = ""
    """The id of the subagent that it comes from, which has a context of its own."""
    is_sent_twice: bool = False
    """The agent is known to send it twice, and to pass both answers on."""
    has_unique_id: bool = False
    """No other event has its `id`, so a copy is known however late it comes."""
    may_drop_context: bool = False
    """The agent passes the answer's context on only sometimes."""
    is_per_turn: bool = False
    """A start that the agent sends at every turn. Only the first one starts a session."""
    is_from_transcript: bool = False
    """A prompt that the agent did not send. Several events can find it, so `id` must name it."""
    agent: str = ""
    """The name of the agent that sent it."""

    @property
    def is_subagent(self) -> bool:
        return bool(self.subagent)


class Answer(NamedTuple):
    context: str = ""
    """Text for the model."""
    notice: str = ""
    """Text for the user."""
    block_reason: str = ""
    """Why the tool call is denied, or why the agent may not stop."""


class ContextUsage(NamedTuple):
    """How full the model's context is, in tokens."""

    used: int
    window: int | None
    compacts_silently: bool = False
    """The agent compacts the context without sending an event."""


def event_kinds(subscriptions: Iterable[Subscription]) -> dict[str, EventKind]:
    return {subscription.event: subscription.kind for subscription in subscriptions}


def read_event(payload: Json, subscriptions: Iterable[Subscription]) -> HookEvent | None:
    name = get_text(payload, "hook_event_name")
    if not (kind := event_kinds(subscriptions).get(name)):
        return None
    cwd = os.path.abspath(get_text(payload, "cwd"))
    return HookEvent(
        "compacted" if kind == "start" and payload.get("source") == "compact" else kind,
        name,
        get_text(payload, "session_id"),
        cwd,
        id=get_text(payload, "tool_use_id", "timestamp", "prompt_id", "turn_id", "source"),
        text=get_text(payload, "prompt"),
        tool=read_tool_call(get_text(payload, "tool_name"), payload.get("tool_input"), cwd),
        is_forced=bool(payload.get("stop_hook_active")),
        subagent=str(payload.get("agent_id") or ""),
    )


def write_answer(event: HookEvent, answer: Answer) -> Json:
    """Write only the keys that are needed, as Codex drops an answer with an unexpected one."""
    name = {"hookEventName": event.name}
    if answer.block_reason and event.kind == "stop":
        return {"decision": "block", "reason": answer.block_reason}
    if answer.block_reason:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.block_reason}
        return {"hookSpecificOutput": name | denial}
    reply: Json = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.context:
        reply["hookSpecificOutput"] = name | {"additionalContext": answer.context}
    return reply


def with_exit_code(event: HookEvent, payload: Json) -> HookEvent | None:
    """The event with its tool's outcome, if the response has an exit code. Some shells add one."""
    response = payload.get("tool_response")
    code = get_int(response, "exit_code")
    if code is None or not isinstance(response, dict):
        return None
    streams = (response.get(stream) for stream in ("stdout", "stderr", "output"))
    output = "\n".join(text for text in streams if isinstance(text, str))
    return event._replace(failed=code != 0, text=output)


def transcript_entries(payload: Json, containing: str) -> Iterator[Json]:
    """The transcript's latest entries with a text, newest first. Their format is undocumented."""
    path = get_text(payload, "transcript_path")
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    for line in (line for line in reversed(lines) if containing.encode() in line):
        try:
            yield json.loads(line)
        except ValueError:  # The first line may be cut, and the last half written.
            continue


def get_int(entry: object, *keys: str) -> int | None:
    """The integer under this path of keys, if there is one."""
    for key in keys:
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry if isinstance(entry, int) else None
