import pytest


@pytest.fixture(autouse=True)
def _trained_once(shared_training):
    """Nearly every test here routes."""
