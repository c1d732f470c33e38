"""What counts as an edit to the tests, which a person must then see."""

import shutil

from helpers.edited_test_cases import WATCH
from helpers.runs import RunDriver, define

PATH = "tests/test_a.py"
ONE, TWO = "def test_1():\n    assert f(1) == 1\n", "def test_2():\n    assert f(2) == 2\n"
TEST = f"from a import f\n{ONE}\n{TWO}"


def named(driver, files):
    return driver.do("work", files).results.get("edited_tests", [])


def test_uncommitted_tests_are_compared_with_what_the_run_found(project):
    define(project.write({PATH: TEST}), WATCH)
    driver = RunDriver(project.write({PATH: ONE, "b_test.py": ONE, "c_test.py": ONE}))
    (project.root / "c_test.py").unlink()
    assert named(driver, {PATH: ONE + TWO, "b_test.py": TWO}) == [
        "b_test.py (`test_1` deleted)",
        "c_test.py (deleted)",
    ]


def test_without_the_original_any_change_is_named(project):
    driver = RunDriver(define(project, WATCH).write({PATH: ONE}))
    shutil.rmtree(driver.folder / ".local/start")
    assert "original is not kept" in named(driver, {PATH: ONE + TWO})[0]
