import pytest

import wfm
from wfm.checks import time_limit
from wfm.checks.time_limit import TimeLimit, UsualTime

from helpers.projects import by_id, statuses
from helpers.pytest_projects import BUG, FILES, GOOD, PYTEST, edit

FLAKY = """\
import calc

def test_flaky():
    calc.add(0, 0)
    with open({runs!r}, "a") as runs:
        fails = {pattern!r}[runs.tell() % {size}] == "F"
        runs.write(".")
    assert not fails
"""
NAME = "test_flaky.py::test_flaky"


def flaky(tmp_path, pattern):
    text = FLAKY.format(runs=str(tmp_path / "runs"), pattern=pattern, size=len(pattern))
    return {"test_flaky.py": text}


@pytest.mark.parametrize("pattern", ["F..F...F..", "FFF..F.."])
def test_a_flaky_test_blames_nothing_and_is_named(project, tmp_path, pattern):
    project.commit(FILES | flaky(tmp_path, pattern))
    report = project.implement([GOOD], verify=PYTEST)
    assert (report.verified, report.flaky_tests) == (True, [NAME])
    assert report.warnings == [f"flaky: {NAME} both passed and failed on the same files"]
    assert not any(b'"failed"' in f.read_bytes() for f in (tmp_path / "home").rglob("results/*"))


def test_a_culprit_is_found_beside_a_flaky_test(project, tmp_path):
    more = {"more.py": "X = 1\n", "conftest.py": "import more\n"}
    project.commit(FILES | more | flaky(tmp_path, "FF.F.."))
    report = project.implement([BUG, edit("good", "more.py", "X = 1", "X = 2")], verify=PYTEST)
    assert statuses(report) == {"bug": "failed", "good": "resolved"}
    assert by_id(report, "bug").failing_tests == ["test_calc.py::test_add"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(time_limit, "_MULTIPLE", 3)
    monkeypatch.setattr(time_limit, "_LEAST_SECONDS", 1)
    monkeypatch.setattr(time_limit, "_LEAST_FOR_AN_UNTIMED_TEST", 1)


def test_a_hang_is_cut_without_a_timeout_and_blamed(project, impatient, monkeypatch):
    monkeypatch.setattr("wfm.checks.verifier._PATIENCE_WHEN_CONFIRMING", 1)
    project.commit(FILES | {"more.py": "X = 1\n", "conftest.py": "import more\n"})
    hang = edit("hang", "calc.py", "return a + b", "__import__('time').sleep(600)")
    report = project.implement([hang, edit("good", "more.py", "X = 1", "X = 2")], verify=PYTEST)
    assert statuses(report) == {"hang": "failed", "good": "resolved"}
    assert by_id(report, "hang").reason.endswith("timed out")
    assert by_id(report, "hang").failing_tests == ["test_calc.py::test_add"]
    assert "--timeout" in report.warnings[0]


def test_a_test_that_is_slow_on_the_base_too_is_no_hang(project, impatient):
    project.commit(FILES | {"test_slow.py": "import time\ndef test_slow(): time.sleep(3)\n"})
    report = project.implement([GOOD], verify=PYTEST)
    assert (report.verified, report.warnings) == (True, [])


def test_a_change_of_dependencies_gets_time_to_build(project, monkeypatch):
    monkeypatch.setattr(time_limit, "_MULTIPLE", 0)
    monkeypatch.setattr(time_limit, "_LEAST_SECONDS", 0.5)
    monkeypatch.setattr("wfm.checks.verifier._PATIENCE_WHEN_CONFIRMING", 1)
    script = "grep -q corrupted Cargo.toml && exit 1; grep -q 'a = 1' Cargo.toml || sleep 1"
    project.commit({"Cargo.toml": "[dependencies]\na = 1\n", "t.sh": script})
    report = project.implement([edit("bump", "Cargo.toml", "a = 1", "a = 2")], verify="sh t.sh")
    assert (statuses(report), report.warnings) == ({"bump": "resolved"}, [])


def test_until_the_suite_is_timed_the_limit_is_for_each_test(tmp_path, monkeypatch):
    (tmp_path / "log").touch()
    limits = [TimeLimit(UsualTime(1, is_complete)) for is_complete in (False, True)]
    tests = [limit.start(tmp_path) for limit in limits] + [limits[0].start(tmp_path / "none")]
    later = time_limit.time.monotonic() + 100
    monkeypatch.setattr(time_limit.time, "monotonic", lambda: later)
    assert [is_exceeded() for is_exceeded in tests] == [False, True, True]


def test_a_slow_test_is_no_hang_beside_one_that_fails_on_the_base(project, impatient):
    slow = "import time\ndef test_old(): assert 0\ndef test_slow(): time.sleep(3)\n"
    project.commit(FILES | {"test_slow.py": slow})
    project.write({"README.md": "More.\n"})
    steps = []
    proof = wfm.prove(cwd=project.root, verify=PYTEST, progress=steps.append)
    assert [step.partition(", ")[2] for step in steps if "change" in step] == ["the change: passed"]
    assert (proof.proved, proof.failing_on_base) == (True, ["test_slow.py::test_old"])
