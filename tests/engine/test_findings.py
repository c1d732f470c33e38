import pytest

from wfm.engine.findings import merge_duplicates


def finding(id, title="Old is never used", line=3, **more):
    place = {"file_path": "a.py", "line_start": line, "blocks": [], "blocked_by": []}
    own = {"id": id, "source_workflow": id[0], "category": id[0], "severity": "LOW"}
    return own | place | {"title": title} | more


FIX = {"current_code": "class Old: pass", "suggested_fix": ""}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (finding("A1"), finding("B1", "The class Old is never used")),
        (finding("A1", line=1, line_end=5), finding("B1", "Other words", category="A")),
        (finding("A1", **FIX), finding("B1", "Other words", **FIX)),
    ],
)
def test_one_problem_is_kept_once(first, second):
    assert list(merge_duplicates([first, second])) == ["A1"]


@pytest.mark.parametrize(
    "second",
    [
        finding("B1", line=4),
        finding("B1", file_path="b.py"),
        finding("B1", "Old is cloned in a loop"),
        finding("B1", **FIX | {"suggested_fix": "Old = None"}),
        finding("A2"),
    ],
)
def test_another_place_problem_or_fix_stays(second):
    assert len(merge_duplicates([finding("A1", **FIX), second])) == 2


def test_the_one_with_a_fix_takes_over_the_severity_and_the_links():
    prose = finding("A1", severity="HIGH", blocked_by=["A3"])
    others = [finding("A2", line=9, blocked_by=["A1"]), finding("A3", line=12)]
    given = [prose, *others, finding("B1", **FIX)]
    kept = merge_duplicates(given)
    assert (kept["B1"]["severity"], kept["B1"]["blocked_by"]) == ("HIGH", ["A3"])
    assert (kept["A2"]["blocked_by"], "A1" in kept) == (["B1"], False)
    assert given[-1] == finding("B1", **FIX)
