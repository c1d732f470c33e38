"""Cline: the hooks and project settings of its editor extension and of its command line."""

import os
import re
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
from wfm.agents.tool_calls import Json, get_text, read_tool_call
from wfm.paths import USER_RULES_PATH

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Part, Setup

# Each is the name of a hook's file. Cline cannot block a stop, so a task's end only ends a session.
_SUBSCRIPTIONS = (
    Subscription("TaskStart", "start", BRIEFING_SECONDS),
    Subscription("TaskResume", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("PreCompact", "compacted"),
    Subscription("TaskComplete", "end"),
    Subscription("SessionShutdown", "end"),
)
_EVENT_KINDS: dict[str, EventKind] = {
    **event_kinds(_SUBSCRIPTIONS),
    # The command line has other names for the same events.
    "agent_start": "start",
    "agent_resume": "start",
    "prompt_submit": "prompt",
    "tool_call": "before",
    "tool_result": "after",
    "pre_compact": "compacted",
    "agent_end": "end",
    "session_shutdown": "end",
}
_ACCEPT_CONTEXT = ("PostToolUse", "tool_result")
# Since version 4 the extension drops the context of these, as the command line does.
_ACCEPT_CONTEXT_BEFORE_4 = ("TaskStart", "TaskResume", "UserPromptSubmit")
_PROMPT_TAGS = r"(?s)\A\s*<(task|user_message|feedback|user_input)\b[^>]*>(.*?)</\1>"


def _read_event(payload: Json) -> HookEvent | None:
    if not (kind := _EVENT_KINDS.get(name := get_text(payload, "hookName"))):
        return None
    cwd = os.path.abspath((payload.get("workspaceRoots") or ["."])[0])
    call = payload.get("preToolUse") or payload.get("postToolUse") or {}
    prompt = get_text(payload.get("userPromptSubmit") or {}, "prompt")
    parent = payload.get("parent_agent_id") or ""
    is_old = get_text(payload, "clineVersion").partition(".")[0] in ("", "3")
    return HookEvent(
        kind,
        name,
        get_text(payload, "taskId"),
        cwd,
        id=get_text(payload, "timestamp"),
        text=get_text(call, "result") or re.sub(_PROMPT_TAGS, r"\2", prompt),
        tool=read_tool_call(get_text(call, "toolName"), call.get("parameters"), cwd),
        # A command that exits with an error is still a successful call of the tool.
        failed=True if call.get("success") is False else None,
        accepts_context=name in _ACCEPT_CONTEXT or (is_old and name in _ACCEPT_CONTEXT_BEFORE_4),
        subagent=str(parent and (payload.get("agent_id") or parent)),
    )


def _write_answer(event: HookEvent, answer: Answer) -> Json:
    return {
        "cancel": bool(answer.block_reason),
        "contextModification": answer.context,
        "errorMessage": answer.block_reason,
    }


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    # The extension looks only in .clinerules/. Markdown in .cline/ would count as a memory.
    in_rules = [
        *_hook_scripts(".clinerules/hooks"),
        settings.command_file(".clinerules/workflows/workflow.md", "plain-command.md"),
    ]
    outside_rules = [
        *_hook_scripts(".cline/hooks"),
        settings.command_file(".agents/skills/workflow/SKILL.md", "skill-command.md"),
    ]
    common = [settings.JsonServer(".cline/mcp.json"), settings.skill_file()]
    by_hand = [
        "Turn hooks on in Cline's settings.",
        'If Cline lists no MCP server "wfm", copy it from .cline/mcp.json to its own MCP settings.',
    ]
    rules = root / USER_RULES_PATH
    if rules.is_dir() or not os.path.lexists(rules):
        return settings.Setup("/workflow.md", in_rules + common, by_hand, outside_rules)
    by_hand.append(
        "As .clinerules is a file, only Cline's command line finds the hooks. For the editor, "
        "move that file into a folder .clinerules/ and connect again."
    )
    return settings.Setup("/workflow", outside_rules + common, by_hand, in_rules)


def _hook_scripts(folder: str) -> "list[Part]":
    from wfm.agents import settings

    script = settings.template("cline-hook").replace("@HOOK@", settings.hook_command(AGENT.name))
    advice = "have it pass its input to `wfm hook cline`"
    return [
        settings.GeneratedFile(
            f"{folder}/{each.event}", role="hooks", content=script, advice=advice
        )
        for each in _SUBSCRIPTIONS
    ]


AGENT = Agent(
    name="cline",
    program="cline",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=_write_answer,
    setup=_setup,
    instruction_files=("/.clinerules", "/.cursorrules", "/.windsurfrules", "/AGENTS.md"),
)
