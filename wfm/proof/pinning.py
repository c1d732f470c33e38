"""Finds out which executed pieces the tests pin, by undoing each hunk and trying a few mutants.

A piece is pinned if the tests notice at least one of these edits, and none goes unnoticed. Every
piece gets its first trial before any gets its second, so a short budget is spread evenly.
"""

import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from wfm import languages
from wfm.checks.evidence import Evidence
from wfm.checks.recording import OUTSIDE_TESTS, RecordedTest, Recording
from wfm.checks.verifier import Candidate
from wfm.findings import dependencies
from wfm.findings.contents import Contents
from wfm.findings.plan import Fix
from wfm.git.modes import mode_of, with_mode
from wfm.proof import survivors
from wfm.proof.change import ChangeSet, Piece
from wfm.proof.mutants import Mutant, can_mutate, cannot_matter, mutants
from wfm.proof.probes import Noticed, Outcome, Prober
from wfm.proof.report import Change, Survivor

_MOST_SURVIVORS, _LISTED_TESTS = 2, 20
_QUICK_SECONDS = 1
"""Tests that take longer in all are tried in two runs, the likeliest to fail first."""
_FIRST_TESTS = 8


@dataclass
class Pins:
    """What is known of one piece."""

    tests: list[RecordedTest]
    """Those that execute it."""
    is_per_test: bool
    """If not, `tests` are all those of each file, package or binary in which some test did."""
    noticed_by: list[list[str]] = field(default_factory=list)
    """For each edit that named tests noticed, those tests."""
    is_noticed: bool = False
    survivors: list[Survivor] = field(default_factory=list)
    is_tried: bool = False
    """Whether it has an edit that a test could notice, other than by a missing name."""
    unchecked: bool = False
    matters: bool = True

    @property
    def held_by(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain(*self.noticed_by)))

    @property
    def is_pinned(self) -> bool:
        return self.is_noticed and not (self.survivors or self.unchecked)

    def add_to(
        self, change: Change, redact: Callable[[str], str], fail_to_pass: Collection[str] = ()
    ) -> None:
        names = [test.name for test in self.tests]
        if self.held_by and (self.is_pinned or not self.is_per_test):
            names = self.held_by
        elif not self.is_per_test:
            groups = dict.fromkeys(name.partition("::")[0] for name in names)
            names = [name for name in names if name in fail_to_pass] or list(groups)
        change.evidence = Evidence.PINNED if self.is_pinned else change.evidence
        change.tests, change.test_count = names[:_LISTED_TESTS], len(names)
        change.survivors = [survivors.masked(each, redact) for each in self.survivors]
        change.noticed = self.is_noticed
        change.unchecked, change.can_be_pinned = self.unchecked, self.matters


@dataclass(frozen=True)
class _Trial:
    pieces: Sequence[Piece]
    tests: Sequence[RecordedTest]
    mutant: Mutant | None = None
    """Without one, the pieces' hunk is undone."""


