import json
import os
import shutil
import venv

import pytest

from wfm.git.repo import Repo
from wfm.maintenance.readiness import assess
from wfm.paths import CONFIG_PATH

FILES = {
    "Makefile": "test:\n\ttrue\n",
    "package.json": '{"scripts": {"lint": "true"}}',
    "tools/run.js": "",
}


def assessed(project, files=None, **commands):
    project.write((files or {}) | {CONFIG_PATH: json.dumps({"commands": commands})})
    return assess(Repo.discover(project.root))


def verdicts(readiness):
    return {each.name: (each.problem, each.warning) for each in readiness.commands}


def levels(readiness):
    return {each.language: (each.files, each.evidence) for each in readiness.evidence}


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Gives a folder at the start of PATH, which has a stand-in for each task runner."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("make", "npm", "node"):
        (folder / name).symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


@pytest.mark.parametrize(
    ("command", "problem", "warning"),
    [
        ("CI=1 nosuch -q", "nosuch is not installed", None),
        ("./tools/test.sh", "./tools/test.sh does not exist", None),
        ("sh tools/test.sh", "tools/test.sh does not exist", None),
        ("make check", "Makefile has no check", None),
        ("npm test", "package.json has no test", None),
        ("true && nosuch", None, "nosuch is not installed"),
        ("nosuch || true", None, "nosuch is not installed"),
        ("make test && npm run lint && node tools/run", None, None),
        (". ./env.sh && nosuch", None, None),
        ("cd tools && ./test.sh", None, None),
        ("python -m pytest && python -m unittest && $RUNNER 'a && b'", None, None),
    ],
)
def test_what_a_command_lacks(project, programs, command, problem, warning):
    assert verdicts(assessed(project, FILES, test=command)) == {"test": (problem, warning)}


def test_the_setup_may_install_what_another_command_lacks(project):
    assert verdicts(assessed(project, setup="nosetup", own="nosuch")) == {
        "setup": ("nosetup is not installed", None),
        "own": (None, "nosuch is not installed"),
    }


def test_the_projects_own_python_must_have_the_runner(project):
    venv.create(project.root / ".venv", symlinks=True)
    files = {".gitignore": ".venv\n", "a.py": "", "test_a.py": ""}
    missing = "python3 has no module pytest"
    assert verdicts(assessed(project, files)) == {"test": (None, missing)}
    configured = assessed(project, test="python3 -m pytest")
    assert verdicts(configured) == {"test": (missing, None)}
    assert levels(configured) == {"Python": (1, "untested")}


def test_the_evidence_of_each_language_needs_none_of_the_projects_programs(project, programs):
    """This rustc fails, and says where it ran: in the project, a toolchain file would choose it."""
    (programs / "rustc").write_text(f"#!/bin/sh\npwd >{programs}/where; exit 1\n")
    (programs / "rustc").chmod(0o755)
    names = ("a.py", "b.py", "tests/test_a.py", "a.ts", "b.tsx", "a.rb", "a.rs", "a.h", "a.md")
    assert levels(assessed(project, dict.fromkeys(names, ""), test="true")) == {
        "Python": (2, "pinned"),
        "TypeScript": (2, "pinned"),
        "Ruby": (1, "loaded"),
        "Rust": (1, "loaded"),
        "*.h": (1, "loaded"),
    }
    assert (programs / "where").read_text() == "/\n"


@pytest.mark.parametrize(
    ("settings", "said"),
    [("commands: {lint: nosuch}", "change commands.lint"), ("commands: [", f"{CONFIG_PATH}:")],
)
def test_doctor_fails_for_a_missing_program_or_broken_settings(project, settings, said):
    done = project.write({CONFIG_PATH: settings}).wfm("doctor")
    assert (done.returncode, said in done.stdout) == (1, True), done.stdout + done.stderr
