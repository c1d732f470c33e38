"""What a later phase needs is checked before a run starts."""

import pytest

import wfm

from helpers.runs import QUICK, RunDriver, configure, define

LINT = '{passes: "{{ commands.lint }}"}'
RELEASE = "{id: ship, action: release_branch, release: true}"


def flow(project, *phases, front="", **commands):
    configure(project, **{"test": QUICK, "lint": "no-such-linter src"} | commands)
    return define(project, f"{front}\nphases: [{', '.join(phases)}]")


@pytest.mark.parametrize("lint", ["no-such-linter", "CI=1 no-such-linter && true", "/no/linter"])
def test_a_command_whose_program_is_missing_starts_no_run(project, lint):
    flow(project, "{id: a}", f"{{id: b, gates: [{LINT}]}}", lint=lint)
    with pytest.raises(wfm.InputError, match=r"the lint command is .*linter is not installed"):
        RunDriver(project)
    assert project.git("status", "-s") == ""
    assert RunDriver(project, autonomy="dry-run").now.status == "completed"


@pytest.mark.parametrize(
    "commands",
    [
        {"lint": "./lint.sh"},
        {"lint": "cd src && no-such-linter"},
        {"lint": "no-such-linter || true"},
        {"lint": "PATH=tools no-such-linter"},
        {"lint": "in-the-environment"},
        {"setup": "true"},
    ],
)
def test_a_program_that_may_be_there_in_time_is_not_required(project, commands):
    flow(project, f"{{id: a, gates: [{LINT}]}}", **commands)
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/in-the-environment": ""})
    (project.root / ".venv/bin/in-the-environment").chmod(0o755)
    assert RunDriver(project).at == ("running", "a")


@pytest.mark.parametrize(
    ("first", "when"),
    [
        ("{id: a, output: {done: boolean}}", "not done"),
        ("{id: a}", "not changed"),
        ("{id: a}", "is_strict"),
        ("{id: a, then: [{when: changed, end: completed}]}", "strict or true"),
        ("{id: a, then: [{when: changed, goto: c}]}", "strict or true"),
    ],
)
def test_a_phase_that_may_not_run_needs_nothing(project, first, when):
    front = "inputs: {strict: false}\nlet: {is_strict: strict}"
    flow(project, first, f"{{id: b, when: {when}, gates: [{LINT}]}}", "{id: c}", front=front)
    assert RunDriver(project).at == ("running", "a")


def test_an_input_makes_a_phase_of_another_workflow_certain(project):
    front = "inputs: {strict: false}\nlet: {is_strict: strict}"
    define(project, f"phases: [{{id: a, gates: [{LINT}]}}]", "part")
    flow(project, "{id: a}", "{id: b, when: is_strict, workflow: part}", front=front)
    with pytest.raises(wfm.InputError, match="no-such-linter is not installed"):
        RunDriver(project, strict=True)


def test_prose_needs_no_test_runner(project):
    flow(project, "{id: a, gates: [prove: true]}", test="no-such-runner")
    with pytest.raises(wfm.InputError, match="no-such-runner is not installed"):
        RunDriver(project, request="Fix the crash")
    assert RunDriver(project, request="Fix a typo in the README").id


def test_a_release_needs_an_identity_unless_the_run_stops_before_it(project, monkeypatch):
    flow(project, "{id: a}", RELEASE)
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    with pytest.raises(wfm.InputError, match="would stop at ship: git does not know who"):
        RunDriver(project)
    assert RunDriver(project, autonomy="assist").id


def test_a_release_needs_a_commit_and_a_valid_name(project):
    configure(project, test=QUICK)
    with pytest.raises(wfm.InputError, match=r"would stop at release: .* no valid branch name"):
        RunDriver(project, "faber", branch_naming="a b/{slug}")
    project.git("checkout", "-q", "--orphan", "new")
    with pytest.raises(wfm.InputError, match=r"would stop at release: .* has no commit yet"):
        RunDriver(project, "faber")


def test_a_run_without_a_forge_is_told_that_it_opens_no_pull_request(project):
    notices = RunDriver(configure(project, test=QUICK), "faber", open_pr=True).now.notices
    assert "the run will open no pull request" in notices[0]
