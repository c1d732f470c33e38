"""Cursor."""

# pathlib is slow to import.
# ruff: noqa: PTH100

import os

from wfm.agents import hooks
from wfm.agents.hooks import Answer, Event, Host, Json, Kind, Usage, first

_KINDS: dict[str, Kind] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "beforeShellExecution": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "preCompact": "compacted",
    "stop": "stop",
    "sessionEnd": "end",
}
_HEARD = ("sessionStart", "postToolUse")
"""The events for which `additional_context` is documented."""


def read_cursor_event(payload: Json) -> Event | None:
    if not (kind := _KINDS.get(name := first(payload, "hook_event_name"))):
        return None
    cwd = os.path.abspath(first(payload, "cwd") or (payload.get("workspace_roots") or ["."])[0])
    tool, given = first(payload, "tool_name"), payload.get("tool_input")
    if name == "beforeShellExecution":
        tool, given = "Shell", {"command": payload.get("command")}
    output = hooks.unpacked(payload.get("tool_output"))
    result = output if isinstance(output, dict) else {"stdout": output}
    printed = "\n".join(filter(None, (first(result, "stdout", "output"), first(result, "stderr"))))
    failure = payload.get("failure_type", "error") if name == "postToolUseFailure" else None
    is_error = failure == "error" and not payload.get("is_interrupt")
    return Event(
        kind,
        name,
        first(payload, "conversation_id", "session_id"),
        cwd,
        id=first(payload, "tool_use_id", "generation_id"),
        text=first(payload, "prompt", "error_message") or printed,
        tool=hooks.read_tool_call(tool, given, cwd),
        failed=is_error or bool(result.get("exitCode")),
        is_forced=bool(payload.get("loop_count")) or payload.get("status") in ("aborted", "error"),
        is_heard=name in _HEARD,
        is_doubled=True,
    )


def write_cursor_answer(event: Event, answer: Answer) -> Json:
    if answer.refusal and event.kind == "stop":
        return {"followup_message": answer.refusal}
    if why := answer.refusal:
        return {"permission": "deny", "user_message": why, "agent_message": why}
    if event.kind == "prompt":
        return {"continue": True}
    return {"additional_context": answer.context} if answer.context else {}


def read_cursor_usage(payload: Json) -> Usage | None:
    return None


CURSOR_HOST = Host(read_cursor_event, write_cursor_answer, read_cursor_usage)
