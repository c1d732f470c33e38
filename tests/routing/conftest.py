import pytest

from wfm import user_dirs


@pytest.fixture(scope="session")
def trainings(tmp_path_factory):
    return tmp_path_factory.mktemp("trainings")


@pytest.fixture(autouse=True)
def shared_training(sealed_environment, trainings):
    """Routing trains once for all these tests, as it does for all of a user's repositories."""
    folder = user_dirs.routing_directory()
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.symlink_to(trainings)
