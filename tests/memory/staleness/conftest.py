import pytest

from wfm.memory.bank import Bank
from wfm.memory.staleness.stale import find_stale

AUTH = """\
import hashlib

MAX_TRIES = 3


def login(user):
    digest = hashlib.sha256(user.password)
    return digest == user.digest


class Session:
    def open(self):
        self.alive = True

    def close(self):
        self.alive = False
"""


class Noted:
    """A repository with `src/auth.py`, and one note about it."""

    note = ".cline/notes/auth.md"
    auth = AUTH

    def __init__(self, project):
        self.project = project
        self.first = project.commit({"src/auth.py": AUTH, "src/other.py": "other = 1\n"})

    @property
    def bank(self):
        return Bank.open(self.project.root)

    def says(self, text):
        self.project.commit({self.note: text})
        assert self.stale() == []

    def stale(self):
        return [stale.describe() for stale in find_stale(self.bank)]

    def flags(self):
        return find_stale(self.bank)

    def rename(self, old, new):
        (self.project.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.project.root / old).rename(self.project.root / new)

    def move(self, old="src/auth.py", new="src/login.py"):
        self.rename(old, new)
        return self.project.commit()

    def delete(self, path="src/auth.py"):
        self.project.git("rm", "-qr", path)
        return self.project.commit()

    def edit(self, old, new):
        assert old in AUTH
        return self.project.commit({"src/auth.py": AUTH.replace(old, new)})

    def rewrite(self):
        return self.project.commit({"src/auth.py": "from oauth import everything\n"})

    def read(self):
        return (self.project.root / self.note).read_bytes()


@pytest.fixture
def noted(project):
    return Noted(project)
