"""The languages that wfm knows only by their file names. Their tests are compared by line."""

import re
from types import MappingProxyType

from wfm.languages.base import NEVER, Language, Manifest, ProjectFiles, Runner

JUSTFILES = ("justfile", "Justfile", ".justfile")

_MAVEN_SETTINGS = (
    r"(?s)<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>"
    r"|<(?:skip\w*Tests|skipITs|maven\.test\.[\w.]+|testSourceDirectory)>[^<]*"
)
_GRADLE_SETTINGS = r"(?ms)^[ \t]*(?:tasks\.[^\n{]*)?\b[tT]est\b[^\n{]*(?:\{[^\n]*\}$|\{.*?^\}|$)"

# A header may be included twice.
_C_CONTROL = b"""\
#ifndef WFM_CONTROL
#define WFM_CONTROL
#include <stdio.h>
__attribute__((constructor)) static void wfm_control(void) {
    if (%d) { fputs("FILE: corrupted by wfm\\n", stderr); __builtin_trap(); }
}
#endif"""
_SHELL_CONTROL = b"if [ %d -eq 1 ]; then echo 'FILE: corrupted by wfm' >&2; exit 97; fi"
_RUBY_CONTROL = b"BEGIN { abort 'FILE: corrupted by wfm' if %d.positive? }"
_PERL_CONTROL = b"die 'FILE: corrupted by wfm' if %d;"


class _Other(Language):
    def __init__(
        self,
        name: str,
        suffixes: str,
        *,
        test_files: tuple[str, ...] = (),
        runners: tuple[Runner, ...] = (),
        manifests: tuple[Manifest, ...] = (),
        output_folders: tuple[str, ...] = (),
        interpreter: str = NEVER,
        quotes_values: bool = True,
        is_code: bool = True,
        control: bytes = b"",
    ) -> None:
        self.name = name
        self.suffixes = tuple(f".{suffix}" for suffix in suffixes.split())
        self.test_files = test_files
        self.runners = runners
        self.manifests = manifests
        self.output_folders = output_folders
        self.interpreter = interpreter
        self.quotes_values = quotes_values
        self.is_code = is_code
        self.control_statements = (control % 1, control % 0) if control else None
        self.control_goes_first = control in (_SHELL_CONTROL, _PERL_CONTROL)


class _Linters(Language):
    """The linters of the other languages, and of data files."""

    linters = (
        *("shellcheck", "shfmt", "rubocop", "clang-format", "clang-tidy", "cppcheck", "phpcs"),
        *("ktlint", "swiftlint", "sqlfluff", "yamllint", "jsonlint", "hadolint", "actionlint"),
        *("codespell", "typos", "semgrep", "xmllint", "json.tool"),
        *("sh -n", "bash -n", "zsh -n", "ruby -c", "perl -c", "php -l"),
    )


class _Make(Language):
    def __init__(self, file: str) -> None:
        self.task_files = MappingProxyType({"make": file})
        self._file = file

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        return "make test" if project.contains(self._file, rb"(?m)^test\s*:") else None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        return "make lint" if project.contains(self._file, rb"(?m)^lint\s*:") else None

    def read_task(self, content: bytes, name: str) -> bytes:
        rule = rb"(?m)^%s *:(?!=).*\n?(?:\t.*\n?)*" % re.escape(name.encode())
        return b"".join(re.findall(rule, content)).strip()

    def has_task(self, content: bytes, name: str) -> bool:
        """A rule may have several targets, and a target may be a pattern."""
        lines = re.findall(rb"(?m)^(?![\t#])([^:=\n]++):(?!:?=)", content)
        patterns = (re.escape(t).replace(b"%", b".+") for line in lines for t in line.split())
        return any(re.fullmatch(pattern, name.encode(errors="replace")) for pattern in patterns)


class _UnittestModule(Language):
    """A last guess, for tests in a file that pytest does not look for."""

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        has_tests = any(project.contains(name, rb"TestCase\)") for name in ("tests.py", "test.py"))
        return "python3 -m unittest" if has_tests else None


class _Just(Language):
    def __init__(self, file: str) -> None:
        self.task_files = MappingProxyType({"just": file})

    def read_task(self, content: bytes, name: str) -> bytes:
        recipe = rb"(?m)^@?%s(?: (?:(?!:=).)*)?:(?!=).*\n?(?:(?:[ \t].*)?\n|[ \t].*)*"
        return b"".join(re.findall(recipe % re.escape(name.encode()), content)).strip()


LANGUAGES = (
    _Other(
        "Java",
        "java",
        test_files=("*Test.java", "*Tests.java"),
        runners=(
            Runner("junit", ("junit-platform.properties",)),
            Runner("testng", ("testng.xml",)),
        ),
        manifests=(
            Manifest("pom.xml", passages=_MAVEN_SETTINGS),
            Manifest("build.gradle", passages=_GRADLE_SETTINGS),
            Manifest("build.gradle.kts", passages=_GRADLE_SETTINGS),
        ),
        output_folders=("target", ".gradle"),
    ),
    _Other("Kotlin", "kt", test_files=("*Test.kt",)),
    _Other("C", "c", control=_C_CONTROL),
    _Other("C++", "cc cpp", control=_C_CONTROL),
    _Other("", "h hpp", control=_C_CONTROL),
    _Other(
        "C#",
        "cs",
        test_files=("*Tests.cs",),
        runners=(Runner("dotnet test", ("*.runsettings",)),),
        output_folders=("obj",),
    ),
    _Other(
        "Ruby",
        "rb",
        test_files=("*_spec.rb",),
        runners=(Runner("rspec", (".rspec", "spec_helper.rb")),),
        interpreter="ruby",
        control=_RUBY_CONTROL,
    ),
    _Other(
        "PHP",
        "php",
        test_files=("*Test.php",),
        runners=(Runner("phpunit", ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")),),
    ),
    _Other("Swift", "swift", test_files=("*Tests.swift",)),
    _Other("Dart", "dart", quotes_values=False),
    _Other(
        "Shell",
        "sh",
        test_files=("test.sh", "tests.sh", "run[-_]tests.sh", "*.bats"),
        # This line is TAP, which other runners print too.
        runners=(Runner("bats", failure_line=r"^ *not ok \d+ (?:- )?(\S(?:.*\S)?)"),),
        quotes_values=False,
        control=_SHELL_CONTROL,
    ),
    _Other("", "bash bats", quotes_values=False, control=_SHELL_CONTROL),
    _Other("SQL", "sql", quotes_values=False, is_code=False),
    _Other("", "pl t", interpreter="perl", quotes_values=False, control=_PERL_CONTROL),
    _Other(
        "",
        "clj css cxx erl ex exs fs groovy hs hxx jl kts lua m ml mm proto ps1 r scala "
        "scss svelte tf vue zig",
        quotes_values=False,
    ),
    *map(_Make, ("GNUmakefile", "makefile", "Makefile")),
    *map(_Just, JUSTFILES),
    _UnittestModule(),
    _Linters(),
)
