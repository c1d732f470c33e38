import io
import itertools
import json
import sys

import pytest

import wfm
from wfm.events import agent_hook

from helpers.hooked_project import banked, hooked  # noqa: F401 - fixtures


class HookClient:
    """Sends events as an agent would, to the hook in this process."""

    def __init__(self, project, monkeypatch, capsys):
        self.project, self._monkeypatch, self._capsys = project, monkeypatch, capsys
        self._ids = itertools.count()

    def raw(self, agent, payload):
        data = io.BytesIO(json.dumps(payload).encode())
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data))
        assert agent_hook.main([agent]) == 0
        out, err = self._capsys.readouterr()
        assert not err
        return json.loads(out or "{}")

    def __call__(self, name, agent="claude", **fields):
        usual = {"session_id": "one", "cwd": str(self.project.root), "hook_event_name": name}
        return self.raw(agent, {**usual, "tool_use_id": str(next(self._ids)), **fields})

    def context(self, name, agent="claude", **fields):
        reply = self(name, agent, **fields)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def say(self, prompt, **fields):
        return self.context("UserPromptSubmit", prompt=prompt, **fields)

    def ran(self, command, error=None, **fields):
        name = "PostToolUseFailure" if error is not None else "PostToolUse"
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "error": error}
        return self.context(name, **call, **fields)


@pytest.fixture
def client(project, monkeypatch, capsys):
    return HookClient(project, monkeypatch, capsys)


@pytest.fixture
def bank(project):
    project.commit({"app.py": "", ".clinerules": "Always say zebra.\n"})
    wfm.init(cwd=project.root)
    project.commit()
    return project
