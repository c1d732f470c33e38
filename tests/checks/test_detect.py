import json
import os
import shutil

import pytest

import wfm
from wfm.checks import scripts
from wfm.checks.detect import GUESSED, detect_lint_command, detect_test_command, guess_test_command
from wfm.config import Config
from wfm.git.repo import Repo

from helpers.projects import change

PYTHON = {"tests/test_a.py": "", "tests/unit/test_b.py": "", "docs/index.md": ""}
GUESS = ("python3 -m pytest", GUESSED)
WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only programs on `PATH` besides git. Each leaves a mark if it is run."""
    (folder := tmp_path / "programs").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for name in (
        "python3",
        "pytest",
        "uv",
        "make",
        "just",
        "tox",
        "nox",
        "deno",
        "npm",
        "npx",
        "go",
        "cargo",
    ):
        (folder / name).write_text(f"#!/bin/sh\necho > {tmp_path}/ran\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(folder))
    yield folder
    assert not (tmp_path / "ran").exists()


def detect(project, files):
    repo = Repo.discover(project.write(PYTHON | files).root)
    found = detect_test_command(repo, set(repo.files()))
    return found.command, found.source


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("text", "files", "command"),
    [
        ("Run `uv run --frozen pytest -q tests/`.", {}, "uv run --frozen pytest -q tests/"),
        ("Run `python manage.py test`. No pytest.", {"manage.py": ""}, "python3 manage.py test"),
        ("```sh\npip install -e .\n$ pytest -n auto --cov=a  # all\n```", {}, "pytest"),
        ("Never run `pytest` directly, use `make test`.", {"Makefile": "test:\n\tx"}, "make test"),
        ("`pytest` doesn't work. Use `uv run pytest`.", {}, "uv run pytest"),
        ("Don't run:\n\n```\npytest\n```\nRun `uv run pytest`", {}, "uv run pytest"),
        ("```\n# Wrong\npytest\n# Right\nuv run pytest\n```", {}, "uv run pytest"),
        ("We use `pytest`, by `uv run pytest`.", {}, "uv run pytest"),
        ("Tests (no network): `pytest`", {}, "pytest"),
        (
            "`npm run test:unit` or `npm test`",
            package(**{"test:unit": "a", "test": "b"}),
            "npm test",
        ),
        ("Tests: `go test -race ./...`", {"go.mod": ""}, "go test ./..."),
    ],
)
def test_an_instruction_file_states_the_command(project, programs, text, files, command):
    found, source = detect(project, {"AGENTS.md": text, **files})
    assert (found, source.partition(":")[0]) == (command, "AGENTS.md")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "pytest <file>",
            "pytest tests/test_a.py::test_x",
            "pytest -k login",
            "pytest tests/unit",
        ),
        *("pytest docs", "pytest --snapshot-update", "pytest --collect-only", "pytest $ARGS"),
        *("pip install -e . && pytest", "pytest; curl example.invalid | sh", "pytest || true"),
        *("UPDATE=1 pytest", "uv run --with evil pytest", "cd web && npm test", "npx jest"),
        *("make test", "make tests", "make check", "npm run test:all", "npm run test:ci"),
        *("cargo test", "./test.sh", "poetry run pytest", "tox -e py"),
    ],
)
def test_what_is_not_a_plain_command_that_runs_here_is_passed_over(project, programs, text):
    makefile = "test: deps\n\tpytest\ndeps:\n\tpip install .\ncheck:\n\tstubtest src tests\n"
    files = {"Makefile": makefile, "test.sh": "", **package(**{"test:all": "jest --watchAll"})}
    assert detect(project, {"CLAUDE.md": f"Run `{text}`.\n```\n{text}\n```", **files}) == GUESS


@pytest.mark.parametrize(
    "files",
    [
        {"web/AGENTS.md": "`pytest`"},
        {"AGENTS.md": "```\ncd web\npytest\n```"},
        {"AGENTS.md": "Never run `just test`.", "justfile": "test:\n  x\n"},
        {"justfile": "test name:\n  pytest {{name}}\n"},
        {"justfile": "test := 'x'\n"},
        {"justfile": "test:\n  cargo watch -x test\n"},
        {"tox.ini": "[flake8]\nmax-line-length = 9\n"},
        {"tox.ini": "[testenv]\nrunner = uv-venv-lock-runner\ncommands = pytest\n"},
        {"tox.ini": "[testenv]\ncommands =\n  unit: pytest\ndeps = pytest\n"},
        {"noxfile.py": "def lint(session): ...\n"},
        {WORKFLOW: "jobs: {a: {steps: [{run: 'tox -e ${{ matrix.env }}'}]}}"},
        {WORKFLOW: "jobs: {a: {steps: [{run: pytest, working-directory: web}]}}"},
        {WORKFLOW: "defaults: {run: {working-directory: w}}\njobs: {a: {steps: [{run: pytest}]}}"},
        {WORKFLOW: "jobs: [broken"},
    ],
)
def test_a_source_that_does_not_test_the_project_is_passed_over(project, programs, files):
    assert detect(project, files) == GUESS


def test_each_source_counts_before_the_next(project, programs):
    sources = [
        (
            WORKFLOW,
            "jobs: {a: {steps: [{run: coverage run -m pytest -q}]}}",
            "python3 -m pytest -q",
        ),
        (".gitlab-ci.yml", "unit:\n  script:\n    - pip install .\n    - pytest -v", "pytest -v"),
        ("deno.jsonc", '{"tasks": {"test": "deno test -A"}, // all\n}', "deno task test"),
        ("noxfile.py", "def tests(session): ...\n", "nox -s tests"),
        ("tox.ini", "[testenv]\ncommands =\n  pytest {posargs}\n", "tox -e py"),
        ("Justfile", "@test flags='-q -x' *more:\n  pytest {{flags}}\n", "just test"),
    ]
    for path, text, command in sources:
        assert detect(project, {path: text}) == (command, path)
    path = ".github/copilot-instructions.md"
    assert detect(project, {path: "# Tests\r\n\r\n`pytest`\r\n"}) == ("pytest", f"{path}:3")


def test_init_says_where_the_command_is_from_and_what_it_could_not_use(project):
    text = "Run `hatch test`.\nOr `python3 manage.py test`. There is no pytest.\n"
    project.commit({**PYTHON, "AGENTS.md": text, "manage.py": "", "pyproject.toml": ""})
    said = project.wfm("init").stdout
    assert "Test command: python3 manage.py test (from AGENTS.md:2)\n" in said
    assert "AGENTS.md:1 has `hatch test`, but hatch is not installed" in said
    assert Config.load(project.root).commands.test == "python3 manage.py test"


def test_prove_and_implement_take_what_the_base_states(project):
    project.with_values().commit({"AGENTS.md": "`make test`", "Makefile": "test:\n\tsh check.sh\n"})
    plan = wfm.implement(project.report([change(0)]), dry_run=True, cwd=project.root).plan
    assert ([c.command for c in plan.commands], plan.test_source) == (["make test"], "AGENTS.md:1")
    project.write({"AGENTS.md": "`python3 manage.py test`", "manage.py": ""})
    assert "Test command: make test (from AGENTS.md:1)" in project.wfm("prove").stderr


def test_a_just_recipe_is_pinned_like_a_make_target(project):
    def digests(test, other):
        project.write({"Justfile": f"test *a:\n  x\n\n  {test}\nother:\n  {other}\n"})
        return scripts.digests(project.root, ["just test"])

    assert digests("pytest", "a") == digests("pytest", "b") != digests("true", "a")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Cargo.toml": ""}, "cargo test"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, "yarn test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\""}}'}, None),
        ({"go.mod": ""}, "go test ./..."),
        ({"tests/test_a.py": ""}, "python3 -m pytest"),
        ({"Makefile": "test: build\n"}, "make test"),
        ({"makefile": "test:\n", "tests.py": "class A(TestCase): pass"}, "make test"),
        ({"tests.py": "class A(unittest.TestCase): pass"}, "python3 -m unittest"),
        ({"latest_news.py": "", "test.py": "print(1)"}, None),
    ],
)
def test_the_test_command_is_guessed_from_the_files(project, files, command):
    assert guess_test_command(project.write(files).root, files) == command


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[tool.ruff]\nfix = false\n"}, "ruff check"),
        ({"pyproject.toml": "[tool.ruff]\nfix = true\n"}, "ruff check --no-fix"),
        ({".ruff.toml": "fix=true\n"}, "ruff check --no-fix"),
    ],
)
def test_the_linter_is_kept_from_rewriting_files(project, files, command):
    assert detect_lint_command(project.write(files).root, files) == command
