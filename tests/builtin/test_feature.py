"""The light path, the full one, and the ways from the first to the second."""

import re

import pytest

import wfm

from helpers.calculator import CALC, CALC_TESTS, FIXED, FRACTION, calculator
from helpers.runs import QUICK, RunDriver, configure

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
    driver = RunDriver(repo, "feature", OAUTH)
    driver.do("design", answer=DESIGN)
    driver.do("implement", files)
    return driver


def verdicts(driver, verdict):
    (id,) = set(re.findall(r"F-\d{4}-\d{3}", driver.now.prompt))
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
        ("Remove the billing module", {}, "full", "a whole part"),
        ("Handle None in half()", {}, "light", "one small change"),
        (TYPO, {"path": "full"}, "full", "`path`"),
        (OAUTH, {"path": "light"}, "light", "`path`"),
    ],
)
def test_the_path_is_announced_with_its_reason_and_override(repo, request_, inputs, path, reason):
    now = RunDriver(repo, "feature", request_, **inputs).now
    phase, other = ("quick_fix", "full") if path == "light" else ("design", "light")
    assert now.phase == phase
    assert re.search(f"the {path} path, because .*{reason}.*--set path={other}", now.notices[0])


def test_a_small_fix_takes_one_prompt_and_commits_nothing(repo):
    head = repo.git("rev-parse", "HEAD")
    driver = RunDriver(repo.write({"notes.txt": "mine"}), "feature", TYPO)
    driver.do("quick_fix", summary="Done")
    assert "no file has changed" in driver.refusal
    now = driver.do("quick_fix", {"README.md": "The tool\n"}, summary="Done")
    assert (now.status, now.results["changed"]) == ("completed", ["README.md"])
    assert driver.file("execution_metrics.json")["outcome"] == "completed"
    assert repo.git("rev-parse", "HEAD") == head
    assert now.results["summary"] == "Done"


@pytest.mark.parametrize("commits", [False, True])
def test_a_light_fix_of_many_files_is_validated(repo, commits):
    driver = RunDriver(repo, "feature", TYPO, path="light")
    repo.write({f"src/m{n}.py": "UGLY\n" for n in range(4)})
    if commits:
        repo.git("add", "src")
        repo.git("commit", "-qm", "Fix")
    now = driver.do("quick_fix", summary="Done")
    assert "The fix changed 4 files, so it is validated." in now.notices
    assert "Run `! grep -rn UGLY src`" in driver.do("review", findings=[]).prompt
    assert driver.do("fix", mended="Done").phase == "fix"
    now = driver.do("fix", {f"src/m{n}.py": "ok\n" for n in range(4)}, mended="Done")
    assert now.results["path_taken"] == "light, then validated"


def test_a_light_fix_can_ask_for_a_design(repo):
    driver = RunDriver(repo, "feature", "Fix the export")
    assert driver.do("quick_fix", summary="It needs a queue", needs_design=True).phase == "design"
    assert driver.do("design", answer=DESIGN).phase == "implement"


def test_validation_is_parallel_and_follows_what_changed(repo):
    files = dict.fromkeys(["src/parser.py", "src/cli/login.py", "src/db.py"], "ok\n")
    files["src/login.py"] = "ok\n"
    driver = implemented(repo, files)
    reviews = ["review", "performance", "interface", "coupling"]
    assert driver.now.open_phases == reviews
    for phase in reversed(reviews):
        driver.do(phase, findings=[])
    assert driver.now.status == "completed"


def test_a_finding_that_is_accepted_must_be_fixed(repo):
    driver = implemented(repo, {"src/login.py": "login()\n"})
    assert driver.now.open_phases == ["review"]
    driver.do("review", findings=[FAULT])
    answer = {"mended": "Done", "verdicts": verdicts(driver, "accept")}
    driver.do("fix", **answer)
    assert "is fixed in the working tree" in driver.refusal
    assert driver.do("fix", {"src/login.py": "check(login())\n"}, **answer).status == "completed"


