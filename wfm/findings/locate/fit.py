"""Measures how well a report's findings fit one version of a file. It does no I/O.

No single expectation holds for every rule of every scanner, so versions are compared by how many
they meet. Git may lack the scanned version, so the lines above and below a finding are
compared too.
"""

import bisect
import functools
import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from wfm.findings.edits.positions import Lines, OutOfRangeError
from wfm.findings.locate.expectations import (
    DOUBTFUL_RESULT,
    USUAL_NEWLINES,
    FindingExpectations,
    FitLevel,
    FitResult,
    ParsedVersion,
)

_SHIFTS = [lines * sign for lines in range(1, 6) for sign in (1, -1)]
_CLEAR_LEAD = 3
"""One version beats another if it wins more than this many expectations for each it loses."""
_NEIGHBOURS = 2
_CONTEXT_SIZES = (3, 24)
"""How many findings on each side help to place one: few at first, then more."""


@dataclass
class Fit:
    data: bytes
    checks: list[FitResult]
    """One result for each finding, in the order of their lines."""

    @functools.cached_property
    def levels(self) -> list[FitLevel]:
        return [check.level for check in self.checks]

    @property
    def doubts(self) -> int:
        return self.levels.count(FitLevel.DOUBTFUL)

    @property
    def is_confirmed(self) -> bool:
        return self.levels.count(FitLevel.CONFIRMED) > _CLEAR_LEAD * self.doubts

    def beats(self, other: "Fit") -> bool:
        return _beats(self.checks, other.checks)

    def level_around(self, number: int) -> FitLevel:
        """The match of a finding. An inconclusive one is judged by its nearest conclusive ones."""
        if self.levels[number] is FitLevel.DOUBTFUL:
            return FitLevel.DOUBTFUL
        at = bisect.bisect_left(self._conclusive, number)
        stop = at + _NEIGHBOURS + (self.levels[number] is FitLevel.CONFIRMED)
        near = [self.levels[n] for n in self._conclusive[max(at - _NEIGHBOURS, 0) : stop]]
        if not near:
            return FitLevel.POSSIBLE
        is_outweighed = near.count(FitLevel.CONFIRMED) >= 2 * near.count(FitLevel.DOUBTFUL)
        return FitLevel.CONFIRMED if is_outweighed else FitLevel.DOUBTFUL

    @functools.cached_property
    def _conclusive(self) -> list[int]:
        return [n for n, level in enumerate(self.levels) if level is not FitLevel.POSSIBLE]


class Alignment:
    """Checks that findings fit their own lines, and not lines a little above or below."""

    def __init__(self, findings: Sequence[FindingExpectations], fit: Fit) -> None:
        self._findings = findings
        self._fit = fit
        self._version = ParsedVersion(fit.data)
        self._results: dict[tuple[int, int], FitResult] = {}

    def is_aligned(self, number: int) -> bool:
        """Whether a finding and its neighbours fit their own lines better than any nearby."""
        expects = self._findings[number]
        if not expects.has_columns:
            return True
        if self._unshifted[number].level is FitLevel.DOUBTFUL:
            return False
        # Prose has no syntax by which one line would fit better than the next.
        return number not in self._moved and (expects.is_prose or self._rules_out_shifts(number))

    def _rules_out_shifts(self, number: int) -> bool:
        remaining = self._leads
        for count in _CONTEXT_SIZES:
            first, stop = max(number - count, 0), min(number + count + 1, len(self._findings))
            if not (remaining := [sums for sums in remaining if sums[stop] <= sums[first]]):
                return True
            if any(c.level is FitLevel.DOUBTFUL for c in self._unshifted[first:stop]):
                break
        return False

    @functools.cached_property
    def _leads(self) -> list[list[int]]:
        """For each shift, the running total of the lead that the findings' own lines have."""
        leads = (map(_lead, self._unshifted, checks) for checks in self._shifted)
        return [list(itertools.accumulate(each, initial=0)) for each in leads]

    @functools.cached_property
    def _moved(self) -> set[int]:
        """The findings that, with the next few, fit better when shifted, as after an insertion."""
        size, confirmed = _CONTEXT_SIZES[0] + 1, FitLevel.CONFIRMED
        return {
            n
            for checks in self._shifted
            for n, check in enumerate(checks)
            if check.level is confirmed
            and _beats(checks[n : n + size], self._unshifted[n : n + size])
        }

    @functools.cached_property
    def _unshifted(self) -> list[FitResult]:
        return self._checked(0)

    @functools.cached_property
    def _shifted(self) -> list[list[FitResult]]:
        return list(map(self._checked, _SHIFTS))

    def _checked(self, shift: int) -> list[FitResult]:
        """Findings that differ only in their line share one result for each line."""
        checks = []
        for number, (shape, line) in enumerate(self._shapes_and_lines):
            if (check := self._results.get(key := (shape, line + shift))) is None:
                check = self._results[key] = self._check(number, shift)
            checks.append(check)
        return checks

    @functools.cached_property
    def _shapes_and_lines(self) -> list[tuple[int, int]]:
        shapes: dict[Hashable, int] = {}
        placed = []
        for expects in self._findings:
            line = expects.region.start_line if isinstance(expects.region, Lines) else 0
            placed.append((shapes.setdefault(expects.shape(line), len(shapes)), line))
        return placed

    def _check(self, number: int, shift: int) -> FitResult:
        expects = self._findings[number]
        try:
            checked = self._version.check(expects, shift) if shift else self._fit.checks[number]
            return self._version.check_syntax(expects, checked, shift)
        except OutOfRangeError:
            return DOUBTFUL_RESULT


