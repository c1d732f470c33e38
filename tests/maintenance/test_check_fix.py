"""`wfm check --fix`, and the two forms in which violations are findings."""

import json
import sys

import pytest

import wfm
from wfm.errors import InputError
from wfm.maintenance.check_fix import fix_violations
from wfm.paths import CONTRACT_PATH
from wfm.workflows.contract import fixes, grading

from helpers.runs import RunDriver
from helpers.workflow_examples import (
    FINDINGS,
    LEAKS,
    UNCLASSIFIED,
    WHOLE,
    audit,
    catalog_of,
    grades,
    path,
)

AGENT = """\
import json, os, re, sys
prompt, phase = sys.stdin.read(), os.environ["WFM_PHASE"]
gap = "GAP-CATEGORIES-001"
if phase == "survey":
    assert "GAP-CONTRACT-" in prompt and "DeadType (HIGH)" in prompt
    answer = {"gaps": [{"title": "No categories", "severity": "HIGH", "category": "categories"}]}
elif phase == "propose":
    with open(re.search(r"specs/meta/\\w+_workflow.md", prompt)[0], "a") as file:
        file.write(%r)
    answer = {"gaps": [{"id": gap, "state": "PROPOSED", "note": "At the end."}]}
else:
    answer = {"verdicts": [{"id": gap, "verdict": "accept", "reason": "It is there."}]}
print(json.dumps(answer))
"""


def agent(project, addition="\n## Finding Categories\n\n- DeadType: HIGH\n"):
    script = project.root.parent / "agent.py"
    script.write_text(AGENT % addition)
    return f"cmd:{sys.executable} {script}"


def fixed_text(root, text, contract=None, name="flow"):
    catalog = catalog_of(root, contract, **{name: text})
    found = fixes.find_fixes(catalog, grading.grade_all(catalog, own_only=True))
    return found[0].after if found else None


def statuses(document):
    return {each["name"]: each["status"] for each in document["workflows"]}


def test_check_if_all_workflows_conform_and_fix_all_violations(project):
    files = {"leaks": LEAKS, "deps": WHOLE, "models": UNCLASSIFIED, "tui_testing": "# Keys\n"}
    project.commit({path(name): text for name, text in files.items()})
    request, scripted = "Check if all workflows conform to the manager contract", agent(project)
    report = json.loads(project.wfm("run", request, "--agent", scripted, "--yes", "--json").stdout)
    assert (report["workflow"], report["status"]) == ("spec_maintenance", "completed")
    assert [tuple(row.values()) for row in report["results"]["compliance"]] == [
        ("deps", "COMPLIANT", 0),
        ("leaks", "PARTIAL", 5),
        ("models", "PARTIAL", 1),
        ("tui_testing", "EXEMPT", 0),
    ]
    assert "wfm check --fix" in report["results"]["to_fix"]

    before = project.snapshot()
    done = project.wfm("check", "--fix", "--agent", scripted, "--json", cwd="specs")
    fixed = json.loads(done.stdout)
    assert (done.returncode, fixed["violations"], fixed["notes"]) == (0, [], [])
    raised = [w["name"] for w in fixed["workflows"] if w["before"] != w["status"]]
    assert (raised, project.snapshot()) == (["leaks", "models"], before)
    assert set(project.branches()) == {"main", report["branch"], fixed["branch"]}
    assert "Wfm-Finding: GAP-CONTRACT-001" in project.git("log", fixed["branch"])

    assert f"`git merge {fixed['branch']}`" in project.wfm("check").stdout
    project.git("merge", fixed["branch"])
    again = project.wfm("check", "--json")
    assert again.returncode == 0
    assert set(statuses(json.loads(again.stdout)).values()) == {"COMPLIANT", "EXEMPT"}


def test_without_an_agent_it_says_what_is_left_and_a_second_run_continues(project):
    project.commit({path("leaks"): LEAKS, path("models"): UNCLASSIFIED})
    done = project.wfm("check", "--fix")
    assert done.returncode == 1
    assert "leaks   COMPLIANT      (was PARTIAL, 5 violations)" in done.stdout
    assert "Left: 1 violation with no mechanical fix" in done.stdout
    (branch,) = set(project.branches()) - {"main"}
    first = project.git("rev-parse", branch)
    result = fix_violations(agent=agent(project), cwd=project.root)
    assert [grade.status for grade in result.after] == ["COMPLIANT", "COMPLIANT"]
    assert (result.branch, project.git("merge-base", first, branch)) == (branch, first)


@pytest.mark.parametrize(
    ("addition", "said"),
    [
        ("\nAll is well.\n", "fixed no violation"),
        ("\n## Categories\n- Odd: LOW\n", "added a violation"),
    ],
)
def test_an_agents_fix_is_graded_again(project, addition, said):
    project.commit({path("models"): UNCLASSIFIED})
    result = fix_violations(agent=agent(project, addition), cwd=project.root)
    assert (result.branch, result.after[0].status) == (None, "PARTIAL")
    assert said in result.notes[0]


