import pytest
from forges.fake_github import FakeGitHub
from learning.proposals.cases import PATH

from wfm.workflows import plugins

from helpers.runs import HOTFIX


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """The file of the workflow `flow`, which a plugin has."""
    monkeypatch.setattr(plugins, "installed", lambda: {"acme": tmp_path / "acme"})
    (tmp_path / "acme/workflows").mkdir(parents=True)
    file = tmp_path / "acme/workflows/flow_workflow.md"
    file.write_text(HOTFIX.replace("hotfix", "flow"))
    return file


@pytest.fixture
def hotfix(project):
    project.commit({PATH: HOTFIX})
    return project


@pytest.fixture
def hosted(tmp_path, monkeypatch, sealed_environment):
    with FakeGitHub(tmp_path, monkeypatch) as fake:
        fake.project.commit({PATH: HOTFIX})
        fake.push()
        yield fake
