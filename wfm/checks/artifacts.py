"""What tools leave behind in a project, which is not part of a change even if git shows it."""

from wfm import languages
from wfm.globs import matcher

_COMMON = ("coverage.xml", "lcov.info", ".DS_Store", ".*.sw[op]")


def artifact_patterns() -> tuple[str, ...]:
    """Patterns in `.gitignore` syntax."""
    return (*languages.collect(lambda language: language.artifacts), *_COMMON)


def is_artifact(path: str) -> bool:
    return matcher(artifact_patterns())(path)


def is_in_artifact_folder(path: str) -> bool:
    patterns = artifact_patterns()
    return any(f"{folder}/" in patterns for folder in path.split("/")[:-1])
