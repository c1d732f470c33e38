"""Cline. Its editor extension and its command line name the same events differently."""

# pathlib is slow to import.
# ruff: noqa: PTH100

import os
import re

from wfm.agents import hooks
from wfm.agents.hooks import Answer, Event, Host, Json, Kind, Usage, first

# Neither can refuse a stop, so the end of a task is only the end of a session.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("TaskStart", "TaskResume", "agent_start", "agent_resume"), "start"),
    **dict.fromkeys(("UserPromptSubmit", "prompt_submit"), "prompt"),
    **dict.fromkeys(("PreToolUse", "tool_call"), "before"),
    **dict.fromkeys(("PostToolUse", "tool_result"), "after"),
    **dict.fromkeys(("PreCompact", "pre_compact"), "compacted"),
    **dict.fromkeys(("TaskComplete", "agent_end", "SessionShutdown", "session_shutdown"), "end"),
}
_HEARD = ("PostToolUse", "tool_result")
# Since version 4 the extension drops the context that these give, as the command line does.
_ONCE_HEARD = ("TaskStart", "TaskResume", "UserPromptSubmit")
_WRAPPED = r"(?s)\A\s*<(task|user_message|feedback|user_input)\b[^>]*>(.*?)</\1>"


def read_cline_event(payload: Json) -> Event | None:
    if not (kind := _KINDS.get(name := first(payload, "hookName"))):
        return None
    cwd = os.path.abspath((payload.get("workspaceRoots") or ["."])[0])
    call = payload.get("preToolUse") or payload.get("postToolUse") or {}
    prompt = first(payload.get("userPromptSubmit") or {}, "prompt")
    is_old = first(payload, "clineVersion").partition(".")[0] in ("", "3")
    return Event(
        kind,
        name,
        first(payload, "taskId"),
        cwd,
        id=first(payload, "timestamp"),
        text=first(call, "result") or re.sub(_WRAPPED, r"\2", prompt),
        tool=hooks.read_tool_call(first(call, "toolName"), call.get("parameters"), cwd),
        # A command that exits with an error is still a successful call of the tool.
        failed=True if call.get("success") is False else None,
        is_heard=name in _HEARD or (is_old and name in _ONCE_HEARD),
        is_subagent=bool(payload.get("parent_agent_id")),
    )


def write_cline_answer(event: Event, answer: Answer) -> Json:
    return {
        "cancel": bool(answer.refusal),
        "contextModification": answer.context,
        "errorMessage": answer.refusal,
    }


def read_cline_usage(payload: Json) -> Usage | None:
    return None


CLINE_HOST = Host(read_cline_event, write_cline_answer, read_cline_usage)
