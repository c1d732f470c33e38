import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.edits.splices import (
    Splice,
    TakenRanges,
    applied_ranges,
    apply,
    by_path,
    consolidate,
    overlaps,
)

DATA = bytes(range(65, 85))

splices = st.builds(
    lambda start, size, new: Splice("f", start, min(start + size, len(DATA)), new),
    st.integers(0, len(DATA)),
    st.integers(0, 5),
    st.sampled_from([b"", b"x", b"yy", b"\r\n"]),
)


def compatible(candidates):
    taken, chosen = TakenRanges(), []
    for splice in candidates:
        if taken.overlapping_owner([splice]) is None:
            taken.take([splice], splice)
            chosen.append(splice)
    return chosen


def applied(chosen):
    return apply(DATA, dict(by_path(chosen)).get("f", []))


@given(st.lists(splices | st.just(Splice("f", 0, len(DATA), None)), max_size=12))
def test_claims_agree_with_comparing_every_pair(candidates):
    expected = []
    for splice in candidates:
        if not any(overlaps(splice, other) for other in expected):
            expected.append(splice)
    assert compatible(candidates) == expected


@given(st.lists(splices, max_size=12))
def test_one_sweep_equals_editing_from_the_end_one_at_a_time(candidates):
    chosen, expected = compatible(candidates), bytearray(DATA)
    for splice in sorted(set(chosen), reverse=True):
        expected[splice.start : splice.end] = splice.new
    assert applied(chosen) == expected


@given(st.lists(splices, max_size=12), st.randoms())
def test_neither_order_nor_repetition_matters(candidates, random):
    chosen = compatible(candidates)
    assert applied(random.sample(chosen * 2, 2 * len(chosen))) == applied(chosen)


@given(st.lists(splices, max_size=12))
def test_every_byte_that_no_splice_covers_survives_in_order(candidates):
    chosen = compatible(candidates)
    covered = set(itertools.chain.from_iterable(range(s.start, s.end) for s in chosen))
    survivors = bytes(byte for byte in applied(chosen) if byte in DATA)
    assert survivors == bytes(byte for n, byte in enumerate(DATA) if n not in covered)


@given(st.lists(splices, min_size=1, max_size=12))
def test_applied_ranges_hold_what_was_written(candidates):
    [(_, ordered)] = by_path(compatible(candidates))
    result = apply(DATA, ordered)
    assert [result[slice(*at)] for at in applied_ranges(ordered).values()] == [
        s.new for s in ordered
    ]


def test_one_fix_may_insert_twice_at_a_point_but_not_overlap_itself():
    assert consolidate([Splice("f", 2, 2, b"b"), Splice("f", 2, 2, b"a")]) == (
        Splice("f", 2, 2, b"ba"),
    )
    with pytest.raises(ValueError, match="overlap"):
        consolidate([Splice("f", 0, 3, b""), Splice("f", 2, 4, b"")])
