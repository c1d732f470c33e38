"""What tools leave behind in a project that does not ignore it, as `.gitignore` patterns."""

ARTIFACTS = (
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".tox/",
    ".venv/",
    "node_modules/",
    ".nyc_output/",
    ".coverage",
    ".coverage.*",
    "coverage.xml",
    "lcov.info",
    "htmlcov/",
    ".DS_Store",
    ".*.sw[op]",
)
_FOLDERS = frozenset(pattern.removesuffix("/") for pattern in ARTIFACTS if pattern.endswith("/"))


def is_in_artifact_folder(path: str) -> bool:
    return not _FOLDERS.isdisjoint(path.split("/")[:-1])
