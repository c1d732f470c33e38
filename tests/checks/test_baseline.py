"""What the base's tests demand of a changed tree, when most of them have only been listed."""

import pytest

from helpers.projects import by_id, statuses
from helpers.pytest_projects import BUG, FILES, GOOD, PYTEST, edit, evidence

RED = {"test_red.py": "def test_red():\n    assert False\n"}
BY_CLOCK = (
    "import time, pytest\n\n\n@pytest.mark.parametrize('now', [time.time_ns()])\n"
    "def test_clock(now):\n    assert now\n"
)


def test_with_no_culprit_the_tests_run_once_and_skipped_ones_cost_nothing(project):
    skipped = "import pytest\n\n\n@pytest.mark.skip\ndef test_never():\n    assert False\n"
    project.commit(FILES | {"test_skipped.py": skipped, "test_clock.py": BY_CLOCK})
    report = project.implement([GOOD], verify=PYTEST)
    assert (report.verified, report.tests_run, evidence(report)) == (True, 2, {"good": "executed"})
    assert report.warnings == []


@pytest.mark.parametrize(
    "red",
    [
        RED["test_red.py"],
        "seen = []\ndef test_first(): seen.append(1)\ndef test_second(): assert not seen\n",
    ],
    ids=["alone", "only in a whole run"],
)
def test_a_red_base_blames_no_fix(project, monkeypatch, red):
    monkeypatch.setattr("wfm.checks.baseline._TRIES_IF_QUICK", 1)
    project.commit(FILES | {"test_red.py": red})
    report = project.implement([GOOD], verify=PYTEST)
    assert report.error.message.endswith("failed with exit code 1 before any fix")
    assert (statuses(report), report.branch) == ({"good": "skipped"}, None)


@pytest.mark.parametrize(
    ("path", "old", "new", "gone"),
    [
        ("test_a.py", "from contract import TestContract", "", "test_a.py::TestContract::test_b"),
        ("test_a.py", "def test_a():", "@pytest.mark.skip\ndef test_a():", "test_a.py::test_a"),
        ("pytest.ini", "addopts =", "addopts = -k 'not test_b'", "test_a.py::TestContract::test_b"),
        ("test_clock.py", "def test_clock", "def check_clock", "test_clock.py::test_clock["),
        ("test_a.py", "test_a():\n    assert 1", "test_c():\n    assert 2", "test_a.py::test_a"),
    ],
    ids=["not collected", "skipped", "deselected", "with a varying id", "replaced"],
)
def test_a_fix_that_stops_a_test_from_running_fails(project, monkeypatch, path, old, new, gone):
    monkeypatch.setattr("wfm.findings.blame._CONFIRMATIONS_IN_ALL", 1)
    project.commit(
        {
            "contract.py": "class TestContract:\n    def test_b(self):\n        assert 1\n",
            "test_a.py": "import pytest\nfrom contract import TestContract\n"
            "def test_a():\n    assert 1\n",
            "test_clock.py": BY_CLOCK,
            "pytest.ini": "[pytest]\naddopts =\n",
        }
    )
    report = project.implement([edit("drops", path, old, new)], verify=PYTEST)
    assert statuses(report) == {"drops": "failed"}
    assert f"no longer runs {gone}" in by_id(report, "drops").reason


def test_a_test_may_be_renamed_or_moved(project):
    project.commit(FILES | {"test_old.py": "def test_moves():\n    assert 1\n"})
    project.git("mv", "test_old.py", "test_new.py")
    project.write({"test_calc.py": FILES["test_calc.py"].replace("test_add", "test_sum")})
    report = project.implement(uncommitted=True, verify=PYTEST)
    assert (report.verified, set(statuses(report).values())) == (True, {"resolved"})
    assert report.tests_run == 2


def test_a_command_that_hides_its_exit_code_is_judged_by_its_tests(project):
    project.commit(FILES | RED | {"more.py": "X = 1\n", "conftest.py": "import more\n"})
    harmless = edit("good", "more.py", "X = 1", "X = 2")
    report = project.implement([BUG, harmless], verify=f"{PYTEST} || true")
    assert statuses(report) == {"bug": "failed", "good": "resolved"}
    assert by_id(report, "bug").failing_tests == ["test_calc.py::test_add"]


def test_tests_that_may_fail_vouch_for_nothing_whatever_their_ids(project):
    red = BY_CLOCK.replace("assert now", "import calc; assert not calc.unused()")
    project.commit(FILES | {"test_a_red.py": red, "unread.json": "[1]\n"})
    findings = [
        GOOD,
        edit("run by red", "calc.py", "return 'old'", "return 'new'"),
        edit("unread", "unread.json", "[1]", "[2]"),
    ]
    report = project.implement(findings, verify=PYTEST, allow_failing=True)
    assert evidence(report) == {"good": "executed", "run by red": "untested", "unread": "untested"}
    assert report.verified


def test_several_commands_each_add_their_evidence(project):
    script = 'test "$(. ./lib.conf; echo $x)" -gt 0\n'
    more = {"check.py": "import calc\nassert calc.unused()\n", "t.sh": script, "lib.conf": "x=1\n"}
    project.commit(FILES | more)
    findings = [
        GOOD,
        edit("script", "calc.py", "return 'old'", "return 'new'"),
        edit("shell", "lib.conf", "x=1", "x=2"),
    ]
    report = project.implement(findings, verify=["sh t.sh", PYTEST, "python check.py"])
    assert evidence(report) == {"good": "executed", "script": "executed", "shell": "loaded"}
