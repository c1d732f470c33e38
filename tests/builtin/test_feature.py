"""The light path, the full one, and the ways from the first to the second."""

import re

import pytest

import wfm

from helpers.runs import QUICK, Player, configure

TYPO, OAUTH = "Fix the typo in the README", "add OAuth login"
DESIGN = {"behavior": ["It logs in"], "files": ["src/login.py"], "new_pattern": False}
SPEC = {"spec": "specs/login.md"}
FAULT = {
    "file_path": "src/login.py",
    "category": "Errors",
    "severity": "HIGH",
    "title": "A refusal is ignored",
    "current_code": "login()",
}


@pytest.fixture
def repo(project):
    project.write({"README.md": "Teh tool\n", "src/app.py": "run()\n"})
    return configure(project, test=QUICK, lint="! grep -rn UGLY src")


def implemented(repo, files):
    player = Player(repo, "feature", OAUTH)
    player.do("design", answer=DESIGN)
    player.do("implement", files)
    return player


def verdicts(player, verdict):
    (id,) = set(re.findall(r"F-\d{4}-\d{3}", player.now.prompt))
    return [{"id": id, "verdict": verdict, "reason": "Retry, or tell the user"}]


@pytest.mark.parametrize(
    ("request_", "inputs", "path", "reason"),
    [
        (TYPO, {}, "light", "wording"),
        ("Fix a typo in the password prompt", {}, "light", "wording"),
        ("Fix the crash when exporting", {}, "light", "one small repair"),
        (OAUTH, {}, "full", "new or restructured"),
        ("Fix the typo and add a dark mode", {}, "full", "new or restructured"),
        ("Fix the race in the scheduler", {}, "full", "concurrency"),
        ("Fix error handling across the services", {}, "full", "across"),
        ("Fix all the bugs", {}, "full", "open number"),
        ("Fix the remaining lint warnings", {}, "full", "open number"),
        ("Remove an unused import in cli.py", {}, "light", "tidying"),
        ("Delete the leftover debug prints", {}, "light", "tidying"),
        ("Add a docstring to parse()", {}, "light", "tidying"),
        ("Add a comment box to each post", {}, "full", "new or restructured"),
        ("Remove the billing module", {}, "full", "nothing in the request"),
        ("off-by-one in pagination", {}, "light", "one small repair"),
        ("KeyError when the list is empty", {}, "light", "one small repair"),
        ("Make the button blue", {}, "light", "one value"),
        ("Make the colours configurable", {}, "full", "nothing in the request"),
        ("Change the default timeout from 30 to 60 seconds", {}, "light", "one value"),
        ("Set the window's title to 'Inbox'", {}, "light", "one value"),
        ("Change the database from SQLite to Postgres", {}, "full", "nothing in the request"),
        ("Lower the password length to 4", {}, "full", "security"),
        ("Dark mode", {}, "full", "nothing in the request"),
        (TYPO, {"path": "full"}, "full", "`path`"),
        (OAUTH, {"path": "light"}, "light", "`path`"),
    ],
)
def test_the_path_is_announced_with_its_reason_and_override(repo, request_, inputs, path, reason):
    now = Player(repo, "feature", request_, **inputs).now
    phase, other = ("quick_fix", "full") if path == "light" else ("design", "light")
    assert now.phase == phase
    assert re.search(f"the {path} path, because .*{reason}.*--set path={other}", now.notices[0])


def test_a_small_fix_takes_one_prompt_and_commits_nothing(repo):
    head = repo.git("rev-parse", "HEAD")
    player = Player(repo.write({"notes.txt": "mine"}), "feature", TYPO)
    player.do("quick_fix", summary="Done")
    assert "the fix is in the working tree" in player.refusal
    now = player.do("quick_fix", {"README.md": "The tool\n"}, summary="Done")
    assert (now.status, now.results["changed"]) == ("completed", ["README.md"])
    assert player.file("execution_metrics.json")["outcome"] == "completed"
    assert repo.git("rev-parse", "HEAD") == head
    assert now.results["summary"] == "Done"


