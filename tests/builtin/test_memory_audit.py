"""The memory audit, from the survey to a fix that lands."""

import pytest

from helpers.runs import RunDriver, configure, define

SOURCE = """\
def total(rows):
    rows = list(rows)
    return sum([len(row) for row in rows])
"""
HOT = [{"path": "src/load.py", "priority": "P0", "why": "Reads every row"}]
TYPES = [{"name": "Row", "file": "src/load.py", "holds": ["str"]}]
COPY = {
    "file_path": "src/load.py",
    "category": "UNNECESSARY_CLONE",
    "confidence": "HIGH",
    "title": "A list is built only to be summed",
    "current_code": "sum([len(row) for row in rows])",
    "suggested_fix": "sum(len(row) for row in rows)",
}
HELD = COPY | {
    "category": "LifetimeExtension",
    "title": "Every row is held at once",
    "current_code": "rows = list(rows)",
    "suggested_fix": "rows = iter(rows)",
}
TEST = 'cd src && python -B -c \'import load; assert load.total(["ab", "c"]) == 3\''


@pytest.fixture
def loader(project):
    return configure(project.write({"src/load.py": SOURCE}), test=TEST)


def surveyed(project, **inputs):
    driver = RunDriver(project, "memory_audit", "Audit the loader", **inputs)
    driver.do("survey", hot_paths=HOT, types=TYPES)
    return driver


def id_of(driver, number):
    return f"MEM-{driver.id[:4]}-{number:03}"


def judge(driver, *verdicts, first=1):
    given = [
        {"id": id_of(driver, number), "verdict": verdict, "reason": f"I say {verdict}"}
        for number, verdict in enumerate(verdicts, first)
    ]
    return driver.do("validate", verdicts=given)


