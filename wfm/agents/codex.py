"""Codex, through `codex exec`. Its sandbox, and not a list of commands, sets what it may do."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wfm.agents import headless
from wfm.agents.headless import Session, StreamingAgent

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")


class _Codex(Session):
    name = "codex"

    def arguments(self) -> list[str]:
        settings = [
            'approval_policy="never"',
            'web_search="disabled"',
            # wfm submits the answer itself. A server without a command is an error, even if off.
            'mcp_servers.wfm.command="wfm"',
            "mcp_servers.wfm.enabled=false",
        ]
        flags = ["exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        if self.request.access == "write":
            flags.append("--sandbox=workspace-write")
            settings.append("sandbox_workspace_write.exclude_slash_tmp=true")
        elif self.request.commands:
            # The read-only sandbox has no temporary directory, without which pytest cannot start.
            scratch = json.dumps(str(self.scratch), ensure_ascii=False)
            settings.append(f'permissions.wfm.filesystem={{":root"="read",{scratch}="write"}}')
            settings.append('default_permissions="wfm"')
        else:
            flags.append("--sandbox=read-only")
        if self.request.model:
            flags.append(f"--model={self.request.model}")
        return [*flags, *(f"--config={setting}" for setting in settings), "-"]

    def environment(self) -> Mapping[str, str]:
        return {"TMPDIR": str(self.scratch)}

    def read(self, event: Any) -> None:
        match event:
            case {"type": "item.started", "item": {"type": str(kind)}} if kind in _TOOLS:
                # The stream does not show where one answer of the model ends.
                self.count_turn()
                self.enforce_turns()
                self.answer = ""
                self._tell_item(event["item"])
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer, self.retries.pending = text, None
            case {"type": "error", "message": str(words)} if words.startswith("Reconnecting"):
                self.retrying(re.sub(r"^Reconnecting[^(]*\((.*)\)$", r"\1", words))
            case {"type": "turn.failed", "error": {"message": str(words)}}:
                self.failure = headless.failure(self.name, words)
            case {"type": "turn.completed", "usage": dict(usage)}:
                self.count_turn()
                tokens = usage.get("input_tokens"), usage.get("output_tokens")
                self.usage = replace(self.usage, input_tokens=tokens[0], output_tokens=tokens[1])
                self.finished = True

    def _tell_item(self, item: dict[str, Any]) -> None:
        match item:
            case {"command": str(command)}:
                self.tell(f"$ {_unwrapped(command)}")
            case {"changes": list(changes)}:
                self.tell("edit " + ", ".join(str(change.get("path")) for change in changes))
            case _:
                self.tell_call(item.get("tool") or item["type"], item)


def _unwrapped(command: str) -> str:
    """`ls` for `/bin/bash -lc ls`."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command


CODEX_AGENT = StreamingAgent(_Codex)
