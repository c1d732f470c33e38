import json

import pytest

import wfm
from wfm.git.repo import Repo
from wfm.maintenance.connect import agent_statuses
from wfm.readers import blank_json_comments

from helpers.hooked_project import banked, hooked  # noqa: F401 - fixtures
from helpers.projects import Project


class Connectable(Project):
    def connect(self, *agents):
        return wfm.connect(*agents, cwd=self.root)

    def undo(self, *agents):
        return wfm.connect(*agents, undo=True, cwd=self.root)

    def agents(self):
        return {status.agent: status for status in agent_statuses(Repo.discover(self.root))}

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def json(self, name):
        return json.loads(blank_json_comments(self.text(name).removeprefix("\ufeff")))

    def edit(self, name, old, new):
        assert old in self.text(name)
        self.write({name: self.text(name).replace(old, new, 1)})

    def everything(self):
        """Folders and symlinks too."""
        paths = [path for path in self.root.rglob("*") if ".git" not in path.parts]
        return self.snapshot(), {path: path.is_symlink() for path in paths}


@pytest.fixture
def repo(tmp_path):
    return Connectable.create(tmp_path / "a project")
