"""The delivery tests of test_faber.py, on the fakes of GitHub and GitLab."""

import pytest
from forges.fake_github import FakeGitHub
from forges.fake_gitlab import FakeGitLab

from helpers.delivery import Delivery, DeliveryTests


@pytest.fixture(params=[FakeGitHub, FakeGitLab])
def hosted(request, tmp_path, monkeypatch, sealed_environment, pauses):
    with request.param(tmp_path, monkeypatch) as fake:
        yield fake


@pytest.fixture
def shop(hosted):
    return Delivery(hosted)


class TestDelivery(DeliveryTests):
    pass
