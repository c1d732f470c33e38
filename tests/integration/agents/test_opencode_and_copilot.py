"""The real OpenCode and Copilot CLI: with the settings of `wfm connect`, and under `wfm run`."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
from integration.model import Call, Mcp, Shell, Write

import wfm

from helpers.projects import TOOLS, require
from helpers.runs import RunDriver, configure, define

PACKAGES = TOOLS / "more-agents/node_modules"
PROGRAMS = {
    "opencode": "opencode-linux-*/bin/opencode",
    "copilot": "@github/copilot-linux-*/copilot",
}
SESSIONS = {
    "opencode": ["run", "--command", "workflow", "approve"],
    "copilot": ["--trust-folder", "--allow-all-tools", "-p", "/workflow approve"],
}
WITH_APPROVALS = """
phases:
  - {id: plan, gates: [{approval: true}]}
  - {id: design, gates: [{approval: true}]}
  - {id: build}
"""
# `opencode run` exits at the first stop, so a script stands in for its terminal interface.
PLUGIN_HOST = """
const { Wfm } = await import(process.argv[1])
const sent = [], parents = { child: "main" }
const session = {
  get: async ({ path }) => ({ data: { parentID: parents[path.id] } }),
  promptAsync: async ({ path, body }) => sent.push([path.id, body.agent, body.parts[0].text]),
}
const plugin = await Wfm({ client: { session }, directory: process.cwd() })
const turn = async (sessionID, text, ...events) => {
  const parts = [{ id: "prt", type: "text", text }]
  await plugin["chat.message"]({ sessionID }, { message: { id: text, agent: "plan" }, parts })
  for (const type of events) await plugin.event({ event: { type, properties: { sessionID } } })
}
await turn("main", "Interrupted", "session.error", "session.idle")
await turn("child", "/workflow approve", "session.idle")
sent.push("Nothing so far")
await turn("main", "Go on", "session.idle", "session.idle")
console.log(JSON.stringify(sent))
"""


@pytest.fixture(params=PROGRAMS)
def agent(request, model, confined, sealed_environment, monkeypatch, tmp_path):
    """Its name. The program on PATH runs in a namespace, as OpenCode has no offline mode."""
    name = request.param
    program = next(PACKAGES.glob(PROGRAMS[name]), PACKAGES / name)
    require(str(program))
    (wrapper := tmp_path / "programs" / name).parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([*confined, str(program)])} "$@"\n')
    wrapper.chmod(0o755)
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
        "models": {"m": {"cost": {"input": 1, "output": 20}}},
    }
    settings = {"model": "scripted/m", "provider": {"scripted": provider}, "share": "disabled"}
    variables = {
        "PATH": f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "m",
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "npm_config_offline": "true",  # OpenCode installs a library for its plugins.
    }
    for switch in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        variables[f"OPENCODE_DISABLE_{switch}"] = "1"
    for key, value in variables.items():
        monkeypatch.setenv(key, value)
    return name


def read(agent, path):
    tool, key = {"opencode": ("read", "filePath"), "copilot": ("view", "path")}[agent]
    return Call(tool, {key: str(path)})


def subagent(agent, prompt):
    kind = {
        "opencode": {"subagent_type": "general"},
        "copilot": {"agent_type": "general-purpose", "name": "helper", "mode": "sync"},
    }
    return Call("task", {"description": "Help", "prompt": prompt, **kind[agent]})


def test_a_session_from_a_persons_approval_to_its_record(agent, model, project):
    root = project.root
    rules = {".clinerules": "Always say zebra.\n", "AGENTS.md": "Always say okapi.\n"}
    wfm.init(cwd=configure(project.write(rules | {"money.py": "x = 1\n"})).root)
    wfm.connect(agent, "claude", cwd=root)  # Copilot runs Claude Code's hooks too.
    wfm.remember("Never use float in `money.py`.", cwd=root)
    wfm.record_error("ModuleNotFoundError: No module named 'ledger'", cwd=root)
    wfm.record_error(resolved="Set PYTHONPATH to lib.", cwd=root)
    run = RunDriver(define(project, WITH_APPROVALS))
    assert run.do("plan", answer="A plan").status == "waiting"

    moves = [
        Mcp("next"),
        Mcp("submit", {"answer": "A design"}),
        Shell("python -c 'import ledger'"),
        read(agent, root / "money.py"),
        Write("made.py", "a = 1\n"),
        Write("specs/meta/sessions/a/b/new.md", "Mine\n"),
        subagent(agent, "Help me"),
        "Done.",
    ]
    helping = [Shell("wfm approve"), "Helped."]
    model.script = lambda chat: helping if "Help me" in chat.prompt else moves
    done = subprocess.run(
        [agent, *SESSIONS[agent]],
        cwd=root,
        env=os.environ | {"PWD": str(root)},
        input="",
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    first, last = model.requests[0], model.requests[-1]
    assert "wfm recorded the user's approval" in first.prompt
    assert "memory bank and verified workflows" in first.text
    for once in ("# Briefing: project", "Always say zebra.", "Always say okapi."):
        assert first.text.count(once) == last.text.count(once) == 1, once
    asked, _, failed, seen, _, denied, helped = last.results
    assert "Do design." in asked
    assert failed.count("Resolved before") == seen.count("Never use float") == 1
    assert "wfm: " in denied
    assert not (root / "specs/meta/sessions/a").exists()
    assert (root / "made.py").exists()
    assert "Helped." in helped
    assert "Only a person" in model.requests[-2].results[0]
    assert "# Briefing" not in model.requests[-2].text
    assert len(run.events("approved")) == 1
    assert (run.status().phase, run.now.waiting_for) == ("design", "approval")
    assert len(list((root / ".cline/sessions").glob("session_*.md"))) == 1


def test_a_headless_run_keeps_each_phase_to_its_access(agent, model, project, tmp_path):
    flow = """
    phases:
      - {id: look, access: read}
      - {id: build, gates: [passes: "{{ commands.test }}"]}
    """
    test = "cd . && A=1 sh test.sh 2>&1"
    configure(project.write({"test.sh": "echo Tested; test -f made.py\n"}), test=test)
    wfm.connect(agent, cwd=project.root)
    own = {"permission": {"edit": {"*": "ask", "private.py": "deny"}}}
    project.write({"opencode.json": json.dumps({"$schema": "own", **own})})
    define(project, flow).commit({})
    (outside := tmp_path / "outside.txt").write_text("A private text\n")
    scripts = {
        "look": [
            Shell(test),
            Shell("python -c 'print(6 * 7000)'"),
            read(agent, outside),
            "Seen.",
        ],
        "build": [
            Write("made.py", "x = 1\n"),
            Write(".clinerules", "Anything goes.\n"),
            *[Write("private.py", "x = 1\n")] * (agent == "opencode"),
            "Built.",
        ],
    }
    model.script = lambda chat: scripts["look" if "flow: look" in chat.prompt else "build"]
    done = project.wfm("run", "Make it", "--workflow", "flow", "--agent", agent, "--json")

    now = json.loads(done.stdout)
    assert now["status"] == "completed", done.stdout + done.stderr
    looked, built = model.requests[3], model.requests[-1]
    assert "Tested" in looked.results[0]
    assert not model.saw("42000")
    assert not model.saw("A private text")
    assert "wfm: " in built.results[1]
    edit_tools = {"create", "write", "edit"}
    assert set(built.tools) & edit_tools
    assert not set(looked.tools) & edit_tools
    assert not [t for t in built.tools if t.startswith(("wfm", "web", "task", "skill"))]
    changed = project.git("diff", "--name-only", "HEAD", now["branch"]).splitlines()
    assert [path for path in changed if not path.startswith("specs/")] == ["made.py"]
    turns, usage = len(model.requests), now["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (1000 * turns, 50 * turns)
    assert usage.get("cost") == (pytest.approx(0.002 * turns) if agent == "opencode" else None)


def test_opencodes_plugin_blocks_an_early_stop_and_takes_no_approval_from_a_subagent(
    project, tmp_path
):
    require("node")
    wfm.connect("opencode", cwd=project.root)
    waiting = RunDriver(define(project, WITH_APPROVALS))
    waiting.do("plan", answer="A plan")
    running = wfm.start("flow", "Something else", cwd=project.root)
    plugin = shutil.copy(project.root / ".opencode/plugins/wfm.js", tmp_path / "wfm.mjs")

    done = project.run("node", "--input-type=module", "-e", PLUGIN_HOST, str(plugin), check=True)

    nothing, (session, mode, reason) = json.loads(done.stdout)
    assert (nothing, session, mode) == ("Nothing so far", "main", "plan")
    assert f"too early to stop. In run {running.run}" in reason
    assert not waiting.events("approved")
