import itertools
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.verifying.search import CONFIRMATIONS, search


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


@given(st.integers(1, 500), st.data())
def test_a_few_culprits_cost_a_logarithm_each(size, data):
    culprits = data.draw(st.sets(st.integers(0, size - 1), max_size=3))
    oracle = Oracle([{culprit} for culprit in culprits])
    assert search(range(size), oracle).blamed.keys() == culprits
    assert oracle.runs <= 1 + len(culprits) * (1 + math.ceil(math.log2(size)) + CONFIRMATIONS)


@pytest.mark.parametrize("share", [0.25, 0.5, 1])
def test_many_culprits_cost_little_more_than_trying_one_at_a_time(share):
    culprits = set(random.Random(1).sample(range(200), int(200 * share)))
    oracle = Oracle([{culprit} for culprit in culprits])
    assert search(range(200), oracle).blamed.keys() == culprits
    assert oracle.runs <= 1.25 * (200 + CONFIRMATIONS * len(culprits))


@given(st.sets(st.integers(0, 19), max_size=2), st.sets(st.integers(0, 40), max_size=CONFIRMATIONS))
def test_a_flake_or_two_blames_nobody(culprits, flaky_runs):
    oracle, clock = Oracle([{culprit} for culprit in culprits]), itertools.count()
    verdict = search(
        range(20), lambda *args: "flake" if next(clock) in flaky_runs else oracle(*args)
    )
    assert verdict.blamed.keys() == culprits
    assert set(verdict.kept) in oracle.passed


def test_a_check_that_fails_every_other_time_blames_nobody():
    outcomes = itertools.cycle(["flake", None])
    assert sorted(search(range(20), lambda *_: next(outcomes)).kept) == list(range(20))


def test_a_change_that_needs_a_later_one_is_acquitted():
    def check(changes, attempt):
        return "broken" if 5 in changes or (1 in changes and 8 not in changes) else None

    assert search(range(10), check).blamed.keys() == {5}


@given(combinations)
def test_of_two_rivals_the_second_has_its_turn_only_if_the_first_fails(bad):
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
