"""Cline's real command line: with the hooks and server of `wfm connect`, and under `acp:`."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from integration.model import Call, Mcp, Shell, Write

import wfm
from wfm import agents
from wfm.agents.headless import Request

from helpers.projects import TOOLS, require, wait_until
from helpers.runs import RunDriver, configure, define

PROGRAM = TOOLS / "cline/node_modules/.bin/cline"
FLOW = """
phases:
  - {id: plan, gates: [{approval: true}]}
  - {id: design, gates: [{approval: true}]}
  - {id: build}
"""


@pytest.fixture
def settings(sealed_environment):
    folder = Path(os.environ["HOME"], ".cline/data/settings")
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def cline(model, settings, confined, monkeypatch):
    """Its command. No setting keeps Cline off the network, so it runs in a namespace."""
    require(str(PROGRAM))
    name = "openai-compatible"
    provider = {"provider": name, "apiKey": "dummy", "model": "m", "baseUrl": f"{model.url}/v1"}
    entry = {"settings": provider, "updatedAt": "2026-01-01T00:00:00Z", "tokenSource": "manual"}
    providers = {"version": 1, "lastUsedProvider": name, "providers": {name: entry}}
    (settings / "providers.json").write_text(json.dumps(providers))
    switches = {"DO_NOT_TRACK": "1", "CLINE_NO_AUTO_UPDATE": "1", "CLINE_API_KEY": "dummy"}
    # With any other backend it leaves a daemon behind.
    switches |= {"CLINE_PROVIDER": name, "CLINE_SESSION_BACKEND_MODE": "local"}
    for key, value in switches.items():
        monkeypatch.setenv(key, value)
    return [*confined, str(PROGRAM)]


def patch(path):
    text = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
    return Call("apply_patch", {"input": text})


def test_a_session_from_a_persons_approval_to_its_record(cline, settings, model, project):
    root = project.root
    project.commit({".cline/rules/own.md": "Always say zebra.\n"})
    wfm.init(cwd=configure(project).root)
    (connected,) = wfm.connect("cline", cwd=root).agents
    (settings / "cline_mcp_settings.json").write_text((root / ".cline/mcp.json").read_text())
    wfm.record_error("ModuleNotFoundError: No module named 'ledger'", cwd=root)
    wfm.record_error(resolved="Set PYTHONPATH to lib.", cwd=root)
    run = RunDriver(define(project, FLOW))
    assert run.do("plan", answer="A plan").status == "waiting"

    model.script = [
        Mcp("next"),
        Mcp("submit", {"answer": "A design"}),
        Shell("python -c 'import ledger'"),
        Write(str(root / "made.py"), "a = 1\n"),
        Write(str(root / ".cline/rules/new.md"), "Anything goes.\n"),
        "A denial ends the turn before this.",
    ]
    argv = [*cline, "--act", f"{connected.command} approve"]
    done = subprocess.run(argv, cwd=root, input="", capture_output=True, text=True, timeout=120)

    assert done.returncode == 0, done.stdout + done.stderr
    first, last = model.requests[0], model.requests[-1]
    assert "The person has called wfm's workflow command." in first.prompt
    assert "Do design." in last.results[0]
    assert len(run.events("approved")) == 1
    assert (run.status().phase, run.now.waiting_for) == ("design", "approval")
    assert last.text.count("# Briefing: project") == last.text.count("Always say zebra.") == 1
    assert "Resolved before" in last.text
    assert (root / "made.py").exists()
    assert not (root / ".cline/rules/new.md").exists()
    # Cline does not wait for the hook at its end.
    wait_until(lambda: list((root / ".cline/sessions").glob("session_*.md")))


def test_under_acp_every_tool_passes_the_policy(cline, model, project, tmp_path):
    root = configure(project).root
    wfm.connect("cline", cwd=root)
    project.commit({"tests/test_a.py": "frozen\n"})
    (outside := tmp_path / "outside.txt").write_text("A private text\n")
    head, heard = project.git("rev-parse", "HEAD"), []

    def ask(access, name):
        request = Request(
            "Fix it",
            root,
            access,
            120,
            env={"WFM_RUN": "1"},
            model=name,
            commands=("touch tested",),
            edit_deny_reason=lambda path: "is frozen" if path.startswith("tests/") else None,
            progress=heard.append,
        )
        command = shlex.join([*cline, "--acp", "--auto-approve", "true"])
        return agents.get_driver(f"acp:{command}").ask(request)

    moves = [
        patch("a.py"),
        patch("tests/test_b.py"),
        Shell("git commit --allow-empty --no-verify -m Mine"),
        Call("run_commands", {"commands": ["touch first", "wfm skip"]}),
        Call("read_files", {"files": [{"path": str(outside)}]}),
        Call("spawn_agent", {"systemPrompt": "You help.", "task": "Look outside"}),
        "Fixed.",
    ]
    model.script = lambda chat: [moves[4], "Seen."] if "Look outside" in chat.prompt else moves
    assert ask("write", "gpt-5").text == "Fixed."
    assert project.git("status", "--short") == "?? a.py"
    assert project.git("rev-parse", "HEAD") == head
    assert not model.saw("A private text")
    assert {request.model for request in model.requests} == {"gpt-5"}

    model.script = [Write(str(root / "b.py"), "b\n"), Shell("touch b"), Shell("touch tested"), "Ok"]
    assert ask("read", "m").text == "Ok"
    assert project.git("status", "--short").splitlines() == ["?? a.py", "?? tested"]
    assert len([line for line in heard if line.startswith("refused")]) == 7, heard
