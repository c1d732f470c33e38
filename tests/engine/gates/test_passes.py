"""The gate `passes` with tests that failed before the run, and with names from older logs."""

import pytest

from wfm.engine.gates.tests import covers

from helpers.runs import PYTEST, RunDriver, configure, define

LENIENT = "{passes: '{{ commands.test }}', allow_failing: true}"
FLOW = f"phases: [{{id: a, gates: [{LENIENT}]}}, {{id: b, gates: [{LENIENT}]}}]"
BROKEN = {"tests/test_net.py": "def test_net():\n    assert 0, 'offline'\n"}
EXCUSED = "these tests failed before the run too, and do not count: tests/test_net.py::test_net"
NO_ADD = {"calc.py": "def add(a, b):\n    return 7\n"}


def test_only_new_failures_count_and_the_user_is_told(buggy):
    driver = RunDriver(define(buggy.write(BROKEN), FLOW))
    driver.do("a", NO_ADD)
    assert "newly fails tests/test_old.py::test_zero;" in driver.refusal
    assert driver.do("a", {"calc.py": "def add(a, b):\n    return a + b\n"}).notices == [EXCUSED]
    assert driver.do("b").status == "completed"
    assert len(driver.events("working")) == 3  # Twice here, and once on the starting files.


def test_the_users_uncommitted_failure_is_excused_unless_the_gate_is_strict(buggy):
    assert RunDriver(define(buggy, FLOW).write(BROKEN)).do("a").notices == [EXCUSED]
    strict = RunDriver(define(buggy, "phases: [{id: a, gates: [passes: '{{ commands.test }}']}]"))
    assert strict.do("a").exit_code == 1


def test_a_test_that_only_lacks_an_ignored_file_in_a_scratch_tree_is_not_excused(buggy):
    test = "import calc\ndef test_data():\n    assert calc.add(int(open('n.log').read()), 0) == 4\n"
    buggy.write({"tests/test_old.py": test, "tests/test_ok.py": "def test_ok(): assert 1\n"})
    define(buggy.write({".gitignore": "*.log\n", "n.log": "4"}), FLOW)
    driver = RunDriver(buggy)
    assert driver.do("a", NO_ADD).exit_code == 1
    assert "assert 7 == 4" in driver.refusal


def test_steps_that_excused_tests_kept_from_running_are_mentioned(buggy):
    define(configure(buggy.write(BROKEN), test=f"{PYTEST} && false"), FLOW)
    (notice,) = RunDriver(buggy).do("a").notices
    assert notice.endswith("before its last `&&`, so the steps after them did not run")


@pytest.mark.parametrize(
    ("awaited", "test", "is_met"),
    [
        ("tests/test_a.py::test_b", "tests/test_a.py::test_b[1]", True),
        ("tests/test_a.py::test_b", "tests/test_a.py::test_bc", False),
        ("test_a.py::test_b", "other/test_a.py::test_b", False),
        ("tests/test_a.py", "tests/test_a.py::test_b", True),
        (".", ".::TestB", True),
        (".", "inner::TestB", False),
        ("tests.test_a::test_b", "tests/test_a.py::test_b", True),
        ("tests.test_a.TestX::test_b", "tests/test_a.py::TestX::test_b[1]", True),
        ("tests.test_a::test_b", "tests/test_a.py::test_c", False),
        ("tests.test_a", "api/tests/test_a.py::test_b", True),
        ("tests::doubles", "src/lib.rs::tests::doubles", True),
    ],
)
def test_an_awaited_test_is_found_by_its_present_or_its_older_name(awaited, test, is_met):
    assert covers(awaited, test) is is_met