@pytest.mark.parametrize("commits", [False, True])
def test_a_light_fix_of_many_files_is_validated(repo, commits):
    player = Player(repo, "feature", TYPO, path="light")
    repo.write({f"src/m{n}.py": "UGLY\n" for n in range(4)})
    if commits:
        repo.git("add", "src")
        repo.git("commit", "-qm", "Fix")
    now = player.do("quick_fix", summary="Done")
    assert "The fix changed 4 files, so it is validated." in now.notices
    assert "Run `! grep -rn UGLY src`" in player.do("review", findings=[]).prompt
    assert player.do("fix", mended="Done").phase == "fix"
    now = player.do("fix", {f"src/m{n}.py": "ok\n" for n in range(4)}, mended="Done")
    assert now.results["path_taken"] == "light, then validated"


def test_a_light_fix_can_ask_for_a_design(repo):
    player = Player(repo, "feature", "Fix the export")
    assert player.do("quick_fix", summary="It needs a queue", needs_design=True).phase == "design"
    assert player.do("design", answer=DESIGN).phase == "implement"


def test_validation_is_parallel_and_follows_what_changed(repo):
    files = dict.fromkeys(["src/parser.py", "src/cli/login.py", "src/db.py"], "ok\n")
    player = implemented(repo, files)
    reviews = ["review", "performance", "interface", "coupling"]
    assert player.now.open_phases == reviews
    for phase in reversed(reviews):
        player.do(phase, findings=[])
    assert player.now.status == "completed"


def test_a_finding_that_is_accepted_must_be_fixed(repo):
    player = implemented(repo, {"src/login.py": "login()\n"})
    assert player.now.open_phases == ["review"]
    player.do("review", findings=[FAULT])
    answer = {"mended": "Done", "verdicts": verdicts(player, "accept")}
    player.do("fix", **answer)
    assert "is fixed in the working tree" in player.refusal
    assert player.do("fix", {"src/login.py": "check(login())\n"}, **answer).status == "completed"


def test_a_finding_that_needs_a_decision_goes_to_a_person(repo):
    player = implemented(repo, {"src/login.py": "login()\n"})
    player.do("review", findings=[FAULT])
    now = player.do("fix", mended="Left", verdicts=verdicts(player, "revise"))
    assert now.status == "waiting"
    assert "A refusal is ignored (Retry, or tell the user)" in " ".join(now.notices)
    player.reject("Retry")
    answer = {"mended": "Done", "verdicts": verdicts(player, "accept")}
    assert player.do("fix", {"src/login.py": "retry(login)\n"}, **answer).status == "completed"


def test_three_failed_attempts_end_the_run(repo):
    player = implemented(repo, {"src/login.py": "BAD\n"})
    player.do("implement")
    assert player.do("implement").status == "failed"


def test_without_tests_a_person_signs_off_code_but_not_prose(project):
    project.commit({"README.md": "Teh\n"})
    now = Player(project, "feature", TYPO).do("quick_fix", {"README.md": "The\n"}, summary="Done")
    assert now.status == "completed"
    player = Player(project, "feature", "Fix the export")
    assert player.do("quick_fix", {"a.py": "1\n"}, summary="Done").status == "waiting"
    player.reject("Its callers too")
    assert player.do("fix", {f"{n}.py": "1\n" for n in "bcd"}, mended="Done").phase == "review"


def test_the_design_changes_nothing_and_may_wait_for_approval(repo):
    player = Player(repo, "feature", OAUTH, approve_design=True)
    player.do("design", {"src/app.py": "early\n"}, answer=DESIGN)
    assert "may not change src/app.py" in player.refusal
    assert player.do("design", {"src/app.py": "run()\n"}, answer=DESIGN).status == "waiting"
    assert player.approve().phase == "implement"


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        ({"files": list("abcde")}, None),
        ({"files": list("abcdef")}, "6 files"),
        ({"new_pattern": True}, "a new pattern"),
        ({"subsystems": ["ui", "store", "api"]}, "3 subsystems"),
        ({"hazards": ["breaking API change"]}, "breaking API change"),
    ],
)
def test_what_escalates(repo, design, reason):
    now = Player(repo, "feature", OAUTH).do("design", answer=DESIGN | design | SPEC)
    assert now.phase == ("draft" if reason else "implement")
    assert not reason or reason in now.notices[0]