def measure(
    findings: Sequence[FindingExpectations], data: bytes, rival: Fit | None = None
) -> Fit | None:
    """How well the findings fit `data`. `None` if they cannot, or if `rival` fits far better."""
    if not _has_room(findings, data):
        return None
    version, checks = ParsedVersion(data), []
    tolerated = _CLEAR_LEAD * (rival.doubts + 2) if rival else len(findings)
    differing = _differing_lines(data, rival.data) if rival else []
    for number, expects in enumerate(findings):
        try:
            if rival and expects.lines and not any_within(differing, expects.lines):
                checks.append(rival.checks[number])
            else:
                checks.append(version.check(expects))
        except OutOfRangeError:
            return None
        if checks[-1].level is FitLevel.DOUBTFUL and (tolerated := tolerated - 1) < 0:
            return None
    return Fit(data, checks)


def has_lone_cr(data: bytes) -> bool:
    """Tools disagree on whether that ends a line, so line numbers cannot be compared."""
    return b"\r" in data and data.count(b"\r") != data.count(b"\r\n")


def any_within(numbers: Sequence[int], lines: range) -> bool:
    """Whether any of the sorted `numbers` is in `lines`."""
    at = bisect.bisect_left(numbers, lines.start)
    return at < len(numbers) and numbers[at] < lines.stop


def _beats(checks: Sequence[FitResult], others: Sequence[FitResult]) -> bool:
    return sum(itertools.starmap(_lead, zip(checks, others, strict=True))) > 0


def _lead(check: FitResult, other: FitResult) -> int:
    """The expectations that only `check` meets, less a penalty for those that only `other` does."""
    if check is other or not other.held:
        return len(check.held) - len(other.held)
    both = len(check.held & other.held)
    return len(check.held) - both - _CLEAR_LEAD * (len(other.held) - both)


def _differing_lines(one: bytes, other: bytes) -> Sequence[int]:
    if has_lone_cr(one) or has_lone_cr(other):
        return range(max(len(one), len(other)) + 1)
    pairs = itertools.zip_longest(one.split(b"\n"), other.split(b"\n"))
    return [number for number, (a, b) in enumerate(pairs) if a != b]


def _has_room(findings: Sequence[FindingExpectations], data: bytes) -> bool:
    """Rules out most versions without decoding them: a line has no more columns than bytes."""
    if has_lone_cr(data):
        return True
    lines = [*data.split(b"\n"), b""]
    return all(
        0 < span.end_line <= len(lines)
        and (span.end_column or 0) - 2 <= len(lines[span.end_line - 1])
        for expects in findings
        for edit in expects.edits
        if isinstance(span := edit.span, Lines) and set(span.counting.newlines) <= USUAL_NEWLINES
    )
