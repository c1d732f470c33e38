"""The two ways in which the search turns a choice of fixes into a tree."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from wfm.checks.verifier import Candidate, Failure
from wfm.findings import dependencies, hints
from wfm.findings.bisect import Prior
from wfm.findings.contents import Contents
from wfm.findings.plan import Fix, Step, findings_of, splices_of
from wfm.findings.reorder import hold_back
from wfm.findings.syntax_check import SyntaxCheck
from wfm.text import count


def candidate_for(contents: Contents, fixes: Iterable[Fix], label: str) -> Candidate:
    """The tree, with the `verify_command` of each fix in it."""
    own = filter(None, (finding.verify_command for finding in findings_of(fixes)))
    return Candidate(contents.overlay, label, tuple(dict.fromkeys(own)))


def fixes_in(steps: Iterable[Step]) -> list[Fix]:
    return [fix for _, fixes in steps for fix in fixes]


def result_of(steps: Sequence[Step]) -> Contents:
    before, fixes = steps[-1]
    return before.with_splices(splices_of(fixes))


@dataclass
class InOnePass:
    """The fixes go on top of `earlier` passes, beside those of their own that have landed."""

    earlier: Sequence[Step]
    before: Contents
    landed: Sequence[Fix]
    syntax: SyntaxCheck
    prior: Callable[[Fix], Prior]

    def __post_init__(self) -> None:
        self._is_test = functools.cache(functools.partial(dependencies.is_test_fix, self.before))

    def fit(self, fixes: Sequence[Fix]) -> list[Fix]:
        return self.syntax.select(self.landed, fixes)

    def history(self, fixes: Sequence[Fix]) -> tuple[Sequence[Step], Contents]:
        steps = [*self.earlier, (self.before, [*self.landed, *fixes])]
        return steps, result_of(steps)

    def candidate(self, fixes: Sequence[Fix]) -> Candidate:
        steps, contents = self.history(fixes)
        return candidate_for(contents, fixes_in(steps), count(len(steps[-1][1]), "fix"))

    def needs(self, fixes: Sequence[Fix]) -> Mapping[Fix, set[Fix]]:
        return dependencies.needs([(self.before, fixes)])

    def hints(self, fixes: Sequence[Fix], failure: Failure) -> Mapping[Fix, float]:
        together = [*self.landed, *fixes]
        return hints.from_failure(
            together, self.before.__getitem__, failure.output, failure.mentions
        )

    def is_test_of_others(self, fix: Fix) -> bool:
        return not fix.is_standalone and self._is_test(fix)


@dataclass
class AcrossPasses:
    """The fixes have all landed, in `steps`. Those that are not chosen move behind the others."""

    steps: Sequence[Step]

    def __post_init__(self) -> None:
        self.before = self.steps[0][0]
        self.fixes = fixes_in(self.steps)
        self.needed = dependencies.needs(self.steps)

    def held_with(self, held: Iterable[Fix]) -> set[Fix]:
        """These fixes, and all that cannot go before them."""
        gone = set(held)
        while True:
            gone.update(dependencies.followers(self.needed, gone))
            moved = hold_back(self.steps, gone)
            if (last := {moved.original[fix] for fix in fixes_in(moved.last)}) <= gone:
                return gone
            gone |= last

    def fit(self, fixes: Sequence[Fix]) -> list[Fix]:
        held = self.held_with(set(self.fixes).difference(fixes))
        return [fix for fix in fixes if fix not in held]

    def history(self, fixes: Sequence[Fix]) -> tuple[Sequence[Step], Contents]:
        steps = hold_back(self.steps, set(self.fixes).difference(fixes)).first
        return steps, result_of(steps) if steps else self.before

    def candidate(self, fixes: Sequence[Fix]) -> Candidate:
        label = f"{count(len(fixes), 'fix')}, without the untested ones"
        return candidate_for(self.history(fixes)[1], fixes, label)

    def needs(self, fixes: Sequence[Fix]) -> Mapping[Fix, set[Fix]]:
        present = set(fixes)
        return {fix: needed for fix, needed in self.needed.items() if fix in present}

    def prior(self, fix: Fix) -> Prior:
        return hints.prior(fix)

    def hints(self, fixes: Sequence[Fix], failure: Failure) -> Mapping[Fix, float]:
        return {fix: hints.IN_THE_FILE / 2 for fix in fixes if fix.paths & failure.mentions.keys()}

    def is_test_of_others(self, fix: Fix) -> bool:
        """Here a test fails because its code is held back, and so it must go too."""
        return False
