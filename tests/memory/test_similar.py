import pytest

from wfm.memory.similar import is_rewording, wording


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            "Never use float in `money.py`; use Decimal.",
            "NEVER  use float in money.py - use\ndecimal!",
        ),
        ("- **Don't** retry (ever)...", "Don\u2019t retry, ever"),
        ("Größe zählt", "GRÖSSE ZA\u0308HLT"),
        ("不要用浮点数\uff0c用整数。", "不要用浮点数 用整数"),
        ("Read-only, e.g. logs", "read only: e.g. logs"),
    ],
)
def test_case_spacing_and_punctuation_do_not_count(ours, theirs):
    assert wording(ours) == wording(theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(("Use float", "Never use float"), ("It is now here", "It is nowhere")),
        *(("Wait 1.5 s", "Wait 15 s"), ("Wait 1.5 s", "Wait 1-5 s"), ("Wait .5 s", "Wait 5 s")),
        *(
            ("Return -1", "Return 1"),
            ("Keep 5%", "Keep 5"),
            ("a == b", "a != b"),
            ("a < b", "a > b"),
        ),
        *(("Check `!ok`", "Check `ok`"), ("Use C++", "Use C#"), ("Read .env", "Read env")),
        *(("git branch -d", "git branch -D"), ("✅ float", "❌ float"), ("का", "की"), ("?", "!")),
        ("Run a before b", "Run b before a"),
    ],
)
def test_what_changes_the_meaning_counts(ours, theirs):
    assert wording(ours) != wording(theirs)


def test_a_rewording_keeps_negations_and_numbers():
    cure = "Start the postgres container on port 5432 first"
    assert is_rewording(cure, "Started postgres container first, on port 5432")
    assert not is_rewording(cure, cure.replace("5432", "5433"))
    assert not is_rewording(cure, f"Do not {cure}")
