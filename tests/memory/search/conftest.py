import pytest

from helpers.searchable_notes import Notes


@pytest.fixture
def notes(project):
    return Notes(project)
