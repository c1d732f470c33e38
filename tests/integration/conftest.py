import pytest

from helpers.hooked_project import banked  # noqa: F401 - a fixture
from helpers.projects import TOOLS


@pytest.fixture(scope="session")
def program_folders(program_folders):
    """Also the tools that `make integration` installs."""
    return [*program_folders, TOOLS / "semgrep/bin", TOOLS / "node/node_modules/.bin"]
