import signal
import subprocess
import sys

import pytest

from helpers.projects import VERIFY, change, is_running, statuses, wait_until

WORDS = {1: "LEFT", 3: "BAD", 6: "RIGHT"}
FINDINGS = [change(n, WORDS.get(n, "ok")) for n in range(8)]
VERDICTS = {f"F{n}": "failed" if n in (3, 6) else "resolved" for n in range(8)}


def work_trees(project):
    return len(project.git("worktree", "list").splitlines()) - 1


@pytest.mark.parametrize(("jobs", "trees"), [(None, 1), (3, 3)])
def test_the_verdicts_are_the_same_in_any_number_of_trees(project, tmp_path, jobs, trees):
    verify = f"pwd >> {tmp_path}/runs; test -e ready && {VERIFY}"
    report = project.with_values(8).implement(
        FINDINGS, verify=verify, setup="touch ready", jobs=jobs
    )
    runs = (tmp_path / "runs").read_text().splitlines()
    assert (statuses(report), report.verified, report.warnings) == (VERDICTS, True, [])
    assert (len(set(runs)), len(runs), work_trees(project)) == (trees, report.verify_runs, 0)


def test_two_checks_really_run_at_once_and_a_second_run_repeats_neither(
    project, tmp_path, stable_path
):
    meet = (
        f"echo >> {tmp_path}/runs; until [ $(wc -l < {tmp_path}/runs) -ge 2 ]; do sleep .05; done"
    )
    options = {"verify": f"{meet}; {VERIFY}", "jobs": 2, "timeout": 30}
    first = project.with_values(8).implement(FINDINGS[2:4], **options)
    assert (first.verified, first.warnings) == (True, [])
    assert project.implement(FINDINGS[2:4], **options).verify_runs == 0


@pytest.mark.parametrize("spared", [0, 3])
def test_a_tree_that_breaks_blames_no_fix(project, tmp_path, spared):
    breaks = (
        f"echo >> {tmp_path}/runs; case $PWD in */1/*) [ $(wc -l < {tmp_path}/runs) -le {spared} ]"
    )
    verify = f"{breaks} || exit 1;; esac; {VERIFY}"
    report = project.with_values(8).implement(FINDINGS[2:6], verify=verify, jobs=2)
    assert [finding.id for finding in report.having("failed")] == ["F3"]
    assert (report.verified, len(report.having("resolved"))) == (True, 3)
    assert "only work tree 1 went on" in report.warnings[0]


def test_tests_that_cannot_run_side_by_side_fall_back_to_one_tree(project, tmp_path):
    # The first two runs meet, and both fail, as if they had shared a database.
    runs = f"$(wc -l < {tmp_path}/runs)"
    clash = f"[ {runs} -le 2 ] && until [ {runs} -ge 2 ]; do sleep .05; done && touch .clashed"
    verify = f"echo >> {tmp_path}/runs; {clash}; [ {runs} -ne 3 -a ! -e .clashed ] && {VERIFY}"
    report = project.with_values(8).implement(FINDINGS[2:4], verify=verify, jobs=2, timeout=30)
    assert statuses(report) == {"F2": "resolved", "F3": "failed"}
    assert "only beside another run" in report.warnings[0]


def test_a_machine_that_breaks_blames_no_fix_in_any_tree(project, tmp_path):
    verify = f"git diff --quiet main && mkdir {tmp_path}/once"
    report = project.with_values().implement([change(0)], verify=verify, jobs=2)
    assert (report.outcome, report.having("failed")) == ("unverifiable", [])


def test_one_blind_tree_is_enough_to_leave_the_branch_unverified(project):
    verify = f"case $PWD in */1/*) exit 0;; esac; {VERIFY}"
    assert project.with_values().implement([change(0)], verify=verify, jobs=2).outcome == "blind"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_no_tree(project, tmp_path, how):
    pids, report = tmp_path / "pids", project.with_values().report([change(0)])
    hang = ("--verify", f"echo $$ >> {pids}; exec sleep 300", "--jobs", "2", "--yes")
    with subprocess.Popen(
        [sys.executable, "-m", "wfm", "implement", report, *hang],
        cwd=project.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        child.send_signal(how)
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    if how is signal.SIGKILL:  # The next run clears up, even if it needs fewer trees.
        project.apply(report)
    assert (work_trees(project), list(tmp_path.glob("home/.cache/wfm/*/trees/*/*"))) == (0, [])
