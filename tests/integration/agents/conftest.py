"""Fixtures for tests of the real agents. See ../model.py and ../agent_programs.py."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from integration import loopback
from integration.agent_programs import AGENTS, AgentPrograms
from integration.model import Model

from helpers import project_python
from helpers.projects import require

ON_DISK = "/tmp"
"""Not the RAM disk, since Codex's sandbox has a /dev of its own."""


@pytest.fixture(scope="session")
def program_folders():
    with tempfile.TemporaryDirectory(dir=ON_DISK) as folder:
        yield [project_python.create(Path(folder).resolve())]


@pytest.fixture
def tmp_path(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", ON_DISK)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture
def model():
    """Set `model.script`, and read `model.requests`."""
    with Model() as scripted:
        yield scripted


@pytest.fixture
def programs(model, monkeypatch, sealed_environment):
    return AgentPrograms(model, monkeypatch)


@pytest.fixture
def confined(model):
    """The words to put before a command, so that it can reach nothing but the model."""
    require("unshare")
    if subprocess.run([*loopback.UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no network namespace")
    return [sys.executable, "-I", "-S", loopback.__file__, str(model.server_port)]


@pytest.fixture(params=AGENTS)
def agent(request):
    """Runs the test once for each agent's name."""
    return request.param
