"""A revision of a finding keeps what it leaves out."""

import pytest

from helpers.runs import RunDriver, define

FLOW = """
kind: analysis
findings: {prefix: AUD, categories: {SlowLoop: HIGH, Typo: LOW}}
phases:
  - {id: find, output: {findings: findings}}
  - {id: judge, sees: [unjudged], output: {verdicts: verdicts}}
  - {id: more, output: {findings: findings}}
"""
FIRST = {
    "file_path": "src/a.py",
    "line_start": 2,
    "line_end": 2,
    "category": "Typo",
    "severity": "CRITICAL",
    "confidence": "HIGH",
    "title": "Two",
    "description": "Why it matters",
    "current_code": "two = 2",
    "suggested_fix": "two = 22",
    "related_files": ["src/b.py"],
}


@pytest.fixture
def disputed(quick):
    quick.write({"src/a.py": "one = 1\ntwo = 2\n", "src/b.py": "two = 2\n"})
    driver = RunDriver(define(quick, FLOW))
    driver.do("find", findings=[FIRST])
    id = f"AUD-{driver.id[:4]}-001"
    driver.do("judge", verdicts=[{"id": id, "verdict": "revise", "reason": "Not so"}])
    return driver, id


def revised(driver, revision):
    assert driver.do("more", findings=[revision]).status == "completed", driver.refusal
    (found,) = driver.findings
    return {name: found.get(name) for name in FIRST}


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({"suggested_fix": "two = 3", "title": None}, {"suggested_fix": "two = 3"}),
        ({"Priority": "low", "summary": "New"}, {"severity": "LOW", "title": "New"}),
        ({"category": "slow loop"}, {"category": "SlowLoop"}),
        ({"file": "src/b.py"}, {"file_path": "src/b.py", "line_start": 1, "line_end": 1}),
        ({"suggested_fix": None}, {"suggested_fix": None}),
        ({"suggested_fix": ""}, {"suggested_fix": ""}),
    ],
)
def test_a_revision_changes_only_the_fields_it_gives(disputed, given, changed):
    driver, id = disputed
    assert revised(driver, {"id": id.lower()} | given) == FIRST | changed


def test_a_finding_reported_again_without_its_id_is_a_revision(disputed):
    again = {name: FIRST[name] for name in ("file_path", "category", "current_code")}
    fix = {"suggested_fix": "two = 3"}
    assert revised(disputed[0], again | fix) == FIRST | fix


def test_a_kept_quote_must_be_in_the_new_file(disputed):
    driver, id = disputed
    driver.do("more", {"src/c.py": "three = 3\n"}, findings=[{"id": id, "file": "src/c.py"}])
    assert "current_code is not in src/c.py" in driver.refusal
