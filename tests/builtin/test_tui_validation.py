"""A smoke test, checks from the change, and their scenarios against a real curses program."""

import pytest

from helpers.projects import CHECKOUT
from helpers.runs import RunDriver

FLOW = "tui_validation"
APP = (CHECKOUT / "tests/extras/terminal/todo_app.py").read_text()
OLD, NEW = "tests/tui/smoke.yaml", "tests/tui/move.yaml"
CHECKS = [{"name": "Down, once", "expected": "Down highlights Walk the dog"}]
WRITTEN = {"has_terminal_program": True, "summary": "Written."}


def scenario(name, *steps):
    listed = "".join(f"      - {step}\n" for step in ("expect: Buy milk", *steps))
    return f"command: python todo_app.py\nscenarios:\n  - name: {name}\n    steps:\n{listed}"


SMOKE = scenario("Add", "keys: a x Enter", "expect: 3 left")
MOVE = scenario("Down, once", "keys: Down", "expect: {highlighted: Walk the dog, timeout: 2}")


@pytest.fixture
def todo(project):
    project.commit({"todo_app.py": APP, OLD: SMOKE})
    return project


@pytest.mark.parametrize(("fault", "found"), [("none", []), ("move", ["StateMismatch"])])
def test_each_check_becomes_a_scenario_that_wfm_plays(todo, monkeypatch, fault, found):
    monkeypatch.setenv("TODO_FAULT", fault)
    driver = RunDriver(todo, FLOW)
    assert driver.now.notices[0].startswith("Smoke test: 1 of 1 scenario passed")
    prompt = driver.do("context", summary="See the help line.", checks=CHECKS, file=NEW).prompt
    assert '"Down, once": Down highlights Walk the dog' in prompt
    prompt = driver.do("write", {NEW: scenario("Something easier")}, **WRITTEN).prompt
    assert 'no scenario is named "Down, once"' in prompt
    driver.do("write", {NEW: MOVE, OLD: scenario("Add")}, **WRITTEN)
    assert f"may not change {OLD}" in driver.refusal
    assert driver.do("write", {OLD: SMOKE}, **WRITTEN).status == "completed"
    assert [finding["category"] for finding in driver.findings] == found
    assert ("│ [ ] Walk the dog" in driver.now.results["new_scenarios"]) == bool(found)


def test_a_crash_in_the_smoke_test_ends_the_run_with_its_finding(todo, monkeypatch):
    monkeypatch.setenv("TODO_FAULT", "crash")
    driver = RunDriver(todo, FLOW)
    assert "the change itself was not checked" in driver.now.notices[0]
    assert "the list could not be saved" in driver.now.results["smoke_test"]
    assert [finding["severity"] for finding in driver.findings] == ["CRITICAL"]


def test_a_program_that_cannot_start_blocks_it_until_it_can(todo):
    (todo.root / "todo_app.py").unlink()
    driver = RunDriver(todo, FLOW)
    assert "did not start" in driver.refusal
    assert driver.do("smoke", {"todo_app.py": APP}).phase == "context"


def test_checks_need_a_new_file_and_their_own_names(todo):
    driver = RunDriver(todo, FLOW)
    for file in ("", OLD, "todo_app.py", "*.yaml", "../a.yaml"):
        driver.do("context", summary="s", checks=CHECKS, file=file)
        assert "a new YAML file" in driver.refusal
    driver.do("context", summary="s", checks=CHECKS * 2, file=NEW)
    assert "its own name" in driver.refusal


def test_a_change_that_shows_nowhere_completes_with_no_findings(project):
    project.commit({"lib.c": ""})
    driver = RunDriver(project, FLOW)
    assert driver.do("context", summary="Only a comment changed.").status == "completed"
    assert driver.findings == []
