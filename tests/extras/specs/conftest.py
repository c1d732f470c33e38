import pytest

from wfm.extras.specs.survey import survey
from wfm.git.repo import Repo


@pytest.fixture
def surveyed(project):
    return lambda *patterns: survey(Repo.discover(project.root), patterns)


@pytest.fixture
def move(project):
    def move(old, new, *, commit=True):
        (project.root / new).parent.mkdir(parents=True, exist_ok=True)
        project.git("mv", old, new)
        return project.commit() if commit else None

    return move
