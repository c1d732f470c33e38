"""Cursor: its hooks and its project settings."""

import os
from typing import TYPE_CHECKING

from wfm.agents.base import Agent
from wfm.agents.hooks import (
    BRIEFING_SECONDS,
    Answer,
    EventKind,
    HookEvent,
    Subscription,
    event_kinds,
)
from wfm.agents.tool_calls import Json, decode_nested, get_text, read_tool_call

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

_SUBSCRIPTIONS = (
    Subscription("sessionStart", "start", BRIEFING_SECONDS),
    Subscription("beforeSubmitPrompt", "prompt", BRIEFING_SECONDS),
    Subscription("preToolUse", "before"),
    Subscription("postToolUse", "after", BRIEFING_SECONDS),
    Subscription("postToolUseFailure", "after", matcher="Shell"),
    Subscription("preCompact", "compacted"),
    Subscription("stop", "stop"),
    Subscription("sessionEnd", "end"),
)
_EVENT_KINDS: dict[str, EventKind] = {
    **event_kinds(_SUBSCRIPTIONS),
    "beforeShellExecution": "before",
}
_ACCEPT_CONTEXT = ("sessionStart", "postToolUse")
"""The events for which `additional_context` is documented."""


def _read_event(payload: Json) -> HookEvent | None:
    if not (kind := _EVENT_KINDS.get(name := get_text(payload, "hook_event_name"))):
        return None
    cwd = os.path.abspath(get_text(payload, "cwd") or (payload.get("workspace_roots") or ["."])[0])
    tool, arguments = get_text(payload, "tool_name"), payload.get("tool_input")
    if name == "beforeShellExecution":
        tool, arguments = "Shell", {"command": payload.get("command")}
    output = decode_nested(payload.get("tool_output"))
    result = output if isinstance(output, dict) else {"stdout": output}
    streams = get_text(result, "stdout", "output"), get_text(result, "stderr")
    failure = payload.get("failure_type", "error") if name == "postToolUseFailure" else None
    is_error = failure == "error" and not payload.get("is_interrupt")
    return HookEvent(
        kind,
        name,
        get_text(payload, "conversation_id", "session_id"),
        cwd,
        id=get_text(payload, "tool_use_id", "generation_id"),
        text=get_text(payload, "prompt", "error_message") or "\n".join(filter(None, streams)),
        tool=read_tool_call(tool, arguments, cwd),
        failed=is_error or bool(result.get("exitCode")),
        is_forced=bool(payload.get("loop_count")) or payload.get("status") in ("aborted", "error"),
        accepts_context=name in _ACCEPT_CONTEXT,
        is_sent_twice=True,
        may_drop_context=kind == "start",  # The editor does not wait for this hook.
    )


def _write_answer(event: HookEvent, answer: Answer) -> Json:
    if answer.block_reason and event.kind == "stop":
        return {"followup_message": answer.block_reason}
    if reason := answer.block_reason:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    if event.kind == "prompt":
        return {"continue": True}
    # An allowed tool gets no answer: "allow" might keep Cursor from asking the user.
    return {"additional_context": answer.context} if answer.context else {}


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    command = settings.hook_command(AGENT.name)
    entries = {
        each.event: [{"command": command, "timeout": each.timeout, **settings.matcher_field(each)}]
        for each in _SUBSCRIPTIONS
    }
    parts = [
        settings.JsonHooks(
            ".cursor/hooks.json", entries=entries, required={"version": 1}, allows_comments=True
        ),
        settings.JsonServer(".cursor/mcp.json", allows_comments=True),
        settings.skill_file(),
        settings.command_file(".cursor/skills/workflow/SKILL.md", "skill-command.md"),
    ]
    by_hand = ["Trust the workspace.", 'Turn on the MCP server "wfm" in Cursor\'s settings.']
    return settings.Setup("/workflow", parts, by_hand)


AGENT = Agent(
    name="cursor",
    program="cursor-agent",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=_write_answer,
    setup=_setup,
    mcp_client="cursor-vscode",
    instruction_files=("AGENTS.md", "/CLAUDE.md", "/.cursorrules", "/.cursor/rules/**/*.mdc"),
    event_marker="cursor_version",  # It also runs the hooks in Claude Code's settings.
)
