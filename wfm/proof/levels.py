"""Gives each piece the level that coverage supports, and finds the tests that run it."""

import bisect
import functools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from wfm.checks.evidence import Assessment, Evidence
from wfm.checks.recording import OUTSIDE_TESTS, RecordedTest, Recording
from wfm.findings.plan import Fix
from wfm.proof.change import Piece
from wfm.proof.report import Change


class Levels:
    def __init__(self, found: Mapping[Fix, Assessment], recording: Recording) -> None:
        """`found` is what `recording`, and any control runs, say of each hunk."""
        self._found, self._recording = found, recording
        self._passed = recording.mask_of("passed")

    def changes(self, pieces: Iterable[Piece]) -> dict[Piece, Change]:
        by_fix = defaultdict(list)
        for piece in pieces:
            by_fix[piece.fix].append(piece)
        placed = {
            place
            for fix, own in by_fix.items()
            for place in self._found[fix].untested_lines
            if place[1] in _nearest(own, place[1]).lines
        }
        return dict(pair for own in by_fix.values() for pair in self._of_hunk(own, placed))

    def tests_of_hunks(self, fixes: Iterable[Fix]) -> list[RecordedTest]:
        """The passing tests that run or load any of them."""
        return self._passing(_union(self._mask(self._found[fix]) for fix in fixes))

    def tests_of(self, piece: Piece) -> list[RecordedTest]:
        """Those that ran the piece's own lines, or else all that ran its hunk."""
        return self._tests_of_lines(piece) or self.tests_of_hunks([piece.fix])

    def is_per_test(self, piece: Piece) -> bool:
        """Whether its tests are known singly. The recorders that have columns know only groups."""
        file = self._recording.files.get(piece.path)
        return bool(file and file.spans and not file.has_columns)

    def _tests_of_lines(self, piece: Piece) -> list[RecordedTest]:
        file = self._recording.files.get(piece.path)
        spans = (file.spans if file and piece.written else None) or []
        first = bisect.bisect_right(spans, (piece.lines.start, 0), key=lambda span: span.end)
        stop = bisect.bisect_left(spans, (piece.lines.stop, 0), key=lambda span: span.start)
        own = _union(span.tests for span in spans[first:stop] if not span.tests & OUTSIDE_TESTS)
        return self._passing(own)

    def _of_hunk(
        self, pieces: Sequence[Piece], placed: Set[tuple[str, int]]
    ) -> Iterator[tuple[Piece, Change]]:
        """A hunk's untested lines make only the pieces that hold them untested.

        Hunks that edit one statement share its untested lines. `placed` are those inside a piece.
        """
        found, untested = self._found[pieces[0].fix], defaultdict(list)
        if found.evidence is None:
            return  # Only a control run could tell, and that needs green tests.
        for path, line in found.untested_lines:
            piece = _nearest(pieces, line)
            is_elsewhere = line not in piece.lines and (path, line) in placed
            if line not in piece.test_lines and not (is_elsewhere and self._tests_of_lines(piece)):
                untested[piece].append(line)
        file = self._recording.files.get(pieces[0].path)
        is_partly_run = bool(found.untested_lines and file and file.spans)
        for piece in pieces:
            is_run = is_partly_run and not untested[piece]
            change = Change(
                path=piece.path,
                line_start=piece.lines.start,
                line_end=piece.lines.stop - 1,
                symbol=piece.symbol,
                evidence=Evidence.EXECUTED if is_run else found.evidence,
                untested_lines=untested[piece],
            )
            yield piece, change

    def _mask(self, found: Assessment) -> int:
        """A control run does not tell which tests load a file."""
        is_unknown = found.evidence is Evidence.LOADED and found.unobserved
        return self._passed if is_unknown else found.tests

    def _passing(self, mask: int) -> list[RecordedTest]:
        return self._recording.tests_in(mask & self._passed)


def _nearest(pieces: Sequence[Piece], line: int) -> Piece:
    at = bisect.bisect_right(pieces, line, key=lambda piece: piece.lines.stop)
    return pieces[min(at, len(pieces) - 1)]


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)
