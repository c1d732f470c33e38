"""One module and one entry in the table are all that a new agent needs."""

import io
import json
import os
import sys

import pytest

import wfm
from wfm import agents
from wfm.agents import settings
from wfm.agents.base import Agent, AgentError
from wfm.agents.headless import Request
from wfm.agents.hooks import HookEvent, Subscription, event_kinds
from wfm.agents.stream import StreamSession
from wfm.agents.tool_calls import read_tool_call
from wfm.events import agent_hook

SUBSCRIPTIONS = (Subscription("begin", "start", 30), Subscription("use", "before"))


def read_event(payload):
    tool = read_tool_call("shell", payload.get("run"), payload["in"])
    kind = event_kinds(SUBSCRIPTIONS)[payload["on"]]
    return HookEvent(kind, payload["on"], "one", payload["in"], tool=tool)


def setup(root):
    hooks = settings.JsonHooks(".acme/hooks.json", entries=settings.hook_groups(ACME))
    return settings.Setup("/workflow", [hooks, settings.skill_file()], ["Restart Acme."])


class Session(StreamSession):
    login_hint = "run `acme-cli login`"

    def arguments(self):
        return [self.request.access]

    def read_event(self, event):
        self.answer, self.finished = event["says"], True


ACME = Agent(
    name="acme",
    program="acme-cli",
    subscriptions=SUBSCRIPTIONS,
    read_event=read_event,
    write_answer=lambda event, answer: {"no": answer.block_reason, "read": answer.context},
    setup=setup,
    session=Session,
    install="pipx install acme",
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(agents.AGENTS, ACME.name, ACME)


def test_it_can_be_connected_and_disconnected(project):
    before = project.snapshot()
    assert wfm.connect("acme", cwd=project.root).agents[0].by_hand == ["Restart Acme."]
    hooks = json.loads((project.root / ".acme/hooks.json").read_text())["hooks"]
    assert list(hooks) == ["begin", "use"]
    assert "wfm hook acme" in hooks["use"][0]["hooks"][0]["command"]
    wfm.connect("acme", undo=True, cwd=project.root)
    assert project.snapshot() == before


def test_its_hook_briefs_and_applies_the_policy(project, monkeypatch, capsys):
    def send(name, **fields):
        data = json.dumps({"on": name, "in": str(project.root), **fields}).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert agent_hook.main(["acme"]) == 0
        return json.loads(capsys.readouterr().out)

    project.commit({".clinerules": "Always say zebra.\n"})
    wfm.init(cwd=project.root)
    assert "zebra" in send("begin")["read"]
    assert not send("use", run="ls")["no"]
    assert "Only a person" in send("use", run="wfm approve")["no"]
    assert "Only a person" in send("use", run="acme-cli '/workflow approve'")["no"]


def test_it_can_be_driven_headless(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "acme" in agents.driver_choices()
    with pytest.raises(AgentError) as raised:
        agents.require_driver("acme")
    assert "pipx install acme" in raised.value.hint

    (tmp_path / "acme-cli").write_text("""#!/bin/sh\nprintf '{"says": "%s %s"}\\n' $1 $(cat)\n""")
    (tmp_path / "acme-cli").chmod(0o755)
    assert (
        agents.require_driver("acme").ask(Request("this", tmp_path, "read", 30)).text == "read this"
    )
