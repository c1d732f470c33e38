"""Codex: its hooks, its project settings, and headless runs through `codex exec`."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wfm.agents import hooks
from wfm.agents.base import Agent
from wfm.agents.hooks import BRIEFING_SECONDS, ContextUsage, HookEvent, Subscription, get_int
from wfm.agents.stream import StreamSession
from wfm.agents.tool_calls import Json, get_text

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

_SUBSCRIPTIONS = (
    Subscription("SessionStart", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("Stop", "stop"),
    Subscription("SessionEnd", "end", timeout=3),  # The most that Codex allows.
)
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")


def _read_event(payload: Json) -> HookEvent | None:
    event = hooks.read_event(payload, _SUBSCRIPTIONS)
    if not event or event.kind != "after":
        return event
    if complete := hooks.with_exit_code(event, payload):
        return complete
    # The event lacks a command's exit code, which the transcript may have by now.
    entries = hooks.transcript_entries(payload, event.id) if event.id else ()
    codes = (get_int(entry, "payload", "item", "exit_code") for entry in entries)
    failed = next((code != 0 for code in codes if code is not None), None)
    return event._replace(text=get_text(payload, "tool_response"), failed=failed)


def _read_context_usage(payload: Json) -> ContextUsage | None:
    for entry in hooks.transcript_entries(payload, '"token_count"'):
        if used := get_int(entry, "payload", "info", "last_token_usage", "total_tokens"):
            return ContextUsage(used, get_int(entry, "payload", "info", "model_context_window"))
    return None


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    server = {
        "default_tools_approval_mode": "approve",  # Otherwise `codex exec` cancels each call.
        "tool_timeout_sec": settings.MCP_TOOL_SECONDS,
    }
    parts = [
        settings.JsonHooks(".codex/hooks.json", entries=settings.hook_groups(AGENT)),
        settings.TomlServer(".codex/config.toml", defaults=server, prompting_tools=("implement",)),
        settings.skill_file(),
        # Not under .agents, where Gemini would find a second /workflow.
        settings.command_file(".codex/skills/workflow/SKILL.md", "skill-command.md"),
        settings.command_file(".codex/skills/workflow/agents/openai.yaml", "codex-policy.yaml"),
    ]
    by_hand = [
        "Start Codex again, and trust the project. wfm's MCP tools then run without asking, and "
        "run the project's checks outside the sandbox. Only `implement` asks.",
        "Trust each of wfm's hooks in /hooks. Until then Codex skips them.",
    ]
    return settings.Setup("$workflow", parts, by_hand)


class _Session(StreamSession):
    """Codex's sandbox sets what it may do. It takes no list of allowed commands."""

    login_hint = "run `codex login`, or set the key of your model provider"

    def arguments(self) -> list[str]:
        config = [
            'approval_policy="never"',
            # The model's provider does the searching, so the sandbox still has no network.
            'web_search="live"' if self.request.web else 'web_search="disabled"',
            # wfm submits the answer itself. A server without a command is an error, even if off.
            'mcp_servers.wfm.command="wfm"',
            "mcp_servers.wfm.enabled=false",
        ]
        flags = ["exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        if self.request.access == "write":
            flags.append("--sandbox=workspace-write")
            config.append("sandbox_workspace_write.exclude_slash_tmp=true")
        elif self.request.commands:
            # The read-only sandbox has no temporary directory, without which pytest cannot start.
            scratch = json.dumps(str(self.scratch), ensure_ascii=False)
            config.append(f'permissions.wfm.filesystem={{":root"="read",{scratch}="write"}}')
            config.append('default_permissions="wfm"')
        else:
            flags.append("--sandbox=read-only")
        if self.request.model:
            flags.append(f"--model={self.request.model}")
        return [*flags, *(f"--config={setting}" for setting in config), "-"]

    def environment(self) -> Mapping[str, str]:
        return {"TMPDIR": str(self.scratch)}

    def read_event(self, event: Any) -> None:
        match event:
            case {"type": "item.started", "item": {"type": str(kind)}} if kind in _TOOLS:
                # The stream does not show where one answer of the model ends.
                self.count_turn()
                self.enforce_turn_limit()
                self.answer = ""
                self._report_item(event["item"])
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer, self.retried_error = text, None
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                self.note_retry(re.sub(r"^Reconnecting[^(]*\((.*)\)$", r"\1", message))
            case {"type": "error", "message": str(message)}:
                self.error = self.make_error(message)  # The turn may not even have begun.
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.error = self.make_error(message)
            case {"type": "turn.completed", "usage": dict(usage)}:
                self.count_turn()
                self.usage = self.usage._replace(
                    input_tokens=usage.get("input_tokens"), output_tokens=usage.get("output_tokens")
                )
                self.finished, self.error = True, None

    def _report_item(self, item: Json) -> None:
        match item:
            case {"command": str(command)}:
                self.report(f"$ {_without_shell(command)}")
            case {"changes": list(changes)}:
                self.report("edit " + ", ".join(str(change.get("path")) for change in changes))
            case _:
                self.report_tool_call(item.get("tool") or item["type"], item)


def _without_shell(command: str) -> str:
    """`ls` for `/bin/bash -lc ls`."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command


AGENT = Agent(
    name="codex",
    program="codex",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=hooks.write_answer,
    read_context_usage=_read_context_usage,
    setup=_setup,
    mcp_client="codex-mcp-client",
    instruction_files=("/AGENTS.md", "/AGENTS.override.md"),
    instruction_bytes=32 * 1024,
    session=_Session,
    install="npm install -g @openai/codex",
    artifacts=("/.codex",),
)
