import pytest

from wfm.checks.detect import detect_lint_command, detect_test_command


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
