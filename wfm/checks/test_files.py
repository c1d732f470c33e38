"""What tests are: their files, their runner's settings, and the marks that switch one off.

`additions`, an agent's fix and the action `find_edited_tests` differ in how strict they are, but
not in these facts.
"""

import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from wfm.globs import matcher

# Both as in `.gitignore`.
TEST_FILES = (
    *("test/", "tests/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb"),
    *("*Test.java", "*Test.kt", "*Tests.cs", "conftest.py"),
)
TEST_SETTINGS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".coveragerc", "/pytest.py"),
    *("sitecustomize.py", "jest.config.*", "vitest.config.*", ".mocharc.*"),
)
"""Even a new one of these can turn a failure into a pass."""
_MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
SKIP = re.compile(
    rb"""(?x)
      (?i:[@.](?:skip(?:if|unless|test|now|f)?|xfail|expectedFailure|only)\b)
    | \b(?:importorskip|SkipTest|__test__)\b | (?<![.\w])[fx](?:it|describe|test)\(
    | @(?:Disabled|Ignore)\b | \#\[ignore
    """
)
"""Marks a test as skipped, or singles it out so that the others are."""
_SECTION = re.compile(rb"(?ms)^\[(?:tool[.:])?(?:pytest|coverage|testenv)\b.*?(?=^\[|\Z)")
_RUNNERS = ("jest", "mocha", "ava", "vitest")
IMPORT = re.compile(rb"\s*(?:import|from|use|using)\s|.*\brequire\(")


def is_test(path: str) -> bool:
    return matcher(TEST_FILES)(path)


def is_settings(path: str) -> bool:
    return matcher(TEST_SETTINGS)(path)


def is_manifest(path: str) -> bool:
    """Only a part of such a file is about the tests."""
    return PurePosixPath(path).name in _MANIFESTS


def bears_on_tests(path: str) -> bool:
    return is_test(path) or is_settings(path) or is_manifest(path)


def settings_in(path: str, manifest: bytes) -> object:
    """The runner's part of a manifest, to compare with that of another version."""
    if not path.endswith(".json"):
        return [section.split() for section in _SECTION.findall(manifest)]
    try:
        return list(filter(None, map(json.loads(manifest or b"{}").get, _RUNNERS)))
    except (ValueError, AttributeError, RecursionError):
        return manifest


def without_widened_imports(lines: Iterable[bytes], new_lines: Iterable[bytes]) -> list[bytes]:
    """A new test may need one more name in an import, which loses nothing."""
    names = set(re.findall(rb"\w+", b" ".join(new_lines)))
    return [
        line
        for line in lines
        if not (IMPORT.match(line) and names >= set(re.findall(rb"\w+", line)))
    ]
