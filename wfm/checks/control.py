"""Control runs, which show whether the tests depend on a file whose lines wfm cannot see.

A file is corrupted, and the tests must then fail. Its text stays, so that a `grep` still passes.
Files are corrupted in groups, and a failure that names one settles it. Any other failure counts
only if it repeats, and if the same request passes on the intact files.

A compiler or an unknown linter must not pass for a test. So where the language allows, the file
stays valid and fails only when it runs. Other code needs a sign that tests ran, and for a data file
the command must also fail on other, valid data.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from posixpath import basename, splitext

from wfm import languages
from wfm.checks import test_files
from wfm.checks.packages.locks import decides_packages
from wfm.checks.recording import Request
from wfm.checks.verifier import Candidate, Checked, Failure, Verifier
from wfm.command_words import words
from wfm.git.modes import mode_of, with_mode
from wfm.git.worktree import Overlay
from wfm.text import without_colour

# A syntax error in every language that has one.
_GARBAGE = b")]} wfm corrupted this file to see whether the checks notice {[( \"'`\n"
_OTHER_DATA = {
    ".json": b'{"corrupted": "by wfm"}\n',
    ".toml": b'corrupted = "by wfm"\n',
    ".txt": b"corrupted by wfm\n",
    ".xml": b"<corrupted/>\n",
    **dict.fromkeys((".yaml", ".yml"), b"---\ncorrupted: by wfm\n"),
}
"""Any other kind of file is emptied."""
# The totals of the runners that wfm has no recorder for, and TAP.
_TOTALS = (
    r"(?i:\b[1-9]\d* (?:tests?|examples?|specs?|assertions?)\b|\bAll tests passed\b"
    r"|\b(?:tests(?: run)?|passed|succeeded):? +[1-9])|^ok \d"
)
_LAUNCHER_WORDS = 5
"""Enough to reach the tool in `uv run python -m TOOL`."""


def loaded_files(
    verifier: Verifier,
    overlay: Overlay,
    read: Callable[[str], bytes | None],
    paths: Iterable[str],
    passed: Checked,
) -> set[str]:
    """Those of `paths` that the tests load. `passed` is the verdict on `overlay` as it is."""
    if not (verifier.suites and (group := sorted(paths))):
        return set()
    echoed = {path: lines for result in passed.results for path, lines in result.mentions.items()}
    results = zip(verifier.suites, passed.results, strict=False)
    testing = {suite.command for suite, result in results if _reports_tests(result.output)}
    control = _Control(verifier, overlay, read, echoed, testing)
    control.search(group)
    return control.loaded - control.only_linted() - control.only_parsed()


def _corrupt(path: str, data: bytes) -> bytes:
    if _control_statements(path):
        return _with_statement(path, data)
    return with_mode(_GARBAGE + data, mode_of(data))


@dataclass
class _Control:
    verifier: Verifier
    overlay: Overlay
    read: Callable[[str], bytes | None]
    echoed: Mapping[str, Sequence[int]]
    """The files that the output names even when the tests pass, each with its lines."""
    testing: Collection[str]
    """The commands whose output says that they ran tests."""
    corrupt: Callable[[str, bytes], bytes] = _corrupt
    loaded: set[str] = field(default_factory=set)
    _without_a_test: set[str] = field(default_factory=set)
    """The files whose corruption failed a command that names no tests."""
    _is_repeatable: bool = False

    def search(self, group: Sequence[str]) -> None:
        while group and (failure := self._failure(group)):
            if settled := self._named(group, failure):
                self._add([path for path in settled if self._counts(path, failure)], failure)
                group = [path for path in group if path not in settled]
            elif not self._passes_intact:
                return
            elif len(group) > 1:
                self.search(group[: len(group) // 2])
                group = group[len(group) // 2 :]
            else:
                if self._counts(group[0], failure) and self._fails_again(group, failure):
                    self._add(group, failure)
                return

    def only_linted(self) -> set[str]:
        """The files that got a failing statement, if the checks also fail on a harmless one."""
        extended = [path for path in sorted(self.loaded) if _control_statements(path)]
        harmless = {
            path: _with_statement(path, self.read(path) or b"", harmless=True) for path in extended
        }
        return set(extended) if extended and not self._passes(harmless) else set()

    def only_parsed(self) -> set[str]:
        """The data files that may hold anything, as long as it is valid."""
        data = {path for path in self._without_a_test if not languages.is_code(path)}
        second = replace(self, corrupt=_with_other_data, loaded=set(), _without_a_test=set())
        second.search(sorted(data))
        return data - second.loaded

    def _add(self, paths: Sequence[str], failure: Failure) -> None:
        self.loaded.update(paths)
        self._without_a_test.update(() if self._has_names(failure.command) else paths)

    def _has_names(self, command: str) -> bool:
        return any(suite.on_base for suite in self.verifier.suites if suite.command == command)

    @cached_property
    def _request(self) -> Request:
        """A run that stopped at a test which is allowed to fail would show nothing."""
        is_red = any(suite.failing_on_base for suite in self.verifier.suites)
        return Request(on_failure="continue" if is_red else "stop", skips_linters=True)

    @cached_property
    def _passes_intact(self) -> bool:
        """A test may need a linter that is turned off, and the base may never have passed."""
        return self._passes({})

    def _passes(self, files: Overlay) -> bool:
        candidate = Candidate({**self.overlay, **files}, "control run (must pass)")
        return not self.verifier.check_twice(candidate._replace(request=self._request)).failure

    def _named(self, group: Sequence[str], failure: Failure) -> set[str]:
        """Output may give a file's name without its folder, and that stands for no namesake."""
        named = [
            path
            for path in failure.mentions.keys() & group
            if path not in self.echoed or (failure.mentions[path] and not self.echoed[path])
        ]
        names = Counter(map(basename, named))
        return {path for path in named if names[basename(path)] == 1}

    def _counts(self, path: str, failure: Failure) -> bool:
        """Where tests have names, a failure without one is another step's, such as a formatter's.

        The tests cannot start, though, if their settings or compiled code are broken.
        """
        is_code, has_statement = languages.is_code(path), bool(_control_statements(path))
        if not self._has_names(failure.command):
            may_be_compiled_only = is_code and not has_statement
            if may_be_compiled_only and failure.command not in self.testing:
                return False
            return not runs_no_code(failure.command)
        # Where no recorder follows the language, the statement ends the run before any report.
        is_needed_first = is_code and not (has_statement and languages.parsable_language(path))
        return bool(failure.tests) or is_needed_first or test_files.bears_on_tests(path)

    def _fails_again(self, group: Sequence[str], failure: Failure) -> bool:
        """A failure that names no file may be a flake."""
        is_steady = self._is_repeatable and failure.command not in self.verifier.flaky
        tries = 2 if is_steady else self.verifier.tries(failure.command)
        self._is_repeatable = all(self._failure(group, n) for n in range(1, tries))
        return self._is_repeatable

    def _failure(self, group: Sequence[str], attempt: int = 0) -> Failure | None:
        """`None` if any worker passes."""
        corrupted = {path: self.corrupt(path, self.read(path) or b"") for path in group}
        label = "control run on corrupted files (must fail)"
        files = {**self.overlay, **corrupted}
        manifests = filter(decides_packages, group)
        intact = tuple((path, (self.read(path) or b"").decode("latin-1")) for path in manifests)
        request = replace(self._request, intact=intact)
        candidate = Candidate(files, label, attempt=attempt, request=request, is_control=True)
        failures = [checked.failure for checked in self.verifier.check_everywhere(candidate)]
        return failures[0] if all(failures) else None