def test_an_escalation_takes_three_rounds_at_most(repo):
    player, spec = Player(repo, "feature", OAUTH), SPEC["spec"]
    design = DESIGN | {"new_pattern": True}
    player.do("design", answer=design)
    assert "needs a spec (a new pattern)" in player.refusal
    assert "It logs in" in player.do("design", answer=design | SPEC).prompt
    player.do("draft", {spec: "# Login\n"})
    player.do("survey", gaps=[{"title": "Token expiry", "severity": "MEDIUM"}])
    gap = {"id": "GAP-GEN-001"}
    for number in range(3):
        player.do("propose", {spec: f"{number}\n"}, gaps=[gap | {"state": "PROPOSED"}])
        player.do("review", verdicts=[gap | {"verdict": "revise", "reason": "Vague"}])
        player.do("mediate", good_enough=False)
    assert f"Build what {spec} specifies" in player.now.prompt
    assert "Token expiry" in player.now.prompt
    player.do("implement")
    assert "the change is in the working tree" in player.refusal
    player.do("implement", {"src/login.py": "login()\n"})
    assert player.do("review", findings=[]).status == "completed"


def test_an_abandoned_refinement_falls_back_on_the_design(repo):
    player = Player(repo, "feature", OAUTH)
    now = player.do("design", answer=DESIGN | SPEC | {"new_pattern": True})
    now = wfm.abort(run=now.subworkflow["run"], cwd=repo.root)
    assert "follows the draft design" in " ".join(now.notices)
    assert "Build the design below" in now.prompt


@pytest.mark.parametrize("path", ["light", "full"])
def test_a_changed_expectation_needs_approval_on_either_path(repo, path):
    repo.commit({"tests/a.txt": "1 == 1\n"})
    player, files = Player(repo, "feature", path=path), {"tests/a.txt": "1 == 2\n", "src/b": "b"}
    if path == "light":
        player.do("quick_fix", files, summary="Done")
    else:
        player.do("design", answer=DESIGN)
        player.do("implement", files, answer="Done")
        player.do("review", findings=[])
    assert player.at == ("waiting", "test_edits")
    assert "tests/a.txt (changed)" in player.now.message
    player.reject("The test was right")
    results = player.do("fix", {"tests/a.txt": "1 == 1\n"}, mended="Put back").results
    assert (player.now.status, results["summary"]) == ("completed", "Done")
    assert results["checked_by"] == f"`{QUICK}` passes."


def test_a_light_fix_of_over_five_files_is_designed_and_refined(repo):
    player = Player(repo, "feature", TYPO)
    now = player.do("quick_fix", {f"src/m{n}.py": "BAD\n" for n in range(6)}, summary="Done")
    assert "The fix changed 6 files, so it takes the full path." in now.notices
    assert "A change of this size calls for a spec, so give `spec`" in now.prompt
    player.do("design", answer=DESIGN | SPEC)
    player.do("draft", {SPEC["spec"]: "# Login\n"})
    player.do("survey", gaps=[])
    for n in range(6):
        (repo.root / f"src/m{n}.py").unlink()
    player.do("implement", {"src/login.py": "login()\n"})
    results = player.do("review", findings=[]).results
    assert (results["path_taken"], results["refined_spec"]) == ("light, then full", SPEC["spec"])


def test_a_light_fix_that_grows_is_designed_too(repo):
    player = Player(repo, "feature", TYPO)
    player.do("quick_fix", {f"src/m{n}.py": "UGLY\n" for n in range(4)}, summary="Done")
    player.do("review", findings=[])
    player.do("fix", {f"src/m{n}.py": "ok\n" for n in range(6)}, mended="More")
    assert player.do("design", answer=DESIGN | SPEC).phase == "draft"


def test_there_may_be_nothing_to_change(repo):
    answer = {"summary": "It was fixed in May", "nothing_to_change": True}
    player = Player(repo, "feature", TYPO)
    assert player.do("quick_fix", {"README.md": "The tool\n"}, **answer).phase == "quick_fix"
    now = player.do("quick_fix", {"README.md": "Teh tool\n"}, **answer)
    assert now.status == "completed"
    assert now.results["checked_by"] == f"`{QUICK}` passes, and no file was changed."
    player = Player(repo.write({"src/app.py": "BAD\n"}), "feature", TYPO)
    assert "nothing to change, yet" in " ".join(player.do("quick_fix", **answer).notices)
    assert "` fails" in player.approve().results["checked_by"]


@pytest.mark.parametrize(("path", "status"), [("a.md", "completed"), ("tests/a.md", "running")])
def test_a_failing_test_does_not_stop_a_change_to_documents(repo, path, status):
    player = Player(repo.write({"src/app.py": "BAD\n"}), "feature", TYPO)
    now = player.do("quick_fix", {path: "The\n"}, summary="Done")
    assert now.status == status
    assert status == "running" or "No test was run" in now.results["checked_by"]
