"""The gate `coverage`, where the project has set up nothing for it."""

from helpers.runs import RunDriver, define

OLD = "def add(a, b):\n    return a - b\n\n\ndef old(x):\n    x += 1\n    return x\n"
NEW = '\n\ndef sign(n):\n    """Doc."""\n    if n < 0:\n        return -1\n    return 1\n'
TEST = "from calc import sign\ndef test_sign():\n    assert sign(2) == 1\n"
BOTH = f"{TEST}    assert sign(-2) == -1\n"


def gated(project, *gates):
    return RunDriver(define(project, f"phases: [{{id: a, gates: [{', '.join(gates)}]}}]"))


def measured(driver):
    return driver.events("passed")[-1]["values"].get("measured_coverage")


def test_the_changed_lines_are_judged_and_old_failures_do_not_count(buggy):
    buggy.write({"calc.py": OLD, "tests/test_net.py": "def test_net(): assert 0\n"})
    driver = gated(buggy, "coverage: 80")
    driver.do("a", {"calc.py": OLD + NEW, "tests/test_sign.py": TEST})
    assert "coverage is 75%, and 80% is needed; add tests for calc.py:13" in driver.refusal
    assert driver.do("a", {"tests/test_sign.py": BOTH}).status == "completed"
    assert measured(driver) == 100


def test_the_whole_project_may_be_judged(buggy):
    buggy.write({"calc.py": OLD, "unused.py": "x = 1\n", "setup.cfg": ""})
    driver = gated(buggy, "{coverage: 80, of: project}")
    driver.do("a")
    assert "coverage is 50%, and 80% is needed; add tests for calc.py:6-7; unused.py:1" in (
        driver.refusal
    )


def test_lines_that_cannot_be_seen_are_mentioned_and_not_refused(quick):
    driver = gated(quick, "coverage: 80")
    now = driver.do("a", {"src/main.c": "int x = 1;\n"})
    assert now.notices == ["coverage is unknown: wfm cannot see which lines run in src/main.c"]
    assert (now.status, measured(driver)) == ("completed", None)


def test_a_proof_of_the_same_tree_saves_a_run_of_the_tests(buggy):
    flow = "phases: [{id: a, gates: [prove: true]}, {id: b, gates: [coverage: 100]}]"
    driver = RunDriver(define(buggy.write({"calc.py": OLD}), flow))
    driver.do("a", {"calc.py": OLD + NEW, "tests/test_sign.py": BOTH})
    runs = len(driver.events("working"))
    assert driver.do("b").status == "completed"
    assert (len(driver.events("working")), measured(driver)) == (runs, 100)
