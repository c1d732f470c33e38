"""From a proposal to a commit, through the workflows that it calls."""

import dataclasses
import re

import pytest

from wfm.engine.actions import ActionContext
from wfm.engine.actions.changes import sort_for_commit
from wfm.extras.specs.actions import find_spec_ties
from wfm.git.repo import Repo

from helpers.projects import Project
from helpers.proofs import DISCOUNT, DISCOUNT_TEST, SHOP
from helpers.runs import QUICK, RunDriver, configure

SPEC = "specs/export.md"
SMALL = {"intent": "Export more", "specs": [SPEC], "changes": ["JSON is a format"]}
PROPOSAL = SMALL | {"size": "standard"}
SECTIONS = [{"spec": SPEC, "section": "Formats", "change": "added"}]
TASK = {"task": "Write JSON", "section": "Formats", "files": ["src/export.txt"]}
AREAS = ("touches_terminal_ui", "touches_data_paths", "touches_data_models")
SCENARIO = """\
command: cat src/export.txt
timeout: 1
scenarios: [{name: Formats, steps: [{expect: json}]}]
"""


@pytest.fixture
def repo(project):
    project.write({SPEC: "# Export\n", "src/export.txt": "csv\n"})
    return configure(project, test=QUICK)


def updated(repo, **options):
    driver = RunDriver(repo, "spec_driven_feature", "Export JSON too", **options)
    if driver.do("proposal", **PROPOSAL).status == "waiting":
        driver.approve()
    text = {SPEC: "# Export\n## Formats\nJSON\n"}
    driver.do("spec_update", text, sections=SECTIONS, renames_terms=False)
    return driver


def planned(repo, *areas, tasks=(TASK,), **options):
    driver = updated(repo, **options)
    driver.do("survey", gaps=[])
    driver.do("plan", tasks=tasks, **{area: area in areas for area in AREAS})
    return driver


def wrapped_up(repo, **options):
    driver = planned(repo, **options)
    driver.do("implement", {"src/export.txt": "csv json\n"})
    driver.do("wrap_up", summary="It exports JSON", message="Export JSON")
    return driver


def verdicts(driver, verdict):
    ids = dict.fromkeys(re.findall(r"F-\d{4}-\d{3}", driver.now.prompt))
    return [{"id": id, "verdict": verdict, "reason": "Later"} for id in ids]


def test_the_commit_holds_the_runs_work_and_none_of_the_users(repo):
    driver = wrapped_up(repo.write({"notes.txt": "mine\n"}))
    assert driver.at == ("waiting", "commit")
    assert "notes.txt" not in driver.approve().prompt
    assert "still uncommitted" in driver.do("commit", remark="Done").prompt
    repo.git("add", "notes.txt", SPEC, "src")
    repo.git("commit", "-qm", "Everything")
    assert "the user's own work in notes.txt" in driver.do("commit", remark="Done").prompt
    repo.git("reset", "--soft", "HEAD~")
    repo.git("commit", "-qm", "Export JSON", "--", SPEC, "src")
    now = driver.do("commit", remark="Done")
    assert (now.status, now.results["summary"]) == ("completed", "It exports JSON")
    assert [line.partition(" ")[2] for line in now.results["commits"]] == ["Export JSON"]
    assert driver.file("execution_metrics.json")["outcome"] == "completed"


def test_a_file_that_holds_the_users_edits_too_is_left_uncommitted(repo):
    driver = wrapped_up(repo.write({SPEC: "# Export, my draft\n"}), autonomy="autonomous")
    repo.git("commit", "-qm", "Export JSON", "--", "src")
    now = driver.do("commit", remark="Done")
    assert (now.status, now.results["uncommitted"]) == ("completed", [SPEC])


def test_the_commit_can_be_left_out(repo):
    head = repo.git("rev-parse", "HEAD")
    assert wrapped_up(repo, commit=False).now.status == "completed"
    assert repo.git("rev-parse", "HEAD") == head


def test_questions_come_first_and_then_only_the_specs_change(repo):
    driver = RunDriver(repo, "spec_driven_feature", "Export more")
    assert driver.do("proposal", intent="More", questions=["As what?"]).message == "As what?"
    driver.answer("JSON")
    driver.do("proposal", **PROPOSAL | {"specs": ["src/export.py"]})
    assert "text document" in driver.refusal
    assert driver.do("proposal", **PROPOSAL).status == "waiting"
    driver.approve()
    driver.do("spec_update", {"src/export.txt": "x"}, sections=SECTIONS, renames_terms=False)
    assert f"each of the specs is edited; fails for {SPEC}" in driver.refusal
    assert "may not change src/export.txt" in driver.refusal


