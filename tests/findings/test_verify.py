import pytest

from wfm import InputError

from helpers.projects import VERIFY, by_id, change, statuses


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-program", "could not start"),
        ("python -m pytest", "collected no tests"),
        ("python -m unittest", "collected no tests"),
        ("echo red; exit 1", "failed with exit code 1 before any fix"),
        ("sleep 60", "timed out"),
    ],
)
def test_a_check_that_cannot_judge_passes_nothing_and_blames_nothing(project, command, message):
    report = project.with_values().implement(
        [change(0)], verify=command, timeout=1 if "sleep" in command else None
    )
    assert report.error.message == f"`{command}` {message}"
    assert (report.exit_code, report.verified, report.branch) == (1, False, None)
    assert statuses(report) == {"F0": "skipped"}


def test_a_blind_check_makes_the_branch_but_does_not_verify_it(project):
    report = project.with_values().implement([change(0, "BAD")], verify="true")
    assert (report.exit_code, report.verified, report.outcome) == (1, False, "blind")
    assert report.branch in project.branches()


def test_no_verify_runs_no_command(project, tmp_path):
    project.with_values().commit(
        {"specs/meta/wfm.yaml": f"commands: {{test: touch {tmp_path}/ran}}"}
    )
    report = project.apply([change(0, "BAD", verify_command=f"touch {tmp_path}/ran")])
    assert (report.exit_code, report.verified, report.verify_runs) == (0, False, 0)
    assert not (tmp_path / "ran").exists()


def test_no_check_at_all_is_bad_usage(project):
    with pytest.raises(InputError, match="no test command"):
        project.with_values().implement([change(0)], verify=())


def test_every_verify_command_must_pass(project):
    commands = [VERIFY, "! grep -r second src"]
    report = project.with_values().implement([change(0), change(1, "second")], verify=commands)
    assert by_id(report, "F1").reason == "`! grep -r second src` failed with exit code 1"


def test_a_findings_own_command_may_be_red_before_it_and_holds_on_the_final_tree(project):
    findings = [
        change(0, verify_command="grep -q ok src/m0.py && grep -q 'v1 = 1' src/m0.py"),
        change(1),
        change(2, verify_command="false"),
        change(3),
    ]
    report = project.with_values().implement(findings)
    assert list(statuses(report).values()) == ["resolved", "failed", "failed", "resolved"]


@pytest.mark.parametrize("flaky_run", [1, 2, 3, 4])
def test_one_flaky_run_blames_no_fix(project, tmp_path, flaky_run):
    flaky = f"echo >> {tmp_path}/runs; test $(wc -l < {tmp_path}/runs) -ne {flaky_run} && {VERIFY}"
    report = project.with_values(8).implement(
        [change(n, "BAD" if n == 6 else "ok") for n in range(8)], verify=flaky
    )
    assert [finding.id for finding in report.having("failed")] == ["F6"]
    assert len(report.having("resolved")) == 7
    assert report.verify_runs == len((tmp_path / "runs").read_text())


def test_a_machine_that_breaks_in_mid_run_blames_no_fix_then_or_later(project, tmp_path):
    runs = tmp_path / "runs"
    breaks = f"echo >> {runs}; test $(wc -l < {runs}) -lt 2 -o -e {tmp_path}/repaired && {VERIFY}"
    findings = [change(0), change(1)]
    report = project.with_values().implement(findings, verify=breaks)
    assert "passed earlier" in report.error.message
    assert set(statuses(report).values()) == {"skipped"}
    (tmp_path / "repaired").touch()
    assert set(statuses(project.implement(findings, verify=breaks)).values()) == {"resolved"}


def test_a_fix_that_hangs_the_tests_is_rolled_back(project):
    hangs = f"grep -rq slow src && sleep 60; {VERIFY}"
    report = project.with_values().implement(
        [change(0, "slow"), change(1)], verify=hangs, timeout=1
    )
    assert by_id(report, "F0").reason.endswith("timed out")
    assert report.verified


def test_a_check_that_rewrites_the_files_has_not_tested_them(project):
    rewrites = f"sed s/BAD/ok/ src/m0.py > new && cat new > src/m0.py && {VERIFY}"
    report = project.with_values().implement([change(0, "BAD"), change(1)], verify=rewrites)
    assert statuses(report) == {"F0": "failed", "F1": "resolved"}


def test_what_one_run_leaves_behind_reaches_neither_the_next_nor_the_branch(project):
    leaves_files = (
        f"test ! -e extra && test ! -s notes.txt && echo x | tee extra > notes.txt && {VERIFY}"
    )
    project.with_values().commit({"notes.txt": ""})
    report = project.implement([change(0), change(1, "BAD")], verify=leaves_files)
    assert statuses(report) == {"F0": "resolved", "F1": "failed"}
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"


def test_a_test_that_runs_does_not_show_that_the_tests_load_the_code(project):
    project.with_values().commit({"tests/test_a.py": "v9 = 9\n"})
    findings = [change(0), change(9, file_path="tests/test_a.py")]
    report = project.implement(findings, verify="python tests/test_a.py")
    assert [finding.evidence for finding in report.findings] == ["untested", "executed"]


def test_one_flake_does_not_hide_a_blind_check(project, tmp_path):
    flaky = f"echo >> {tmp_path}/runs; test $(wc -l < {tmp_path}/runs) -ne 3"
    assert project.with_values().implement([change(0)], verify=flaky).outcome == "blind"


def test_the_checks_see_a_clean_checkout(project):
    clean = f'test -z "$(git status --porcelain)" && {VERIFY}'
    assert project.with_values().implement([change(0)], verify=clean).verified


def test_an_outage_of_a_findings_own_check_blames_no_other(project, tmp_path):
    once = f"mkdir {tmp_path}/used"
    findings = [
        change(0, verify_command=once),
        change(1),
        change(2),
        change(3, verify_command="false"),
    ]
    report = project.with_values().implement(findings)
    assert [finding.id for finding in report.having("resolved")] == ["F1", "F2"]
