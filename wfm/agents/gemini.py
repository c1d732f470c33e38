"""Gemini CLI, in its headless mode."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from wfm import user_dirs
from wfm.agents import headless
from wfm.agents.base import AgentError
from wfm.agents.headless import Session, StreamingAgent, with_pieces
from wfm.process import Completed

_MAX_PROMPT_BYTES = 8 * 2**20
_EXIT_LOGIN = 41
_EDITING = ["write_file", "replace"]
# It has no tool of its own to see a diff, or to delete a file.
_LOOKING = ["git status", "git diff", "git log", "git show"]
_MOVING = ["git rm", "git mv"]
# Headless, leaving plan mode switches to the mode that allows everything.
_NEVER = ["enter_plan_mode", "exit_plan_mode", "web_fetch", "google_web_search", "invoke_agent"]


class _Gemini(Session):
    name = "gemini"
    _in_turn = False
    _last_error = ""

    def arguments(self) -> list[str]:
        request = self.request
        named = request.env.get("GEMINI_CLI_HOME") or os.environ.get("GEMINI_CLI_HOME")
        home = named or user_dirs.home()
        return [
            "--output-format=stream-json",
            f"--approval-mode={'auto_edit' if request.access == 'write' else 'default'}",
            "--skip-trust",  # A run's worktree is new, so nobody has trusted it yet.
            "--allowed-mcp-server-names=none",
            f"--policy={self._policy()}",
            # The flag replaces the user's own policies, unless they are named too.
            f"--policy={Path(home, '.gemini/policies')}",
            *([f"--model={request.model}"] if request.model else []),
        ]

    def _policy(self) -> Path:
        writes = self.request.access == "write"
        shell = {"toolName": "run_shell_command"}
        deny = {"decision": "deny", "priority": 999}
        rules = [
            {"toolName": _NEVER + ([] if writes else _EDITING), **deny},
            {**shell, "commandRegex": "git (diff|log|show) .*--output", **deny},
        ]
        for command in with_pieces([*self.request.commands, *_LOOKING, *_MOVING * writes]):
            redirects = bool(re.search("[<>]", command))
            # As low as can be, so that the user's own rules win.
            allow = {"decision": "allow", "priority": int(redirects), "allowRedirection": redirects}
            prefix = re.split(r" +\d?&?[<>]", command)[0]
            rules.append({**shell, "commandPrefix": prefix, **allow})
        file = self.scratch / "policy.toml"
        file.write_text(tomlkit.dumps({"rule": rules}), encoding="utf-8")
        return file

    def prompt(self) -> str:
        text = super().prompt()
        if len(text.encode(errors="replace")) > _MAX_PROMPT_BYTES:
            message = "the prompt is over 8 MiB, and gemini would drop the rest of it"
            raise AgentError("crash", message, "give it a smaller piece of work")
        return text

    def read(self, event: Any) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self._model_speaks()
                self.answer += text
            case {"type": "tool_use", "tool_name": str(tool)}:
                self._model_speaks()
                self.enforce_turns()
                self.tell_call(tool, event.get("parameters") or {})
            case {"type": "tool_result"}:
                self._in_turn, self.answer = False, ""
                match event:
                    case {"error": {"type": "policy_violation" | "tool_not_registered"}}:
                        self.tell("not allowed: that use of a tool")
            case {"type": "error", "message": str(words)}:
                self._last_error = words
                self.tell(words)
            case {"type": "result"}:
                self._read_result(event)

    def _model_speaks(self) -> None:
        if not self._in_turn:
            self._in_turn = True
            self.count_turn()

    def _read_result(self, result: dict[str, Any]) -> None:
        match result.get("stats"):
            case {"input_tokens": int(given), "total_tokens": int(total)}:
                # Its `output_tokens` leaves out the thinking, which is paid for alike.
                self.usage = replace(self.usage, input_tokens=given, output_tokens=total - given)
        match result:
            case {"error": {"type": "FatalTurnLimitedError"}}:
                self.failure = self.out_of_turns()
            case {"error": {"message": str(words)}}:
                self.failure = headless.failure(self.name, words)
            # It reports success after a loop, and after a prompt too long to send.
            case {"status": "success"} if self.answer or (
                self.usage.turns and not self._last_error
            ):
                self.finished = True
            case _:
                words = self._last_error or "the model gave no answer"
                self.failure = headless.failure(self.name, words)

    def read_stderr(self, line: str) -> None:
        """Its retries show only here."""
        if failed := re.match(
            r"Attempt \d+ failed:? (?:with )?(.*?)\.* (?:Retrying|Max att)", line
        ):
            wait = re.search(r"Retrying after (\d+)", line)
            self.retrying(failed[1], int(wait[1]) / 1000 if wait else 0)

    def ended_early(self, done: Completed) -> AgentError:
        if done.exit_code == _EXIT_LOGIN:
            detail = headless.error_detail(done.stderr)
            return headless.failure(self.name, "it has no way to sign in", detail, "login")
        return super().ended_early(done)


GEMINI_AGENT = StreamingAgent(_Gemini)
