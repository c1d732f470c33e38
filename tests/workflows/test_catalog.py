import json

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.runs import RunDriver

OWN = "---\nname: %s\nphases: [id: only]\n---\n## only\nOur way: {{ request }}\n"


def with_settings(project, **settings):
    commands = {"test": "true", "coverage": "true"}
    return project.write({CONFIG_PATH: json.dumps({"commands": commands, "workflows": settings})})


def test_a_project_replaces_a_workflow_but_prose_does_not(project):
    with_settings(project).write({"specs/meta/tdd_workflow.md": "# Our process\n\nPhases: two."})
    now = RunDriver(project, "TDD_workflow").now
    assert now.phase == "size"
    assert "specs/meta/tdd_workflow.md is prose, so wfm does not run it" in now.notices[0]
    project.write({"specs/meta/tdd_workflow.md": OWN % "tdd"})
    assert "Our way: Do it" in RunDriver(project, "tdd").now.prompt


def test_a_skill_replaces_one_prompt_and_keeps_its_gates(project):
    skill = "---\ndescription: Ours\n---\nSize {{ request }} in shirts."
    with_settings(project, tdd={"skills": {"size": "skills/size"}})
    driver = RunDriver(project.write({"skills/size/SKILL.md": skill}), "tdd")
    assert "Size Do it in shirts." in driver.now.prompt
    assert "description" not in driver.now.prompt
    driver.do("size", {"stray": ""}, size="quick")
    assert "may not change stray" in driver.refusal


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"skills": {"size": "typo.md"}}, r'typo\.md:2: undefined variable "requst"'),
        ({"skills": {"size": "../outside.md"}}, r"wfm.yaml:1: no skill"),
        ({"skills": {"sise": "typo.md"}}, r'wfm.yaml:1: tdd has no phase "sise"'),
        ({"skills": {"size": "acme:size"}}, r'no plugin "acme"'),
        ({"inputs": {"coverage": "most"}}, r'wfm.yaml:1: coverage cannot be "most"'),
    ],
)
def test_a_bad_override_is_refused(project, settings, problem):
    project.write({"typo.md": "\n{{ requst }}", "../outside.md": "Text"})
    with pytest.raises(wfm.InputError, match=problem):
        RunDriver(with_settings(project, tdd=settings), "tdd")


def test_settings_under_a_misspelt_name_are_not_ignored(project):
    with pytest.raises(wfm.InputError, match='unknown workflow "tdd2"'):
        RunDriver(with_settings(project, tdd2={"autonomy": "assist"}), "tdd")