def test_a_run_that_needs_a_person_holds_the_fixes_so_far(project):
    project.commit({path("leaks"): LEAKS, path("models"): UNCLASSIFIED})
    done = project.wfm("check", "--fix", "--agent", """cmd:echo '{"ask": "Which?"}'""", "--json")
    fixed = json.loads(done.stdout)
    assert done.returncode == 3
    assert b"actionable_findings.json`" in project.show(fixed["branch"], path("leaks"))
    assert wfm.status(run=fixed["run"], cwd=project.root).message == "Which?"


def test_additions_come_from_the_file_and_nothing_else_changes(tmp_path):
    text = fixed_text(tmp_path, LEAKS)
    head, _, added = text.partition("\n## Output Artifacts\n\n###")
    added, rule, tail = added.partition("\n---\n")
    assert head + rule + tail == LEAKS.replace("ALLOCATION_LOOP", "ALLOCATION_IN_LOOP")
    assert "`specs/meta/sessions/leaks_{date}/actionable_findings.json`" in added
    assert "| `ALLOCATION_IN_LOOP` | HIGH |" in added
    assert "fall back on `cargo test`" in added


@pytest.mark.parametrize(
    "text",
    [
        UNCLASSIFIED,
        WHOLE.replace("specs/meta/sessions/deps/<id>/", "build/"),
        WHOLE.replace(" Otherwise use `npm test`.", ""),
        "No headings.",
    ],
)
def test_nothing_is_made_up(tmp_path, text):
    assert fixed_text(tmp_path, text) is None


@pytest.mark.parametrize(
    "front", ["findings:\n    categories: {Refactor: LOW}", "findings: {prefix: A}", "summary: A"]
)
def test_a_fallback_is_added_to_front_matter_in_any_style(tmp_path, front):
    text = fixed_text(tmp_path, audit(f"# Kept.\n{front}"))
    assert "# Kept." in text
    assert "verification" not in [gap.rule for gap in grades(tmp_path, flow=text)["flow"].gaps]


def test_the_version_is_raised_only_when_the_workflow_meets_it(tmp_path):
    old = audit(f"contract: 1.0\n{FINDINGS}")
    assert fixed_text(tmp_path, old, "version: 1.1") == old.replace("1.0", "1.1")
    assert fixed_text(tmp_path, old, "version: 1.1\nrequired_sections: [Owner]") is None
    assert fixed_text(tmp_path, old, "version: 0.9") is None


def test_an_uncommitted_file_keeps_the_end_of_each_of_its_lines(project):
    first, *rest = LEAKS.splitlines(keepends=True)
    project.write({path("leaks"): first.replace("\n", "\r\n") + "".join(rest)})
    assert fix_violations(cwd=project.root).edited == [path("leaks")]
    assert (project.root / path("leaks")).read_bytes().count(b"\r\n") == 1


def test_drift_is_reported_with_three_choices(project):
    project.commit({path("flow"): audit(f"contract: 1.0\n{FINDINGS}")})
    project.write({CONTRACT_PATH: "version: 1.1\n"})
    shown = project.wfm("check", "flow").stdout
    assert all(way in shown for way in ("1. Update", "`compatible:`", "`deprecated:`"))
    with pytest.raises(InputError, match="is not committed"):
        fix_violations(cwd=project.root)
    project.commit({CONTRACT_PATH: "version: 1.1\ndeprecated: [1.0]\n"})
    with pytest.raises(InputError, match="deprecated"):
        wfm.start("flow", "Look", cwd=project.root)
    project.git("merge", fix_violations(cwd=project.root).branch)
    assert wfm.start("flow", "Look", cwd=project.root).notices == []


def test_implement_reads_the_sarif(project):
    text = "\ufeff" + LEAKS.rstrip().replace("\n", "\r\n")
    project.commit({path("leaks"): text, path("models"): UNCLASSIFIED})
    sarif = json.loads(project.wfm("check", "--format", "sarif").stdout)
    report = project.apply(sarif)
    assert sorted(finding.status for finding in report.findings) == ["manual", *["resolved"] * 5]
    data = project.show(report.branch, path("leaks"))
    assert grades(project.root, leaks=data.decode())["leaks"].gaps == []
    assert data.count(b"\r\n") == data.count(b"\n")


def test_the_compliance_mode_leaves_findings_that_a_recheck_verifies(project):
    text = "\ufeff" + WHOLE.replace("severity, file_path", "severity").replace("\n", "\r\n")
    project.commit({path("deps"): text.rstrip(), path("leaks"): LEAKS})
    driver = RunDriver(
        project, "spec_maintenance", mode="contract_compliance", scope=[path("deps")]
    )
    (finding,) = driver.findings
    assert finding["title"].startswith("GAP-CONTRACT-001 ")
    report = wfm.implement(driver.id, yes=True, cwd=project.root)
    assert report.verified
    data = project.show(report.branch, path("deps"))
    assert grades(project.root, deps=data.decode())["deps"].gaps == []
