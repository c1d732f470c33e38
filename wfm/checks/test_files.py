"""Which files are tests, hold tests, or configure a test runner. Nothing here is slow to import."""

from pathlib import PurePosixPath

from wfm.globs import matcher

# All as in `.gitignore`.
TEST_FILES = (
    *("test/", "tests/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*", "conftest.py"),
    *("tests.py", "tests.rs", "*_tests.rs", "*_spec.rb", "**/spec/**/*[sS]pec.js"),
    *(f"{name}.{end}" for name in ("test", "*-test", "*.cy") for end in ("js", "[cm]js", "ts")),
    *("*Test.java", "*Tests.java", "*Test.kt", "*Test.php", "*Tests.cs", "*Tests.swift"),
    *("testdata/", "__snapshots__/", "*.snap", "__mocks__/"),
)
TEST_SETTINGS = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.toml", "noxfile.py"),
    *(".coveragerc", ".coveragerc.toml"),
    *("/pytest.py", "/unittest.py", "sitecustomize.py", "usercustomize.py"),
    *(
        f"{runner}.{name}.*"
        for runner in ("jest", "vitest", "ava", "playwright", "cypress", "web-test-runner")
        for name in ("config", "*.config", "setup")
    ),
    *("vitest.workspace.*", "vitest.projects.*", "vitest.shared.*", "setupTests.*", ".mocharc.*"),
    *("mocha.opts", "karma.conf.*", "jasmine.json", "jasmine.mjs", ".taprc", "node.config.json"),
    *(".nycrc", ".nycrc.*", "nyc.config.*", ".c8rc", ".c8rc.json"),
    *("**/.config/nextest.toml", "tarpaulin.toml", ".tarpaulin.toml"),
    *(".rspec", "spec_helper.rb", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
    *("junit-platform.properties", "testng.xml", "*.runsettings"),
)
"""Files that only configure a test runner. Even a new one can turn a failure into a pass."""
_MANIFESTS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "package.json", ".npmrc", "vite.config.*"),
    *("deno.json", "deno.jsonc", "bunfig.toml", "go.mod", "go.work", "Cargo.toml"),
    *("**/.cargo/config.toml", "**/.cargo/config", "pom.xml", "build.gradle", "build.gradle.kts"),
)
_INLINE_MARKS = {".py": (b">>>",), ".rs": (b"test", b"```", b"~~~", b"quickcheck")}


def is_test(path: str) -> bool:
    return matcher(TEST_FILES)(path)


def is_settings(path: str) -> bool:
    return matcher(TEST_SETTINGS)(path)


def is_manifest(path: str) -> bool:
    """Whether a part of the file, and only a part, can configure a test runner."""
    return matcher(_MANIFESTS)(path)


def bears_on_tests(path: str) -> bool:
    return is_test(path) or is_settings(path) or is_manifest(path)


def can_affect_tests(path: str, data: bytes | None = None) -> bool:
    """Also true of a source file that may have inline tests or doctests, going by any `data`."""
    marks = _INLINE_MARKS.get(PurePosixPath(path).suffix, ())
    return any(data is None or mark in data for mark in marks) or bears_on_tests(path)
