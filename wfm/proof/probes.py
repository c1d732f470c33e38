"""Runs chosen tests on a variant of the change, and tells why they fail there."""

import enum
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from wfm.checks.control import runs_no_code
from wfm.checks.recording import RecordedTest, Recording, Request
from wfm.checks.verifier import Candidate, Checked, Failure, Focus, Verifier
from wfm.findings.contents import Contents

_LEAST_SECONDS, _MULTIPLE = 3, 4


class Noticed(enum.Enum):
    NO = enum.auto()
    YES = enum.auto()
    BY_NAME = enum.auto()
    """The tests failed only because a name is missing, or because something did not load."""
    UNCHECKED = enum.auto()
    """Time ran out, or the run would have failed anyway."""


@dataclass(frozen=True)
class Outcome:
    noticed: Noticed
    failed: Sequence[RecordedTest] = ()
    recording: Recording = field(default_factory=Recording)


class Prober:
    def __init__(self, verifier: Verifier, tested: Contents, passed: Checked) -> None:
        """`passed` is the complete run of the change, whose files are `tested`."""
        self._verifier, self._tested, self._observed = verifier, tested, passed.recording.files
        self._commands: dict[str, str] = {}
        self._start_up: dict[str, float] = {}
        self._opaque: dict[str, Recording] = {}
        """The commands whose tests cannot be chosen."""
        for suite, result in zip(verifier.suites, passed.results, strict=False):
            tests = result.recording.tests if suite.can_select else []
            self._commands |= {test.name: suite.command for test in tests}
            self._start_up[suite.command] = max(0, result.seconds - sum(t.seconds for t in tests))
            if not (tests or runs_no_code(suite.command)):
                self._opaque[suite.command] = result.recording

    def candidates(
        self, contents: Contents, tests: Iterable[RecordedTest], label: str, *, stops: bool = True
    ) -> list[Candidate]:
        """A run for each command that can choose some of the tests."""
        chosen = defaultdict(list)
        for test in (test for test in tests if test.name in self._commands):
            chosen[self._commands[test.name]].append(test)
        return [self._candidate(contents, label, *each, stops=stops) for each in chosen.items()]

    def opaque_candidates(
        self, contents: Contents, paths: Collection[str], label: str, *, stops: bool = True
    ) -> list[Candidate]:
        """A whole run of each command that cannot choose tests, and may use one of the files."""
        is_unseen = any(path not in self._observed for path in paths)
        return [
            self._candidate(contents, label, command, (), stops=stops)
            for command, recording in self._opaque.items()
            if is_unseen or any(_has_used(recording, path) for path in paths)
        ]

    def run(
        self,
        candidate: Candidate,
        seconds_left: float = math.inf,
        likely_next: Iterable[Candidate] = (),
    ) -> Outcome:
        """A test that takes several times as long as usual has noticed: it hangs."""
        assert candidate.seconds is not None
        assert candidate.focus
        is_cut = seconds_left < candidate.seconds
        limited = candidate._replace(seconds=seconds_left) if is_cut else candidate
        if seconds_left <= 0:
            return Outcome(Noticed.UNCHECKED)
        checked = self._verifier.check_ahead(limited, likely_next)
        if (failure := checked.failure) is None:
            return Outcome(Noticed.NO, (), checked.recording)
        opaque = self._opaque.get(candidate.focus.command)
        # If no test has started, it may be the build that is slow.
        is_slow = failure.has_hung and (is_cut or not (opaque or failure.tests))
        if is_slow or (opaque and self._fails_anyway(candidate)):
            return Outcome(Noticed.UNCHECKED)
        return _outcome(failure, has_names=not opaque or bool(opaque.tests))

    def failing_alone(self, tests: Iterable[RecordedTest]) -> set[str]:
        """Those of the tests that fail on the change itself unless the others run too."""
        candidates = self.candidates(self._tested, tests, "the tests that noticed", stops=False)
        return {test.name for each in candidates for test in self.run(each).failed}

    def _fails_anyway(self, candidate: Candidate) -> bool:
        """A command may need the linters that a probe turns off. The answer is cached."""
        control = candidate._replace(overlay=self._tested.overlay, label="control run (must pass)")
        return self._verifier.check(control).failure is not None

    def _candidate(
        self,
        contents: Contents,
        label: str,
        command: str,
        tests: Sequence[RecordedTest],
        *,
        stops: bool,
    ) -> Candidate:
        names = tuple(test.name for test in tests) or None
        request = Request(names, on_failure="stop" if stops else "continue", skips_linters=True)
        usual = self._start_up[command] + sum(test.seconds for test in tests)
        focus, limit = Focus(command, names), _LEAST_SECONDS + _MULTIPLE * usual
        return Candidate(contents.overlay, label, focus=focus, request=request, seconds=limit)


def _has_used(recording: Recording, path: str) -> bool:
    file = recording.files.get(path)
    return bool(file and (file.loaded_by or file.spans))


def _outcome(failure: Failure, *, has_names: bool) -> Outcome:
    failed = [t for t in failure.recording.having("failed").values() if t.name in failure.tests]
    # These tests pass on the new code, so an error in one comes from what it was given.
    real = [test for test in failed if test.cause not in ("missing name", "load error")]
    is_real = real or failure.has_hung or not (has_names or failed)
    return Outcome(Noticed.YES if is_real else Noticed.BY_NAME, real or failed, failure.recording)
