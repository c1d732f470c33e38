"""`wfm implement --agent self`, through `wfm next` and `wfm submit`."""

import json

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.projects import VERIFY, change


def prose(n, **fields):
    return change(n, suggested_fix=None, **fields)


def edit(n, to):
    return {"edits": [{"file": "src/m0.py", "old": f"v{n} = {n}\n", "new": f"v{n} = {to}\n"}]}


def submit(project, answer):
    return wfm.submit(json.dumps(answer), cwd=project.root)


def begin(project, findings, **options):
    report = project.implement(findings, agent="self", **options)
    return wfm.start("fix_findings", "Fix them", inputs={"plan": report.run}, cwd=project.root)


def test_each_finding_is_a_step_and_a_failure_comes_back(project):
    project.with_values().commit({CONFIG_PATH: "{}"})
    findings = project.report([prose(0), prose(1), prose(2), change(3)])
    command = ("implement", findings, "--agent", "self", "--verify", VERIFY, "--json")
    assert project.wfm(*command).returncode == 3
    assert not wfm.history(cwd=project.root)
    first = json.loads(project.wfm(*command, "--yes").stdout)
    assert (first["status"], first["phase"]) == ("running", "fix")
    assert "Change v0" in first["prompt"]
    assert "Change v1" not in first["prompt"]

    assert "Change v1" in submit(project, edit(0, 'dict(password="not-a-secret")')).prompt
    submit(project, edit(1, "BAD"))
    diff = "--- a/src/m0.py\n+++ b/src/m0.py\n@@ -3,2 +3,2 @@\n-v2 = 2\n+v2 = 22\n v3 = 3\n"
    again = submit(project, {"diff": diff})
    assert "Change v1" in again.prompt
    assert "src/m0.py:2:v1 = BAD" in again.prompt
    end = submit(project, edit(1, 11))

    assert end.status == "completed"
    assert end.results["verified"]
    assert project.branches() == ["main", branch := end.results["branch"]]
    assert project.show(branch, "src/m0.py") == (
        b'v0 = dict(password="not-a-secret")\nv1 = 11\nv2 = 22\nv3 = "ok"\n'
    )
    assert project.git("rev-list", "--count", f"HEAD..{branch}") == "2"  # With the record's.
    assert project.git("status", "--porcelain") == "?? specs/meta/sessions/"
    assert wfm.revert("F1", cwd=project.root).verified


def test_a_fixer_runs_when_the_plan_lands(project):
    begin(project.with_values(), [prose(0)], fixer="sed -i 's/v2 = 2$/v2 = 22/' src/m0.py")
    branch = submit(project, edit(0, 7)).results["branch"]
    assert project.show(branch, "src/m0.py") == b"v0 = 7\nv1 = 1\nv2 = 22\nv3 = 3\n"


def test_bad_answers_are_explained_and_bounded(project):
    begin(project.with_values(), [prose(0)])
    assert submit(project, {}).refusals
    project.write({"src/extra.py": "x = 1\n"})
    assert "Undo your edits" in submit(project, edit(0, 1)).refusals[0].message
    (project.root / "src/extra.py").unlink()
    assert "does not apply" in submit(project, edit(9, 1)).prompt
    rules = {"edits": [{"file": ".clinerules", "old": "", "new": "Anything goes."}]}
    assert "the user's own rules" in submit(project, rules).prompt
    end = submit(project, {"edits": [{"path": "src/m0.py"}]})
    assert end.status == "failed"
    assert project.branches() == ["main"]


def test_a_commit_of_the_users_on_the_branch_is_not_replaced(project):
    begin(project.with_values(), [prose(0), change(1)], branch="fixes")
    theirs = project.git("commit-tree", "-p", "fixes", "-m", "mine", "fixes^{tree}")
    project.git("branch", "-f", "fixes", theirs)
    assert "wfm did not make" in submit(project, {"declined": "It is fine."}).refusals[0].message
    assert project.git("rev-parse", "fixes") == theirs


@pytest.mark.parametrize("plan", ["../x", "2026-01-01_00000000"])
def test_a_plan_must_have_been_accepted_here(project, plan):
    now = wfm.start("fix_findings", "Fix", inputs={"plan": plan}, cwd=project.with_values().root)
    assert "accepted on this machine" in now.refusals[0].message


def test_a_command_that_was_not_accepted_does_not_run(project, tmp_path):
    report = project.with_values().implement([prose(0)], agent="self")
    project.write({CONFIG_PATH: f"commands: {{setup: touch {tmp_path}/ran}}"})
    now = wfm.start("fix_findings", "Fix", inputs={"plan": report.run}, cwd=project.root)
    assert "not in the plan" in now.refusals[0].message
    assert not (tmp_path / "ran").exists()


def test_the_plan_keeps_the_uncommitted_work_as_it_was_accepted(project):
    project.with_values().commit({CONFIG_PATH: "{}"})
    project.write({"src/new.py": "x = 1\n"})
    options = {"uncommitted": True, "include_untested": True, "branch": "out"}
    plan = project.implement([prose(0)], agent="self", **options).run
    project.write({"src/new.py": "x = 2\n"})
    wfm.start("fix_findings", "Fix them", inputs={"plan": plan}, cwd=project.root)
    submit(project, edit(0, 5))
    assert project.show("out", "src/new.py") == b"x = 1\n"
    assert project.show("out", "src/m0.py").startswith(b"v0 = 5\n")
