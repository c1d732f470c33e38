import pytest

import wfm


@pytest.fixture
def repo(project, monkeypatch):
    """A small project as the current directory, with no bank yet."""
    readme = "# Shop\n\n[![ci](b.svg)](ci)\n\nShop sells tea\nto the trade.\n\n## Usage\n"
    project.commit({"README.md": readme, "src/auth.py": "def login():\n    return True\n"})
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def banked(repo):
    wfm.init()
    wfm.save()
    return repo
