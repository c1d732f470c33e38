"""Fixtures: a project with a memory bank, and the same with wfm's git hooks installed."""

import json
import shlex
import sys

import pytest

from wfm.memory import summaries, task_log
from wfm.paths import CORE_FILES

from helpers.projects import Project


class ProjectWithBank(Project):
    """A project with a committed bank, one of whose notes cites `src/auth.py`."""

    note = ".cline/notes/auth.md"
    # In two parts, so that no scanner takes this file for a leak.
    token = "ghp_" + "Zx81kQ0pLm2Vb7Nw4Rt6Yh3Jd9Fs5Ga1Ce0U"

    def install(self):
        done = self.wfm("hooks", "install")
        assert done.returncode == 0, done.stderr
        return done

    def attempt(self, *args, **options):
        """A git command that may fail. Hooks write to its stderr."""
        return self.run("git", *args, text=True, **options)

    def try_commit(self, files, *args, **options):
        self.write(files).git("add", "--", *files)
        return self.attempt("commit", "-q", "-m", "Work", *args, **options)

    def open_task(self, title="Add login", **details):
        with summaries.editing(self.root) as bank:
            return task_log.begin(bank, title, **details)

    def firing_hooks(self):
        report = json.loads(self.wfm("doctor", "--json").stdout)
        return {hook["name"]: hook["fires"] for hook in report["hooks"]}

    def message(self):
        return self.git("log", "-1", "--format=%B")

    def lines(self, name):
        file = self.root.parent / name
        return file.read_text().splitlines() if file.exists() else []

    def install_with_python(self, script, monkeypatch):
        """Install hooks whose interpreter is a shell script, in which `$python` is the real one."""
        from wfm.git.repo import Repo
        from wfm.maintenance.install_hooks import install

        python = self.root.parent / "it's 100% a venv/python"
        python.parent.mkdir(exist_ok=True)
        python.write_text(f"#!/bin/sh\npython={shlex.quote(sys.executable)}\n{script}\n")
        python.chmod(0o755)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", str(python))
            install(Repo.discover(self.root))
        return python


@pytest.fixture
def banked(tmp_path):
    project = ProjectWithBank.create(tmp_path / "a project")
    project.commit({"src/auth.py": "def login():\n    return 1\n", "app.txt": "app\n"})
    core = {f".cline/core/{name}": f"# {name}\n\nText.\n" for name in CORE_FILES}
    project.commit({**core, project.note: "# Auth\n\nLogin is in `src/auth.py`.\n"})
    return project


@pytest.fixture
def hooked(banked):
    banked.install()
    return banked
