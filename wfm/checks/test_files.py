"""Which files are tests, hold tests, or configure a test runner. Nothing here is slow to import."""

from collections.abc import Iterable

from wfm import languages
from wfm.globs import matcher
from wfm.languages.base import Manifest

_COMMON = (
    *("test/", "tests/", "test_*", "*_test.*", "*.test.*", "*.spec.*"),
    *("_test/", "_tests/", "test-data/", "testcases/", "test-cases/", "test-fixtures/"),
    *("__fixtures__/", "__testfixtures__/", "*.golden", "**/spec/fixtures/"),
)


def test_patterns() -> tuple[str, ...]:
    """Patterns in `.gitignore` syntax."""
    return (*_COMMON, *languages.collect(lambda language: language.test_files))


def settings_patterns() -> tuple[str, ...]:
    """Patterns for the files that only configure a test runner."""
    return tuple(pattern for runner in languages.runners() for pattern in runner.settings_files)


def is_test(path: str) -> bool:
    return matcher(test_patterns())(path)


def tests_among(paths: Iterable[str]) -> list[str]:
    """Quicker than `is_test` for each of many paths."""
    return list(filter(matcher(test_patterns()), paths))


def is_settings(path: str) -> bool:
    return matcher(settings_patterns())(path)


def is_manifest(path: str) -> bool:
    """Whether a part of the file, and only a part, can configure a test runner."""
    return matcher(tuple(manifest.pattern for manifest in _manifests()))(path)


def find_manifest(path: str) -> Manifest | None:
    return next((each for each in _manifests() if matcher((each.pattern,))(path)), None)


def bears_on_tests(path: str) -> bool:
    return is_test(path) or is_settings(path) or is_manifest(path)


def can_affect_tests(path: str, data: bytes | None = None) -> bool:
    """Like `bears_on_tests`, and also true of source that may have inline tests or doctests."""
    language = languages.language_of(path)
    marks = language.inline_test_marks if language else ()
    return any(data is None or mark in data for mark in marks) or bears_on_tests(path)


def _manifests() -> tuple[Manifest, ...]:
    return languages.collect(lambda language: language.manifests)
