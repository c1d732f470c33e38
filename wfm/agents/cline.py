"""Cline: the hooks and project settings of its editor extension and of its command line."""

import json
import os
import re
from typing import TYPE_CHECKING

from wfm.agents.base import Agent
from wfm.agents.hooks import (
    BRIEFING_SECONDS,
    UNDER_ACP,
    Answer,
    ContextUsage,
    EventKind,
    HookEvent,
    Subscription,
    event_kinds,
)
from wfm.agents.tool_calls import Json, decode_nested, get_text, read_tool_call
from wfm.paths import USER_RULES_PATH

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Part, Setup

# Each is the name of a hook's file. A task "starts" and "completes" at every turn.
_SUBSCRIPTIONS = (
    Subscription("TaskStart", "start", BRIEFING_SECONDS),
    Subscription("TaskResume", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("PreCompact", "compacted"),
    Subscription("TaskComplete", "stop"),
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
    "agent_end": "stop",
    "session_shutdown": "end",
}
_ACCEPT_CONTEXT = ("PostToolUse", "tool_result")
# Since version 4 the extension drops the context of these, as the command line does.
_ACCEPT_CONTEXT_BEFORE_4 = ("TaskStart", "TaskResume", "UserPromptSubmit")
_PROMPT_TAGS = r"(?s)\A\s*<(task|user_message|feedback|user_input)\b[^>]*>(.*?)</\1>"
_MODE_NOTICE = r"\A\s*<mode_notice>[^<]*</mode_notice>"
_EXPANDED_COMMAND = r'(?s)\A<user_command slash="([^"]*)">.*?</user_command>'
_WORKFLOW_FILE = ".clinerules/workflows/workflow.md"
_SKILL_FILE = ".agents/skills/workflow/SKILL.md"


def _read_event(payload: Json) -> HookEvent | None:
    if not (kind := _event_kind(payload)):
        return None
    name, cwd = payload["hookName"], os.path.abspath((payload.get("workspaceRoots") or ["."])[0])
    call = payload.get("preToolUse") or payload.get("postToolUse") or {}
    prompt = get_text(payload.get("userPromptSubmit") or {}, "prompt")
    # `parameters` loses arguments that are a bare string or list, which Cline's tools accept.
    whole = (payload.get("tool_call") or payload.get("tool_result") or {}).get("input")
    output, failed = _outcome(call)
    parent = payload.get("parent_agent_id") or ""
    is_old = get_text(payload, "clineVersion").partition(".")[0] in ("", "3")
    return HookEvent(
        kind,
        name,
        _session_id(payload) or get_text(payload, "taskId"),
        cwd,
        id=get_text(payload, "timestamp"),
        text=output or (prompt and _as_typed(prompt, cwd)),
        tool=read_tool_call(get_text(call, "toolName"), whole or call.get("parameters"), cwd),
        failed=failed,
        is_forced=kind == "stop",  # Cline cannot block a stop.
        accepts_context=name in _ACCEPT_CONTEXT or (is_old and name in _ACCEPT_CONTEXT_BEFORE_4),
        subagent=str(parent and (payload.get("agent_id") or parent)),
        is_per_turn=kind == "start",
    )


def _event_kind(payload: Json) -> EventKind | None:
    kind = _EVENT_KINDS.get(get_text(payload, "hookName"))
    if kind == "before" and os.environ.get(UNDER_ACP) and not payload.get("parent_agent_id"):
        return None  # The driver refuses the call and lets the turn go on. A hook would end it.
    if kind == "prompt" and os.path.isfile(_session_file(payload, "messages.json")):
        return None  # Often Cline's own reminder. The person's prompts are all in that file.
    if kind in ("stop", "end") and payload.get("parent_agent_id"):
        return None
    if kind in ("stop", "end") and (manifest := _read(_session_file(payload, "json"))):
        # A headless session has one turn. An interactive one "shuts down" when a turn is cancelled.
        return "end" if json.loads(manifest).get("interactive") is False else "stop"
    return kind


def _outcome(call: Json) -> tuple[str, bool | None]:
    """A call's output, and whether it failed. Each command in a call has a result of its own."""
    text = get_text(call, "result")
    parts = decode_nested(text)
    if parts and isinstance(parts, list) and all(_is_result(part) for part in parts):
        failures = [get_text(part, "result", "error") for part in parts if not part["success"]]
        return "\n".join(failures), bool(failures)
    # The extension gives only text, and a command that exits with an error is a successful call.
    return text, True if call.get("success") is False else None


def _is_result(part: object) -> bool:
    return isinstance(part, dict) and {"query", "success"} <= part.keys()


def _as_typed(prompt: str, root: str) -> str:
    """The prompt without Cline's tags, and with the name of wfm's command in place of its text."""
    text = re.sub(_MODE_NOTICE, "", re.sub(_PROMPT_TAGS, r"\2", prompt)).lstrip()
    for path in (_WORKFLOW_FILE, _SKILL_FILE):
        file = _read(f"{root}/{path}").decode(errors="replace")
        body = re.sub(r"(?s)\A---\r?\n.*?\n---", "", file).strip()
        if body and text.startswith(body):
            return f"/workflow{text.removeprefix(body)}"
    return re.sub(_EXPANDED_COMMAND, r"/\1", text)


def _read_unsent_prompt(payload: Json) -> HookEvent | None:
    """The command line sends no event for a person's prompt, but saves it before any tool runs.

    The prompt counts only until a tool has run: by then, an approval could meet another gate.
    """
    name = payload["hookName"]
    if name not in ("tool_call", "agent_end") or payload.get("parent_agent_id"):
        return None
    data = _read(_session_file(payload, "messages.json"))
    if data.rfind(b'"<user_input') <= data.rfind(b'"tool_result"'):  # Spares most calls the parse.
        return None
    for number, message in reversed(list(enumerate(json.loads(data)["messages"]))):
        blocks = message["content"] if message["role"] == "user" else []
        if any(block["type"] == "tool_result" for block in blocks):
            break
        text = "".join(get_text(block, "text") for block in blocks)
        if text.startswith("<user_input") and (event := _read_event(payload)):
            return HookEvent(
                "prompt",
                name,
                event.session,
                event.cwd,
                id=f"{number} {message.get('ts')}",
                text=_as_typed(text, event.cwd),
                accepts_context=False,
                is_from_transcript=True,
            )
    return None


def _read_context_usage(payload: Json) -> ContextUsage | None:
    data = _read(_session_file(payload, "messages.json"))
    last = data[max(data.rfind(b'"inputTokens":'), 0) :]
    found = re.match(rb'"inputTokens": *(\d+)', last)
    return ContextUsage(int(found[1]), None, compacts_silently=True) if found else None


def _session_id(payload: Json) -> str:
    """Only the command line has it. Unlike the task's id, it survives a resume."""
    return get_text(payload.get("sessionContext") or {}, "rootSessionId")


def _session_file(payload: Json, ending: str) -> str:
    """The path of one of the files in which the command line saves a session."""
    home = os.environ.get("CLINE_DIR") or os.path.expanduser("~/.cline")
    data = os.environ.get("CLINE_DATA_DIR") or f"{home}/data"
    sessions = os.environ.get("CLINE_SESSION_DATA_DIR") or f"{data}/sessions"
    return f"{sessions}/{id}/{id}.{ending}" if (id := _session_id(payload)) else ""


def _read(path: str) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return file.read()


def _write_answer(event: HookEvent, answer: Answer) -> Json:
    return {
        "cancel": bool(answer.block_reason),
        "contextModification": answer.context,
        "errorMessage": answer.block_reason,
    }


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    # The extension looks only in .clinerules/.
    in_rules = [
        *_hook_scripts(".clinerules/hooks"),
        settings.command_file(_WORKFLOW_FILE, "plain-command.md"),
    ]
    outside_rules = [
        *_hook_scripts(".cline/hooks"),
        settings.command_file(_SKILL_FILE, "skill-command.md"),
    ]
    server = settings.JsonServer(".cline/mcp.json", defaults={"timeout": settings.MCP_TOOL_SECONDS})
    common = [server, settings.skill_file()]
    by_hand = [
        "In the editor, turn hooks on in Cline's settings.",
        'Copy the server "wfm" from .cline/mcp.json, which Cline does not load, to its MCP '
        "settings. The command line has them in ~/.cline/data/settings/cline_mcp_settings.json.",
    ]
    rules = root / USER_RULES_PATH
    if rules.is_dir() or not os.path.lexists(rules):
        return settings.Setup("/workflow", in_rules + common, by_hand, outside_rules)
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
    read_context_usage=_read_context_usage,
    read_unsent_prompt=_read_unsent_prompt,
    setup=_setup,
    mcp_client="cline",
    instruction_files=(
        "/.clinerules",
        "/.cline/rules",
        "/.cursorrules",
        "/.windsurfrules",
        "/AGENTS.md",
    ),
)
