"""Fixtures: the fake forges, with no real waiting."""

import pytest
from forges.fake_github import FakeGitHub
from forges.fake_gitlab import FakeGitLab


@pytest.fixture(params=[FakeGitHub, FakeGitLab])
def hosted(request, tmp_path, monkeypatch, sealed_environment):
    with request.param(tmp_path, monkeypatch) as fake:
        yield fake


@pytest.fixture
def github(tmp_path, monkeypatch, sealed_environment):
    with FakeGitHub(tmp_path, monkeypatch) as fake:
        yield fake


@pytest.fixture
def gitlab(tmp_path, monkeypatch, sealed_environment):
    with FakeGitLab(tmp_path, monkeypatch) as fake:
        yield fake


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Waits are noted and not made."""
    made = []
    monkeypatch.setattr("wfm.forges.api.sleep", made.append)
    return made
