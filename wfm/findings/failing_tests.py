"""What a failing complete run says about the culprits: the tests to probe with, and whom they ran.

A fix is suspect by the share of the tests that execute it which fail, and most of all if it has a
line that only failing tests execute.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from wfm.checks.evidence import Assessment, Evidence
from wfm.checks.recording import OUTSIDE_TESTS, FileCoverage
from wfm.checks.verifier import Failure
from wfm.findings.contents import Contents
from wfm.findings.evidence import assess
from wfm.findings.plan import Fix, Step
from wfm.redaction.redact import MASK

_LEAST_PROBES, _SHARE_OF_PROBES = 20, 1 / 8
_UNSEEN, _ON_IMPORT, _NOT_RUN = 0.03, 0.02, 0.0005


@dataclass(frozen=True)
class FailingTests:
    failure: Failure
    steps: Sequence[Step]
    tested: Contents

    @functools.cached_property
    def probes(self) -> list[str]:
        """The failing tests, quick ones first, or a varied sample if there are many.

        No runner knows a test by a name in which a secret is masked.
        """
        tests = self.failure.recording.having("failed")
        alike = defaultdict(list)
        runnable = (name for name in self.failure.tests if MASK not in name)
        for name in sorted(runnable, key=lambda n: n in tests and tests[n].seconds > 0.5):
            alike[name.partition("[")[0]].append(name)
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*alike.values()))
        return list(itertools.islice(filter(None, in_turn), self._most_probes))

    def relying_on(self, fixes: Iterable[Fix]) -> list[str]:
        """The passing tests that executed one of these fixes, unless that one has very many."""
        recording, mask = self.failure.recording, 0
        for found in filter(None, (self._assessments.get(fix.ids[0]) for fix in fixes)):
            mask |= found.tests if found.tests.bit_count() <= self._most_probes else 0
        passed = recording.tests_in(mask & recording.mask_of("passed"))
        return [test.name for test in passed[: self._most_probes]]

    def chance(self, fix: Fix, test: str | None) -> float:
        """How likely the fix is to have failed `test`, or any test, relative to the other fixes."""
        found = self._assessments.get(fix.ids[0])
        if found is None or found.unobserved or not self.failure.recording.files:
            return _UNSEEN
        if found.evidence is Evidence.EQUIVALENT:
            return _NOT_RUN
        if not found.tests & (mask := self._mask(test)):
            return _ON_IMPORT if found.tests & OUTSIDE_TESTS else _NOT_RUN
        if any(self._tests_on(*place) & mask for place in found.untested_lines):
            return 1
        share = (found.tests & self._failed).bit_count() / found.tests.bit_count()
        return max(_ON_IMPORT, share)

    def may_have_run(self, fix: Fix, test: str | None) -> bool:
        return self.chance(fix, test) > _NOT_RUN

    def is_run_by(self, fix: Fix, test: str | None) -> bool:
        """Whether the test ran it or imported it, as far as is known."""
        found = self._assessments.get(fix.ids[0])
        if found is None or found.unobserved or not self._failed:
            return self.may_have_run(fix, test)
        return bool(found.tests & self._mask(test))

    def has_passing_test(self, fix: Fix) -> bool:
        found = self._assessments.get(fix.ids[0])
        return bool(found and found.tests & self.failure.recording.mask_of("passed"))

    def is_run_on_import(self, fix: Fix) -> bool:
        found = self._assessments.get(fix.ids[0])
        return bool(found and found.tests & OUTSIDE_TESTS)

    def with_parts(self, parts: Mapping[Fix, Sequence[Fix]]) -> "FailingTests":
        by_id = {fix.ids[0]: own for fix, own in parts.items()}
        steps = [
            (before, [part for fix in fixes for part in by_id.get(fix.ids[0], [fix])])
            for before, fixes in self.steps
        ]
        return replace(self, steps=steps)

    def _tests_on(self, path: str, line: int) -> int:
        """The tests that executed the start of a line."""
        coverage = self.failure.recording.files.get(path, FileCoverage())
        text = b"".join((self.tested[path] or b"").split(b"\n", line)[line - 1 : line])
        return coverage.tests_at((line, len(text) - len(text.lstrip())))

    def _mask(self, test: str | None) -> int:
        return 1 << self._bits[test] if test in self._bits else self._failed

    @property
    def _most_probes(self) -> int:
        return max(_LEAST_PROBES, int(_SHARE_OF_PROBES * len(self.failure.recording.tests)))

    @functools.cached_property
    def _assessments(self) -> dict[str, Assessment]:
        """By id, since a pass that is done again has new `Fix` objects."""
        found = assess(self.steps, self.tested, self.failure.recording)
        return {fix.ids[0]: assessment for fix, assessment in found.items()}

    @functools.cached_property
    def _failed(self) -> int:
        return self.failure.recording.mask_of("failed")

    @functools.cached_property
    def _bits(self) -> dict[str | None, int]:
        return {test.name: bit for bit, test in enumerate(self.failure.recording.tests, start=1)}
