import pytest

from wfm.checks.run import classify
from wfm.process import Completed


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("running 0 tests\n\ntest result: ok. 0 passed; 0 failed\n", "no_tests"),
        ("running 2 tests\n\ntest result: ok. 2 passed\n\nrunning 0 tests\n", "passed"),
        ("# tests 0\n# pass 0\n", "no_tests"),
        ("No tests found, exiting with code 0\n", "no_tests"),
        ("\n  0 passing (1ms)\n", "no_tests"),
        ("=== 2 skipped, 1 warning in 0.01s ===\n", "no_tests"),
        ("=== 3 deselected in 0.01s ===\n", "no_tests"),
        ("?   \tapp/cmd\t[no test files]\n", "no_tests"),
        ("?   \tapp/cmd\t[no test files]\nok  \tapp/lib\t0.01s\n", "passed"),
        ("", "passed"),
    ],
)
def test_exit_code_zero_is_no_pass_if_the_runner_says_that_nothing_ran(output, outcome):
    assert classify(Completed(0, output.encode(), b"")) == outcome


def test_a_python_without_pytest_has_not_started_the_tests():
    said = b"/usr/bin/python3: No module named pytest\n"
    assert classify(Completed(1, b"", said)) == "not_started"
