"""Explains one failure: which fixes cause it, and which must go with them.

Three rules decide beyond what passes. A fix goes with those that it needs. A test is not removed to
save the code that it catches. And nothing is blamed for a failure that does not repeat.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from wfm.checks.verifier import Candidate, Failure, Focus, Verifier
from wfm.findings import bisect, dependencies
from wfm.findings.bisect import Heuristics, Prior, Probe
from wfm.findings.contents import Contents
from wfm.findings.failing_tests import FailingTests
from wfm.findings.plan import Fix, Step
from wfm.languages.names import words

_STANDS_OUT = 0.3
"""A fix with this chance of being the culprit is left out before anything else is tried."""
_POINTED_AT = 0.5
_AS_LIKELY = 0.75
_CONFIRMATIONS_IN_ALL = 5
"""Of failures that point at no fix. Several such culprits share these."""
_MOST_TRIED_ALONE = 20
_VARIES = re.compile(r"0x[0-9a-fA-F]+|\d+\.\d+ ?m?s\b|(?:line |:)\d+")

_Unit = tuple[Fix, ...]
"""Fixes that all need each other."""


class Arrangement(Protocol):
    """How a choice of fixes becomes a tree."""

    @property
    def before(self) -> Contents:
        """What the fixes apply to."""

    def fit(self, fixes: Sequence[Fix]) -> list[Fix]:
        """Those of the fixes that can be applied together."""

    def candidate(self, fixes: Sequence[Fix]) -> Candidate: ...

    def history(self, fixes: Sequence[Fix]) -> tuple[Sequence[Step], Contents]:
        """All the steps from the base to the tree with these fixes, and that tree."""

    def needs(self, fixes: Sequence[Fix]) -> Mapping[Fix, set[Fix]]: ...

    def prior(self, fix: Fix) -> Prior: ...

    def hints(self, fixes: Sequence[Fix], failure: Failure) -> Mapping[Fix, float]:
        """For each fix, the chance that the failure's output points at it."""

    def is_test_of_others(self, fix: Fix) -> bool:
        """Whether it is a test that may have been written for another of the fixes."""


@dataclass
class Verdict:
    blamed: dict[Fix, Failure] = field(default_factory=dict)
    followers: dict[Fix, Fix] = field(default_factory=dict)
    """The fixes that did not fail, each with the removed fix that it goes with."""

    @property
    def removed(self) -> dict[Fix, object]:
        return {**self.blamed, **self.followers}

    def add(self, other: "Verdict") -> None:
        self.blamed |= other.blamed
        self.followers |= other.followers

    def following(self, cause: Fix) -> "Verdict":
        return Verdict({}, dict.fromkeys(self.removed, cause))

    def replaced(self, by: Mapping[Fix, Fix]) -> "Verdict":
        blamed = {by.get(fix, fix): failure for fix, failure in self.blamed.items()}
        followers = {by.get(fix, fix): by.get(to, to) for fix, to in self.followers.items()}
        return Verdict(blamed, {fix: to for fix, to in followers.items() if fix not in blamed})


