"""OpenCode: its project settings, and headless runs through `opencode run`.

It has no command hooks. A plugin, `hooks/agents/opencode-plugin.js`, sends the events.
"""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wfm.agents import hooks
from wfm.agents.base import Agent, AgentError, Usage
from wfm.agents.hooks import BRIEFING_SECONDS, ContextUsage, HookEvent, Subscription, get_int
from wfm.agents.stream import (
    READ_COMMANDS,
    WRITE_COMMANDS,
    StreamSession,
    classify_error,
    with_subcommands,
    without_redirections,
)
from wfm.agents.tool_calls import Json

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

_SUBSCRIPTIONS = (
    Subscription("SessionStart", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("PostCompact", "compacted"),
    Subscription("Stop", "stop"),
    Subscription("SessionEnd", "end"),
)
_INSTALLED = (".gitignore", "node_modules/", "package.json", "package-lock.json")
_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# The tools of MCP servers are named SERVER_TOOL. That also matches `external_directory`.
_DENIED = ("*_*", "task", "skill")


def _read_event(payload: Json) -> HookEvent | None:
    if not (event := hooks.read_event(payload, _SUBSCRIPTIONS)):
        return None
    event = hooks.with_exit_code(event, payload) or event
    return event._replace(accepts_context=event.kind != "compacted")


def _read_context_usage(payload: Json) -> ContextUsage:
    return ContextUsage(get_int(payload, "tokens") or 0, get_int(payload, "window"))


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    command = [settings.SERVER["command"], *settings.SERVER["args"]]
    values = {
        "HOOK": settings.hook_command(AGENT.name),
        "SERVER": {
            "type": "local",
            "command": command,
            "timeout": 1000 * settings.MCP_TOOL_SECONDS,
        },
        "SECONDS": {each.event: each.timeout for each in _SUBSCRIPTIONS},
    }
    plugin = settings.template("opencode-plugin.js")
    for name, value in values.items():
        plugin = plugin.replace(f"@{name}@", json.dumps(value))
    parts = [
        settings.GeneratedFile(".opencode/plugins/wfm.js", role="hooks", content=plugin),
        settings.skill_file(),
        settings.command_file(".opencode/commands/workflow.md", "opencode-command.md"),
    ]
    by_hand = [
        "Start OpenCode again. By default it runs wfm's MCP tools unasked, except `implement`."
    ]
    return settings.Setup("/workflow", parts, by_hand, [settings.instructions_block(AGENT.name)])


class _Session(StreamSession):
    login_hint = "run `opencode auth login`, or set the key of your model provider"
    reports_cost = True

    def arguments(self) -> list[str]:
        model = self.request.model
        return [
            "run",
            "--format=json",
            "--agent=wfm",
            # Nobody is there to ask. It allows nothing that wfm or the user's settings deny.
            "--auto",
            "--title=wfm",  # Otherwise it asks the model for one.
            *([f"--model={model}"] if model else []),
        ]

    def environment(self) -> Mapping[str, str]:
        from wfm.readers import blank_json_comments

        given = self.request.env.get(_CONFIG_VARIABLE) or os.environ.get(_CONFIG_VARIABLE)
        ours = {
            "agent": {"mode": "primary", "permission": self._permissions()},
            "mcp": {"enabled": False},
        }
        try:
            config = json.loads(blank_json_comments(given or "{}"))
            config |= {key: config.get(key, {}) | {"wfm": value} for key, value in ours.items()}
        except (ValueError, TypeError, AttributeError):
            message = f"{_CONFIG_VARIABLE} is not a JSON object of settings"
            raise AgentError("crash", message, "repair it, or unset it") from None
        return {_CONFIG_VARIABLE: json.dumps(config)}

    def read_event(self, event: Any) -> None:
        match event:
            case {"type": "step_start"}:
                self.count_turn()
                self.enforce_turn_limit()
                self.answer, self.finished, self.error = "", False, None
            case {"type": "text", "part": {"text": str(text)}}:
                self.answer += text
            case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
                self.report_tool_call(tool, state.get("input") or {})
            case {"type": "step_finish", "part": dict(step)}:
                self._finish_step(step)
            case {"type": "error", "error": {"data": {"message": str(message)} as data}}:
                kind = classify_error(f"status {data.get('statusCode')} {message}")
                if not (self.error and "ref" in data):  # Such an error only points to its log.
                    self.error = self.make_error(message, kind)

    def _permissions(self) -> Json:
        """These follow the user's rules, and the last match wins. So only commands are allowed."""
        request = self.request
        writes = request.access == "write"
        commands = with_subcommands([*request.commands, *READ_COMMANDS, *WRITE_COMMANDS * writes])
        denied = [
            *_DENIED,
            *["edit"] * (not writes),
            *["webfetch", "websearch"] * (not request.web),
        ]
        shell = {"*": "deny"} | {
            f"{without_redirections(command)} *": "allow" for command in commands
        }
        return dict.fromkeys(denied, "deny") | {
            "bash": shell | {"git *--output*": "deny"},
            "read": {"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},  # It would ask.
        }

    def _finish_step(self, step: Json) -> None:
        def tokens(*paths: str) -> int:
            return sum(get_int(step, "tokens", *path.split(".")) or 0 for path in paths)

        before, limit = self.usage, self.request.max_cost
        cost = (before.cost or 0) + (step.get("cost") or 0)
        self.usage = Usage(
            (before.input_tokens or 0) + tokens("input", "cache.read", "cache.write"),
            (before.output_tokens or 0) + tokens("output", "reasoning"),
            cost,
            before.turns,
        )
        self.finished = step.get("reason") in ("stop", "other")
        if limit is not None and cost > limit and not self.finished:
            raise self.cost_limit_error()


AGENT = Agent(
    name="opencode",
    program="opencode",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=hooks.write_answer,
    read_context_usage=_read_context_usage,
    setup=_setup,
    mcp_client="opencode",
    instruction_files=("AGENTS.md",),
    session=_Session,
    install="npm install -g opencode-ai",
    artifacts=("/.opencode/",),
    caches=tuple(f"/.opencode/{name}" for name in _INSTALLED),
)
