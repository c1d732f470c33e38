"""Claude Code: its hooks, its project settings, and headless runs through `claude --print`."""

import json
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wfm.agents import hooks
from wfm.agents.base import Agent, ErrorKind
from wfm.agents.hooks import BRIEFING_SECONDS, ContextUsage, HookEvent, Subscription, get_int
from wfm.agents.stream import StreamSession, classify_error, with_subcommands
from wfm.agents.tool_calls import Json, get_text

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

_SUBSCRIPTIONS = (
    Subscription("SessionStart", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("PostToolUseFailure", "after", matcher="Bash"),
    Subscription("Stop", "stop"),
    Subscription("SessionEnd", "end"),
)
_READ_TOOLS = ["Bash", "Read", "Glob", "Grep"]
_EDIT_TOOLS = ["Edit", "Write", "NotebookEdit"]
_WEB_TOOLS = ["WebSearch", "WebFetch"]
# `input_tokens` alone leaves out cached tokens.
_INPUT_KEYS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_INPUT_KEYS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_PERSONS_SOURCES = ("user", "sdk")
"""A prompt from any other source is a timer's, a notification or another session's message."""
_ERROR_KINDS: dict[str, ErrorKind] = {
    "authentication_failed": "login",
    "cloud_credential_error": "login",
    "oauth_org_not_allowed": "login",
    "verification_required": "login",
    "billing_error": "rate_limit",
    "overloaded": "rate_limit",
    "rate_limit": "rate_limit",
}


def _read_event(payload: Json) -> HookEvent | None:
    event = hooks.read_event(payload, _SUBSCRIPTIONS)
    if event and event.kind == "prompt" and payload.get("source", "user") not in _PERSONS_SOURCES:
        return event._replace(text="")
    if event and event.name == "PostToolUseFailure" and not payload.get("is_interrupt"):
        return event._replace(failed=True, text=get_text(payload, "error"))
    return event and (hooks.with_exit_code(event, payload) or event)


def _read_context_usage(payload: Json) -> ContextUsage:
    window = get_int(payload, "context_window", "context_window_size")  # Only in tool events.
    for entry in hooks.transcript_entries(payload, '"usage"'):
        used = sum(get_int(entry, "message", "usage", key) or 0 for key in _INPUT_KEYS)
        if used and not entry.get("isSidechain"):
            return ContextUsage(used, window)
    return ContextUsage(0, window)


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    parts = [
        settings.JsonHooks(
            ".claude/settings.json",
            entries=settings.hook_groups(AGENT),
            off_switch=(("disableAllHooks",), True),
        ),
        settings.JsonServer(".mcp.json"),
        settings.skill_file(".claude/skills/wfm/SKILL.md"),
        settings.command_file(".claude/commands/workflow.md", "claude-command.md"),
    ]
    by_hand = [
        "Start Claude Code again at the repository's root, and trust the folder.",
        'Accept the MCP server "wfm" when it asks, and allow its tools.',
    ]
    return settings.Setup("/workflow", parts, by_hand)


class _Session(StreamSession):
    login_hint = "run `claude auth login`, or set ANTHROPIC_API_KEY"
    reports_cost = True
    _last_message_id: str | None = None
    _error_kind: ErrorKind | None = None

    def arguments(self) -> list[str]:
        request = self.request
        writes = request.access == "write"
        commands = [re.sub(r"[\\()]", r"\\\g<0>", c) for c in with_subcommands(request.commands)]
        rules = [f"Bash({command}{more})" for command in commands for more in ("", " *")]
        web = _WEB_TOOLS * request.web
        options = {
            "output-format": "stream-json",
            "permission-mode": "acceptEdits" if writes else "dontAsk",
            "tools": ",".join(_READ_TOOLS + _EDIT_TOOLS * writes + web),
            # Not --allowedTools, which splits a rule at its commas.
            "settings": json.dumps({"permissions": {"allow": rules + web}}),
            "model": request.model,
            "max-turns": request.max_turns,
            "max-budget-usd": request.max_cost,
        }
        return [
            "--print",
            "--verbose",
            "--include-partial-messages",  # Only these count the output of a session cut short.
            "--no-session-persistence",
            "--strict-mcp-config",
            *(f"--{name}={value}" for name, value in options.items() if value is not None),
        ]

    def environment(self) -> Mapping[str, str]:
        return {
            # Its own memory would carry context from one role to the next.
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            # It reports the cost only if it gives up by itself, so it should do that before wfm.
            "CLAUDE_CODE_MAX_RETRIES": os.environ.get("CLAUDE_CODE_MAX_RETRIES", "6"),
        }

    def read_event(self, event: Any) -> None:
        match event:
            case {"type": "assistant", "error": str(code)}:
                # An API error in the form of a message. The result repeats it, without the code.
                self._error_kind = _ERROR_KINDS.get(code)
            case {"type": "assistant", "message": {"id": str(id), "content": list(blocks)}}:
                self._read_message(id, blocks)
            case {"event": {"type": "message_start", "message": {"usage": dict(usage)}}}:
                total = (self.usage.input_tokens or 0) + _sum([usage], _INPUT_KEYS)
                self.usage = self.usage._replace(input_tokens=total)
            case {"event": {"type": "message_delta", "usage": {"output_tokens": int(tokens)}}}:
                total = (self.usage.output_tokens or 0) + tokens
                self.usage = self.usage._replace(output_tokens=total)
            case {"subtype": "permission_denied", "tool_name": str(tool)}:
                self.report(f"not allowed: that use of {tool}")
            case {"subtype": "api_retry", "retry_delay_ms": int(delay) | float(delay)}:
                status = f", status {event['error_status']}" if event.get("error_status") else ""
                self.note_retry(f"{event.get('error')}{status}", delay / 1000)
            case {"type": "result"}:
                self._read_usage(event)
                self._read_outcome(event)

    def _read_message(self, id: str, blocks: list[Any]) -> None:
        if id != self._last_message_id:  # Each block of a message is an event of its own.
            self._last_message_id, self._error_kind = id, None
            self.count_turn()
        for block in blocks:
            match block:
                case {"type": "tool_use", "name": str(tool), "input": dict(arguments)}:
                    self.report_tool_call(tool, arguments)

    def _read_usage(self, result: Json) -> None:
        self.usage = self.usage._replace(cost=result.get("total_cost_usd"))
        # Unlike `usage`, this has the side requests that the cost includes.
        if models := list((result.get("modelUsage") or {}).values()):
            self.usage = self.usage._replace(
                input_tokens=_sum(models, _MODEL_INPUT_KEYS),
                output_tokens=_sum(models, ("outputTokens",)),
            )

    def _read_outcome(self, result: Json) -> None:
        match result:
            case {"subtype": "error_max_turns"}:
                self.error = self.turn_limit_error()
            case {"subtype": "error_max_budget_usd"}:
                self.error = self.cost_limit_error()
            # A failure of the API has the subtype "success" too.
            case {"subtype": "success", "is_error": False, "result": str(answer)}:
                self.answer, self.finished = answer, True
            case _:
                errors = "; ".join(map(str, result.get("errors") or ()))
                message = str(result.get("result") or errors or result.get("subtype"))
                kind = classify_error(f"status {result.get('api_error_status')} {message}")
                self.error = self.make_error(message, self._error_kind or kind)


def _sum(tables: list[Json], keys: tuple[str, ...]) -> int:
    return sum(table.get(key) or 0 for table in tables for key in keys)


AGENT = Agent(
    name="claude",
    program="claude",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=hooks.write_answer,
    read_context_usage=_read_context_usage,
    setup=_setup,
    mcp_client="claude-code",
    instruction_files=("CLAUDE.md", "CLAUDE.local.md", "/.claude/rules/**/*.md"),
    expands_imports=True,
    session=_Session,
    install="npm install -g @anthropic-ai/claude-code",
    artifacts=("/.claude/",),
)
