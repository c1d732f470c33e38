"""The memory audit, from the survey to a fix that lands."""

import pytest

from helpers.runs import Player, configure, define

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
    player = Player(project, "memory_audit", "Audit the loader", **inputs)
    player.do("survey", hot_paths=HOT, types=TYPES)
    return player


def id_of(player, number):
    return f"MEM-{player.id[:4]}-{number:03}"


def judge(player, *verdicts, first=1):
    given = [
        {"id": id_of(player, number), "verdict": verdict, "reason": f"I say {verdict}"}
        for number, verdict in enumerate(verdicts, first)
    ]
    return player.do("validate", verdicts=given)


def findings(player):
    return player.file("actionable_findings.json")["findings"]


def test_implement_lands_the_accepted_fix_and_not_the_rejected_one(loader):
    player = surveyed(loader)
    assert "rows = iter(rows)" in player.do("analyse", findings=[COPY, HELD]).prompt
    judge(player, "accept", "reject")
    player.do("coordinate", summary="One list too many", quick_wins=[id_of(player, 1)])
    assert player.now.status == "completed"
    (found,) = findings(player)
    assert (found["category"], found["line_start"]) == ("UnnecessaryClone", 3)
    assert found["verify_command"] == TEST

    done = loader.wfm("implement", player.id, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    (branch,) = set(loader.branches()) - {"main"}
    expected = SOURCE.replace(COPY["current_code"], COPY["suggested_fix"])
    assert loader.show(branch, "src/load.py").decode() == expected
    assert id_of(player, 1) in loader.git("log", "--format=%B", f"main..{branch}")


def test_an_invented_snippet_is_refused(loader):
    player = surveyed(loader)
    player.do("analyse", findings=[COPY | {"current_code": "deepcopy(rows)", "line_start": 2}])
    assert player.now.phase == "analyse"
    assert "current_code is not in src/load.py; line 2 is `rows = list(rows)`" in player.refusal


def test_a_caller_can_take_hot_paths_types_and_allocation_sites(loader):
    names = "hot_paths", "types", "allocation_sites"
    taken = ", ".join(f"{name}: table" for name in names)
    phase = f"{{id: audit, workflow: memory_audit, output: {{{taken}}}}}"
    player = Player(define(loader, f"report: [{', '.join(names)}]\nphases: [{phase}]"))
    player.do("survey", hot_paths=HOT, types=TYPES)
    player.do("analyse", findings=[COPY])
    judge(player, "accept")
    results = player.do("coordinate", summary="Done").results
    assert (results["hot_paths"], results["types"]) == (HOT, TYPES)
    assert [site["line_start"] for site in results["allocation_sites"]] == [3]


def test_with_no_hot_path_it_ends_at_the_survey_and_needs_no_tests(project):
    project.commit({"docs/a.md": "Words\n"})
    player = Player(project, "memory_audit", scope="docs")
    assert "matters in docs." in player.now.prompt
    assert player.do("survey", hot_paths=[]).status == "completed"
    assert findings(player) == []


def test_with_nothing_found_or_nothing_left_it_writes_no_report(loader):
    player = surveyed(loader)
    assert player.do("analyse", findings=[]).status == "completed"
    assert findings(player) == []
    player = surveyed(loader)
    player.do("analyse", findings=[HELD])
    assert judge(player, "reject").status == "completed"
    assert findings(player) == []


def test_accepted_findings_alone_earn_no_second_round(loader):
    player = surveyed(loader)
    player.do("analyse", findings=[HELD])
    judge(player, "accept")
    assert player.do("coordinate", summary="All").status == "completed"


def test_an_unread_path_and_the_coordinator_each_earn_a_round(loader):
    player = surveyed(loader)
    player.do("analyse", findings=[HELD], unread=["src/load.py"])
    assert "round 2" in judge(player, "accept").prompt
    assert "round 3" in player.do("analyse", unread=["src/load.py"]).prompt
    player.do("analyse", findings=[COPY])
    judge(player, "accept", first=2)
    assert (
        "The callers" in player.do("coordinate", summary="So far", look_next="The callers").prompt
    )
    player.do("analyse", findings=[])
    assert player.do("coordinate", summary="All").status == "completed"
    assert [found["source_round"] for found in findings(player)] == ["round_1", "round_3"]


def test_a_disputed_finding_goes_back_with_the_reason(loader):
    player = surveyed(loader)
    player.do("analyse", findings=[COPY])
    prompt = judge(player, "revise").prompt
    assert "I say revise" in prompt
    assert COPY["suggested_fix"] in prompt
    better = COPY | {"id": id_of(player, 1), "suggested_fix": "sum(map(len, rows))"}
    player.do("analyse", findings=[better])
    judge(player, "accept")
    player.do("coordinate", summary="Done")
    assert [found["suggested_fix"] for found in findings(player)] == ["sum(map(len, rows))"]


def test_the_last_round_is_reported_with_its_dispute_open(loader):
    player = surveyed(loader, max_rounds=1)
    player.do("analyse", findings=[COPY])
    judge(player, "revise")
    player.do("coordinate", summary="Unsure", quick_wins=[id_of(player, 1)])
    assert f"ACCEPTED finding; fails for {id_of(player, 1)}" in player.refusal
    assert player.do("coordinate", summary="Unsure").status == "completed"
    assert findings(player)[0]["confidence"] == "LOW"


def test_rounds_that_get_nowhere_stop_for_a_person(loader):
    player = surveyed(loader)
    for _ in range(3):
        player.do("analyse", unread=["src/load.py"])
    assert "3 rounds have made no progress" in player.now.message


def test_a_person_who_signs_off_can_ask_for_more(loader):
    player = surveyed(loader, sign_off=True, focus="copies")
    assert "ArenaCandidate:" not in player.now.prompt
    player.do("analyse", findings=[COPY])
    judge(player, "accept")
    player.do("coordinate", summary="Done")
    assert "Look at the cache" in player.reject("Look at the cache").prompt
    player.do("analyse", findings=[])
    player.do("coordinate", summary="There is no cache")
    assert player.approve().status == "completed"


def test_the_analyst_may_not_fix_anything(loader):
    player = surveyed(loader)
    player.do("analyse", {"src/load.py": SOURCE + "# faster\n"}, findings=[])
    assert "may not change src/load.py" in player.refusal


@pytest.mark.parametrize(
    ("scope", "phase"),
    [("src", "validate"), ("./src/load.py", "validate"), (".", "validate"), ("lib", "analyse")],
)
def test_findings_keep_to_the_scope(loader, scope, phase):
    assert surveyed(loader, scope=scope).do("analyse", findings=[COPY]).phase == phase
