"""A real Gitea on loopback. `hosted` is a fresh repository on it: see forges/hosting.py."""

import pytest
from integration.gitea import GiteaHost, GiteaServer


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with GiteaServer(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def hosted(gitea_server, tmp_path, monkeypatch, sealed_environment):
    return GiteaHost(gitea_server, tmp_path, monkeypatch)


@pytest.fixture
def pauses(monkeypatch):
    """Waits are noted and not made."""
    made = []
    monkeypatch.setattr("wfm.forges.api.sleep", made.append)
    return made
