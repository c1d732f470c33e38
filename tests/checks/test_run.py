import pytest

from wfm.checks.run import classify
from wfm.process import Completed

from helpers.projects import by_id, change, statuses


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
def test_exit_code_zero_does_not_pass_if_the_runner_says_that_nothing_ran(output, outcome):
    assert classify(Completed(0, output.encode(), b"")) == outcome


def test_a_python_without_pytest_has_not_started_the_tests():
    said = b"/usr/bin/python3: No module named pytest\n"
    assert classify(Completed(1, b"", said)) == "not_started"


TESTS = """\
from src import m0
def test_always_red(): assert False
def test_first(): assert m0.v0 == 0
if m0.v1 == 1:
    def test_second(): pass
"""


def test_old_failures_are_accepted_and_new_or_vanished_tests_are_not(project):
    project.with_values().commit({"test_values.py": TESTS})
    findings = [change(0), change(1), change(2)]
    assert "--allow-failing" in project.implement(findings, verify=()).error.hint
    report = project.implement(findings, verify=(), allow_failing=True)
    assert by_id(report, "F0").reason.endswith("newly fails test_values.py::test_first")
    assert by_id(report, "F1").reason.endswith("no longer runs test_values.py::test_second")
    assert (statuses(report)["F2"], report.verified) == ("resolved", True)
    assert "test_values.py::test_always_red" in report.warnings[0]


def test_a_report_that_the_command_places_itself_is_found(project):
    project.with_values().commit({"test_values.py": TESTS, ".gitignore": "out/\n"})
    command = "python -m pytest --junitxml=out/results.xml"
    assert project.implement([change(2)], verify=command, allow_failing=True).verified


def test_a_red_command_that_names_no_test_is_not_accepted(project):
    report = project.with_values().implement([change(0)], verify="false", allow_failing=True)
    assert "no JUnit XML report" in report.error.message
    assert report.branch is None


def test_a_configured_early_stop_does_not_hide_later_tests(project):
    tests = "def test_a(): pass\n" + TESTS
    project.with_values().commit(
        {"test_values.py": tests, "pytest.ini": "[pytest]\naddopts = -x\n"}
    )
    assert statuses(project.implement([change(0)], verify=(), allow_failing=True)) == {
        "F0": "failed"
    }


def test_a_step_that_failing_tests_keep_from_running_is_not_taken_as_passed(project):
    project.with_values().commit({"test_values.py": TESTS})
    report = project.implement([change(2)], verify="pytest && false", allow_failing=True)
    assert (report.outcome, report.branch) == ("unverifiable", None)
    assert "its own --verify" in report.error.message
    prepared = "cd . && pytest -k 'test or a' -o 'cache_dir=a&&b'"
    assert project.implement([change(2)], verify=prepared, allow_failing=True).verified


def test_an_empty_report_does_not_pass_whatever_the_runner_prints(project):
    skip_all = "def pytest_runtestloop(): return True\n"
    project.with_values().commit({"test_values.py": TESTS, "conftest.py": skip_all})
    report = project.implement([change(0)], verify="python -m pytest >/dev/null")
    assert report.error.message.endswith("collected no tests")


def test_a_project_may_turn_junit_reports_off(project):
    tests = "from src import m0\ndef test_first(): assert m0.v0 == 0\n"
    settings = "[pytest]\naddopts = -p no:junitxml\n"
    project.with_values().commit({"test_values.py": tests, "pytest.ini": settings})
    assert project.implement([change(2)], verify="python -m pytest").verified


ONE_TEST = "from src import m0\ndef test_first(): assert m0.v0 == 0\n"


def test_a_later_step_finds_the_report_that_the_project_configures(project):
    files = {
        "Makefile": "test:\n\tpython -m pytest checks && test -f report.xml\n",
        "checks/pytest.ini": "[pytest]\naddopts = --junitxml=report.xml\n",
        "checks/test_values.py": ONE_TEST,
    }
    project.with_values().commit(files)
    assert project.implement([change(2)], verify="make test").verified
