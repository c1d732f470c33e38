"""A seeded handful of what `make faults` does, and the proof that its checks can fail."""

import subprocess
import sys

import click
import pytest
from faults.jobs import JOBS, NOT_TRIED, READERS

from wfm.cli.main import cli

from helpers.projects import CHECKOUT


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "tests"))
    script = [sys.executable, CHECKOUT / "tests/faults/harness.py"]
    return lambda *options: subprocess.run([*script, *options], capture_output=True, text=True)


def commands(group):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        is_group = isinstance(command, click.Group)
        yield from [name] if not is_group or command.invoke_without_command else []
        yield from (f"{name} {inner}" for inner in (commands(command) if is_group else ()))


def test_every_command_is_tried_or_says_why_not():
    assert set(commands(cli)) - {*JOBS, *READERS, *NOT_TRIED} == set()


def test_commands_survive_their_faults(harness):
    done = harness("--kills", "4", "remember", "start")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "\nkill: 4\n" in done.stdout


def test_a_write_that_is_not_atomic_is_caught(harness):
    done = harness("--at", "open.*/notes/", "--fills", "0", "--plant", "non-atomic", "remember")
    assert done.returncode == 1
    assert "half-written" in done.stdout
