"""The gate `fails`, with Python's runners. Other languages are in the integration tests."""

import pytest

from helpers.runs import PYTEST, RED_THEN_GREEN, RunDriver, configure, define

TEST = "import calc\n\n\ndef test_sum():\n    assert calc.add(1, 2) == 3\n"
FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}
COUNTS_RUNS = "def test_slow():\n    open('../runs', 'a').write('x')\n"


def start(project, command=PYTEST):
    return RunDriver(define(configure(project, test=command), RED_THEN_GREEN))


def test_red_names_the_new_test_and_runs_no_other(buggy):
    driver = start(buggy.write({"tests/test_slow.py": COUNTS_RUNS}))
    cases = "import pytest\n@pytest.mark.parametrize('n', [0, 2])\n"
    cases += "def test_each(n):\n    assert calc.add(0, n) == n\n"
    now = driver.do("red", {"tests/test_new.py": TEST + cases})
    assert now.notices == [
        "red: tests/test_new.py::test_sum fails: assert -1 == 3; "
        "tests/test_new.py::test_each[2] fails: assert -2 == 2"
    ]
    assert "test_sum fails" in now.prompt
    assert not (buggy.root / "../runs").exists()
    assert driver.do("green", FIX).status == "completed"


def test_a_mistake_in_the_test_is_not_red(buggy):
    driver = start(buggy)
    for body, said in {
        "assert calk.add(1, 2) == 3": "has a typo or lacks an import: NameError: name 'calk'",
        "assert calc.add(1, 2 == 3": "has a syntax error",
        "assert open('absent').read()": "raises in its own code",
        "calc.double": "asserts nothing",
        "assert calc.add(1, 0) == 1": "no new test was seen to fail",
    }.items():
        driver.do("red", {"tests/test_new.py": f"import calc\ndef test_it():\n    {body}\n"})
        assert driver.at == ("running", "red")
        assert said in driver.refusal
    driver.do("red", {"tests/test_new.py": f"{TEST}def test_typo():\n    assert calk\n"})
    assert "test_typo has a typo" in driver.refusal


@pytest.mark.parametrize(
    "text",
    [
        "import calc\ndef test_it():\n    assert calc.double(2) == 4\n",
        "from calc import *\ndef test_it():\n    assert double(2) == 4\n",
        "from calc import double\ndef test_it():\n    assert double(2) == 4\n",
    ],
)
def test_a_missing_name_of_the_code_is_red(buggy, text):
    (notice,) = start(buggy).do("red", {"tests/test_new.py": text}).notices
    assert notice.startswith("red: tests/test_new.py::test_it needs what the code lacks: ")
    assert "double" in notice


@pytest.mark.parametrize(
    "command", ["{lint} && {test}", "{test} && {lint}", "python -m {lint} && {test}"]
)
def test_a_linter_that_rejects_the_new_test_says_so_before_the_freeze(buggy, command):
    driver = start(buggy, command.format(lint="ruff check -n --select F tests", test=PYTEST))
    driver.do("red", {"tests/test_new.py": f"import os\n{TEST}"})
    assert "tests/test_new.py is rejected by a linter" in driver.refusal
    assert driver.do("red", {"tests/test_new.py": TEST}).phase == "green"


def test_a_linter_that_rejects_an_old_file_does_not_keep_a_test_from_being_red(buggy):
    driver = start(buggy.write({"old.py": "import os\n"}), f"ruff check -n --select F && {PYTEST}")
    assert "test_sum fails" in driver.do("red", {"tests/test_new.py": TEST}).notices[0]


def test_a_new_case_in_a_data_file_is_red(buggy):
    test = (
        "import calc, pytest\n@pytest.mark.parametrize('n', open('tests/cases').read().split())\n"
        "def test_case(n):\n    assert calc.add(0, int(n)) == int(n)\n"
    )
    driver = start(buggy.write({"tests/test_data.py": test, "tests/cases": "0 1"}))
    driver.do("red", {"tests/cases": "0 1\n"})
    assert "is not a test that you wrote" in driver.refusal
    assert "test_case[5] fails" in driver.do("red", {"tests/cases": "0 1 5"}).notices[0]


def test_a_test_that_was_left_uncommitted_before_the_run_counts(buggy):
    define(buggy, RED_THEN_GREEN).write({"tests/test_new.py": TEST})
    assert RunDriver(buggy).do("red").phase == "green"


def test_someones_broken_uncommitted_test_is_not_the_agents(buggy):
    define(buggy, RED_THEN_GREEN).write({"tests/test_draft.py": "def test_it():\n    calk\n"})
    (notice,) = RunDriver(buggy).do("red", {"tests/test_new.py": TEST}).notices
    assert notice == "red: tests/test_new.py::test_sum fails: assert -1 == 3"


def test_tests_with_unusual_names_are_found(buggy):
    flow = RED_THEN_GREEN.replace('{fails: "', '{tests: checks/, fails: "')
    command = f"{PYTEST} -o python_files='*.py' checks"
    driver = RunDriver(define(configure(buggy.write({"checks/a.py": ""}), test=command), flow))
    text = "from calc import double\ndef test_it():\n    assert double(2) == 4\n"
    assert "checks/b.py needs what" in driver.do("red", {"checks/b.py": text}).notices[0]
    assert driver.do("green", {"calc.py": "def double(n): return 2 * n\n"}).status == "completed"


def test_a_command_that_names_no_test_must_fail_in_a_new_way(quick):
    driver = RunDriver(define(quick.write({"src/old": "BAD"}), RED_THEN_GREEN))
    driver.do("red", {"src/a.txt": "harmless"})
    assert "fails as it did before" in driver.refusal
    assert driver.do("red", {"src/a.txt": "BAD"}).phase == "green"


def test_a_test_that_was_red_must_pass_by_name(buggy):
    driver = start(buggy)
    driver.do("red", {"tests/test_new.py": TEST})
    skips = "import pytest\ndef add(a, b):\n    return pytest.skip() if b else a\n"
    driver.do("green", {"calc.py": skips})
    assert "without running tests/test_new.py::test_sum" in driver.refusal
