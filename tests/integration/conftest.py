import sys
from pathlib import Path

import pytest

from helpers.hooked_project import banked  # noqa: F401 - a fixture
from helpers.projects import TOOLS


@pytest.fixture(scope="session")
def program_folders():
    """The whole development environment, and the tools that `make integration` installs."""
    return [Path(sys.executable).parent, TOOLS / "semgrep/bin", TOOLS / "node/node_modules/.bin"]
