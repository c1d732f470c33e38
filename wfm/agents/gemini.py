"""Gemini CLI: its hooks, its project settings, and headless runs."""

import os
import re
from typing import TYPE_CHECKING, Any

from wfm.agents import hooks
from wfm.agents.base import Agent, AgentError
from wfm.agents.hooks import BRIEFING_SECONDS, Answer, ContextUsage, HookEvent, Subscription
from wfm.agents.stream import (
    READ_COMMANDS,
    WRITE_COMMANDS,
    StreamSession,
    with_subcommands,
    without_redirections,
)
from wfm.agents.tool_calls import Json, get_text

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

_SUBSCRIPTIONS = (
    Subscription("SessionStart", "start", BRIEFING_SECONDS),
    Subscription("BeforeAgent", "prompt", BRIEFING_SECONDS),
    Subscription("BeforeTool", "before"),
    Subscription("AfterTool", "after", BRIEFING_SECONDS),
    Subscription("PreCompress", "compacted", matcher="manual"),
    Subscription("AfterAgent", "stop"),
    Subscription("SessionEnd", "end"),
)
_CONTEXT_WINDOW = 2**20
# Headless, the briefing is put before the user's prompt. A `<` in it is escaped.
_INJECTED_CONTEXT = r"\A(?:\s*<hook_context>[^<]*</hook_context>)+"
_OUTPUT_FRAMING = r"(?m)^</?untrusted_context.*\n?|^Output: |^Process Group PGID: .*\n?"

_MAX_PROMPT_BYTES = 8 * 2**20
_EXIT_LOGIN = 41
_EDIT_TOOLS = ["write_file", "replace"]
# Headless, leaving plan mode switches to the mode that allows everything.
_DENIED_TOOLS = ["enter_plan_mode", "exit_plan_mode", "invoke_agent"]
_WEB_TOOLS = ["web_fetch", "google_web_search"]


def _read_event(payload: Json) -> HookEvent | None:
    if not (event := hooks.read_event(payload, _SUBSCRIPTIONS)):
        return None
    if event.kind == "compacted":
        # With `auto` it comes on every turn, before Gemini decides whether to compress.
        return event._replace(accepts_context=False) if payload.get("trigger") == "manual" else None
    if event.kind == "prompt":
        return event._replace(text=re.sub(_INJECTED_CONTEXT, "", event.text))
    if isinstance(response := payload.get("tool_response"), dict):
        output = re.sub(_OUTPUT_FRAMING, "", get_text(response, "llmContent"))
        failed = bool(response.get("error") or re.search(r"(?m)^Exit Code: [1-9]", output))
        return event._replace(text=output, failed=failed)
    return event


def _write_answer(event: HookEvent, answer: Answer) -> Json:
    if answer.block_reason and event.kind == "before":
        return {"decision": "deny", "reason": answer.block_reason}
    return hooks.write_answer(event, answer)


def _read_context_usage(payload: Json) -> ContextUsage | None:
    for entry in hooks.transcript_entries(payload, '"tokens"'):
        if used := hooks.get_int(entry, "tokens", "input"):
            return ContextUsage(used, _CONTEXT_WINDOW, compacts_silently=True)
    return None


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    file = ".gemini/settings.json"
    parts = [
        settings.JsonHooks(
            file,
            entries=settings.hook_groups(AGENT, units_per_second=1000),
            off_switch=(("hooksConfig", "enabled"), False),
            allows_comments=True,
        ),
        settings.JsonServer(
            file, defaults={"timeout": 1000 * settings.MCP_TOOL_SECONDS}, allows_comments=True
        ),
        settings.skill_file(),
        settings.command_file(".gemini/commands/workflow.toml", "gemini-command.toml"),
    ]
    by_hand = [
        "Start Gemini CLI again at the repository's root, and trust the folder.",
        "Allow wfm's MCP tools and its skill when it asks.",
    ]
    return settings.Setup("/workflow", parts, by_hand)