def test_a_blocking_gap_stops_the_work_until_a_person_accepts_it(repo):
    driver = updated(repo, max_rounds=1)
    driver.do("survey", gaps=[{"title": "No schema", "severity": "CRITICAL"}])
    driver.do("propose", gaps=[{"id": "GAP-GEN-001", "state": "BLOCKED"}])
    assert driver.do("mediate", good_enough=False).status == "waiting"
    assert driver.approve().phase == "plan"
    assert "No schema" in driver.now.prompt


def test_a_spec_that_others_name_is_aligned_with_them(repo):
    repo.commit({"specs/index.md": "See [export](export.md).\n", "specs/other.md": "# Other\n"})
    driver = updated(repo)
    now = driver.do("survey", gaps=[])
    assert now.subworkflow["workflow"] == "spec_maintenance"
    assert "specs/other.md" not in now.prompt
    paths = sorted(set(re.findall(r"specs/\w+\.md", now.prompt)))
    driver.do("alignment", judged=[{"path": p, "state": "unknown", "note": "-"} for p in paths])
    driver.do("cross_spec", issues=[{"path": SPEC, "kind": "contradiction", "note": "CSV only"}])
    finding = {"file_path": "specs/index.md", "category": "Documentation", "title": "CSV only"}
    driver.do("recommendations", summary="One", findings=[finding | {"severity": "CRITICAL"}])
    assert driver.do("realign", verdicts=verdicts(driver, "revise")).status == "waiting"
    driver.reject("Fix it")
    fixed = {"specs/index.md": "See [export](export.md), for JSON too.\n"}
    assert driver.do("realign", fixed, verdicts=verdicts(driver, "accept")).phase == "plan"


def test_the_last_task_must_pass_the_tests_and_none_may_edit_the_spec(repo):
    driver = planned(repo, tasks=[TASK, TASK | {"task": "Finish"}])
    assert "Finish" in driver.do("implement", {"src/export.txt": "BAD\n"}).prompt
    driver.do("implement")
    assert "BAD" in driver.refusal
    driver.do("implement", {"src/export.txt": "json\n", SPEC: "Nothing\n"})
    assert f"may not change {SPEC}" in driver.refusal
    assert driver.do("implement").status == "failed"


def test_a_terminal_fault_is_played_again_whatever_the_agent_says(repo):
    repo.commit({"tests/tui/export.yaml": SCENARIO})
    driver = planned(repo, "touches_terminal_ui")
    driver.do("implement", {"src/export.txt": "csv jsn\n"}, untestable="Only a scenario shows it")
    driver.approve()
    driver.do("fix", verdicts=verdicts(driver, "reject"))
    assert driver.at == ("waiting", "blocked")
    driver.reject("It is a real fault")
    driver.do("fix", {"src/export.txt": "csv json\n"}, verdicts=[], untestable="As before")
    assert driver.approve().phase == "wrap_up"


def test_the_audits_are_open_at_once(repo):
    driver = planned(repo, "touches_data_paths", "touches_data_models")
    now = driver.do("implement", {"src/export.txt": "csv json\n"})
    assert now.open_phases == ["survey", "inventory"]
    driver.do("inventory", types=[])
    assert driver.do("survey", hot_paths=[]).phase == "wrap_up"


def test_minimal_validation_calls_no_workflow(repo):
    driver = planned(repo, *AREAS, validation="minimal")
    assert driver.do("implement", {"src/export.txt": "csv json\n"}).phase == "wrap_up"


def test_a_built_feature_is_not_committed_as_planned(repo):
    driver = planned(repo)
    driver.do("implement", {"src/export.txt": "csv json\n"})
    answer = {"summary": "It exports JSON", "message": "Export JSON"}
    now = driver.do("wrap_up", {SPEC: "JSON (PLANNED)\nXML: PLANNED\n"}, **answer)
    assert (now.phase, f"{SPEC}:1: JSON (PLANNED)" in now.prompt) == ("wrap_up", True)
    kept = [{"at": f"{SPEC}:2", "why": "XML comes later"}]
    assert driver.do("wrap_up", still_planned=kept, **answer).phase == "wrap_up"
    driver.do("wrap_up", {SPEC: "JSON\nXML: PLANNED\n"}, still_planned=kept, **answer)
    assert driver.at == ("waiting", "commit")
    assert "XML comes later" in driver.now.message


