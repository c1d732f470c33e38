"""A seeded handful of what `make faults` does."""

import subprocess
import sys

import pytest

from support import CHECKOUT


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "tests"))
    script = [sys.executable, CHECKOUT / "tests/faults/harness.py"]
    return lambda *options: subprocess.run([*script, *options], capture_output=True, text=True)


def test_commands_survive_their_faults(harness):
    done = harness("--kills", "4", "remember", "start")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "\nkill: 4\n" in done.stdout


def test_a_write_that_is_not_atomic_is_caught(harness):
    done = harness("--kills", "6", "--fills", "0", "--plant", "remember")
    assert done.returncode == 1
    assert "half-written" in done.stdout
