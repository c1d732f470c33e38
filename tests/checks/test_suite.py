import pytest

from wfm.checks.recording import RecordedTest, Recording
from wfm.checks.result import Result
from wfm.checks.suite import Suite


def result(**names):
    tests = [RecordedTest(name, status) for status, own in names.items() for name in own]
    return Result(outcome="passed", exit_code=0, output="", recording=Recording(tests))


def suite_with(**names):
    (suite := Suite("test")).set_base(result(**names))
    return suite


@pytest.mark.parametrize(
    ("before", "after", "missing"),
    [
        (["a.js::clock > at 12:00:01"], ["a.js::clock > at 12:00:09"], []),
        (["a_test.go::TestDir/tmp81f2"], ["a_test.go::TestDir/tmp3c07"], []),
        (["a.py::test_1"], ["a.py::test_2"], ["a.py::test_1"]),
        (["a.py::test[1]", "a.py::test[2]"], ["a.py::test[3]"], ["a.py::test[2]"]),
        (["a.py::test", "b.py::test"], ["b.py::test"], ["a.py::test"]),
    ],
)
def test_a_new_name_stands_for_one_old_name_of_the_same_test(before, after, missing):
    assert suite_with(passed=before).missing(result(passed=after)) == missing


def test_a_run_of_one_test_does_not_overrule_the_complete_run():
    suite = suite_with(passed=["a::needs_others"], listed=["a::unknown"])
    asked = ["a::needs_others", "a::unknown"]
    suite.settle(asked, result(skipped=asked).recording)
    assert suite.missing(result(passed=["a::other"])) == ["a::needs_others"]


def test_one_failure_on_the_base_excuses_one_failure():
    suite = suite_with(failed=["a::test[1]"], passed=["a::test[ok]"])
    failing = suite.failing(result(failed=["a::test[ok]", "a::test[2]", "a::test[3]"]))
    assert [test.name for test in failing] == ["a::test[ok]", "a::test[3]"]