def test_a_changed_test_needs_approval(repo):
    driver = planned(configure(repo.write({"tests/a": "csv\n"})))
    now = driver.do("implement", {"tests/a": "json\n", "src/export.txt": "json\n"})
    assert "tests/a (changed)" in now.message
    assert driver.reject("Keep CSV").phase == "fix"


def test_each_task_changes_its_files(repo):
    driver = planned(repo, tasks=[TASK, TASK | {"task": "Finish"}])
    driver.do("implement", {"src/other.txt": "json\n"})
    assert "the plan names src/export.txt" in driver.refusal


def test_the_full_path_proves_each_change_of_the_proposal(repo):
    repo.commit(SHOP)
    driver = planned(repo, tasks=[TASK | {"files": ["shop.py"]}])
    driver.do("implement", DISCOUNT | DISCOUNT_TEST)
    assert "1 (JSON is a format): it names no test" in driver.refusal
    now = driver.do("implement", tested_by=[{"requirement": "1", "test": "test_many"}])
    assert (now.phase, now.proved) == ("wrap_up", True)


def test_a_quick_task_takes_three_submits_and_one_approval(repo):
    repo.commit(SHOP)
    driver = RunDriver(repo, "spec_driven_feature", "Charge 2 each for ten or more")
    driver.do("proposal", **SMALL)
    # The old test is edited too, which would need an approval of its own.
    edited = {"test_shop.py": SHOP["test_shop.py"].replace("(2) == 6", "(3) == 9")}
    files = DISCOUNT | DISCOUNT_TEST | edited | {SPEC: "# Export\nTen cost 20.\n"}
    named = [{"requirement": "1", "test": "test_many"}]
    driver.do("quick_change", files, summary="Cheaper", message="Discount", tested_by=named)
    assert driver.at == ("waiting", "quick_change")
    assert "Discount" in driver.approve().prompt
    repo.git("add", *files)
    repo.git("commit", "-qm", "Discount")
    done = driver.do("commit", remark="Done")
    assert (done.status, len(done.results["commits"])) == ("completed", 1)


def test_a_quick_task_edits_its_specs_and_is_refined_if_it_grows(repo):
    driver = RunDriver(repo, "spec_driven_feature", "Add JSON", light_files=1)
    driver.do("proposal", **SMALL, size="quick")
    answer = {"summary": "JSON", "message": "JSON"}
    driver.do("quick_change", {"src/export.txt": "json\n"}, **answer)
    assert f"each of the specs is edited; fails for {SPEC}" in driver.refusal
    now = driver.do("quick_change", {SPEC: "# JSON\n", "src/more.txt": "json\n"}, **answer)
    assert now.subworkflow["workflow"] == "spec_refinement"
    assert "written already" in driver.do("survey", gaps=[]).prompt


@pytest.mark.parametrize(("request_", "path"), [("Add JSON", "auto"), ("Fix the crash", "full")])
def test_a_larger_task_or_the_user_takes_the_full_path(repo, request_, path):
    driver = RunDriver(repo, "spec_driven_feature", request_, path=path)
    assert driver.do("proposal", **SMALL).status == "waiting"
    assert driver.approve().phase == "spec_update"


def job(project, **facts):
    checkout = Repo.discover(project.root)
    blank = dict.fromkeys(field.name for field in dataclasses.fields(ActionContext))
    return ActionContext(**blank | {"checkout": checkout, "base": checkout.head} | facts)


def test_related_specs_are_found_both_ways_without_wfms_records(project):
    project.commit(
        {
            "specs/a.md": "[B](b.md)",
            "specs/b.md": "",
            "docs/c.md": "specs/a.md",
            "specs/d.md": "data.md",
            "specs/meta/sessions/x/status.md": "specs/a.md",
        }
    )
    project.write({"specs/new.md": ""})
    ties = find_spec_ties.perform(job(project, inputs={"specs": ["specs/a.md", "specs/new.md"]}))
    assert ties == {"new_specs": ["specs/new.md"], "neighbours": ["docs/c.md", "specs/b.md"]}


def test_a_first_commit_is_checked_too(tmp_path):
    project = Project.create(tmp_path / "unborn").write({"ours": "", "my notes": ""})
    asked = job(project, inputs={"since": ""}, changed=["ours"], unrelated=["my notes"])
    assert sort_for_commit.perform(asked)["own"] == ["ours"]
    project.commit()
    after = sort_for_commit.perform(asked)
    assert (after["own"], after["strays"]) == ([], ["my notes"])