def runs_no_code(command: str) -> bool:
    """Whether each step names a linter or a compiler. No stub reaches one that `npx` starts."""
    tools = languages.collect(lambda language: (*language.linters, *language.compilers))
    steps = (words(step)[:_LAUNCHER_WORDS] for step in re.split(r"[;&|\n]", command))
    starts = (f" {' '.join(map(basename, step))} " for step in steps if step)
    return all(any(f" {tool} " in start for tool in tools) for start in starts)


def _control_statements(path: str) -> tuple[bytes, bytes] | None:
    language = languages.language_of(path)
    return language.control_statements if language else None


def _reports_tests(output: str) -> bool:
    totals = languages.any_of([_TOTALS, *(runner.ran_tests for runner in languages.runners())])
    return bool(re.search(totals, without_colour(output), re.MULTILINE))


def _with_other_data(path: str, data: bytes) -> bytes:
    if re.fullmatch(r"[a-z][\w-]*", basename(path)) and not re.match(rb"#!(?!.*sh\b)", data):
        return with_mode(b"exit 97\n", mode_of(data))  # A shell script needs no suffix.
    return with_mode(_OTHER_DATA.get(splitext(path)[1].lower(), b""), mode_of(data))


def _with_statement(path: str, data: bytes, *, harmless: bool = False) -> bytes:
    """Valid code that fails only when it runs, and so passes a parser or a linter."""
    language = languages.language_of(path)
    assert language
    assert language.control_statements
    end = b"\r\n" if b"\r\n" in data else b"\n"
    name = re.sub(r"[^\w./-]", "_", path).encode()
    statement = language.control_statements[harmless].replace(b"FILE", name) + end
    if language.control_goes_first:
        at = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
        longer = data[:at] + statement + data[at:]
    else:
        longer = (data.rstrip() + 3 * end).lstrip(b"\r\n") + statement
    return with_mode(longer, mode_of(data))
