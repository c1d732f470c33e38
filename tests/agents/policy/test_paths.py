"""What a hook allows depends on the fields of rules and refusals, and not on their wording."""

import json

import pytest

from wfm.agents.policy import paths
from wfm.agents.tool_calls import Change
from wfm.runs import protected_paths


def open_run(project, rule, *refusals):
    folder = "specs/meta/sessions/flow/2027-01-01_0"
    event = {
        "format": 1,
        "previous": None,
        "kind": "refused",
        "at": "1",
        "data": {"refusals": refusals},
    }
    project.write(
        {
            "a.txt": "",
            f"{folder}/{protected_paths.RULES_FILE}": json.dumps([rule]),
            f"{folder}/events-0.jsonl": json.dumps(event) + "\n",
        }
    )


def denial(project, path, how):
    return paths.deny_reason(str(project.root), path, Change(str(project.root / path), how))


@pytest.mark.parametrize(
    ("remedy", "allowed"),
    [("delete", ["remove"]), ("restore", ["revert"]), ("undo", ["remove", "revert"]), (None, [])],
)
def test_the_command_that_a_refusal_suggests_is_allowed(project, remedy, allowed):
    targets = ["a.txt"] if remedy else []
    refusal = {"gate": "protected", "message": "a.txt; undo that", "remedy": remedy}
    open_run(project, protected_paths.PathRule([".*"], [], "stays"), refusal | {"targets": targets})
    assert [how for how in ("remove", "revert") if not denial(project, "a.txt", how)] == allowed


def test_a_stored_refusal_and_rule_without_codes_are_read(project):
    refusal = {"gate": "unchanged", "message": "this phase may not change a.txt; undo that"}
    open_run(project, [[".*"], [], "stays"], refusal)
    assert not denial(project, "a.txt", "revert")
    assert "stays" in denial(project, "b.txt", "revert")


@pytest.mark.parametrize("is_for_phase", [True, False])
def test_only_a_phase_rule_exempts_the_answer_file(project, is_for_phase):
    open_run(project, protected_paths.PathRule([".*"], [], "stays", is_for_phase))
    assert (denial(project, "answer.json", "replace") is None) == is_for_phase
