"""Claude Code, through `claude --print`."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wfm.agents import headless
from wfm.agents.base import AgentError
from wfm.agents.headless import Session, StreamingAgent, with_pieces

_READING = ["Bash", "Read", "Glob", "Grep"]
_EDITING = ["Edit", "Write", "NotebookEdit"]
# Its `input_tokens` leaves out the cache.
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class _Claude(Session):
    name = "claude"
    reports_cost = True
    _last_message: str | None = None

    def arguments(self) -> list[str]:
        request = self.request
        writes = request.access == "write"
        commands = [re.sub(r"[\\()]", r"\\\g<0>", c) for c in with_pieces(request.commands)]
        rules = [f"Bash({command}{more})" for command in commands for more in ("", " *")]
        options = {
            "output-format": "stream-json",
            "permission-mode": "acceptEdits" if writes else "dontAsk",
            "tools": ",".join(_READING + _EDITING * writes),
            # Not --allowedTools, which splits a rule at its commas.
            "settings": json.dumps({"permissions": {"allow": rules}}),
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
            # Its own memory would carry one role's thoughts to the next.
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            # It reports the cost only if it gives up by itself, so it should do that before wfm.
            "CLAUDE_CODE_MAX_RETRIES": os.environ.get("CLAUDE_CODE_MAX_RETRIES", "6"),
        }

    def read(self, event: Any) -> None:
        match event:
            case {"type": "assistant", "error": str()}:
                pass  # An API error, dressed as a message. The result repeats it.
            case {"type": "assistant", "message": {"id": str(id), "content": list(blocks)}}:
                self._read_message(id, blocks)
            case {"event": {"type": "message_start", "message": {"usage": dict(usage)}}}:
                total = (self.usage.input_tokens or 0) + _sum([usage], _INPUT)
                self.usage = replace(self.usage, input_tokens=total)
            case {"event": {"type": "message_delta", "usage": {"output_tokens": int(tokens)}}}:
                total = (self.usage.output_tokens or 0) + tokens
                self.usage = replace(self.usage, output_tokens=total)
            case {"subtype": "permission_denied", "tool_name": str(tool)}:
                self.tell(f"not allowed: that use of {tool}")
            case {"subtype": "api_retry", "retry_delay_ms": int(delay) | float(delay)}:
                status = f", status {event['error_status']}" if event.get("error_status") else ""
                self.retrying(f"{event.get('error')}{status}", delay / 1000)
            case {"type": "result"}:
                self._read_usage(event)
                self._read_verdict(event)

    def _read_message(self, id: str, blocks: list[Any]) -> None:
        if id != self._last_message:  # Each block of a message is an event of its own.
            self._last_message = id
            self.count_turn()
        for block in blocks:
            match block:
                case {"type": "tool_use", "name": str(tool), "input": dict(arguments)}:
                    self.tell_call(tool, arguments)

    def _read_usage(self, result: dict[str, Any]) -> None:
        self.usage = replace(self.usage, cost=result.get("total_cost_usd"))
        # Unlike `usage`, this has the side requests that the cost includes.
        if models := list((result.get("modelUsage") or {}).values()):
            tokens = _sum(models, _MODEL_INPUT), _sum(models, ("outputTokens",))
            self.usage = replace(self.usage, input_tokens=tokens[0], output_tokens=tokens[1])

    def _read_verdict(self, result: dict[str, Any]) -> None:
        match result:
            case {"subtype": "error_max_turns"}:
                self.failure = self.out_of_turns()
            case {"subtype": "error_max_budget_usd"}:
                message = (
                    f"claude has spent the ${self.request.max_cost or 0:g} that it was allowed"
                )
                self.failure = AgentError("cost", message, "raise the limit of cost")
            # A failure of the API has the subtype "success" too.
            case {"subtype": "success", "is_error": False, "result": str(answer)}:
                self.answer, self.finished = answer, True
            case _:
                words = str(result.get("result") or result.get("errors") or result.get("subtype"))
                trouble = headless.kind(f"status {result.get('api_error_status')} {words}")
                self.failure = headless.failure(self.name, words, trouble=trouble)


def _sum(tables: list[dict[str, Any]], keys: tuple[str, ...]) -> int:
    return sum(table.get(key) or 0 for table in tables for key in keys)


CLAUDE_AGENT = StreamingAgent(_Claude)
