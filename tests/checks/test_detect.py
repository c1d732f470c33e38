import pytest

from wfm.checks.detect import detect_coverage_command, detect_lint_command, detect_test_command


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Cargo.toml": ""}, "cargo test"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, "yarn test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\""}}'}, None),
        ({"go.mod": ""}, "go test ./..."),
        ({"tests/test_a.py": ""}, "python3 -m pytest"),
        ({"Makefile": "test: build\n"}, "make test"),
        ({"latest_news.py": ""}, None),
    ],
)
def test_the_test_command_is_guessed_from_the_files(project, files, command):
    assert detect_test_command(project.write(files).root, files) == command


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


JEST = {"package.json": '{"scripts": {"test": "jest --ci"}}'}
NYC = {"package.json": '{"scripts": {"test": "mocha"}}', "node_modules/.bin/nyc": ""}


@pytest.mark.parametrize(
    ("files", "test", "command"),
    [
        ({}, "pytest -q", 'pytest -q --cov --cov-report=xml:"OUT"'),
        (JEST, "npm test", "npm test -- --coverage --coverageReporters=lcovonly"),
        (JEST, "pnpm test", "pnpm test --coverage --coverageReporters=lcovonly"),
        (NYC, "npm test", "node_modules/.bin/nyc --reporter=lcovonly npm test"),
        (NYC, "make && npm test", None),
        ({"package.json": "{}"}, "npm test", None),
    ],
)
def test_coverage_is_measured_with_the_tool_that_the_project_has(project, files, test, command):
    assert detect_coverage_command(project.write(files).root, test, "OUT") == command
