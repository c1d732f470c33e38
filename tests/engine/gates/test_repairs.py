"""What an agent may do to the frozen tests that its run wrote."""

import pytest

from wfm.checks.test_edits.repairs import is_no_weaker, only_corrects_names
from wfm.runs.protected_paths import deny_reason

from helpers.runs import RED_THEN_GREEN, RunDriver, define

PATH = "tests/test_new.py"
TEST = "import calc\n\n\ndef test_sum():\n    want = 3\n    assert calc.add(1, 2) == want\n"
FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}
WRONG = {"calc.py": "def add(a, b):\n    return a + 2 * b\n"}


def frozen(project, text, path=PATH):
    driver = RunDriver(define(project, RED_THEN_GREEN))
    assert driver.do("red", {path: text}).phase == "green"
    return driver


@pytest.mark.parametrize(
    "text",
    [TEST.replace("add", "ad"), TEST.replace("calc", "calk"), f"{TEST}    unused = want\n"],
    ids=["attribute", "import", "dead code"],
)
def test_a_test_may_be_repaired(buggy, text):
    driver = frozen(buggy, text)
    assert not deny_reason(str(buggy.root), PATH)
    assert deny_reason(str(buggy.root), "tests/test_old.py")
    now = driver.do("green", FIX | {PATH: TEST})
    assert (now.status, now.refusals) == ("completed", [])
    assert now.notices == [f"the repair of {PATH} is accepted: its tests are no weaker"]


def test_a_test_may_not_be_fitted_to_wrong_code(buggy):
    driver = frozen(buggy, TEST)
    driver.do("green", WRONG | {PATH: TEST.replace("3", "5")})
    assert "test_sum fails: assert 5 == 3, so change the code and not the test" in driver.refusal
    driver.do("green", FIX | {PATH: TEST.replace("= 3", "= calc.add(1, 2)")})
    assert "now passes on the old code too" in driver.refusal


def test_a_changed_value_is_checked_again_when_the_code_changes(buggy):
    driver = frozen(buggy, TEST)
    driver.do("green", FIX | {PATH: TEST.replace("3", "5")})
    driver.do("green", WRONG)
    assert "so change the code and not the test" in driver.refusal


def test_a_typo_is_no_excuse_to_change_a_value(buggy):
    driver = frozen(buggy, TEST.replace("add", "ad"))
    driver.do("green", WRONG | {PATH: TEST.replace("3", "5")})
    assert "may not change a value" in driver.refusal


def test_an_older_test_in_the_same_file_stays_frozen(buggy):
    old = (buggy.root / "tests/test_old.py").read_text()
    driver = frozen(buggy, old + TEST, "tests/test_old.py")
    driver.do("green", FIX | {"tests/test_old.py": old.replace("(1, 0)", "(0, 1)") + TEST})
    assert "only the tests that red wrote can be repaired" in driver.refusal


@pytest.mark.parametrize(
    ("old", "new", "is_kept", "is_correction"),
    [
        ("calc.add", "calc.plus", True, True),
        ("== want\n", "== want\n    assert calc.add(0, 0) == 0\n", True, True),
        ("(1, 2)", "(1, 1)", True, False),
        ("= 3", "= -3", True, False),
        ("    want", "    calc.add = calc.marker\n    want", True, False),
        ("== want", "== 5", False, False),
        ("== want", "<= want", False, False),
        ("    want", "    return\n    want", False, False),
        ("def test_sum", "@pytest.mark.skip\ndef test_sum", False, False),
        ("def test_sum", "def test_other", False, False),
        ("import calc", "from other import *", False, True),
        ("== want\n", "== want\ndef test_sum(): pass\n", False, False),
    ],
)
def test_what_the_source_shows_of_a_repair(old, new, is_kept, is_correction):
    versions = PATH, TEST.encode(), TEST.replace(old, new).encode()
    assert (is_no_weaker(*versions), only_corrects_names(*versions)) == (is_kept, is_correction)
