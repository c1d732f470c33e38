"""Bare `wfm implement`, with the real ruff and pre-commit."""

import json

import pytest

from wfm import InputError
from wfm.findings import tools
from wfm.findings.fixers.discovery import discover
from wfm.findings.plan import Choice
from wfm.git.repo import Repo

RUFF = '[tool.ruff.lint]\nselect = ["F401"]\n\n[tool.ruff.format]\n'
SCAN = "ruff check --no-fix --output-format json"


def hooks(**entries):
    listed = [
        {
            "id": id.replace("_", "-"),
            "name": id,
            "entry": entry,
            "language": "system",
            "types": ["python"],
        }
        for id, entry in entries.items()
    ]
    return {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": listed}]})}


class Reviewer:
    def __init__(self, choice):
        self.choice, self.plans = choice, []

    def choose(self, plan, findings, left_out):
        self.plans.append(plan)
        return self.choice


def test_the_projects_linter_and_formatter_are_used(project):
    project.commit({"pyproject.toml": RUFF, "biome.json": "{}\n", "a.py": "import os\nx=1\n"})
    reviewer = Reviewer(Choice.PROCEED)
    report = project.implement(verify="python a.py", reviewer=reviewer)
    assert project.show(report.branch, "a.py") == b"x = 1\n"
    formatters = [
        "biome format --write --no-errors-on-unmatched {files}",
        "ruff format --force-exclude {files}",
    ]
    assert [[c.command for c in plan.commands] for plan in reviewer.plans] == [
        [SCAN, "ruff format", *formatters, "python a.py"]
    ]
    assert report.warnings == ["biome is set up in biome.json, but is not installed"]


def test_what_a_fix_leaves_unformatted_is_no_finding_of_the_formatter(project):
    project.commit({"pyproject.toml": RUFF, "a.py": "import os\n\nx = 1\n"})
    report = project.apply()
    assert [f.category for f in report.findings] == ["F401"]
    assert project.show(report.branch, "a.py") == b"x = 1\n"


def test_nothing_that_a_file_names_runs_until_the_plan_is_accepted(project, tmp_path):
    project.commit({"a.py": "", **hooks(mark=f"touch {tmp_path}/ran")})
    for options in (["--verify", "true"], ["--dry-run"]):
        done = project.wfm("implement", *options)
        assert done.returncode == 3
        assert "  fix: pre-commit run --all-files\n" in done.stdout
    assert project.apply(reviewer=Reviewer(Choice.SKIP)).outcome == "declined"
    assert not (tmp_path / "ran").exists()
    project.wfm("implement", "--dry-run", "--yes")
    assert (tmp_path / "ran").exists()


def test_pre_commit_names_its_hooks_and_leaves_the_checkout(project):
    fixing = hooks(spelling="sed -i s/teh/the/", ruff_format="ruff format", picky="false")
    project.commit({"a.py": "x=1\n\ny = 2\n# teh end\n", **fixing})
    before = project.write({"a.py": "uncommitted=1\n"}).snapshot()
    report = project.apply(fixer="pre-commit run --all-files")
    assert project.show(report.branch, "a.py") == b"x = 1\n\ny = 2\n# the end\n"
    assert sorted(f.category for f in report.findings) == ["ruff-format", "spelling"]
    assert "these pre-commit hooks fail, and fix nothing: picky" in report.warnings
    assert project.snapshot() == before


def test_a_tool_that_fails_is_left_out(project):
    broken = {".pre-commit-config.yaml": "repos: 1\n"}
    project.commit({"pyproject.toml": RUFF, "a.py": "import os\n", **broken})
    report = project.apply()
    assert [f.category for f in report.findings] == ["F401"]
    assert "pre-commit is left out" in report.warnings[0]
    assert "InvalidConfigError" in report.warnings[0]


def test_no_tool_runs_twice(project):
    head = project.commit(
        {"pyproject.toml": RUFF, **hooks(ruff="ruff check", ruff_format="ruff format", black="x")}
    )
    found = discover(Repo.discover(project.root), head, has_setup=False)
    assert (found.scanners, found.warnings) == ([SCAN], [])
    assert found.fixers == ["SKIP=ruff,$SKIP pre-commit run --all-files"]


@pytest.mark.parametrize(
    ("files", "message"),
    [({}, "configures no linter or fixer"), ({"biome.json": "{}"}, "none of the project's")],
)
def test_with_no_tool_it_says_what_to_do(project, files, message):
    project.commit(files)
    with pytest.raises(InputError, match=message) as caught:
        project.apply()
    assert "--fixer CMD" in caught.value.hint


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (
            {"package.json": '{"scripts": {"lint": "eslint -f tap src && prettier -c \'*.md\'"}}'},
            ["eslint --format json src", "prettier --write '*.md'"],
        ),
        (
            {"Makefile": "lint:\n\t@uv run black --check -l 100 src\n\tisort $(SOURCES)\n"},
            ["isort .", "black -l 100 src"],
        ),
        (
            {"Cargo.toml": "", ".github/workflows/ci.yml": "  - run: cargo fmt --all -- --check\n"},
            ["cargo clippy --message-format json", "cargo fmt --all"],
        ),
        ({"tox.ini": "deps =\n  black\n  isort >= 5\n", "package.json": "[1"}, []),
    ],
)
def test_tools_get_the_arguments_that_the_project_gives_them(project, files, commands):
    project.write({"src/a": "", **files})
    assert [each.scan or each.fixer for each in tools.configured(project.root, files)] == commands
