"""Claude Code."""

from wfm.agents import hooks
from wfm.agents.hooks import Event, Host, Json, Kind, Usage, first, number

_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "stop",
    "SessionEnd": "end",
}
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def read_claude_event(payload: Json) -> Event | None:
    event = hooks.read_event(payload, _KINDS)
    if event and event.name == "PostToolUseFailure" and not payload.get("is_interrupt"):
        return event._replace(failed=True, text=first(payload, "error"))
    return event and (hooks.with_outcome(event, payload) or event)


def read_claude_usage(payload: Json) -> Usage | None:
    """Only tool events give the window's size."""
    window = number(payload, "context_window", "context_window_size")
    for entry in hooks.transcript(payload, '"usage"'):
        used = sum(number(entry, "message", "usage", key) or 0 for key in _INPUT)
        if used and not entry.get("isSidechain"):
            return Usage(used, window)
    return Usage(0, window)


CLAUDE_HOST = Host(read_claude_event, hooks.write, read_claude_usage)