def test_a_finding_that_needs_a_decision_goes_to_a_person(repo):
    driver = implemented(repo, {"src/login.py": "login()\n"})
    driver.do("review", findings=[FAULT])
    now = driver.do("fix", mended="Left", verdicts=verdicts(driver, "revise"))
    assert now.status == "waiting"
    assert "A refusal is ignored (Retry, or tell the user)" in " ".join(now.notices)
    driver.reject("Retry")
    answer = {"mended": "Done", "verdicts": verdicts(driver, "accept")}
    assert driver.do("fix", {"src/login.py": "retry(login)\n"}, **answer).status == "completed"


def test_five_failed_attempts_end_the_run(repo):
    driver = implemented(repo, {"src/login.py": "BAD\n"})
    for _ in range(3):
        driver.do("implement")
    assert driver.do("implement").status == "failed"


def test_without_tests_prose_is_proved_and_code_is_not(project):
    project.commit({"README.md": "Teh\n"})
    now = RunDriver(project, "feature", TYPO).do(
        "quick_fix", {"README.md": "The\n"}, summary="Done"
    )
    assert (now.status, now.proved) == ("completed", True)
    driver = RunDriver(project, "feature", "Fix the export")
    now = driver.do("quick_fix", {"a.py": "1\n"}, summary="Done")
    assert (now.status, now.proved) == ("completed", False)
    assert now.message == "Not proved: the project has no tests."


def test_the_design_changes_nothing_and_may_wait_for_approval(repo):
    driver = RunDriver(repo, "feature", OAUTH, approve_design=True)
    driver.do("design", {"src/app.py": "early\n"}, answer=DESIGN)
    assert "may not change src/app.py" in driver.refusal
    assert driver.do("design", {"src/app.py": "run()\n"}, answer=DESIGN).status == "waiting"
    assert driver.approve().phase == "implement"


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
def test_which_changes_escalate(repo, design, reason):
    now = RunDriver(repo, "feature", OAUTH).do("design", answer=DESIGN | design | SPEC)
    assert now.phase == ("draft" if reason else "implement")
    assert not reason or reason in now.notices[0]


def test_an_escalation_takes_three_rounds_at_most(repo):
    driver, spec = RunDriver(repo, "feature", OAUTH), SPEC["spec"]
    design = DESIGN | {"new_pattern": True}
    driver.do("design", answer=design)
    assert "needs a spec (a new pattern)" in driver.refusal
    assert "It logs in" in driver.do("design", answer=design | SPEC).prompt
    driver.do("draft", {spec: "# Login\n"})
    driver.do("survey", gaps=[{"title": "Token expiry", "severity": "MEDIUM"}])
    gap = {"id": "GAP-GEN-001"}
    for number in range(3):
        driver.do("propose", {spec: f"{number}\n"}, gaps=[gap | {"state": "PROPOSED"}])
        driver.do("review", verdicts=[gap | {"verdict": "revise", "reason": "Vague"}])
        driver.do("mediate", good_enough=False)
    assert f"Build what {spec} specifies" in driver.now.prompt
    assert "Token expiry" in driver.now.prompt
    driver.do("implement")
    assert "src/login.py, which you have not changed" in driver.refusal
    driver.do("implement", {"src/login.py": "login()\n"})
    assert driver.do("review", findings=[]).status == "completed"


def test_an_abandoned_refinement_falls_back_on_the_design(repo):
    driver = RunDriver(repo, "feature", OAUTH)
    now = driver.do("design", answer=DESIGN | SPEC | {"new_pattern": True})
    now = wfm.abort(run=now.subworkflow["run"], cwd=repo.root)
    assert "follows the draft design" in " ".join(now.notices)
    assert "Build the design below" in now.prompt