class Pinner:
    def __init__(
        self,
        change: ChangeSet,
        prober: Prober,
        recording: Recording,
        pins: dict[Piece, Pins],
        *,
        likeliest: Collection[str],
        hollow: Collection[str],
    ) -> None:
        """`likeliest` are the tests to try first. A crash in a `hollow` test pins nothing."""
        self._change, self._prober, self._recording, self._pins = change, prober, recording, pins
        self._likeliest, self._hollow = set(likeliest), hollow
        self._passed = recording.mask_of("passed")
        self._mutated_fixes: set[Fix] = set()
        self._by_fix: defaultdict[Fix, list[Piece]] = defaultdict(list)
        for piece in pins:
            self._by_fix[piece.fix].append(piece)
        self._undone_with = functools.cache(self._plan_undoing)

    def run(self, seconds: float, undoing_all: Outcome) -> None:
        """`undoing_all` is how the tests did on the old code, which may settle a lone hunk."""
        deadline, trials = time.monotonic() + seconds, self._trials()
        is_settled = len(self._change.code_fixes) == 1 and undoing_all.noticed is Noticed.YES
        for at, trial in enumerate(trials):
            if all(len(self._pins[piece].survivors) >= _MOST_SURVIVORS for piece in trial.pieces):
                continue
            if is_settled and not trial.mutant and self._candidates(trial):
                self._note(trial, undoing_all)
            elif time.monotonic() >= deadline:
                self._note(trial, Outcome(Noticed.UNCHECKED))
            elif candidates := self._candidates(trial):
                rest = (
                    trials[n] for n in range(at + 1, len(trials)) if time.monotonic() < deadline
                )
                later = (first for each in rest for first in self._candidates(each)[:1])
                self._note(trial, self._try(candidates, deadline, later))
            elif trial.mutant or self._undone_with(trial.pieces[0].fix):
                self._note(trial, Outcome(Noticed.UNCHECKED))  # None of its tests can be chosen.

    def conclude(self, unreliable: Collection[str]) -> None:
        """What only `unreliable` tests noticed has not been checked."""
        for pins in self._pins.values():
            pins.unchecked |= any(
                all(name in unreliable for name in own) for own in pins.noticed_by
            )
        self._settle_untried()

    def _try(
        self, candidates: Sequence[Candidate], deadline: float, later: Iterable[Candidate]
    ) -> Outcome:
        outcomes = (self._prober.run(c, deadline - time.monotonic(), later) for c in candidates)
        return next((o for o in outcomes if o.noticed is not Noticed.NO), Outcome(Noticed.NO))

    def _trials(self) -> list[_Trial]:
        own: dict[Piece, list[_Trial]] = {piece: [] for piece in self._pins}
        for pieces in self._by_fix.values():
            tests = {test.name: test for piece in pieces for test in self._pins[piece].tests}
            own[pieces[0]].append(_Trial(pieces, list(tests.values())))
        for path, group in itertools.groupby(self._pins, lambda piece: piece.path):
            pieces = list(group)
            lines = [[range(line, line + 1) for line in piece.written] for piece in pieces]
            now, before = self._change.after[path] or b"", self._change.before[path] or b""
            found = mutants(path, now, lines, old=before)
            for piece, some in zip(pieces, found, strict=True):
                own[piece] += (_Trial([piece], self._tests_of(piece, each), each) for each in some)
                self._mutated_fixes.update([piece.fix] if some else [])
        return list(filter(None, itertools.chain(*itertools.zip_longest(*own.values()))))

    def _plan_undoing(self, fix: Fix) -> set[Fix]:
        """The hunk, with the removals of what only its old code used. Empty if it is not undone.

        A definition or a new file is not: its users would fail by name, which pins no behaviour.
        Nor is the removal of what nothing uses now. This parses the file twice, so it waits for
        the trial's turn within the budget.
        """
        change, pieces = self._change, self._by_fix[fix]
        path = pieces[0].path
        undone, now = change.without({fix})[path], change.after[path]
        if fix.paths == {path} and cannot_matter(path, undone, now):
            for piece in pieces:
                self._pins[piece].matters = False
            return set()
        followers = dependencies.followers(change.needs, [fix])
        removes = any(splice.start < splice.end for splice in fix.splices)
        first, last = fix.findings[0].line_start or 0, fix.findings[0].line_end or 0
        has_its_tests = not pieces[0].test_lines.isdisjoint(range(first, last + 1))
        is_new = has_its_tests or (not removes and (undone is None or len(pieces) > 1))
        is_deleted_code = now is None and languages.is_code(path)
        is_unused = not _adds(fix) and (fix in change.needs or is_deleted_code)
        return set() if is_new or is_unused or any(map(_adds, followers)) else {fix, *followers}

    def _tests_of(self, piece: Piece, mutant: Mutant) -> list[RecordedTest]:
        file = self._recording.files.get(piece.path)
        data = self._change.after[piece.path] or b""
        column = mutant.start - data.rfind(b"\n", 0, mutant.start) - 1
        mask = file.tests_at((mutant.line, column)) if file else 0
        if mask & OUTSIDE_TESTS or not mask & self._passed:
            return self._pins[piece].tests
        return self._recording.tests_in(mask & self._passed)

    def _candidates(self, trial: _Trial) -> list[Candidate]:
        piece = trial.pieces[0]
        if mutant := trial.mutant:
            label = f"a mutant of {piece.path}:{mutant.line}"
            contents = self._mutated(mutant)
        elif fixes := self._undone_with(piece.fix):
            label = f"without {piece.path}:{piece.lines.start}"
            contents = self._change.without(fixes)
        else:
            return []
        # A run stops at its first failure, which must not be the crash of a hollow test.
        tests = [test for test in trial.tests if test.name not in self._hollow] or trial.tests
        stages = [tests]
        if sum(test.seconds for test in tests) > _QUICK_SECONDS:
            tests = sorted(tests, key=lambda test: (test.name not in self._likeliest, test.seconds))
            stages = [each for each in (tests[:_FIRST_TESTS], tests[_FIRST_TESTS:]) if each]
        named = [c for stage in stages for c in self._prober.candidates(contents, stage, label)]
        return named + self._prober.opaque_candidates(contents, piece.fix.paths, label)

    def _mutated(self, mutant: Mutant) -> Contents:
        after = self._change.after
        data = after[mutant.path] or b""
        return after.with_files({mutant.path: with_mode(mutant.apply(data), mode_of(data))})

    def _note(self, trial: _Trial, outcome: Outcome) -> None:
        noticed, first = outcome.noticed, self._pins[trial.pieces[0]]
        language = languages.parsable_language(trial.pieces[0].path)
        if noticed is Noticed.BY_NAME and trial.mutant and outcome.failed:
            # Where code runs on import, a mutant can raise there. Elsewhere it has not compiled.
            is_built = all(test.cause != "load error" for test in outcome.failed)
            if is_built or (language and language.code.runs_top_level):
                noticed = Noticed.YES
        names = [test.name for test in outcome.failed if test.name not in self._hollow]
        is_renaming = noticed is Noticed.BY_NAME and not trial.mutant and _adds(trial.pieces[0].fix)
        if noticed is Noticed.NO:
            first.survivors += self._survivors(trial)
        for pins in (self._pins[piece] for piece in trial.pieces):
            pins.unchecked |= noticed is Noticed.UNCHECKED
            pins.is_tried |= not is_renaming
            if noticed is Noticed.YES and (names or not outcome.failed):
                pins.is_noticed = True
                pins.noticed_by += filter(None, [[name for name in names if "::" in name]])
        self._likeliest.update(names)

    def _survivors(self, trial: _Trial) -> list[Survivor]:
        if trial.mutant:
            return [survivors.of_mutant(trial.mutant)]
        piece = trial.pieces[0]
        now, undone = self._change.after[piece.path], self._change.without({piece.fix})[piece.path]
        has_mutants, others = (
            piece.fix in self._mutated_fixes,
            len(self._undone_with(piece.fix)) - 1,
        )
        return survivors.of_undoing(now, undone, has_mutants=has_mutants, other_hunks=others)

    def _settle_untried(self) -> None:
        """An import or a declaration has nothing to try. It is pinned with the code that uses it.

        So is the removal of one, with the code that stopped using it. What else has nothing to try
        cannot be pinned. Code in a language without mutants is only not pinned.
        """
        change = self._change
        pinned = {piece.fix for piece, pins in self._pins.items() if pins.is_pinned}
        tied = dependencies.closure(change.needs, pinned)
        followers = dependencies.followers(change.needs, pinned)
        tied.update(fix for fix in followers if not _adds(fix))
        is_mutable = functools.cache(lambda path: can_mutate(path, change.after[path] or b""))
        for piece, pins in self._pins.items():
            if pins.is_tried:
                continue
            if is_mutable(piece.path) and piece.fix in tied and len(self._by_fix[piece.fix]) == 1:
                pins.is_noticed = True
            elif is_mutable(piece.path) or not languages.is_code(piece.path):
                pins.matters = False


def _adds(fix: Fix) -> bool:
    return any(splice.new for splice in fix.splices)
