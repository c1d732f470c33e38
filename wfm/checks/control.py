"""Control runs, which show whether the tests depend on a file whose lines wfm cannot see.

A file is corrupted, and the tests must then fail. Its text stays, so that a `grep` still passes.
Files are corrupted in groups, and a failure that names one settles it. Any other failure counts
only if it repeats, and if the same request passes on the intact files.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

from wfm import languages
from wfm.checks import test_files
from wfm.checks.recording import Request
from wfm.checks.verifier import Candidate, Checked, Failure, Verifier
from wfm.command_words import words
from wfm.git.modes import mode_of, with_mode
from wfm.git.worktree import Overlay

# A syntax error in every language that has one.
_GARBAGE = b")]} wfm corrupted this file to see whether the checks notice {[( \"'`\n"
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
    control = _Control(verifier, overlay, read, echoed)
    control.search(group)
    return control.loaded - control.only_linted()


@dataclass
class _Control:
    verifier: Verifier
    overlay: Overlay
    read: Callable[[str], bytes | None]
    echoed: Mapping[str, Sequence[int]]
    """The files that the output names even when the tests pass, each with its lines."""
    loaded: set[str] = field(default_factory=set)
    _is_repeatable: bool = False

    def search(self, group: Sequence[str]) -> None:
        while group and (failure := self._failure(group)):
            if settled := self._named(group, failure):
                self.loaded.update(path for path in settled if self._counts(path, failure))
                group = [path for path in group if path not in settled]
            elif not self._passes_intact:
                return
            elif len(group) > 1:
                self.search(group[: len(group) // 2])
                group = group[len(group) // 2 :]
            else:
                if self._counts(group[0], failure) and self._fails_again(group, failure):
                    self.loaded.update(group)
                return

    def only_linted(self) -> set[str]:
        """The files that got a failing statement, if the checks also fail on a harmless one."""
        extended = [path for path in sorted(self.loaded) if _control_statements(path)]
        harmless = {
            path: _with_statement(path, self.read(path) or b"", harmless=True) for path in extended
        }
        return set(extended) if extended and not self._passes(harmless) else set()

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
        is_needed_first = languages.is_code(path) and not _control_statements(path)
        is_needed_first |= test_files.bears_on_tests(path)
        has_names = any(s.on_base for s in self.verifier.suites if s.command == failure.command)
        if not has_names:
            return not runs_no_code(failure.command)
        return bool(failure.tests) or is_needed_first

    def _fails_again(self, group: Sequence[str], failure: Failure) -> bool:
        """A failure that names no file may be a flake."""
        is_steady = self._is_repeatable and failure.command not in self.verifier.flaky
        tries = 2 if is_steady else self.verifier.tries(failure.command)
        self._is_repeatable = all(self._failure(group, n) for n in range(1, tries))
        return self._is_repeatable

    def _failure(self, group: Sequence[str], attempt: int = 0) -> Failure | None:
        """`None` if any worker passes."""
        corrupted = {path: _corrupt(path, self.read(path) or b"") for path in group}
        label = "control run on corrupted files (must fail)"
        files = {**self.overlay, **corrupted}
        candidate = Candidate(files, label, attempt=attempt, request=self._request)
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


def _corrupt(path: str, data: bytes) -> bytes:
    if _control_statements(path):
        return _with_statement(path, data)
    return with_mode(_GARBAGE + data, mode_of(data))


def _with_statement(path: str, data: bytes, *, harmless: bool = False) -> bytes:
    """Valid code that fails only when it runs, and so passes a parser or a linter."""
    statements = _control_statements(path)
    assert statements
    end = b"\r\n" if b"\r\n" in data else b"\n"
    longer = (data.rstrip() + 3 * end).lstrip(b"\r\n") + statements[harmless] + end
    return with_mode(longer, mode_of(data))