@dataclass(frozen=True)
class Blame:
    verifier: Verifier
    arrangement: Arrangement
    fixes: Sequence[Fix]
    """Together they fail `focus`."""
    focus: Focus
    failure: Failure
    failing: FailingTests
    earlier: Sequence[Verdict] = ()
    """Those on other failures. What they removed is not among `fixes`."""
    is_flaky: bool = False
    is_confirmed: bool = False

    def find(self, suspects: Sequence[Fix]) -> Verdict:
        """No fix is blamed if the failure was a flake."""
        if culprit := self._isolate(suspects):
            culprit = self._or_its_helper(culprit, suspects)
            times = self._confirmations(culprit, min(2, len(self.failing.failure.tests)))
            failure = self._confirm(self.fixes, culprit, range(1, times + 1), self.failure)
            blamed = {culprit: failure} if failure else {}
        else:  # No probe has passed yet, so the base must show that one can.
            self.verifier.stop_speculating()
            blamed = self._search(suspects) if self.verifier.prepare(self.focus) else {}
        verdict = Verdict()
        for fix, failure in blamed.items():
            verdict.add(
                self._of_test(fix, failure) if fix in self._tests else Verdict({fix: failure})
            )
        self.verifier.stop_speculating()
        followers = dependencies.followers(self._needs, verdict.removed) | verdict.followers
        verdict.followers = {f: to for f, to in followers.items() if f not in verdict.blamed}
        return verdict

    def all_that_ran(self) -> Verdict:
        """Without a search: the hunks that the test may have run, and what goes with them."""
        ran = [f for f in self.fixes if f.is_hunk and self.failing.may_have_run(f, self._test)]
        gone = set(self.fixes).difference(self._without(ran))
        return Verdict({fix: self.failure for fix in self.fixes if fix in gone})

    def with_parts(self, parts: Mapping[Fix, Sequence[Fix]]) -> "Blame":
        fixes = [part for fix in self.fixes for part in parts.get(fix, [fix])]
        return replace(self, fixes=fixes, failing=self.failing.with_parts(parts), is_confirmed=True)

    def _isolate(self, suspects: Sequence[Fix]) -> Fix | None:
        """The one fix without which the probe passes."""
        culprit = next(filter(None, map(self._isolate_among, self._in_turn(suspects))), None)
        # Leaving a fix out takes its followers too, and one of those may be the real cause.
        while culprit and (gone := dependencies.followers(self._needs, [culprit])):
            mutual = dependencies.closure(self._needs, [culprit])
            if not (fewer := self._isolate_among([fix for fix in gone if fix not in mutual])):
                group = [
                    fix for fix in suspects if fix is culprit or (fix in gone and fix in mutual)
                ]
                return max(group, key=self._chances.__getitem__, default=culprit)
            culprit = fewer
        return culprit

    def _in_turn(self, suspects: Sequence[Fix]) -> Iterator[Sequence[Fix]]:
        """The sets of suspects to look among. Code is suspected before its tests."""
        tests = [fix for fix in suspects if fix in self._tests]
        needed = dependencies.closure(self._needs, tests)
        code = [fix for fix in suspects if fix not in needed]
        if self.focus.tests:
            yield (ran := [fix for fix in code if self.failing.may_have_run(fix, self._test)])
            if tests:  # A new test may need one change and catch another. Halves would hide that.
                yield from ([fix] for fix in self._likeliest(self._run_by_test(ran)))
                unseen = [fix for fix in code if not self.failing.may_have_run(fix, self._test)]
                if unseen and self._symptom(self._without(unseen)) != self._symptom(self.fixes):
                    yield unseen
                yield tests
        elif tests:
            yield from (code, tests)
        else:  # Each probe is a whole run, and there may be many culprits.
            likeliest = max(code, key=self._chances.__getitem__)
            if self._prior(likeliest).suspicion >= _STANDS_OUT:
                yield [likeliest]

    def _or_its_helper(self, culprit: Fix, suspects: Sequence[Fix]) -> Fix:
        """The probe also passes without the only caller of new code that is at fault."""
        if culprit in self._tests:
            return culprit
        own = dependencies.closure(self._needs, [culprit])
        others = (fix for fix in self._without([culprit]) if fix not in own)
        helpers = own.intersection(suspects) - dependencies.closure(self._needs, others)
        helper = next(iter(self._likeliest(helpers)), culprit)
        is_pointed_at = self._hints.get(helper, 0) >= _POINTED_AT
        return helper if is_pointed_at or not self._is_as_likely(culprit, helper) else culprit

    def _isolate_among(self, suspects: Sequence[Fix]) -> Fix | None:
        def candidate(out: Sequence[Fix]) -> Candidate:
            return self._candidate(self._without(out))

        def passes(out: Sequence[Fix], following: Iterator[Sequence[Fix]]) -> bool:
            return not self.verifier.check_ahead(candidate(out), map(candidate, following)).failure

        return bisect.isolate({fix: self._chances[fix] for fix in suspects}, passes)

    def _search(self, suspects: Sequence[Fix]) -> dict[Fix, Failure]:
        """Find any number of culprits, by adding the suspects to the other fixes."""
        others, leader = self._without(suspects), self._leader
        rest = set(self.fixes) - set(others)

        def chosen(units: Sequence[_Unit]) -> list[Fix]:
            present = {*others, *(fix for unit in units for fix in unit)}
            return [fix for fix in self.fixes if fix in present]

        def candidate(probe: Probe[_Unit]) -> Candidate:
            units, attempt = probe
            fixes = self.arrangement.fit(chosen(units))
            return self._candidate(fixes, attempt, leader(units[-1]))

        def select(kept: Sequence[_Unit], units: Sequence[_Unit]) -> list[_Unit]:
            absent = rest - set(chosen([*kept, *units]))
            unmet = dependencies.followers(self._needs, absent)
            return [unit for unit in units if unit[0] not in unmet]

        def hints(units: Sequence[_Unit], failure: Failure) -> dict[_Unit, float]:
            found = self.arrangement.hints(chosen(units), failure)
            return {unit: max(found.get(fix, 0) for fix in unit) for unit in units}

        times = self._confirmations(None)
        result = bisect.search_ahead(
            self._units([fix for fix in self.fixes if fix in rest]),
            lambda now, later: (
                self.verifier.check_ahead(candidate(now), map(candidate, later)).failure
            ),
            select,
            confirmations=times,
            heuristics=Heuristics(lambda unit: self._prior(leader(unit)), hints, self._may_need),
        )
        blamed = {}
        for unit, first in result.blamed.items():
            pointed = self.arrangement.hints(fixes := chosen([*result.kept, unit]), first)
            is_explained = max(pointed.get(fix, 0) for fix in unit) >= _POINTED_AT
            total = times if is_explained else self._confirmations(leader(unit), len(result.blamed))
            if not (
                failure := self._confirm(fixes, leader(unit), range(times + 1, total + 1), first)
            ):
                return {}
            blamed[leader(unit)] = failure
        return blamed

    def _confirmations(self, culprit: Fix | None, sharing: int = 1) -> int:
        if self.is_confirmed:
            return 0
        if self.is_flaky:
            return bisect.CONFIRMATIONS_AFTER_A_FLAKE
        if self.failure.has_hung:
            return 1
        if culprit is None or self._hints.get(culprit, 0) >= _POINTED_AT:
            return bisect.CONFIRMATIONS
        return max(bisect.CONFIRMATIONS, math.ceil(_CONFIRMATIONS_IN_ALL / max(sharing, 1)))

    def _confirm(
        self, fixes: Sequence[Fix], culprit: Fix, attempts: range, first: Failure
    ) -> Failure | None:
        """The last failure, if every attempt fails."""
        candidates = [self._candidate(fixes, attempt, culprit) for attempt in attempts]
        last: Failure | None = first
        while last and candidates:
            last = self.verifier.check_ahead(candidates.pop(0), list(candidates)).failure
        return last

    def _of_test(self, test: Fix, failure: Failure) -> Verdict:
        """All the code that it may have caught goes with it, and the likeliest is blamed."""
        caught = self._caught_by(test)
        if lost := self._lost_by_test():
            return Verdict({}, dict.fromkeys([test, *caught], lost))
        if not caught:
            return Verdict({test: failure})
        leader = self._likeliest(caught)[0]
        blamed = [fix for fix in caught if self._is_as_likely(fix, leader)]
        return Verdict(dict.fromkeys(blamed, failure), dict.fromkeys([test, *caught], leader))

    def _lost_by_test(self) -> Fix | None:
        """A culprit of an earlier failure, with which this test would end differently."""
        if not self.focus.tests:
            return None
        for verdict in self.earlier:
            if verdict.blamed and self._run_by_test(verdict.removed):
                restored = self.arrangement.fit([*self.fixes, *verdict.removed])
                if self._symptom(restored) != self._symptom(self.fixes):
                    return next(iter(verdict.blamed))
        return None

    def _caught_by(self, test: Fix) -> list[Fix]:
        """The code that a failing test was written for, or that decides how it fails."""
        code = [fix for fix in self.fixes if fix not in self._tests]
        ran = self._run_by_test(code)
        needed = dependencies.closure(self._needs, self._tests)
        own = dependencies.closure(self._needs, [test]).intersection(ran or code)
        caught = [fix for fix in code if fix in own and not self.failing.has_passing_test(fix)]
        others = self._likeliest(set(ran) - needed)
        usual = self._symptom(self.fixes)
        if others and usual == self._symptom(self.fixes, attempt=1):
            caught += [fix for fix in others if self._symptom(self._without([fix])) != usual]
        named = dependencies.tested_by(self.arrangement.before, test, ran) if test.is_hunk else []
        called = [fix for fix in named if not self.failing.is_run_on_import(fix)]
        return caught or [fix for fix in code if fix in own] or called or named

    def _run_by_test(self, fixes: Iterable[Fix]) -> list[Fix]:
        return [fix for fix in fixes if self.failing.is_run_by(fix, self._test)]

    def _likeliest(self, fixes: Iterable[Fix]) -> list[Fix]:
        """As many as are worth a run each."""
        return sorted(fixes, key=lambda fix: (-self._chances[fix], fix.ids))[:_MOST_TRIED_ALONE]

    def _is_as_likely(self, fix: Fix, other: Fix) -> bool:
        return self._chances[fix] >= _AS_LIKELY * self._chances[other]

    def _symptom(self, fixes: Sequence[Fix], attempt: int = 0) -> str | None:
        """How the probe fails with these fixes, less what varies between runs."""
        failure = self.verifier.check(self._candidate(fixes, attempt)).failure
        if failure is None:
            return None
        test = failure.recording.having("failed").get(self._test or "")
        return _VARIES.sub("", test.message.partition("\n")[0] if test else failure.output)

    def _without(self, out: Iterable[Fix]) -> list[Fix]:
        gone = set(out)
        gone.update(dependencies.followers(self._needs, gone))
        return self.arrangement.fit([fix for fix in self.fixes if fix not in gone])

    def _candidate(
        self, fixes: Sequence[Fix], attempt: int = 0, suspect: Fix | None = None
    ) -> Candidate:
        candidate = self.arrangement.candidate(fixes)._replace(focus=self.focus, attempt=attempt)
        label = f"one test with {candidate.label}" if self.focus.tests else candidate.label
        return candidate._replace(
            label=f"confirming {suspect.ids[0]}" if attempt and suspect else label
        )

    def _units(self, fixes: Sequence[Fix]) -> list[_Unit]:
        """Each comes after those that it needs."""
        units = defaultdict(list)
        for fix in fixes:
            units[frozenset(dependencies.closure(self._needs, [fix]))].append(fix)
        return [tuple(units[needed]) for needed in sorted(units, key=len)]

    def _leader(self, unit: _Unit) -> Fix:
        return max(unit, key=lambda fix: (fix not in self._tests, self._chances[fix]))

    def _may_need(self, first: _Unit, second: _Unit) -> bool:
        if first[0].is_standalone or second[0].is_standalone:
            return False
        one, other = (words(b" ".join(s.new or b"" for s in u[0].splices)) for u in (first, second))
        return first[0].is_hunk or not one.isdisjoint(other)

    def _prior(self, fix: Fix) -> Prior:
        prior = self.arrangement.prior(fix)
        risk = prior.risk * (1 if self.failing.may_have_run(fix, self._test) else 0.02)
        return prior._replace(risk=risk, suspicion=max(prior.suspicion, self._hints.get(fix, 0)))

    @property
    def _test(self) -> str | None:
        return self.focus.tests[0] if self.focus.tests else None

    @functools.cached_property
    def _needs(self) -> Mapping[Fix, set[Fix]]:
        return self.arrangement.needs(self.fixes)

    @functools.cached_property
    def _hints(self) -> Mapping[Fix, float]:
        return self.arrangement.hints(self.fixes, self.failure)

    @functools.cached_property
    def _tests(self) -> set[Fix]:
        """The fixes that write or change the failing test."""
        if not (self.focus.tests or self.focus.tests is None):
            return set()
        tests = filter(self.arrangement.is_test_of_others, self.fixes)
        return {fix for fix in tests if self.failing.is_run_by(fix, self._test)}

    @functools.cached_property
    def _chances(self) -> dict[Fix, float]:
        priors = {fix: self.arrangement.prior(fix) for fix in self.fixes}
        ran = {f: self.failing.chance(f, self._test) * prior.risk for f, prior in priors.items()}
        total = sum(ran.values())
        return {
            fix: ran[fix] / total + self._hints.get(fix, 0) + priors[fix].suspicion for fix in ran
        }
