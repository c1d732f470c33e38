"""The abstraction audit, on a project in JavaScript."""

import pytest

from helpers.projects import VERIFY, VERIFY_SCRIPT
from helpers.runs import RunDriver, configure

FILES = {
    "check.sh": VERIFY_SCRIPT,
    "src/chat.js": 'export const ask = (llm, text) => llm.send({ model: "vendor-1", text });\n',
    "src/store.js": "export const save = (db, row) => db.pragma('wal').insert(row);\n",
    "tests/chat.js": 'const model = "vendor-1";\n',
}
PLATFORMS = [
    {"domain": "llm", "name": "Vendor", "used_in": ["src/chat.js"], "boundary": ""},
    {"domain": "database", "name": "SQLite", "used_in": ["src/store.js"], "boundary": "Store"},
]
MODEL = {
    "file_path": "src/chat.js",
    "category": "LLM_COUPLING",
    "confidence": "HIGH",
    "title": "The model is named in code",
    "current_code": 'model: "vendor-1"',
    "suggested_fix": "model: llm.model",
}
PRAGMA = {
    "file_path": "src/store.js",
    "category": "DatabaseCoupling",
    "title": "A pragma outside the adapter",
    "current_code": "db.pragma('wal')",
}


@pytest.fixture
def app(project):
    return configure(project.write(FILES), test=VERIFY)


def surveyed(project, **inputs):
    driver = RunDriver(project, "abstraction_audit", "Could we change vendors?", **inputs)
    driver.do("survey", platforms=PLATFORMS, needs="Postgres by June")
    return driver


def ids(driver, *numbers):
    return [f"ABS-{driver.id[:4]}-{number:03}" for number in numbers]


def judge(driver, *verdicts, reason="Because"):
    pairs = zip(ids(driver, 1, 2), verdicts, strict=False)
    given = [{"id": id, "verdict": verdict, "reason": reason} for id, verdict in pairs]
    return driver.do("validate", verdicts=given)


def plan(driver, *numbers, **more):
    steps = [{"step": "Hide it", "effort": "LOW", "ids": [id]} for id in ids(driver, *numbers)]
    return driver.do("coordinate", summary="Nearly portable", migration=steps, **more)


def test_it_ends_once_all_is_judged_and_its_fix_lands(app):
    driver = surveyed(app)
    assert "Postgres by June" in driver.do("analyse", findings=[MODEL, PRAGMA]).prompt
    judge(driver, "accept", "reject", reason="Exempt: an adapter")
    assert plan(driver, 1, quick_wins=ids(driver, 1)).status == "completed"
    assert [(f["category"], f["severity"]) for f in driver.findings] == [("LlmCoupling", "HIGH")]
    assert "Exempt: an adapter" in (driver.folder / "status.md").read_text()

    assert app.wfm("implement", driver.id, "--yes").returncode == 0
    (branch,) = set(app.branches()) - {"main"}
    assert b"model: llm.model" in app.show(branch, "src/chat.js")


def test_the_plan_covers_the_accepted_findings_and_no_others(app):
    driver = surveyed(app, max_rounds=1)
    driver.do("analyse", findings=[MODEL, PRAGMA])
    judge(driver, "accept", "revise")
    for wrong, at_fault in (((), 1), ((1, 2), 2)):
        plan(driver, *wrong)
        assert f"and no other; check {ids(driver, at_fault)[0]}\n" in driver.refusal
    plan(driver, 1, quick_wins=ids(driver, 2))
    assert "quick_wins" in driver.refusal
    assert plan(driver, 1).status == "completed"
    assert [found["confidence"] for found in driver.findings] == ["HIGH", "LOW"]


def test_a_revised_finding_is_judged_again(app):
    driver = surveyed(app)
    driver.do("analyse", findings=[MODEL])
    assert "Use the settings" in judge(driver, "revise", reason="Use the settings").prompt
    revised = MODEL | {"suggested_fix": "model: settings.model"}
    assert "settings.model" in driver.do("analyse", findings=[revised]).prompt
    judge(driver, "accept")
    plan(driver, 1)
    assert [found["suggested_fix"] for found in driver.findings] == ["model: settings.model"]


def test_the_coordinator_and_a_person_can_each_ask_for_more(app):
    driver = surveyed(app, sign_off=True)
    driver.do("analyse", findings=[MODEL])
    judge(driver, "accept")
    plan(driver, 1)
    assert "And the store?" in driver.reject("And the store?").prompt
    driver.do("analyse", findings=[])
    plan(driver, 1, look_next="The migrations")
    assert "The migrations" in driver.approve().prompt


def test_only_the_chosen_domains_are_audited(app):
    driver = surveyed(app, domains="LLM")
    assert "DatabaseCoupling:" not in driver.now.prompt
    driver.do("analyse", findings=[MODEL, PRAGMA])
    assert "domains that were asked for" in driver.refusal
    assert driver.do("analyse", findings=[MODEL]).phase == "validate"


@pytest.mark.parametrize("domains", ["", "llm,datbase"])
def test_domains_that_it_does_not_know_stop_it_at_once(app, domains):
    now = RunDriver(app, "abstraction_audit", domains=domains).now
    assert now.status == "failed"
    assert "database, llm, storage" in now.message


def test_it_ends_early_with_nothing_to_find(app):
    driver = surveyed(app, domains="queue")
    assert (driver.now.status, driver.findings) == ("completed", [])
    driver = surveyed(app)
    assert driver.do("analyse", findings=[]).status == "completed"
    assert driver.findings == []


def test_findings_keep_out_of_exempt_paths_and_within_the_scope(app):
    driver = surveyed(app)
    in_a_test = MODEL | {"file_path": "tests/chat.js", "current_code": '"vendor-1"'}
    driver.do("analyse", findings=[in_a_test])
    assert "exempt path" in driver.refusal
    driver = surveyed(app, scope="src/store.js", exempt="")
    driver.do("analyse", findings=[MODEL])
    assert "paths that were asked for" in driver.refusal
    assert driver.do("analyse", findings=[PRAGMA]).phase == "validate"
