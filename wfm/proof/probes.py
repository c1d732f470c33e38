"""Runs chosen tests on a variant of the change, and tells why they fail there."""

import enum
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wfm.checks.recording import RecordedTest, Recording, Request
from wfm.checks.verifier import Candidate, Checked, Failure, Focus, Verifier
from wfm.findings.contents import Contents

_LEAST_SECONDS, _MULTIPLE = 3, 4


class Noticed(enum.Enum):
    NO = enum.auto()
    YES = enum.auto()
    BY_NAME = enum.auto()
    """The tests failed only because a name is missing, or because something did not load."""
    OUT_OF_TIME = enum.auto()


@dataclass(frozen=True)
class Outcome:
    noticed: Noticed
    failed: Sequence[RecordedTest] = ()
    recording: Recording = field(default_factory=Recording)


class Prober:
    def __init__(self, verifier: Verifier, passed: Checked) -> None:
        """`passed` is the complete run of the change."""
        self._verifier = verifier
        self._commands: dict[str, str] = {}
        self._start_up: dict[str, float] = {}
        self.opaque: list[str] = []
        """The commands whose tests cannot be chosen."""
        for suite, result in zip(verifier.suites, passed.results, strict=False):
            tests = result.recording.tests if suite.can_select else []
            self._commands |= {test.name: suite.command for test in tests}
            self._start_up[suite.command] = max(0, result.seconds - sum(t.seconds for t in tests))
            self.opaque += [] if tests else [suite.command]

    def candidates(
        self, contents: Contents, tests: Iterable[RecordedTest], label: str, *, stops: bool = True
    ) -> list[Candidate]:
        """A run for each command that has some of the tests, or else for each that names none."""
        chosen = defaultdict(list)
        for test in (test for test in tests if test.name in self._commands):
            chosen[self._commands[test.name]].append(test)
        made = []
        for command in chosen or self.opaque:
            names = tuple(test.name for test in chosen[command]) or None
            request = Request(names, on_failure="stop" if stops else "continue", skips_linters=True)
            usual = self._start_up[command] + sum(test.seconds for test in chosen[command])
            limit = _LEAST_SECONDS + _MULTIPLE * usual
            made.append(
                Candidate(contents.overlay, label, (), 0, Focus(command, names), request, limit)
            )
        return made

    def run(
        self, candidate: Candidate, seconds_left: float, likely_next: Iterator[Candidate]
    ) -> Outcome:
        """A run that takes several times as long as usual has noticed: it hangs."""
        assert candidate.seconds is not None
        if seconds_left <= 0:
            return Outcome(Noticed.OUT_OF_TIME)
        is_cut = seconds_left < candidate.seconds
        limited = candidate._replace(seconds=seconds_left) if is_cut else candidate
        checked = self._verifier.check_ahead(limited, likely_next)
        if (failure := checked.failure) is None:
            return Outcome(Noticed.NO, (), checked.recording)
        if failure.has_hung and is_cut:
            return Outcome(Noticed.OUT_OF_TIME)
        return _outcome(failure, is_opaque=candidate.focus is None or not candidate.focus.tests)

    def failing_alone(self, unchanged: Contents, tests: Iterable[RecordedTest]) -> set[str]:
        """Those of the tests that fail on the change itself unless the others run too."""
        candidates = self.candidates(unchanged, tests, "the tests that noticed", stops=False)
        named = (each for each in candidates if each.focus and each.focus.tests)
        return {test.name for c in named for test in self.run(c, math.inf, iter(())).failed}


def _outcome(failure: Failure, *, is_opaque: bool) -> Outcome:
    failed = [t for t in failure.recording.having("failed").values() if t.name in failure.tests]
    # These tests pass on the new code, so an error in one comes from what it was given.
    real = [test for test in failed if test.cause not in ("missing name", "load error")]
    is_real = real or failure.has_hung or (is_opaque and not failed)
    return Outcome(Noticed.YES if is_real else Noticed.BY_NAME, real or failed, failure.recording)
