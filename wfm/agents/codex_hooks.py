"""Codex."""

from wfm.agents import hooks
from wfm.agents.hooks import Event, Host, Json, Kind, Usage, first, number

_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "Stop": "stop",
    "SessionEnd": "end",
}


def read_codex_event(payload: Json) -> Event | None:
    event = hooks.read_event(payload, _KINDS)
    if not event or event.kind != "after":
        return event
    if stated := hooks.with_outcome(event, payload):
        return stated
    # The event lacks a command's exit code, which the transcript may have by now.
    entries = hooks.transcript(payload, event.id) if event.id else ()
    codes = (number(entry, "payload", "item", "exit_code") for entry in entries)
    failed = next((code != 0 for code in codes if code is not None), None)
    return event._replace(text=first(payload, "tool_response"), failed=failed)


def read_codex_usage(payload: Json) -> Usage | None:
    for entry in hooks.transcript(payload, '"token_count"'):
        if used := number(entry, "payload", "info", "last_token_usage", "total_tokens"):
            return Usage(used, number(entry, "payload", "info", "model_context_window"))
    return None


CODEX_HOST = Host(read_codex_event, hooks.write, read_codex_usage)
