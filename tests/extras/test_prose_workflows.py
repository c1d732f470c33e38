import json

import pytest

from wfm.errors import InputError
from wfm.extras.prose_workflows.importer import import_workflow
from wfm.workflows.catalog import Catalog

from helpers.runs import HOTFIX, RunDriver
from helpers.workflow_examples import LEAKS, WHOLE, path


def test_a_draft_keeps_the_prose_and_runs_to_its_end(project):
    original = ("\ufeff" + LEAKS.replace("\n", "\r\n")).encode()
    project.commit({path("leaks"): original})
    done = project.wfm("workflows", "import", "meta/leaks_workflow.md", "--json", cwd="specs")
    made = json.loads(done.stdout)
    assert (made["phases"], made["roles"]) == (["hunter_pass", "judge_pass"], ["hunter", "judge"])
    assert made["workflows"][0]["status"] == "COMPLIANT"
    assert (project.root / made["original"]).read_bytes() == original
    draft = (project.root / path("leaks")).read_text()
    assert all(x.lstrip("# ") in draft for x in LEAKS.split("\n") if "{" not in x)

    driver = RunDriver(project, "leaks")
    for said in ("You are the Hunter: Finds", "## Finding: {{ id }}", "{% raw", "{# not a comment"):
        assert said in driver.now.prompt
    finding = {"title": "Copy", "file_path": path("leaks"), "category": "UNNECESSARY_CLONE"}
    driver.do("hunter_pass", findings=[finding])
    assert driver.do("judge_pass", answer="It stands.").status == "completed"
    assert driver.findings[0]["category"] == "UnnecessaryClone"
    assert "leaks" in project.wfm("workflows").stdout


@pytest.mark.parametrize(
    ("text", "phases"),
    [
        (WHOLE, ["list", "compare"]),
        ("# Ship\n## Procedure\n### Build it\nMake.\n### Tag\nTag.\n", ["build_it", "tag"]),
        (
            "# Ship\n## Stages\n| # | What |\n|-|-|\n| 1 | Pack |\n| 2 | Pack |\n",
            ["pack", "pack_2"],
        ),
        ("# Ship\n## Step 1\nA\n## Step 2 - Reference\n```\nB\n", ["step1", "reference_2"]),
        ("# Pair\n## Roles\n- **Writer**: writes\n- **Critic**: reads\n", ["writer", "critic"]),
        ("# Tidy\n## Why\nMess.\n## Example\n### Step 1\n### Step 2\n", ["work"]),
        ("---\ntitle: Tidy\n---\nJust {{{ tidy.", ["work"]),
    ],
)
def test_phases_are_found_in_any_layout(project, text, phases):
    project.write({"docs/My Process.md": text})
    made = import_workflow("docs/My Process.md", cwd=project.root)
    assert (made.name, made.phases) == ("my_process", phases)
    assert (project.root / "docs/My Process.md").read_text() == text


def test_a_persons_step_waits_for_a_person(project):
    project.commit({"a.md": "# Audit\n## Step 1: Look\nLook.\n## Step 2: User Review\nDecide.\n"})
    import_workflow("a.md", cwd=project.root)
    driver = RunDriver(project, "a")
    driver.do("look")
    assert driver.do("user_review").status == "waiting"


def test_workflows_that_call_the_replaced_one_still_load(project):
    project.write({"leaks.md": LEAKS})
    made = import_workflow("leaks.md", name="memory_audit", cwd=project.root)
    assert "spec_driven_feature" in made.notes[0]
    family = Catalog(project.root).load_family("spec_driven_feature")
    assert family["memory_audit"].workflow.phases[0].id == "hunter_pass"


@pytest.mark.parametrize(
    ("file", "name", "said"),
    [
        ("leaks.md", "hotfix", "hotfix_workflow.md exists"),
        (path("hotfix"), None, "in wfm's format already"),
        ("empty.md", None, "is empty"),
        ("gone.md", None, "no such file"),
        ("leaks.md", "../", "cannot name a workflow"),
    ],
)
def test_nothing_is_overwritten(project, file, name, said):
    project.commit({"leaks.md": LEAKS, path("hotfix"): HOTFIX, "empty.md": "\n"})
    with pytest.raises(InputError, match=said):
        import_workflow(file, name=name, cwd=project.root)
    assert project.git("status", "--short") == ""