@pytest.mark.parametrize("path", ["light", "full"])
def test_a_changed_expectation_needs_approval_on_either_path(project, path):
    driver = RunDriver(calculator(project), "feature", "Make half keep the fraction", path=path)
    changed = CALC_TESTS.replace("half(4) == 2", "half(5) == 2.5")
    files = {"calc.py": FIXED, "tests/test_calc.py": changed}
    if path == "light":
        driver.do("quick_fix", files, summary="Done")
    else:
        driver.do("design", answer=DESIGN | {"files": ["calc.py"]})
        driver.do("implement", files, answer="Done")
        driver.do("review", findings=[])
    assert driver.at == ("waiting", "test_edits")
    assert "tests/test_calc.py (`test_half` changed)" in driver.now.message
    assert "summary: Done" in driver.now.message
    assert "+    assert calc.half(5) == 2.5" in driver.now.diff
    driver.reject("The test was right")
    now = driver.do("fix", {"tests/test_calc.py": CALC_TESTS + FRACTION}, mended="Put back")
    assert (now.status, now.proved, now.results["summary"]) == ("completed", True, "Done")


def test_half_of_a_design_does_not_complete(project):
    driver = RunDriver(calculator(project), "feature", "Add third() and quarter()")
    planned = {"files": ["calc.py", "README.md"], "tests": ["test_third", "test_quarter"]}
    driver.do("design", answer=DESIGN | planned)
    third = {
        "calc.py": f"{CALC}\n\ndef third(n):\n    return n / 3\n",
        "tests/test_calc.py": f"{CALC_TESTS}\n\ndef test_third():\n    assert calc.third(6) == 2\n",
    }
    driver.do("implement", third)
    assert "README.md, which you have not changed" in driver.refusal
    driver.do("implement", {"README.md": "third\n"})
    assert "test_quarter" in driver.refusal
    assert "test_third" not in driver.refusal


def test_a_light_fix_of_over_five_files_is_designed_and_refined(repo):
    driver = RunDriver(repo, "feature", TYPO)
    now = driver.do("quick_fix", {f"src/m{n}.py": "BAD\n" for n in range(6)}, summary="Done")
    assert "The fix changed 6 files, so it takes the full path." in now.notices
    assert "A change of this size calls for a spec, so give `spec`" in now.prompt
    driver.do("design", answer=DESIGN | SPEC)
    driver.do("draft", {SPEC["spec"]: "# Login\n"})
    driver.do("survey", gaps=[])
    for n in range(6):
        (repo.root / f"src/m{n}.py").unlink()
    driver.do("implement", {"src/login.py": "login()\n"})
    results = driver.do("review", findings=[]).results
    assert (results["path_taken"], results["refined_spec"]) == ("light, then full", SPEC["spec"])


def test_a_light_fix_that_grows_is_designed_too(repo):
    driver = RunDriver(repo, "feature", TYPO)
    driver.do("quick_fix", {f"src/m{n}.py": "UGLY\n" for n in range(4)}, summary="Done")
    driver.do("review", findings=[])
    driver.do("fix", {f"src/m{n}.py": "ok\n" for n in range(6)}, mended="More")
    assert driver.do("design", answer=DESIGN | SPEC).phase == "draft"


def test_a_claim_that_nothing_needs_changing_waits_even_in_an_autonomous_run(repo):
    driver = RunDriver(repo, "feature", TYPO, autonomy="autonomous")
    now = driver.do("quick_fix", summary="It was fixed in May", nothing_to_change=True)
    assert (now.status, now.waiting_for) == ("waiting", "approval")
    now = driver.approve()
    assert (now.status, now.proved) == ("completed", False)
    assert now.message == "Not proved: the agent says that nothing needs changing."


@pytest.mark.parametrize(("path", "status"), [("a.md", "completed"), ("tests/a.md", "running")])
def test_a_failing_test_does_not_stop_a_change_to_documents(repo, path, status):
    driver = RunDriver(repo.write({"src/app.py": "BAD\n"}), "feature", TYPO)
    assert driver.do("quick_fix", {path: "The\n"}, summary="Done").status == status
