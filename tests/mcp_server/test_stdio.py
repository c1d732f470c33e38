"""The real program, on real pipes."""

import json
import subprocess
import sys

import pytest

import wfm

from helpers.projects import Project, is_running, wait_until
from helpers.runs import configure, define

FLOW = """
version: 1.0.0
kind: implementation
summary: Test.
phases:
  - id: build
    gates:
      - passes: "{{ commands.test }}"
"""


@pytest.fixture
def held(project, tmp_path):
    """A run whose gate prints, reads its stdin to the end, and waits for the file `go`."""
    gate = (
        f"echo noise; cat; echo $$ >{tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep .05; done"
    )
    wfm.start("flow", "Do it", cwd=define(configure(project, test=gate), FLOW).root)
    return tmp_path / "pid"


def test_it_starts_outside_a_repository_and_works_once_there_is_one(serve, tmp_path):
    (place := tmp_path / "empty").mkdir()
    host = serve(place, stdio=True)
    assert host.ask("list_resources").resources == []
    assert "git" in host.error("briefing")["message"]
    Project.create(place)
    path = host.call("remember", text="Tokens live in Redis")["path"]
    assert "Redis" in host.ask("read_resource", f"wfm://memory/{path}").contents[0].text


def test_a_long_gate_blocks_nothing_and_outlasts_a_cancelled_call(serve, held, project, tmp_path):
    host, heard = serve(tmp_path, "--directory", "project", stdio=True), []
    submitting = host.begin("submit", on_progress=heard.append, answer="Done")
    wait_until(lambda: held.exists() and heard)
    assert heard[0].startswith("running echo noise")
    assert host.call("status")["message"].startswith("wfm is running")
    submitting.cancel()
    assert host.call("status")["status"] == "running"
    (tmp_path / "go").touch()
    wait_until(lambda: host.call("status")["status"] == "completed")
    assert host.call("submit", answer="Done")["status"] == "completed"


@pytest.mark.parametrize("leave", [lambda p: p.stdin.close(), lambda p: p.kill()])
def test_a_host_that_exits_leaves_the_gate_running_for_the_next_server(
    serve, held, project, tmp_path, leave
):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "submit", "arguments": {}}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-m", "wfm", "mcp"], cwd=project.root, **pipes
    ) as server:
        server.stdin.write("not JSON\n")
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages)
        server.stdin.flush()
        wait_until(lambda: held.exists() and held.read_text())
        leave(server)
        wait_until(lambda: server.poll() is not None)
        assert {json.loads(line)["jsonrpc"] for line in server.stdout} == {"2.0"}
    gate, heard = held.read_text(), []
    again = serve(project.root).begin("submit", on_progress=heard.append)
    wait_until(lambda: heard)
    assert is_running(int(gate))
    (tmp_path / "go").touch()
    assert again.result(60).structured_content["status"] == "completed"
    assert (held.read_text(), is_running(int(gate))) == (gate, False)
