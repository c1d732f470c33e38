import sys
from pathlib import Path

import pytest

from wfm.checks.output import summarise
from wfm.redaction.redact import Redactor


@pytest.fixture
def redact(tmp_path):
    redact = Redactor([Path("/srv/app")], {})
    (file := tmp_path / "settings").write_bytes(b"COLOUR=turquoise\n")
    redact.add_env_file(file)
    return redact


TESTS = """
import pytest, unittest

@pytest.mark.parametrize("colour", ["turquoise"])
def test_a_name_so_long_that_pytest_has_no_room_for_its_message(colour):
    print("only printed")
    assert colour == "red"

class Case(unittest.TestCase):
    def test_b(self):
        print("only printed")
        raise OSError("refused")
"""


def test_each_failing_test_of_pytest_gets_one_masked_line(project, redact):
    project.write({"test_x.py": TESTS})
    output = project.run(sys.executable, "-m", "pytest", "-q", text=True).stdout
    summary = summarise(output, redact)
    assert summary.splitlines() == [
        "FAILED test_x.py::test_a_name_so_long_that_pytest_has_no_room_for_its_message[[masked]]"
        " - AssertionError: assert '[masked]' == 'red'",
        "FAILED test_x.py::Case::test_b - OSError: refused",
    ]
    assert summarise(summary, redact) == summary


def test_each_failing_test_of_unittest_gets_one_masked_line(project, redact):
    project.write({"test_x.py": TESTS})
    output = project.run(sys.executable, "-m", "unittest", text=True).stderr
    summary = summarise(output, redact)
    assert summary == summarise(summary, redact) == "FAILED test_b - OSError: refused"


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        ("printed\na.c:1: error: no such type\nmake: *** Error 1", "a.c:1: error: no such type"),
        ("Traceback (most recent call last):\n  x\nKeyError: 'turquoise'", "KeyError: '[masked]'"),
        ("one\ntwo\n", "two"),
        ("ERROR db::pool - a\nERROR app.py:3 b\nFAILED to log in\nbye", "ERROR db::pool - a"),
        (
            "--- FAIL: TestA (0.0s)\n    a_test.go:5: got 1\nFAIL",
            "FAILED TestA - a_test.go:5: got 1",
        ),
        ("", ""),
    ],
)
def test_other_output_leaves_the_line_that_says_most(redact, output, kept):
    assert summarise(output, redact) == kept


def test_a_summary_is_bounded(redact):
    output = "".join(f"FAILED t.py::test_{n} - {'x' * 70}\n" for n in range(30))
    assert summarise(output, redact).splitlines()[10:] == ["[and 20 more]"]
    assert len(summarise("y" * 3000, redact)) == 200
