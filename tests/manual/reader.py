"""Follows a page of the manual as its reader would, and checks what each command does."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from typing import NamedTuple

from manual.pages import INSTALLERS, shows

from helpers import fork_server
from helpers.scripted_agent import ScriptedAgent

_PLACEHOLDERS = {"TEXT": "'Only whole orders'", "WORKFLOW": "feature"}
# A shell would do no more with this than split it, so it can start in the fork server.
_PLAIN = re.compile(r"""wfm( [\w./=,:-]+| '[^']*'| "[^"$`\\]*")*""")
_CLAUDE = """\
#!{python} -SE
import json, subprocess
answer = subprocess.check_output({argv!r}, text=True)
print(json.dumps({{"type": "result", "subtype": "success", "is_error": False, "result": answer}}))
"""


class Step(NamedTuple):
    """What the page leaves unprinted about a command."""

    says: str = ""
    exits: int = 0
    first: Callable[[], object] = lambda: None
    """What the reader has done since the command before."""
    asks: bool = False
    """It shows a plan and waits, and the reader accepts that."""
    minute: int | None = None
    """Sets the clock to this minute of 2026, for an id that the page prints."""


def follow(project, commands, steps):
    """`steps` is keyed by how a command begins. A command with no step must simply succeed."""
    unused = set(steps)
    for command in commands:
        if command.words[0] in INSTALLERS:
            continue
        key = max((key for key in steps if command.line.startswith(key)), key=len, default=None)
        unused.discard(key)
        _check(project, command, steps.get(key, Step()))
    assert not unused, f"the page has no such command: {unused}"


def script_claude(project, monkeypatch, script):
    """Put a `claude` on PATH that answers as the scripted agent does."""
    agent = ScriptedAgent(project, script)
    argv = shlex.split(agent.name.removeprefix("cmd:"))
    (program := agent.folder / "claude").write_text(
        _CLAUDE.format(python=sys.executable, argv=argv)
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(agent.folder), prepend=os.pathsep)


def _check(project, command, step):
    line = " ".join(_PLACEHOLDERS.get(word, word) for word in command.line.split(" "))
    step.first()
    done = _run(project, line, step.minute)
    if step.asks:
        assert done.returncode == 3, _transcript(line, done)
        done = _run(project, f"{line} --yes", step.minute)
    assert done.returncode == step.exits, _transcript(line, done)
    assert step.says in done.stdout + done.stderr, _transcript(line, done)
    assert not command.output or shows(command.output, done.stdout), _transcript(line, done)


def _run(project, line, minute):
    if _PLAIN.fullmatch(line):
        done = fork_server.run(shlex.split(line)[1:], cwd=project.root, input=b"", minute=minute)
    else:
        done = project.run("sh", "-c", line, input=b"")
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def _transcript(line, done):
    return f"$ {line}\n{done.stderr}{done.stdout}[exit {done.returncode}]"
