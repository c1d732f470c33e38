"""GitHub Copilot CLI: its hooks, its project settings, and headless runs."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wfm.agents import hooks
from wfm.agents.base import Agent, ErrorKind, Usage
from wfm.agents.hooks import BRIEFING_SECONDS, Answer, HookEvent, Subscription, get_int
from wfm.agents.stream import WRITE_COMMANDS, StreamSession, with_subcommands
from wfm.agents.tool_calls import Json, get_text

if TYPE_CHECKING:
    from pathlib import Path

    from wfm.agents.settings import Setup

# Under these names its events have Claude Code's form. Under its own, they do not name the event.
_SUBSCRIPTIONS = (
    Subscription("SessionStart", "start", BRIEFING_SECONDS),
    Subscription("UserPromptSubmit", "prompt", BRIEFING_SECONDS),
    Subscription("PreToolUse", "before"),
    Subscription("PostToolUse", "after", BRIEFING_SECONDS),
    Subscription("PreCompact", "compacted"),
    Subscription("Stop", "stop"),
    Subscription("SessionEnd", "end"),
)
# In its terminal interface, hooks get a skill's text in place of the command that was typed.
_EXPANDED_COMMAND = (
    r'(?s)[^\n]*"/workflow"[^\n]*\s+<skill-context name="workflow">'
    r".*?(?:\nARGUMENTS: (.*))?\n</skill-context>\s*"
)
_EXIT_CODE = r"\n?<[^<>\n]*exit code (\d+)>\s*\Z"

_READ_TOOLS = ["bash", "read_bash", "stop_bash", "view", "grep", "rg", "glob"]
_EDIT_TOOLS = ["create", "edit", "str_replace_editor", "apply_patch"]
_WEB_TOOLS = ["web_fetch", "web_search"]
_VARIABLES = r"""(?:\w+=(?:'[^']*'|"[^"]*"|\S)*\s+)*"""
# `git -C web diff` gets no rule, as one for `git` would allow every subcommand.
_PROGRAM = _VARIABLES + r"((?:git|gh) [a-z][\w-]*|(?!(?:git|gh)(?:\s|$))[^\s(),=]+)(?:\s|$)"
_ERROR_KINDS: dict[str, ErrorKind] = {
    "authentication": "login",
    "authorization": "login",
    "quota": "rate_limit",
    "rate_limit": "rate_limit",
}
_USAGE_FILE = "usage.json"


def _read_event(payload: Json) -> HookEvent | None:
    match payload:  # Several of its tools come under this one name.
        case {"tool_name": "Edit", "tool_input": str()}:
            payload = payload | {"tool_name": "apply_patch"}
        case {"tool_name": "Edit", "tool_input": {"command": "view"}}:
            payload = payload | {"tool_name": "Read"}
    if not (event := hooks.read_event(payload, _SUBSCRIPTIONS)):
        return None
    if expanded := re.fullmatch(_EXPANDED_COMMAND, event.text):
        event = event._replace(text=f"/workflow {expanded[1] or ''}")
    if isinstance(result := payload.get("tool_result"), dict):
        output = get_text(result, "text_result_for_llm")
        if ended := re.search(_EXIT_CODE, output):
            event = event._replace(text=output[: ended.start()], failed=ended[1] != "0")
        elif event.tool.scripts:  # The command may still be running.
            event = event._replace(text=output, failed=None)
    return event._replace(
        session=get_text(payload, "parent_agent_id") or event.session,
        accepts_context=event.kind != "compacted",
        is_sent_twice=True,
        # It is the time. The hooks of a start and of its prompt run at once, in any order.
        has_unique_id=bool(event.id),
    )


def _write_answer(event: HookEvent, answer: Answer) -> Json:
    """It reads a denial as Claude Code does, but context only at the top level."""
    if answer.block_reason:
        return hooks.write_answer(event, answer)
    return {"additionalContext": answer.context} if answer.context else {}


def _setup(root: "Path") -> "Setup":
    from wfm.agents import settings

    # Under `command`, PowerShell would get it too, and its failure would deny every tool.
    handler = {"type": "command", "bash": settings.hook_command(AGENT.name)}
    entries = {each.event: [handler | {"timeoutSec": each.timeout}] for each in _SUBSCRIPTIONS}
    parts = [
        settings.JsonHooks(
            ".github/hooks/wfm.json",
            entries=entries,
            required={"version": 1},
            off_switch=(("disableAllHooks",), True),
        ),
        settings.JsonServer(".mcp.json"),
        settings.skill_file(),
        settings.command_file(".github/skills/workflow/SKILL.md", "skill-command.md"),
    ]
    by_hand = [
        "Start Copilot CLI again, and trust the folder. With -p, pass --trust-folder.",
        "Allow wfm's MCP tools when it asks.",
    ]
    return settings.Setup("/workflow", parts, by_hand, [settings.instructions_block(AGENT.name)])


class _Session(StreamSession):
    login_hint = "run `copilot login`, or set COPILOT_GITHUB_TOKEN"

    def arguments(self) -> list[str]:
        request = self.request
        writes = request.access == "write"
        # Its rules name a program, or a subcommand of git or gh, and cannot hold other arguments.
        commands = with_subcommands([*request.commands, *WRITE_COMMANDS * writes])
        programs = (found[1] for command in commands if (found := re.match(_PROGRAM, command)))
        allowed = [*(f"shell({program}:*)" for program in programs), *["url"] * request.web]
        tools = _READ_TOOLS + _EDIT_TOOLS * writes + _WEB_TOOLS * request.web
        return [
            "--output-format=json",
            f"--usage-output-file={self.scratch / _USAGE_FILE}",
            f"--available-tools={','.join(tools)}",
            "--allow-tool=write" if writes else "--deny-tool=write",
            *(f"--allow-tool={rule}" for rule in dict.fromkeys(allowed)),
            "--disallow-temp-dir",
            "--disable-builtin-mcps",
            "--no-ask-user",
            *([f"--model={request.model}"] if request.model else []),
        ]

    def environment(self) -> Mapping[str, str]:
        # A run's work tree is new, so it is not trusted. --trust-folder would start servers too.
        return {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true", "COPILOT_ALLOW_ALL": "false"}

    def read_event(self, event: Any) -> None:
        match event:
            case {"type": "assistant.message", "data": {"content": str(text)}}:
                self.count_turn()
                self.answer, self.error = text, None
            case {"type": "tool.execution_start", "data": {"toolName": str(tool)} as call}:
                self.enforce_turn_limit()
                given = call.get("arguments")
                self.report_tool_call(tool, given if isinstance(given, dict) else {})
            case {"type": "tool.execution_complete", "data": {"error": {"code": "denied"}}}:
                self.report("not allowed: that use of a tool")
            case {"type": "session.error", "data": {"message": str(message)} as error}:
                self.error = self.make_error(message, _ERROR_KINDS.get(error.get("errorType")))
            case {"type": "result", "exitCode": 0}:
                self.finished = True

    def final_usage(self) -> Usage:
        from wfm.files import load_state

        if models := load_state(self.scratch / _USAGE_FILE).get("modelMetrics"):
            read, written = (
                sum(get_int(model, "usage", key) or 0 for model in models.values())
                for key in ("inputTokens", "outputTokens")
            )
            return self.usage._replace(input_tokens=read, output_tokens=written)
        return self.usage


AGENT = Agent(
    name="copilot",
    program="copilot",
    subscriptions=_SUBSCRIPTIONS,
    read_event=_read_event,
    write_answer=_write_answer,
    setup=_setup,
    hook_variable="COPILOT_PROJECT_DIR",  # It also runs the hooks in Claude Code's settings.
    mcp_client="github-copilot-developer",
    instruction_files=(
        "/.github/copilot-instructions.md",
        "/AGENTS.md",
        "/CLAUDE.md",
        "/GEMINI.md",
    ),
    session=_Session,
    install="npm install -g @github/copilot",
)
