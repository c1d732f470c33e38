"""Guesses a project's commands from its files."""

import functools
import re
from collections.abc import Collection
from pathlib import Path

from wfm.readers import is_readable

_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


def detect_test_command(root: Path, files: Collection[str]) -> str | None:
    mentions = functools.partial(_mentions, root, files)
    if "Cargo.toml" in files:
        return "cargo test"
    # `npm init` writes a test script that only says that there is none.
    if mentions("package.json", rb'"test"\s*:\s*"(?!echo \\"Error: no test)'):
        return f"{_node_manager(files)} test"
    if "go.mod" in files:
        return "go test ./..."
    if any(map(_PYTEST_FILE.search, files)):
        return "python3 -m pytest"
    if mentions("Makefile", rb"(?m)^test\s*:"):
        return "make test"
    return None


def detect_lint_command(root: Path, files: Collection[str]) -> str | None:
    mentions = functools.partial(_mentions, root, files)
    if "Cargo.toml" in files:
        return "cargo clippy"
    if mentions("package.json", rb'"lint"\s*:'):
        return f"{_node_manager(files)} run lint"
    if "go.mod" in files:
        return "go vet ./..."
    ruff = [name for name in ("ruff.toml", ".ruff.toml") if name in files]
    if ruff or mentions("pyproject.toml", rb"\[tool\.ruff"):
        # A check that rewrites files proves nothing about the tree that it was given.
        fixes = any(mentions(name, rb"(?m)^fix *= *true") for name in (*ruff, "pyproject.toml"))
        return "ruff check --no-fix" if fixes else "ruff check"
    if ".flake8" in files or mentions("setup.cfg", rb"\[flake8]"):
        return "flake8"
    return "make lint" if mentions("Makefile", rb"(?m)^lint\s*:") else None


def detect_coverage_command(root: Path, test: str, report: str) -> str | None:
    """`test`, changed so that it writes a report: to `report`, or else to a usual place."""
    if re.search(r"\bpytest\b[^;&|]*$", test):
        return f'{test} --cov --cov-report=xml:"{report}"'
    if not re.fullmatch(r"(npm|pnpm|yarn) (run )?test", test):
        return None
    if _mentions(root, ["package.json"], "package.json", rb'"test"\s*:\s*"jest\b[^";&|]*"'):
        return f"{test}{' --' * test.startswith('npm')} --coverage --coverageReporters=lcovonly"
    wrappers = (f"node_modules/.bin/{name}" for name in ("c8", "nyc"))
    wrapper = next((path for path in wrappers if (root / path).exists()), None)
    return wrapper and f"{wrapper} --reporter=lcovonly {test}"


def _mentions(root: Path, files: Collection[str], name: str, pattern: bytes) -> bool:
    file = root / name
    return name in files and is_readable(file) and bool(re.search(pattern, file.read_bytes()))


def _node_manager(files: Collection[str]) -> str:
    return next((tool for lock, tool in _NODE_MANAGERS.items() if lock in files), "npm")
