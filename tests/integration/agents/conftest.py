"""Fixtures for tests of the real agents. See ../model.py and ../agent_programs.py."""

import pytest
from integration.agent_programs import AGENTS, AgentPrograms
from integration.model import Model


@pytest.fixture
def model():
    """Set `model.script`, and read `model.requests`."""
    with Model() as scripted:
        yield scripted


@pytest.fixture
def programs(model, monkeypatch, sealed_environment):
    return AgentPrograms(model, monkeypatch)


@pytest.fixture(params=AGENTS)
def agent(request):
    """Runs the test once for each agent's name."""
    return request.param