class _Session(StreamSession):
    login_hint = (
        "set GEMINI_API_KEY; signing in with `gemini` works only for an organisation's account"
    )
    _is_in_turn = False
    _last_error = ""

    def arguments(self) -> list[str]:
        from wfm import user_dirs

        request = self.request
        home = request.env.get("GEMINI_CLI_HOME") or os.environ.get("GEMINI_CLI_HOME")
        return [
            "--output-format=stream-json",
            f"--approval-mode={'auto_edit' if request.access == 'write' else 'default'}",
            "--skip-trust",  # A run's work tree is new, so nobody has trusted it yet.
            "--allowed-mcp-server-names=none",
            f"--policy={self._write_policy()}",
            # The flag replaces the user's own policies, unless they are named too.
            f"--policy={os.path.join(home or user_dirs.home(), '.gemini/policies')}",
            *([f"--model={request.model}"] if request.model else []),
        ]

    def prompt(self) -> str:
        text = super().prompt()
        if len(text.encode(errors="replace")) > _MAX_PROMPT_BYTES:
            message = "the prompt is over 8 MiB, and gemini would drop the rest of it"
            raise AgentError("crash", message, "give it a smaller piece of work")
        return text

    def read_event(self, event: Any) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self._begin_turn()
                self.answer += text
            case {"type": "tool_use", "tool_name": str(tool)}:
                self._begin_turn()
                self.enforce_turn_limit()
                self.report_tool_call(tool, event.get("parameters") or {})
            case {"type": "tool_result"}:
                self._is_in_turn, self.answer = False, ""
                match event:
                    case {"error": {"type": "policy_violation" | "tool_not_registered"}}:
                        self.report("not allowed: that use of a tool")
            case {"type": "error", "message": str(message)}:
                self._last_error = message
                self.report(message)
            case {"type": "result"}:
                self._read_result(event)

    def read_stderr(self, line: str) -> None:
        """Gemini reports its retries only on stderr."""
        retry = r"Attempt \d+ failed:? (?:with )?(.*?)\.* (?:Retrying|Max att)"
        if failed := re.match(retry, line):
            wait = re.search(r"Retrying after (\d+)", line)
            self.note_retry(failed[1], int(wait[1]) / 1000 if wait else 0)

    def early_exit_error(self, exit_code: int | None, stderr: str | None) -> AgentError:
        if exit_code == _EXIT_LOGIN:
            return self.make_error("it has no way to sign in", "login", stderr)
        return super().early_exit_error(exit_code, stderr)

    def _write_policy(self) -> "Path":
        import tomlkit

        writes = self.request.access == "write"
        shell = {"toolName": "run_shell_command"}
        deny = {"decision": "deny", "priority": 999}
        rules = [
            {"toolName": _DENIED_TOOLS + ([] if writes else _EDIT_TOOLS), **deny},
            {**shell, "commandRegex": "git (diff|log|show) .*--output", **deny},
            {
                "toolName": _WEB_TOOLS,
                **({"decision": "allow", "priority": 0} if self.request.web else deny),
            },
        ]
        allowed = [*self.request.commands, *READ_COMMANDS, *WRITE_COMMANDS * writes]
        for command in with_subcommands(allowed):
            redirects = bool(re.search("[<>]", command))
            # The lowest priority that works, so that the user's own rules win.
            allow = {"decision": "allow", "priority": int(redirects), "allowRedirection": redirects}
            prefix = without_redirections(command)
            rules.append({**shell, "commandPrefix": prefix, **allow})
        file = self.scratch / "policy.toml"
        file.write_text(tomlkit.dumps({"rule": rules}), encoding="utf-8")
        return file

    def _begin_turn(self) -> None:
        if not self._is_in_turn:
            self._is_in_turn = True
            self.count_turn()

    def _read_result(self, result: Json) -> None:
        match result.get("stats"):
            case {"input_tokens": int(read), "total_tokens": int(total)}:
                # Its `output_tokens` leaves out the thinking, which costs the same.
                self.usage = self.usage._replace(input_tokens=read, output_tokens=total - read)
        match result:
            case {"error": {"type": "FatalTurnLimitedError"}}:
                self.error = self.turn_limit_error()
            case {"error": {"message": str(message)}}:
                self.error = self.make_error(message)
            # It also reports success after a loop, and after a prompt too long to send.
            case {"status": "success"} if self.answer or (
                self.usage.turns and not self._last_error
            ):
                self.finished = True
            case _:
                self.error = self.make_error(self._last_error or "the model gave no answer")


AGENT = Agent(
    name="gemini",
    program="gemini",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=_write_answer,
    read_context_usage=_read_context_usage,
    setup=_setup,
    mcp_client="gemini-cli-mcp-client",
    instruction_files=("GEMINI.md",),
    expands_imports=True,
    session=_Session,
    install="npm install -g @google/gemini-cli",
    artifacts=("/.gemini/",),
)
