"""Holding fixes back changes their order, and never the result."""

import itertools
import random

from wfm.findings.edits.splices import Splice, TakenRanges, overlaps
from wfm.findings.plan import splices_of
from wfm.findings.reorder import hold_back

from helpers.fixes import contents, fix_of, history


def end_of(steps):
    before, fixes = steps[-1]
    return before.with_splices(splices_of(fixes))


def ids(steps):
    return [[fix.ids[0] for fix in fixes] for _, fixes in steps]


def hold(steps, *held):
    return hold_back(steps, [fix for _, fixes in steps for fix in fixes if fix.ids[0] in held])


def test_kept_fixes_move_back_past_held_ones_of_earlier_passes():
    steps = history(
        {"a": "one two three"},
        {"A": ("a", "one", "1"), "B": ("a", "two", "twenty")},
        {"C": ("a", "three", "3"), "D": ("a", "twenty", "20")},
    )
    first, last, original = hold(steps, "A")
    assert (ids(first), ids(last)) == ([["B"], ["C", "D"]], [["A"]])
    assert (end_of(first)["a"], end_of(last)["a"]) == (b"one 20 3", b"1 20 3")
    assert original[last[0][1][0]] is steps[0][1][0]


def test_an_edit_of_held_text_or_of_a_held_file_is_held_too():
    steps = history(
        {"a": "one two", "gone": "x", "b": "b1"},
        {"A": [("a", "one", "eleven"), ("new", None, ""), ("gone", "x", None), ("b", "1", "2")]},
        {
            "inside": ("a", "lev", "LEV"),
            "beside": ("a", " two", " 2"),
            "fills": ("new", None, "text"),
            "recreates": ("gone", None, "y"),
            "deletes": ("b", "b2", None),
        },
    )
    first, last, _ = hold(steps, "A")
    assert ids(first) == [["beside"]]
    assert ids(last) == [["A"], ["inside", "fills", "recreates", "deletes"]]


def test_a_shared_splice_lands_once_with_the_kept_fix():
    shared = ("a", "¦x", "import\n")
    steps = history(
        {"a": "x y"}, {"A": [shared, ("a", "x", "1")], "B": [shared, ("a", "y", "2")], "C": shared}
    )
    first, last, _ = hold(steps, "A", "C")
    assert (end_of(first)["a"], end_of(last)["a"]) == (b"import\nx 2", b"import\n1 2")
    assert ids(last) == [["A"], ["C"]]
    assert last[1][1][0].paths == {"a"}


def test_insertions_that_would_meet_keep_their_order():
    steps = history(
        {"a": "(x)"}, {"A": ("a", "(¦", "1"), "B": ("a", "x", ""), "C": ("a", "¦)", "1")}
    )
    assert end_of(hold(steps, "A", "C").last)["a"] == b"(11)"


def random_splice(rng, before):
    path = rng.choice("abc")
    data, text = before[path], bytes(rng.choices(b"XYZ", k=rng.randint(0, 2)))
    if data is None:
        return Splice(path, 0, 0, text)
    if rng.random() < 0.04:
        return Splice(path, 0, len(data), None)
    start = rng.randint(0, len(data))
    return Splice(path, start, min(start + rng.randint(0, 2), len(data)), text)


def random_steps(rng):
    before, steps, numbers = contents({"a": "abcdefgh", "b": "ij"}), [], itertools.count()
    for _ in range(rng.randint(1, 4)):
        taken, fixes = TakenRanges(), []
        for _ in range(rng.randint(0, 6)):
            own = {random_splice(rng, before) for _ in range(rng.randint(1, 2))}
            own |= {rng.choice(splices_of(fixes))} if fixes and rng.random() < 0.2 else set()
            if is_compatible(own) and taken.overlapping_owner(own) is None:
                fixes.append(fix_of(str(next(numbers)), *own))
                taken.take(own, fixes[-1])
        steps.append((before, fixes))
        before = before.with_splices(splices_of(fixes))
    return steps


def is_compatible(splices):
    return not any(overlaps(a, b) for a, b in itertools.combinations(splices, 2))


def test_any_history_keeps_its_result_and_stays_valid():
    moved = 0
    for seed in range(1500):
        rng = random.Random(seed)
        steps = random_steps(rng)
        every = [fix for _, fixes in steps for fix in fixes]
        held = {fix for fix in every if rng.random() < 0.3}
        first, last, original = hold_back(steps, held)
        now = steps[0][0]
        for before, fixes in [*first, *last]:
            assert fixes, seed
            assert before.overlay == now.overlay, seed
            assert all(fix.splices for fix in fixes), seed
            assert is_compatible(splices_of(fixes)), seed
            assert all(0 <= s.start <= s.end <= len(now[s.path] or b"") for s in splices_of(fixes))
            now = now.with_splices(splices_of(fixes))
        assert now.overlay == end_of(steps).overlay, seed
        late = {original[fix] for _, fixes in last for fix in fixes}
        assert sorted(original.values(), key=every.index) == every, seed
        assert held <= late, seed
        assert held or not late, seed
        moved += len(every) - len(late) if held else 0
    assert moved > 2500
