"""One prompt, whose verdict wfm computes."""

import json

import pytest

from helpers.runs import RunDriver, configure, define


@pytest.fixture
def code(project):
    project.commit({"src/parse.go": "type Parser interface{}\n"})
    return project


def concern(severity, **fields):
    return {
        "severity": severity,
        "category": "abstraction",
        "file": "src/parse.go",
        "line": 1,
        "problem": f"It has one implementation, so: {severity}",
        "suggestion": "Delete it",
    } | fields


@pytest.mark.parametrize(
    ("severities", "overall"),
    [
        ([], "OK"),
        (["MINOR"], "MINOR"),
        (["MINOR", "SIMPLIFY"], "SIMPLIFY"),
        (["SIMPLIFY", "RETHINK", "MINOR"], "RETHINK"),
    ],
)
def test_the_worst_concern_is_the_verdict_and_each_is_a_finding(code, severities, overall):
    driver = RunDriver(code, "code_philosophy_review")
    now = driver.do("review", summary="Well", concerns=list(map(concern, severities)))
    assert (now.status, now.results["overall"]) == ("completed", overall)
    levels = {"RETHINK": "HIGH", "SIMPLIFY": "MEDIUM", "MINOR": "LOW"}
    assert sorted(f["severity"] for f in driver.findings) == sorted(map(levels.get, severities))


def test_implement_takes_the_run(code):
    configure(code, test="true").commit()
    driver = RunDriver(code, "code_philosophy_review")
    driver.do("review", summary="Too much", concerns=[concern("SIMPLIFY")])
    done = code.wfm("implement", driver.id, "--agent", "self", "--yes")
    assert done.returncode == 0, done.stderr
    assert "Suggestion: Delete it" in done.stdout + code.wfm("next").stdout


@pytest.mark.parametrize(
    "place", [{"file": "src"}, {"file": "src/*.go"}, {"line": 99}, {"line": 0}]
)
def test_a_concern_with_no_exact_place_is_still_a_finding(code, place):
    driver = RunDriver(code, "code_philosophy_review")
    driver.do("review", summary="Too much", concerns=[concern("MINOR", **place)])
    assert [(f["file_path"], f["line_start"]) for f in driver.findings] == [("src/parse.go", 1)]


def test_a_run_without_findings_is_refused_with_the_cause(code):
    def hint(driver):
        return code.wfm("implement", driver.id).stderr

    define(code, "kind: advisory\nphases: [{id: look}]")
    driver = RunDriver(code)
    assert "it has not completed (status: running at look)" in hint(driver)
    driver.submit("Looked")
    assert "this run of flow was not one" in hint(driver)


def test_it_refuses_an_invented_file_a_minor_concern_and_an_edit(code):
    driver = RunDriver(code, "code_philosophy_review", scope="src", min_severity="simplify")
    assert "Review src." in driver.now.prompt
    driver.do("review", summary="No", concerns=[concern("RETHINK", file="src/lex.go")])
    assert "src/lex.go does not exist" in driver.refusal
    driver.do("review", summary="No", concerns=[concern("MINOR")])
    assert "below the severity" in driver.refusal
    driver.do("review", {"src/parse.go": ""}, summary="Deleted", concerns=[concern("SIMPLIFY")])
    assert "may not change src/parse.go" in driver.refusal


def test_a_caller_can_stop_for_a_person_on_its_verdict(code):
    define(
        code,
        """
        phases:
          - id: simplicity
            workflow: code_philosophy_review
            output: {blocks_commit: boolean}
            gates: [{approval: true, when: blocks_commit}]
        """,
    )
    driver = RunDriver(code)
    driver.submit(json.dumps({"summary": "Start again", "concerns": [concern("RETHINK")]}))
    assert driver.now.status != "completed"
    assert driver.approve().status == "completed"


def test_tests_are_left_out_unless_they_are_the_scope(code):
    code.commit({"tests/parse.go": "package tests\n"})
    answer = {"summary": "Wordy", "concerns": [concern("MINOR", file="tests/parse.go")]}
    assert RunDriver(code, "code_philosophy_review").do("review", **answer).refusals
    driver = RunDriver(code, "code_philosophy_review", scope="tests")
    assert driver.do("review", **answer).status == "completed"
