"""Guesses a project's test command from its files."""

import re
from collections.abc import Collection
from pathlib import Path

_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


def detect_test_command(root: Path, files: Collection[str]) -> str | None:
    def mentions(name: str, pattern: bytes) -> bool:
        file = root / name
        return name in files and file.is_file() and bool(re.search(pattern, file.read_bytes()))

    if "Cargo.toml" in files:
        return "cargo test"
    # `npm init` writes a test script that only says that there is none.
    if mentions("package.json", rb'"test"\s*:\s*"(?!echo \\"Error: no test)'):
        manager = next((tool for lock, tool in _NODE_MANAGERS.items() if lock in files), "npm")
        return f"{manager} test"
    if "go.mod" in files:
        return "go test ./..."
    if any(map(_PYTEST_FILE.search, files)):
        return "python3 -m pytest"
    if mentions("Makefile", rb"(?m)^test\s*:"):
        return "make test"
    return None