def test_implement_lands_the_accepted_fix_and_not_the_rejected_one(loader):
    driver = surveyed(loader)
    assert "rows = iter(rows)" in driver.do("analyse", findings=[COPY, HELD]).prompt
    judge(driver, "accept", "reject")
    driver.do("coordinate", summary="One list too many", quick_wins=[id_of(driver, 1)])
    assert driver.now.status == "completed"
    (found,) = driver.findings
    assert (found["category"], found["line_start"]) == ("UnnecessaryClone", 3)
    assert found["verify_command"] == TEST

    done = loader.wfm("implement", driver.id, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    (branch,) = set(loader.branches()) - {"main"}
    expected = SOURCE.replace(COPY["current_code"], COPY["suggested_fix"])
    assert loader.show(branch, "src/load.py").decode() == expected
    assert id_of(driver, 1) in loader.git("log", "--format=%B", f"main..{branch}")


def test_an_invented_snippet_is_refused(loader):
    driver = surveyed(loader)
    driver.do("analyse", findings=[COPY | {"current_code": "deepcopy(rows)", "line_start": 2}])
    assert driver.now.phase == "analyse"
    assert "current_code is not in src/load.py; line 2 is `rows = list(rows)`" in driver.refusal


def test_a_caller_can_take_hot_paths_types_and_allocation_sites(loader):
    names = "hot_paths", "types", "allocation_sites"
    taken = ", ".join(f"{name}: table" for name in names)
    phase = f"{{id: audit, workflow: memory_audit, output: {{{taken}}}}}"
    driver = RunDriver(define(loader, f"report: [{', '.join(names)}]\nphases: [{phase}]"))
    driver.do("survey", hot_paths=HOT, types=TYPES)
    driver.do("analyse", findings=[COPY])
    judge(driver, "accept")
    results = driver.do("coordinate", summary="Done").results
    assert (results["hot_paths"], results["types"]) == (HOT, TYPES)
    assert [site["line_start"] for site in results["allocation_sites"]] == [3]


def test_with_no_hot_path_it_ends_at_the_survey_and_needs_no_tests(project):
    project.commit({"docs/a.md": "Words\n"})
    driver = RunDriver(project, "memory_audit", scope="docs")
    assert "matters in docs." in driver.now.prompt
    assert driver.do("survey", hot_paths=[]).status == "completed"
    assert driver.findings == []


def test_with_nothing_found_or_nothing_left_it_writes_no_report(loader):
    driver = surveyed(loader)
    assert driver.do("analyse", findings=[]).status == "completed"
    assert driver.findings == []
    driver = surveyed(loader)
    driver.do("analyse", findings=[HELD])
    assert judge(driver, "reject").status == "completed"
    assert driver.findings == []


def test_accepted_findings_alone_start_no_second_round(loader):
    driver = surveyed(loader)
    driver.do("analyse", findings=[HELD])
    judge(driver, "accept")
    assert driver.do("coordinate", summary="All").status == "completed"


def test_an_unread_path_or_the_coordinator_starts_another_round(loader):
    driver = surveyed(loader)
    driver.do("analyse", findings=[HELD], unread=["src/load.py"])
    assert "round 2" in judge(driver, "accept").prompt
    assert "round 3" in driver.do("analyse", unread=["src/load.py"]).prompt
    driver.do("analyse", findings=[COPY])
    judge(driver, "accept", first=2)
    assert (
        "The callers" in driver.do("coordinate", summary="So far", look_next="The callers").prompt
    )
    driver.do("analyse", findings=[])
    assert driver.do("coordinate", summary="All").status == "completed"
    assert [found["source_round"] for found in driver.findings] == ["round_1", "round_3"]


def test_a_disputed_finding_goes_back_with_the_reason(loader):
    driver = surveyed(loader)
    driver.do("analyse", findings=[COPY])
    prompt = judge(driver, "revise").prompt
    assert "I say revise" in prompt
    assert COPY["suggested_fix"] in prompt
    better = COPY | {"id": id_of(driver, 1), "suggested_fix": "sum(map(len, rows))"}
    driver.do("analyse", findings=[better])
    judge(driver, "accept")
    driver.do("coordinate", summary="Done")
    assert [found["suggested_fix"] for found in driver.findings] == ["sum(map(len, rows))"]


def test_the_last_round_is_reported_with_its_dispute_open(loader):
    driver = surveyed(loader, max_rounds=1)
    driver.do("analyse", findings=[COPY])
    judge(driver, "revise")
    driver.do("coordinate", summary="Unsure", quick_wins=[id_of(driver, 1)])
    assert f"ACCEPTED finding; fails for {id_of(driver, 1)}" in driver.refusal
    assert driver.do("coordinate", summary="Unsure").status == "completed"
    assert driver.findings[0]["confidence"] == "LOW"


def test_rounds_that_get_nowhere_stop_for_a_person(loader):
    driver = surveyed(loader)
    for _ in range(3):
        driver.do("analyse", unread=["src/load.py"])
    assert "3 rounds have made no progress" in driver.now.message


def test_a_person_who_signs_off_can_ask_for_more(loader):
    driver = surveyed(loader, sign_off=True, focus="copies")
    assert "ArenaCandidate:" not in driver.now.prompt
    driver.do("analyse", findings=[COPY])
    judge(driver, "accept")
    driver.do("coordinate", summary="Done")
    assert "Look at the cache" in driver.reject("Look at the cache").prompt
    driver.do("analyse", findings=[])
    driver.do("coordinate", summary="There is no cache")
    assert driver.approve().status == "completed"


def test_the_analyst_may_not_fix_anything(loader):
    driver = surveyed(loader)
    driver.do("analyse", {"src/load.py": SOURCE + "# faster\n"}, findings=[])
    assert "may not change src/load.py" in driver.refusal


@pytest.mark.parametrize(
    ("scope", "phase"),
    [("src", "validate"), ("./src/load.py", "validate"), (".", "validate"), ("lib", "analyse")],
)
def test_findings_keep_to_the_scope(loader, scope, phase):
    assert surveyed(loader, scope=scope).do("analyse", findings=[COPY]).phase == phase
