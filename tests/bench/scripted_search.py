"""The real culprit search on fixes in memory, with a script in place of the checks."""

import itertools
import random
import re

from wfm.checks.recording import RecordedTest, Recording, Span
from wfm.checks.verifier import Checked, Failure
from wfm.findings import hints
from wfm.findings.arrangements import InOnePass
from wfm.findings.culprits import CulpritSearch
from wfm.findings.syntax_check import SyntaxCheck

from helpers.fixes import history

_PER_FILE, _PER_TEST = 10, 10


def _path(fix):
    return f"m{fix // _PER_FILE}.py"


class ScriptedChecks:
    """A `Verifier` with a test for each fix, which also executes some others.

    A test fails if it executes a culprit, and its output points at nothing.
    """

    def __init__(self, size, culprits, *, has_names, trees=1):
        self.runs = self.waits = 0
        """`waits` are the runs that follow one another, if all take the same time."""
        self.suites, self.flaky = 0.0, {}
        self._culprits, self._has_names, self._trees = culprits, has_names, trees
        self._known, rng = set(), random.Random(size)
        self._executes = {
            f"test_{n}": {n, *rng.sample(range(size), _PER_TEST - 1)} for n in range(size)
        }

    def search(self):
        numbers, files = range(len(self._executes)), {}
        for n in numbers:
            files[_path(n)] = files.get(_path(n), "") + f"def f{n}():\n    return old_{n}()\n"
        edits = {str(n): (_path(n), f"old_{n}(", f"new_{n}(") for n in numbers}
        ((before, fixes),) = history(files, edits)
        arrangement = InOnePass([], before, [], SyntaxCheck(before), hints.prior)
        (search := CulpritSearch(self, arrangement, fixes)).run()
        assert {int(fix.ids[0]) for fix in search.verdict.removed} == self._culprits
        return self

    def can_select(self, command):
        return self._has_names

    def prepare(self, focus, is_hang=False):
        """The base is run for a test that no probe has passed. Its first run is not counted."""
        if focus.tests:
            self.runs += 1
            self.waits += 1
        return focus.tests != ()

    def confirm_blame(self, without_culprits, foci):
        """The search ends with a pass, so only several trees need another run."""
        self.waits += self._trees > 1
        return True

    def stop_speculating(self):
        pass

    def check(self, candidate):
        return self.check_ahead(candidate, ())

    def check_ahead(self, candidate, likely_next):
        applied, only, _ = asked = _question(candidate)
        bad, recording = applied & self._culprits, Recording()
        for name in only or self._executes:
            has_failed = bool(bad & self._executes[name])
            mask = recording.add_test(RecordedTest(name, "failed" if has_failed else "passed"))
            for fix in self._executes[name] if self._has_names and bad and not only else ():
                recording.file(_path(fix)).add([Span.of_line(fix % _PER_FILE * 2 + 2, mask)])
            if only and has_failed:
                break
        if asked not in self._known:
            guesses = (guess for guess in map(_question, likely_next) if guess not in self._known)
            self._known.add(asked)
            self._known.update(itertools.islice(guesses, self._trees - 1))
            self.runs += 1
            self.waits += 1
            self.suites += len(recording.tests) / len(self._executes)
        if not (failed := tuple(recording.having("failed"))):
            return Checked()
        seen = {"tests": failed, "recording": recording} if self._has_names else {}
        return Checked(Failure("failed", "", command="test", **seen))


def _question(candidate):
    applied = re.findall(rb"new_(\d+)", b"".join(candidate.overlay.values()))
    only = candidate.focus and candidate.focus.tests
    return frozenset(map(int, applied)), only, candidate.attempt
