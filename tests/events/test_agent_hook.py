import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from wfm.agents import AGENTS
from wfm.events import agent_handlers, agent_hook

from helpers.projects import tick
from helpers.runs import RunDriver, configure, define


def event(project, name="PreToolUse", command="wfm approve"):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return json.dumps({"hook_event_name": name, "cwd": str(project.root), **call}).encode()


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff\0{", b"[1]", b"7", b"[" * 10**5, b'{"hook_event_name": {}, "cwd": 3}'],
    ids=lambda data: repr(data[:8]),
)
def test_garbage_blocks_nothing(project, data):
    done = configure(project).wfm("hook", "codex", input=data)
    assert (done.returncode, done.stdout) == (0, "")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("arguments", [(), ("vim",), ("claude", "--fast")])
def test_bad_usage_does_not_exit_with_a_code_that_blocks(project, arguments):
    done = project.wfm("hook", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert "claude, codex" in done.stderr


def test_it_has_help(project):
    assert "AGENT is one of claude" in project.wfm("hook", "--help").stdout
    assert "\n  hook " in project.wfm("--help").stdout


def test_a_huge_event_with_a_bom_is_answered(project):
    data = b"\xef\xbb\xbf" + event(project, command=f"echo '{'x' * 10**7}'; wfm approve")
    assert '"deny"' in configure(project).wfm("hook", "claude", input=data).stdout


def answer_and_imports(project, data):
    return run_hook(configure(project), data)


def run_hook(project, data):
    script = (
        "import sys; before = set(sys.modules); from wfm.__main__ import main\n"
        "try: main()\n"
        "finally: print(*sys.modules.keys() - before, file=sys.stderr)"
    )
    argv = (sys.executable, "-c", script, "hook", "claude")
    done = project.run(*argv, input=data)
    return done.stdout, set(done.stderr.decode().split())


def test_before_a_tool_it_imports_nothing_slow(project):
    answer, imported = answer_and_imports(project, event(project))
    assert b'"deny"' in answer
    slow = {"click", "dataclasses", "hashlib", "pathlib", "pydantic", "subprocess", "yaml"}
    assert not (slow | {"wfm.languages"}) & imported


def test_denying_an_edit_of_a_protected_file_imports_nothing_slow(project):
    project.commit({"a.py": ""})
    RunDriver(define(configure(project), "phases: [{id: work, gates: [protected: a.py]}]"))
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}}
    data = json.dumps(json.loads(event(project)) | edit).encode()
    answer, imported = answer_and_imports(project, data)
    assert b"a.py" in answer
    assert not {"click", "pydantic", "subprocess", "yaml"} & imported


def test_after_a_tool_it_imports_neither_the_bank_nor_the_engine(project):
    _, imported = answer_and_imports(project, event(project, "PostToolUse", "ls"))
    assert "wfm.events.agent_handlers" in imported
    assert not {"click", "pydantic", "subprocess", "wfm.engine", "wfm.memory", "yaml"} & imported


def test_after_reading_a_file_without_lessons_it_only_checks_the_index(project):
    configure(project).commit({"a.py": "", "b.py": "", ".cline/notes/b.md": "Never edit `b.py`.\n"})
    tick()

    def read(path):
        call = {"tool_name": "Read", "tool_input": {"file_path": path}}
        data = json.dumps(json.loads(event(project, "PostToolUse")) | call).encode()
        return run_hook(project, data)

    assert b"Never edit" in read("b.py")[0]
    answer, imported = read("a.py")
    assert not answer
    assert "wfm.memory.lesson_index" in imported
    assert not {"dataclasses", "subprocess", "wfm.git", "wfm.memory.bank", "yaml"} & imported


def test_a_stop_imports_nothing_of_proofs_unless_the_settings_ask(project):
    _, imported = answer_and_imports(project, event(project, "Stop"))
    assert "wfm.runs.index" in imported
    assert not {"pydantic", "wfm.checks", "wfm.git.snapshot", "wfm.proof", "yaml"} & imported


def test_a_fault_or_a_delay_blocks_nothing(project, monkeypatch, capsys):
    def late(*_):
        signal.raise_signal(signal.SIGALRM)

    (project.root.parent / "event").write_bytes(event(configure(project), "Stop"))
    for fault, said in ((lambda *_: 1 / 0, "ZeroDivisionError"), (late, "took too long")):
        monkeypatch.setattr(agent_handlers, "answer", fault)
        with (project.root.parent / "event").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            assert agent_hook.main(["claude"]) == 0
        out, err = capsys.readouterr()
        assert not out
        assert said in err


def test_without_wfm_it_is_silent_and_writes_nothing(project, client, monkeypatch):
    project.commit({"memory-bank/projectbrief.md": "Another tool's.\n"})
    project.write({"app.py": ""})
    before = project.snapshot()
    monkeypatch.setattr(subprocess, "Popen", None)
    for wanted in AGENTS["claude"].subscriptions:
        assert client(wanted.event, prompt="/workflow approve", error="ValueError: x") == {}
        assert client(wanted.event, cwd="/") == {}
    assert project.snapshot() == before
    assert not (Path.home() / ".cache").exists()


def test_in_a_headless_run_only_the_policy_answers(bank, client, monkeypatch):
    monkeypatch.setenv("WFM_RUN", "2026-01-01_0123abcd")
    before = bank.write({"app.py": "x = 1\n"}).snapshot()
    for wanted in AGENTS["claude"].subscriptions:
        assert client(wanted.event, prompt="/workflow approve") == {}
    assert client.ran("make", "ValueError: x") == ""
    assert bank.snapshot() == before
    assert client("PreToolUse", tool_name="Write", tool_input={"file_path": ".clinerules"})
