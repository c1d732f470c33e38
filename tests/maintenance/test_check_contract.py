"""A commit or a branch is refused for the violations that it adds, and for no others."""

import json

import pytest

from wfm.errors import InputError
from wfm.events import git_hooks
from wfm.maintenance.check import check
from wfm.memory.bank import Bank
from wfm.paths import CONTRACT_PATH

from helpers.runs import HOTFIX
from helpers.workflow_examples import LEAKS, WHOLE, audit, path


@pytest.fixture
def flawed(project):
    project.commit({path("leaks"): LEAKS, path("deps"): WHOLE})
    return project


def refused(project, files=None, **options):
    project.write(files or {}).git("add", "-A")
    found = check(Bank.open(project.root), **options or {"staged": True})
    return [violation.describe() for violation in found]


@pytest.mark.parametrize(
    "files",
    [
        {path("leaks"): LEAKS.replace("## 1. Roles", "## Why\n\nBecause.\n\n## 1. Roles")},
        {path("leaks"): LEAKS.replace("- `ALLOCATION_LOOP`: an allocation in a loop\n", "")},
        {path("leaks"): LEAKS.replace("## 4. Layout", "## 4. Outputs")},
        {path("hotfix"): HOTFIX},
        {CONTRACT_PATH: "version: 2\nrequired_sections: [Owner]\n"},
    ],
)
def test_old_violations_refuse_nothing(flawed, files):
    assert refused(flawed, files) == []


def test_a_renamed_file_keeps_its_old_violations_and_a_copy_does_not(flawed):
    assert len(refused(flawed, {path("copy"): LEAKS})) == 5
    flawed.git("rm", "-q", path("leaks"))
    assert refused(flawed, {path("copy"): f"\n\n{LEAKS}More.\n"}) == []


def test_one_more_of_an_old_kind_of_violation_is_new(flawed):
    text = LEAKS.replace("- `ALLOC", "- `WOBBLE`: LOW\n- `ALLOC")
    (said,) = refused(flawed, {path("leaks"): text})
    assert "no category WOBBLE" in said


def test_what_is_staged_is_what_is_judged(flawed):
    assert refused(flawed, {path("deps"): WHOLE.replace("file_path", "place")})
    flawed.write({path("deps"): WHOLE, CONTRACT_PATH: "exempt: {deps: not staged}"})
    assert check(Bank.open(flawed.root), staged=True)


def test_deleting_a_workflow_that_another_calls_adds_a_violation(project):
    caller = audit("", "[{id: a, workflow: hotfix}]", kind="implementation")
    project.commit({path("flow"): caller, path("hotfix"): HOTFIX})
    project.git("rm", "-q", path("hotfix"))
    assert 'flow_workflow.md:5: unknown workflow "hotfix"' in refused(project)[0]


def test_fixing_an_invalid_file_is_not_blamed_for_what_it_uncovers(project):
    project.commit({path("flow"): audit("smmary: x")})
    assert refused(project, {path("flow"): audit("summary: x")}) == []


def test_the_first_commit_and_a_merge(project):
    assert refused(project, {path("leaks"): LEAKS})
    project.commit()
    project.git("checkout", "-qb", "side")
    project.commit({path("flow"): audit("")})
    project.git("checkout", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    assert refused(project, {path("hotfix"): HOTFIX}) == []


def test_a_branch_is_compared_with_where_it_left_its_base(flawed, monkeypatch):
    flawed.git("branch", "side")
    flawed.commit({path("leaks"): WHOLE})
    flawed.git("checkout", "-q", "side")
    assert refused(flawed, base="main") == []
    flawed.commit({path("flow"): audit("")})
    assert len(refused(flawed, base="main")) == 2
    with pytest.raises(InputError, match='"origin/main" is not a commit'):
        refused(flawed, base="origin/main")
    monkeypatch.chdir(flawed.root)
    assert not git_hooks.check_staged().refused
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", "main")
    assert git_hooks.check_staged().refused


def test_a_broken_contract_is_refused(flawed):
    assert refused(flawed, {CONTRACT_PATH: "exmpt: {}"}) == [
        f'{CONTRACT_PATH}:1: unknown key "exmpt"; did you mean "exempt"?'
    ]


def test_the_hook_refuses_a_new_violation_which_fix_then_closes_in_place(flawed):
    assert flawed.wfm("hooks", "install").returncode == 0
    text = "\ufeff" + WHOLE.replace(" Otherwise use `npm test`.", "").replace("\n", "\r\n")
    flawed.write({path("deps"): text, "go.mod": ""})
    done = flawed.run("git", "commit", "-am", "Shorten")
    assert (done.returncode, done.stderr.count(b"GAP-CONTRACT-")) == (1, 1)
    fixed = json.loads(flawed.wfm("check", "--fix", "deps", "--json").stdout)
    assert (fixed["fixed"], fixed["branch"], fixed["violations"]) == ([path("deps")], None, [])
    data = (flawed.root / path("deps")).read_bytes()
    assert data.startswith(text[:200].encode())
    assert data.count(b"\n") == data.count(b"\r\n")
    assert b"fall back on `go test ./...`" in data
    assert flawed.run("git", "commit", "-am", "Shorten").returncode == 0
