"""The real Claude Code, with the plugin installed from this repository's marketplace."""

import json
import os
import re
import shutil

import pytest
from agents.plugin import FOLDERS
from integration.model import Call, Mcp, Shell, Write

import wfm

from helpers.projects import CHECKOUT, Project
from helpers.runs import RunDriver, define

SERVER = "plugin_wfm_wfm"
FLOW = "phases: [{id: plan, gates: [{approval: true}]}, {id: build}]"


@pytest.fixture
def hook_events(programs, tmp_path, monkeypatch):
    """Installs the plugin. Gives the events for which `wfm hook` has run since it was asked."""
    marketplace = Project.create(tmp_path / "marketplace")
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, marketplace.root / folder)
    marketplace.commit()
    for words in ("validate --strict .", "marketplace add ./", "install wfm@wfm"):
        done = marketplace.run("claude", "plugin", *words.split(), env=programs.env("claude"))
        assert done.returncode == 0, done.stdout + done.stderr

    log, real, spy = tmp_path / "events", shutil.which("wfm"), tmp_path / "spy/wfm"
    script = f'#!/bin/sh\n[ "$1" = hook ] || exec {real} "$@"\ntee -a {log} | {real} "$@"\n'
    Project(tmp_path).write({"spy/wfm": script})
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")

    def hook_events():
        lines = log.read_text().splitlines()
        log.unlink()
        return [json.loads(line)["hook_event_name"] for line in lines]

    return hook_events


def test_it_is_idle_elsewhere_works_alone_and_yields_to_connect(
    hook_events, programs, model, project
):
    def session(prompt, *moves):
        model.requests.clear()
        model.script = [*moves, "Done."]
        done = programs.run("claude", project, prompt, f"--allowedTools=mcp__{SERVER}")
        assert done.returncode == 0, done.stdout + done.stderr
        return model.requests[0], model.requests[-1]

    project.commit({"a.py": "a = 1\n"})
    before = project.snapshot()
    skipping = Shell("git commit --dry-run --no-verify; nosuch")
    first, last = session("Hello", Call("Skill", {"skill": "wfm:wfm"}), skipping)
    assert "SessionEnd" in hook_events()
    assert "# Briefing" not in first.text
    assert "use only `wfm prove`" in last.text
    assert "Call only `prove` here" in last.text
    assert "nothing to commit" in last.results[-1]
    assert project.snapshot() == before

    wfm.init(cwd=project.root)
    run = RunDriver(define(project, FLOW))
    assert run.do("plan", answer="A plan").status == "waiting"
    work = Mcp("next", {}, SERVER), Mcp("submit", {"answer": "Built"}, SERVER)
    first, last = session("/wfm:workflow approve", Write(".clinerules", "Anything.\n"), *work)
    assert "# Briefing: project" in first.text
    assert "Call only `prove` here" not in last.text
    assert "The person has called wfm's workflow command." in first.prompt
    assert "the user's own rules" in model.requests[1].results[-1]
    assert '"status":"completed"' in last.results[-1]
    assert hook_events().count("SessionStart") == 1

    wfm.connect("claude", cwd=project.root)
    first, _ = session("Hello")
    assert hook_events() == ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
    assert first.text.count("# Briefing: project") == 1
    assert set(re.findall(r"mcp__\w+__prove", first.text)) == {"mcp__wfm__prove"}
