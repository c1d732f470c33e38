import pytest

from wfm.memory.rules import is_rule, strictness


@pytest.mark.parametrize(
    "text",
    [
        "Never use float in `money.py`; use Decimal.",
        "Tokens are checked in `src/auth.py`, never in the views",
        "- **Secrets**: do not commit them",
        "Some context.\n1. Always run the migrations first",
        "Every query must have a date filter.",
        "Niemals ohne Datumsfilter abfragen.",
        "Нельзя менять схему вручную.",
        "禁止直接修改生成的文件",
        "本番のキーをコミットしてはいけない",
    ],
)
def test_what_forbids_or_requires_is_a_rule(text):
    assert is_rule(text)


@pytest.mark.parametrize(
    "text",
    [
        "The logger was never triggered.",
        "Removed `skipped` (always reported as 0, never called)",
        "They don't match any mapping",
        "Work on a copy to avoid side effects",
        "The type is `never`, or `must_use`.",
        "Must Have",
        "Don't want to learn about seed phrases",
        "確認作業を不要にします",
    ],
)
def test_what_describes_is_no_rule(text):
    assert not is_rule(text)


def test_a_prohibition_outranks_a_requirement_and_capitals_add_to_both():
    texts = ["Always lint.", "ALWAYS lint.", "Never push.", "NEVER push."]
    assert list(map(strictness, texts)) == [1, 2, 2, 3]
