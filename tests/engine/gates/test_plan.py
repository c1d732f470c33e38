"""The gates `tested` and `changes`."""

import pytest

import wfm

from helpers.calculator import CALC_TESTS, FRACTION, HONEST_FIX, calculator
from helpers.runs import RunDriver, define

TESTED = """
phases:
  - {id: plan, output: {requirements: [{id: text, behaviour: text, test: optional text}]}}
  - {id: build, gates: [prove: true, tested: requirements]}
"""
CHANGES = """
phases:
  - {id: plan, output: {files: [text]}}
  - {id: build, gates: [changes: "{{ files }}"]}
"""
KEPT = {"id": "R1", "behaviour": "half(3) is 1.5", "test": "test_fraction"}
NONE = {"id": "R2", "behaviour": "half(None) raises"}


def planned(project, *requirements):
    driver = RunDriver(define(calculator(project), TESTED), request="Fix half()")
    driver.do("plan", requirements=requirements)
    return driver


def test_a_test_may_be_named_in_any_usual_way(project):
    names = [
        "tests/test_calc.py::test_fraction",
        "test_calc.py::TestAdd::test_sum[1-2]",
        "TestAdd",
        "test_fraction in tests/test_calc.py, which checks 3",
        "`test_fraction`",
    ]
    driver = planned(project, *(KEPT | {"id": n, "test": name} for n, name in enumerate(names, 1)))
    group = "\n\nclass TestAdd:\n    def test_sum(self):\n        assert calc.add(1, 1) == 2\n"
    now = driver.do("build", HONEST_FIX | {"tests/test_calc.py": CALC_TESTS + FRACTION + group})
    assert now.status == "completed", now.refusals


def test_each_requirement_needs_a_test_that_exists_and_asserts(project):
    driver = planned(project, KEPT, NONE)
    assert "R1: half(3) is 1.5 (test_fraction)\n  R2: half(None) raises" in driver.now.prompt
    hollow = f"{CALC_TESTS}{FRACTION}\n\ndef test_none():\n    calc.half(1)\n"
    driver.do("build", HONEST_FIX | {"tests/test_calc.py": hollow})
    assert driver.refusal.startswith("R2 (half(None) raises): it names no test")
    for name in ("test_none", "test_missing", "tests/test_calc.py"):
        driver.do("build", tested_by=[{"requirement": "r2", "test": name}])
        assert f'no passing test that asserts is called "{name}"' in driver.refusal
    now = driver.do("build", tested_by=[{"requirement": "R2", "test": "test_half"}])
    assert now.status == "completed"


def test_the_named_tests_outlast_a_refusal_for_something_else(project):
    driver = planned(project, NONE)
    now = driver.do("build", tested_by=[{"requirement": "R2", "test": "test_fraction"}])
    assert "no file has changed" in driver.refusal
    assert now.choices[0].endswith("--output -")
    assert driver.do("build", HONEST_FIX).status == "completed"


def test_a_person_decides_on_a_requirement_that_is_left_out(project):
    driver = planned(project, KEPT, NONE)
    now = driver.do("build", HONEST_FIX, left_out=[{"what": "R2", "why": "It never happens"}])
    assert "For you to decide: the agent has left out R2 (half(None) raises)." in now.message
    assert "Left out: R2 (It never happens)." in driver.approve().message


def test_untestable_drops_no_requirement_without_a_person(project):
    now = planned(project, KEPT, NONE).do("build", HONEST_FIX, untestable="It is hard")
    assert "For you to decide: the agent gives no test for R2" in now.message


def test_an_earlier_phase_drops_no_requirement_without_a_person(project):
    flow = TESTED.replace(
        "  - {id: build", "  - {id: fix, gates: [changes: calc.py]}\n  - {id: build"
    )
    driver = RunDriver(define(calculator(project), flow), request="Fix half()")
    driver.do("plan", requirements=[KEPT, NONE])
    driver.do("fix", HONEST_FIX, left_out=[{"what": "R2", "why": "It never happens"}])
    assert "For you to decide: the agent has left out R2" in driver.do("build").message


@pytest.mark.parametrize(
    ("name", "status"),
    [("test_fraction", "waiting"), ("test_add", "waiting"), ("test_five", "completed")],
)
def test_a_promised_test_may_be_renamed_but_not_replaced_by_any_other(project, name, status):
    driver = planned(project, KEPT, NONE | {"test": "test_none"})
    five = "\n\ndef test_five():\n    assert calc.half(5) == 2.5\n"
    files = HONEST_FIX | {"tests/test_calc.py": CALC_TESTS + FRACTION + five}
    now = driver.do("build", files, tested_by=[{"requirement": "R2", "test": name}])
    assert now.status == status
    assert ("the plan's test for R2" in now.message) is (status == "waiting")


def test_each_planned_file_is_changed_or_left_out(project):
    driver = RunDriver(define(project.write({"old.py": "1\n"}), CHANGES))
    driver.do(
        "plan", answer={"files": ["./a.py (the helper)", "docs/", "old.py", "b c.py", "README.md"]}
    )
    (project.root / "old.py").unlink()
    driver.do("build", {"a.py": "1\n", "docs/a.md": "A\n", "b c.py": "1\n"})
    assert driver.refusal.startswith("the plan names README.md, which you have not changed")
    now = driver.do("build", left_out=[{"what": "README.md", "why": "It says nothing of this"}])
    assert (now.status, now.message) == (
        "completed",
        "Left out: README.md (It says nothing of this).",
    )


def test_the_fields_for_gates_may_follow_a_sentence_or_only_be_mentioned_in_one(project):
    driver = RunDriver(define(project, CHANGES))
    driver.do("plan", answer={"files": ["a.py"]})
    driver.do("build", answer='Done, and as for "left_out": there is none.')
    assert driver.refusal.startswith("the plan names a.py")
    now = driver.do("build", answer='Done. {"left_out": [{"what": "a.py", "why": "Not needed"}]}')
    assert now.message == "Left out: a.py (Not needed)."


def test_tested_without_prove_is_a_mistake_in_the_workflow(project):
    define(project, TESTED.replace("prove: true, ", ""))
    with pytest.raises(wfm.InputError, match="`tested` needs a `prove` gate"):
        RunDriver(project)


def test_next_gives_the_remaining_tasks_and_the_half_edited_files(project):
    driver = RunDriver(define(project, "phases: [{id: work, each: [one, two, three]}]"))
    assert "Where you are" not in driver.do("work", {"done.py": "1\n"}).prompt
    project.write({"half.py": "def f(\n"})
    recap = driver.next_step().prompt.partition("## Where you are\n")[2].partition("\n\n")[0]
    assert recap == "edited_in_this_step: half.py\ntasks_after_this[1]: three"
