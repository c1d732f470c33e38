import itertools
import math
import random

import pytest
from bench.culprits import HINTS, one_at_a_time, placements, wfm_runs
from hypothesis import given, settings
from hypothesis import strategies as st

from wfm.findings.bisect import CONFIRMATIONS, Heuristics, Prior, isolate, search, search_ahead


class Oracle:
    """Fails for any set that holds all of some bad combination."""

    def __init__(self, combinations):
        self.combinations = [set(combination) for combination in combinations]
        self.passed = [set()]
        self.runs = 0

    def fails(self, changes):
        return any(combination <= set(changes) for combination in self.combinations)

    def __call__(self, changes, attempt):
        self.runs += 1
        if self.fails(changes):
            return f"log of {sorted(changes)}"
        self.passed.append(set(changes))
        return None


combinations = st.lists(st.sets(st.integers(0, 39), min_size=1, max_size=3), max_size=8)


@given(combinations)
def test_what_is_kept_has_passed_and_each_blamed_change_would_break_it(bad):
    oracle = Oracle(bad)
    verdict = search(range(40), oracle)
    assert set(verdict.kept) in oracle.passed
    assert sorted([*verdict.kept, *verdict.blamed]) == list(range(40))
    for culprit, log in verdict.blamed.items():
        assert log == f"log of {sorted([*verdict.kept, culprit])}"


@settings(max_examples=50)
@given(st.integers(1, 500), st.data())
def test_a_few_culprits_cost_a_logarithm_each(size, data):
    culprits = data.draw(st.sets(st.integers(0, size - 1), max_size=3))
    oracle = Oracle([{culprit} for culprit in culprits])
    assert search(range(size), oracle).blamed.keys() == culprits
    assert oracle.runs <= 1 + len(culprits) * (3 + math.ceil(math.log2(size)) + CONFIRMATIONS)


