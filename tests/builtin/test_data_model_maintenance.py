"""The five phases, on types in TypeScript."""

import pytest

from helpers.projects import VERIFY, VERIFY_SCRIPT
from helpers.runs import RunDriver, configure

FIELDS = {
    "User": ["id", "name", "email", "phone"],
    "Account": ["id", "name", "email"],
    "Old": ["id"],
    "Job": list("abcdefghi"),
}


def definition(name):
    return f"export type {name} = {{ {', '.join(FIELDS[name])} }};\n"


def entry(name, **fields):
    facts = {"kind": "record", "file": "src/types.ts", "public": True, "documented": name != "Job"}
    return {"name": name, "fields": FIELDS.get(name, []), **facts, **fields}


def advice(action, name):
    return {
        "action": action,
        "type": name,
        "file": "src/types.ts",
        "change": f"{action} {name}",
        "effort": "trivial",
    }


REMOVAL = {
    "file_path": "src/types.ts",
    "category": "DeadType",
    "confidence": "HIGH",
    "title": "Remove Old",
    "current_code": definition("Old"),
    "suggested_fix": "",
}


@pytest.fixture
def models(project):
    files = {
        "check.sh": VERIFY_SCRIPT,
        "src/types.ts": "".join(map(definition, FIELDS)),
        "src/app.ts": "let a: User, b: Account, c: Job;\nlet d: User, Older;\n",
        "docs/model.md": "Old is the first shape.\n",
    }
    return configure(project.write(files), test=VERIFY)


def listed(project, names=FIELDS):
    driver = RunDriver(project, "data_model_maintenance", "Tidy the types, such as Old")
    driver.do("inventory", types=list(map(entry, names)))
    return driver


def test_a_dead_type_is_removed_once_a_person_agrees(models):
    driver = listed(models)
    now = driver.do("compare", dead=["Old"], duplicates=[{"first": "User", "second": "Account"}])
    assert "Job has 9 fields: consider splitting it." in now.prompt
    driver.do("recommend", recommendations=[advice("REMOVE", "Old"), advice("SPLIT", "Job")])
    assert "Leave Job alone" in driver.reject("Leave Job alone").prompt
    changes = [{"type": "Old", "change": "It is gone", "specs": ["docs/model.md"]}]
    driver.do("recommend", recommendations=[advice("REMOVE", "Old")], schema_changes=changes)
    assert driver.approve().phase == "execute"
    driver.do("execute", findings=[])
    assert "has a finding" in driver.refusal
    driver.do("execute", findings=[REMOVAL, REMOVAL | {"current_code": definition("Job")}])
    assert "no more findings than" in driver.refusal
    results = driver.do("execute", findings=[REMOVAL]).results
    assert results["schema_changes"] == changes
    # Of 4 types one is dead, one bloated and one undocumented; one of the 6 pairs is a duplicate.
    assert results["health"] == round(30 * 3 / 4 + 20 * 3 / 4 + 20 * 5 / 6 + 15 * 3 / 4 + 15)

    assert models.wfm("implement", driver.id, "--yes").returncode == 0
    (branch,) = set(models.branches()) - {"main"}
    kept = "".join(definition(name) for name in FIELDS if name != "Old")
    assert models.show(branch, "src/types.ts").decode() == kept


def test_references_and_overlap_are_computed(models):
    driver = listed(models)
    prompt = driver.now.prompt
    assert driver.events("checked") == []
    assert "User,2,3\n  Account,2,2\n  Old,1,1\n  Job,2,2" in prompt
    assert "User and Account share" in prompt
    assert prompt.count("share over 70%") == 1


def test_a_type_in_use_is_neither_dead_nor_removed(models):
    driver = listed(models)
    driver.do("compare", dead=["User"])
    assert "named in a second file; use `remarks` for User" in driver.refusal
    driver.do("compare", over_exported=["Nobody"])
    assert "names from the inventory; take out Nobody" in driver.refusal
    driver.do("compare", dead=["Old"])
    driver.do("recommend", recommendations=[advice("REMOVE", "User")])
    assert "only a dead type is removed; keep User" in driver.refusal


def test_an_invented_type_sends_the_inventory_back_until_the_run_fails(models):
    driver = listed(models, ["User<T>"])
    assert "bare identifier" in driver.refusal
    for _ in range(2):
        assert "never names Ghost" in driver.do("inventory", types=[entry("Ghost")]).prompt
    assert driver.do("inventory", types=[entry("Ghost")]).status == "failed"


def test_harmless_changes_need_no_approval(models):
    driver = listed(models)
    driver.do("compare", dead=[])
    assert driver.do("recommend", recommendations=[advice("DOCUMENT", "Job")]).prompt
    assert driver.at == ("running", "execute")


def test_it_ends_as_soon_as_there_is_nothing_to_do(models):
    driver = listed(models, [])
    assert (driver.now.status, driver.findings) == ("completed", [])
    driver = listed(models, ["User"])
    assert driver.do("compare", dead=[]).results["health"] == 100
    assert (driver.now.status, driver.findings) == ("completed", [])
    driver = listed(models)
    driver.do("compare", dead=[])
    assert driver.do("recommend", recommendations=[]).status == "completed"
    assert driver.findings == []
