"""Everyday commands through each interface, in a tiny repository and in ansible.

The Python API is called in this process, and the MCP server is running already. Each figure is the
CPU time of all processes, counted in the system's ticks, so the small ones are rough.
"""

import contextlib
import ctypes
import functools
import itertools
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import psutil
from bench.projects import cloned
from bench.speed import install_plainly
from bench.targets import ANSIBLE
from learning.sample_runs import prepare

import wfm

from helpers.projects import Project, change

ROUNDS = 3
_numbers = itertools.count()


class Command(NamedTuple):
    label: str
    words: str
    """The command line. It ends with the values of `arguments`."""
    function: str = ""
    tool: str = ""
    arguments: Mapping = MappingProxyType({})
    before: Callable = lambda project: None


def _edit(project):
    project.write({"src/a.txt": f"edition {next(_numbers)}\n"})


def _commit(project, *options):
    _edit(project)
    project.git("commit", "-qam", "Work", *options)


def _amend(project):
    _commit(project, "--amend")


_BRIEFING = "session start", "session_start", "briefing"
COMMANDS = (
    Command("briefing, after a commit", *_BRIEFING, before=_commit),
    Command("briefing, after an amend", *_BRIEFING, before=_amend),
    Command("briefing, again", *_BRIEFING),
    Command("recall", "recall", "recall", "recall", {"query": "values"}),
    Command("task start", "task start", "task_start", "task_start", {"title": "Tidy up"}),
    Command("remember", "remember", "remember", "remember", {"text": "Keep `src/a.txt` short."}),
    Command("task done", "task done", "task_done", "task_done", before=_commit),
    Command("route", "route", "route", "route", {"request": "fix the login crash"}),
    Command("start", "start", "start", "start", {"workflow": "flow", "request": "Fix it"}),
    Command("next", "next", "next_step", "next"),
    Command("status", "status", "status", "status"),
    Command("submit", "submit", "submit", "submit", before=_edit),
    Command("prove", "prove", "prove", "prove", before=_edit),
    Command("history", "history", "history"),
    Command("session end", "session end", "session_end", arguments={"summary": "Tidied up"}),
    Command("save", "save", "save"),
    Command("learn", "learn", "learn"),
    Command("check", "check"),
    Command("doctor", "doctor"),
)
_SHELL = {"tool_name": "Bash", "tool_input": {"command": "touch src/a.txt"}}
_READ = {"tool_name": "Read", "tool_input": {"file_path": "src/m0.py"}}
EVENTS = (
    ("a session's start", "SessionStart", {"source": "startup"}, _commit),
    ("a prompt", "UserPromptSubmit", {"prompt": "Change the values"}, None),
    ("before a shell command", "PreToolUse", _SHELL, None),
    ("after a shell command", "PostToolUse", _SHELL, None),
    ("after a read, following a commit", "PostToolUse", _READ, _commit),
    ("a stop", "Stop", {}, _edit),
    ("a session's end", "SessionEnd", {}, None),
)


def interfaces(directory):
    install_plainly(directory)
    projects = Project.create(directory / "tiny"), cloned(*ANSIBLE, directory)
    show(*(measure(set_up(project)) for project in projects))


def show(tiny, large):
    print(f"ms of CPU in a tiny repository and in ansible, medians of {ROUNDS}")
    print(f"  {'':40}{'command line':>14}{'Python':>14}{'MCP':>14}")
    for label, cells in tiny.items():
        pairs = (f"{cells[name]:7.0f}{large[label][name]:7.0f}" for name in cells)
        print(f"  {label:40}{''.join(pairs)}")


def set_up(project):
    """Of the notes, one is stale, so that history is consulted."""
    project.git("checkout", "-q", "-B", "main")
    prepare(project.with_values()).commit({"src/old.py": "old = 1\n"})
    project.wfm("init").check_returncode()
    notes = {"values": "The values are in `src/m0.py`.", "old": "Read `src/old.py` first."}
    project.commit({f".cline/notes/{name}.md": f"{text}\n" for name, text in notes.items()})
    project.git("mv", "src/old.py", "src/new.py")
    project.commit()
    return project


def measure(project):
    """For each label and interface, the median in milliseconds."""
    samples = defaultdict(lambda: defaultdict(list))
    with _adopting_orphans(), _mcp_server(project) as call_tool:
        for _ in range(ROUNDS):
            for label, interface, before, call in _calls(project, call_tool):
                if before:
                    before(project)
                started = _cpu_seconds()
                call()
                samples[label][interface].append(1000 * (_cpu_seconds() - started))
    return {
        label: {interface: statistics.median(times) for interface, times in cells.items()}
        for label, cells in samples.items()
    }


def _calls(project, call_tool):
    def command_line(*words, input=b""):
        done = project.run("wfm", *words, input=input)
        assert done.returncode in (0, 1), (words, done.stderr)

    def python(function, *values, **options):
        getattr(wfm, function)(*values, cwd=project.root, **options)

    for label, words, _, _, given, before in COMMANDS:
        call = functools.partial(command_line, *words.split(), *given.values())
        yield label, "command line", before, call
    for label, _, function, _, given, before in COMMANDS:
        if function:
            yield label, "Python", before, functools.partial(python, function, *given.values())
    for label, _, _, tool, given, before in COMMANDS:
        if tool:
            yield label, "MCP", before, functools.partial(call_tool, tool, **given)

    report = str(project.report([change(0)]))
    options = {"yes": True, "include_untested": True}
    for interface, call in {
        "command line": lambda: command_line("implement", report, "--yes", "--include-untested"),
        "Python": lambda: python("implement", report, **options),
        "MCP": lambda: call_tool("implement", sources=[report], **options),
    }.items():
        yield "implement, one finding", interface, _commit, call

    session = {"session_id": str(next(_numbers))}
    for label, name, facts, before in EVENTS:
        event = {"hook_event_name": name, "tool_use_id": str(next(_numbers)), **session, **facts}
        call = functools.partial(command_line, "hook", "claude", input=json.dumps(event).encode())
        yield f"hook: {label}", "command line", before, call


@contextlib.contextmanager
def _mcp_server(project):
    """Yields a function that calls a tool."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["wfm", "mcp"], cwd=project.root, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=next(_numbers), method=method, params=params)
            answer = next(each for each in map(json.loads, server.stdout) if "id" in each)
            assert not answer["result"].get("isError"), answer

        client = {"name": "bench", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield lambda tool, **arguments: ask("tools/call", name=tool, arguments=arguments)


@contextlib.contextmanager
def _adopting_orphans():
    """So that the detached worker of `submit` or `prove` counts. Only Linux can (prctl 36)."""

    def adopt(is_on):
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(36, *map(ctypes.c_ulong, (is_on, 0, 0, 0)))

    adopt(True)
    try:
        yield
    finally:
        adopt(False)


def _cpu_seconds():
    """Of this process and all its descendants, living or dead."""
    own, total = psutil.Process(), 0
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