@pytest.mark.parametrize("priors", HINTS)
@pytest.mark.parametrize("size", [20, 23, 40])
def test_it_never_costs_a_quarter_more_than_trying_one_at_a_time(size, priors):
    for count in range(0, size // 2 + 1, 2):
        for culprits in placements(size, count, seeds=1):
            assert wfm_runs(size, culprits, priors) <= 1.25 * one_at_a_time(size, culprits)


@pytest.mark.parametrize("size", [20, 31, 64])
def test_an_adversarial_check_costs_at_most_a_quarter_more_than_one_at_a_time(size):
    """Every batch fails, and its last change is the culprit, until half are."""
    culprits, cleared, runs = set(), set(), itertools.count()

    def check(changes, attempt):
        next(runs)
        open = [change for change in changes if change not in cleared]
        if len(open) > 1 and culprits.isdisjoint(open) and len(culprits) < size // 2:
            culprits.add(open[-1])
        if culprits.isdisjoint(open):
            return cleared.update(open)
        return "failed"

    assert search(range(size), check).blamed.keys() == culprits
    assert next(runs) <= 1.25 * one_at_a_time(size, culprits)


@settings(max_examples=60)
@given(combinations, st.randoms(use_true_random=False))
def test_with_any_hints_the_verdict_is_that_of_trying_one_at_a_time(bad, chance):
    chance, oracle, kept = random.Random(chance.random()), Oracle(bad), []
    for change in range(40):
        kept += [] if oracle.fails([*kept, change]) else [change]
    nonsense = Heuristics(
        lambda _: Prior(chance.choice([1, 1000]), chance.randrange(3), 4, 8, chance.random()),
        lambda changes, _: {chance.choice(changes): 1},
    )
    assert search(range(40), oracle, heuristics=nonsense).kept == kept
    assert oracle.runs <= 1.25 * one_at_a_time(40, range(40 - len(kept)))


CULPRITS = {17, 60, 61, 140, 171}
ADVICE = {
    "risk": Heuristics(lambda n: Prior(risk=8 if n in CULPRITS or n % 20 == 0 else 1)),
    "kind": Heuristics(lambda n: Prior(kind="breaks" if n in CULPRITS else n % 9)),
    "past": Heuristics(lambda n: Prior(1, n in CULPRITS, 8 * (n in CULPRITS), 8)),
    "hints": Heuristics(hints=lambda changes, _: dict.fromkeys(CULPRITS & set(changes), 0.8)),
}


@pytest.mark.parametrize("source", ADVICE)
def test_each_source_of_hints_saves_runs(source):
    blind, advised = (Oracle([{culprit} for culprit in CULPRITS]) for _ in range(2))
    search(range(200), blind)
    search(range(200), advised, heuristics=ADVICE[source])
    assert advised.runs <= 0.8 * blind.runs


@settings(max_examples=40)
@given(combinations)
def test_lookahead_predicts_each_run_and_changes_no_verdict(bad):
    def asked(width):
        oracle, questions, foreseen = Oracle(bad), [], []

        def ask(probe, likely):
            questions.append(probe)
            foreseen.append(list(itertools.islice(likely, width)))
            return oracle(*probe)

        search_ahead(range(40), ask, lambda _, candidates: list(candidates))
        return questions, foreseen

    questions, foreseen = asked(30)
    assert questions == asked(0)[0]
    assert all(probe in before for probe, before in zip(questions[1:], foreseen, strict=False))


@given(st.sets(st.integers(0, 19), max_size=2), st.sets(st.integers(0, 40), max_size=CONFIRMATIONS))
def test_one_or_two_flaky_runs_blame_no_change(culprits, flaky_runs):
    oracle, clock = Oracle([{culprit} for culprit in culprits]), itertools.count()
    verdict = search(
        range(20), lambda *args: "flake" if next(clock) in flaky_runs else oracle(*args)
    )
    assert verdict.blamed.keys() == culprits
    assert set(verdict.kept) in oracle.passed


def test_a_check_that_fails_every_other_time_blames_no_change():
    outcomes = itertools.cycle(["flake", None])
    assert sorted(search(range(20), lambda *_: next(outcomes)).kept) == list(range(20))


def test_a_change_that_needs_a_later_one_is_cleared():
    def check(changes, attempt):
        return "broken" if 5 in changes or (1 in changes and 8 not in changes) else None

    assert search(range(10), check).blamed.keys() == {5}


@given(combinations)
def test_of_two_conflicting_changes_the_second_is_tried_only_if_the_first_fails(bad):
    def one_of_each_pair(kept, candidates):
        pairs = {change // 2 for change in kept}
        return [c for c in candidates if c // 2 not in pairs and not pairs.add(c // 2)]

    oracle = Oracle(bad)
    verdict = search(range(40), oracle, one_of_each_pair)
    assert set(verdict.kept) in oracle.passed
    for first in range(0, 40, 2):
        tried = [
            change for change in (first, first + 1) if change in [*verdict.kept, *verdict.blamed]
        ]
        assert tried == ([first] if first in verdict.kept else [first, first + 1])


def isolated(chances, bad):
    """What `isolate` finds where any of `bad` fails the check, and what each probe left out."""
    probes, announced = [], []

    def passes_without(out, following):
        assert not probes or out in announced
        probes.append(out)
        announced[:] = following
        return bad <= set(out)

    return isolate(chances, passes_without), probes


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=40), st.data())
def test_one_culprit_is_isolated_and_its_last_probe_lacks_only_it(chances, data):
    culprit = data.draw(st.integers(0, len(chances) - 1))
    found, probes = isolated(dict(enumerate(chances)), {culprit})
    assert (found, probes[-1]) == (culprit, [culprit])


def test_a_change_that_stands_out_is_isolated_by_one_run_and_any_other_by_halving():
    chances = dict.fromkeys(range(64), 0.01)
    assert isolated(chances | {40: 0.9}, {40}) == (40, [[40]])
    assert max(len(isolated(chances, {culprit})[1]) for culprit in chances) == 7


@pytest.mark.parametrize("bad", [{0, 1}, {0, 7}, {2, 5, 6}, {"none of them"}])
def test_nothing_is_isolated_unless_leaving_out_one_change_is_enough(bad):
    assert isolated(dict.fromkeys(range(8), 1), bad)[0] is None
