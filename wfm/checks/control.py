"""Control runs, which show whether the tests depend on a file whose lines wfm cannot see.

A file is corrupted, and the tests must then fail. Its text stays, so that a `grep` still passes.
Files are corrupted in groups, and a failure that names one settles it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from wfm import languages
from wfm.checks import test_files
from wfm.checks.recording import Request
from wfm.checks.verifier import Candidate, Checked, Failure, Verifier
from wfm.git.worktree import Overlay

# A syntax error in every language that has one.
_GARBAGE = b")]} wfm corrupted this file to see whether the checks notice {[( \"'`\n"
_REQUEST = Request(on_failure="stop", skips_linters=True)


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
    echoed = {path for result in passed.results for path in result.mentions}
    control = _Control(verifier, overlay, read, echoed, bool(passed.recording.tests))
    control.search(group)
    return control.loaded - control.only_linted()


@dataclass
class _Control:
    verifier: Verifier
    overlay: Overlay
    read: Callable[[str], bytes | None]
    echoed: Collection[str]
    """The files that the output names even when the tests pass."""
    has_named_tests: bool
    loaded: set[str] = field(default_factory=set)
    _is_repeatable: bool = False

    def search(self, group: Sequence[str]) -> None:
        while group and (failure := self._failure(group)):
            named = {p for p, lines in failure.mentions.items() if lines or p not in self.echoed}
            if settled := named.intersection(group):
                self.loaded.update(path for path in settled if self._counts(path, failure))
                group = [path for path in group if path not in settled]
            elif len(group) > 1:
                self.search(group[: len(group) // 2])
                group = group[len(group) // 2 :]
            else:
                if self._counts(group[0], failure) and self._fails_again(group, failure):
                    self.loaded.update(group)
                return

    def only_linted(self) -> set[str]:
        """The files with a tripwire, if the checks also fail on its harmless twin."""
        wired = [path for path in sorted(self.loaded) if _tripwire(path)]
        twins = {
            path: _with_tripwire(path, self.read(path) or b"", harmless=True) for path in wired
        }
        candidate = Candidate(
            {**self.overlay, **twins}, "control run (must pass)", request=_REQUEST
        )
        return set(wired) if wired and self.verifier.check_twice(candidate).failure else set()

    def _counts(self, path: str, failure: Failure) -> bool:
        """Where tests have names, a failure without one is another step's, such as a formatter's.

        The tests cannot start, though, if their settings or compiled code are broken.
        """
        is_needed_first = languages.is_code(path) and not _tripwire(path)
        is_needed_first |= test_files.bears_on_tests(path)
        return not self.has_named_tests or bool(failure.tests) or is_needed_first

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
        candidate = Candidate({**self.overlay, **corrupted}, label, (), attempt, request=_REQUEST)
        failures = [checked.failure for checked in self.verifier.check_everywhere(candidate)]
        return failures[0] if all(failures) else None


def _tripwire(path: str) -> tuple[bytes, bytes] | None:
    language = languages.language_of(path)
    return language.tripwire if language else None


def _corrupt(path: str, data: bytes) -> bytes:
    return _with_tripwire(path, data) if _tripwire(path) else _GARBAGE + data


def _with_tripwire(path: str, data: bytes, *, harmless: bool = False) -> bytes:
    """Valid code that fails only when it runs, and so passes a parser or a linter."""
    statements = _tripwire(path)
    assert statements
    end = b"\r\n" if b"\r\n" in data else b"\n"
    return (data.rstrip() + 3 * end).lstrip(b"\r\n") + statements[harmless] + end
