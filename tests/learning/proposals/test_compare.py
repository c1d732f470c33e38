import itertools

import pytest
from learning import synthetic
from learning.proposals.cases import advice

from wfm.learning.proposals.compare import MAX_RUNS, compare, rank_sum_p_value


def refused(*times, **facts):
    return [
        synthetic.run(refusals=[{"phase": "repair", "gate": "passes", "times": n}], **facts)
        for n in times
    ]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (refused(3, 4, 3), refused(0, 0), "too few"),
        (refused(3, 4), refused(9, 9, 9, 9), "too few"),
        (refused(3, 4, 3), refused(0, 1, 0), "better"),
        (refused(1, 1, 1), refused(3, 2, 4), "worse"),
        (refused(1, 3, 1), refused(3, 2, 4), "unchanged"),
        (refused(*[10] * 9), refused(*[11] * 9), "unchanged"),
        (refused(3, 3, 3), refused(0, 0, 0, outcome="aborted"), "worse"),
        (refused(1, 1, 1, outcome="failed"), refused(3, 3, 3), "mixed"),
    ],
)
def test_the_verdict(before, after, verdict):
    assert compare(advice(), before, after).verdict == verdict


def test_runs_that_fail_quickly_are_not_faster():
    before = synthetic.runs(3, working_seconds=600)
    compared = compare(advice(aim="minutes"), before, synthetic.runs(3, outcome="failed"))
    assert compared.summary == (
        "worse: minutes 10.0 -> -, success 100% -> 0% (3 runs before and 3 after)"
    )


def test_the_p_value_equals_an_exhaustive_permutation_test():
    lower, higher = [0, 2, 2, 5], [2, 5, 7]
    pooled = lower + higher

    def wins(chosen):
        rest = [pooled[n] for n in range(7) if n not in chosen]
        return sum((pooled[n] > other) + (pooled[n] == other) / 2 for n in chosen for other in rest)

    splits = [wins(chosen) >= wins((4, 5, 6)) for chosen in itertools.combinations(range(7), 3)]
    assert rank_sum_p_value(lower, higher) == pytest.approx(sum(splits) / len(splits))


def test_only_the_runs_nearest_to_the_amendment_count():
    before, after = refused(*[1] * 30), refused(*[1] * MAX_RUNS, *[9] * 30)
    compared = compare(advice(), before, after)
    assert (compared.verdict, compared.runs_before) == (
        "unchanged",
        synthetic.ids(before[-MAX_RUNS:]),
    )
