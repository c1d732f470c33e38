import pytest
from forges.fake_github import FakeGitHub
from learning.proposals.cases import PATH

from helpers.runs import HOTFIX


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
