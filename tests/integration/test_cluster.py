"""`--cluster`, with a real scheduler and two workers."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from unittest.mock import ANY

import pytest
from distributed import Client

from wfm import InputError
from wfm.extras.cluster import client

from helpers.dask_cluster import Dask
from helpers.projects import VERIFY, by_id, change, is_running, statuses, wait_until
from helpers.pytest_projects import CALC, GOOD, UNTESTED, edit, evidence

FINDINGS = [change(n, {1: "LEFT", 2: "BAD", 4: "RIGHT"}.get(n, "ok")) for n in range(5)]
VERDICTS = {f"F{n}": "failed" if n in (2, 4) else "resolved" for n in range(5)}


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as stack:
        cluster = Dask(tmp_path_factory.mktemp("dask"), stack)
        cluster.add_workers("a", "b")
        yield cluster


def test_workers_get_the_trees_and_nothing_else(project, dask, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "not-for-workers")
    project.commit({"history.txt": "once committed"})
    (project.root / "history.txt").unlink()
    project.with_values(5).commit({".gitignore": ".env\n", "old name.txt": "text\n"})
    project.write({".env": "KEY=not-for-workers\n"})
    moves = b"--- a/old name.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n"
    moves += b"--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+text\n"
    sent = "echo $WHO $DEPLOY_TOKEN $(ls .env; git log --format=%h -- history.txt)"
    report = project.implement(
        FINDINGS,
        moves,
        verify=f"{sent} >> {tmp_path}/runs; test -e ready && {VERIFY}",
        setup=f"touch ready; echo $WHO >> {tmp_path}/set-ups",
        copy=".env",
        cluster=dask.address,
    )
    assert (report.verified, VERDICTS.items() <= statuses(report).items()) == (True, True)
    assert project.show(report.untested_branch, "new.txt") == b"text\n"
    assert "BAD" in by_id(report, "F2").output
    runs = (tmp_path / "runs").read_text().splitlines()
    assert (set(runs), len(runs)) == ({"a", "b"}, report.verify_runs)
    assert sorted((tmp_path / "set-ups").read_text().split()) == ["a", "b"]
    wait_until(lambda: not dask.leftovers())


def test_workers_record_tests_by_name_and_the_lines_that_they_run(project, dask):
    test = """\
import unittest, calc, more

class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), more.SUM)
"""
    project.commit({"calc.py": CALC, "more.py": "SUM = 3\n", "test_calc.py": test})
    findings = [GOOD, UNTESTED, edit("bug", "more.py", "SUM = 3", "SUM = 4")]
    report = project.implement(findings, verify="python -m unittest", cluster=dask.address)
    assert evidence(report) == {"good": "executed", "untested": "untested", "bug": None}
    assert by_id(report, "bug").failing_tests == ["test_calc.py::Calc::test_add"]
    assert project.show(report.branch, "calc.py").decode() == CALC.replace("a + b", "b + a")


def test_a_worker_that_fails_the_base_is_left_out(project, dask):
    gate = f"test $WHO = a && {VERIFY}"
    report = project.with_values().implement([change(0)], verify=gate, cluster=dask.address)
    assert report.verified
    assert "before any fix; its checks go to another" in report.warnings[0]


def test_a_setup_that_fails_on_every_worker_stops_the_run(project, dask):
    setup = 'test -z "$WHO" || ! echo no compiler'
    report = project.with_values().implement([change(0)], setup=setup, cluster=dask.address)
    assert (report.outcome, report.error.detail) == ("unverifiable", "no compiler")


def test_another_version_of_wfm_on_the_workers_is_refused(project, dask, monkeypatch):
    monkeypatch.setattr("wfm.extras.cluster.client.VERSION", "99")
    report = project.with_values().implement([change(0)], cluster=dask.address)
    assert "wfm 99 cannot be loaded (it has wfm " in report.error.message


def test_the_workers_clean_up_after_a_killed_run(project, dask, tmp_path):
    pids, report = tmp_path / "pids", project.with_values().report([change(0)])
    hang = ("--verify", f"echo $$ >> {pids}; exec sleep 300", "--cluster", dask.address, "--yes")
    argv = [sys.executable, "-m", "wfm", "implement", report, *hang]
    with subprocess.Popen(argv, cwd=project.root) as child:
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        child.kill()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    wait_until(lambda: not dask.leftovers())


def test_a_lost_worker_is_a_retry_and_the_last_one_an_error(project, tmp_path, monkeypatch):
    def dying(name):
        """It kills that worker in the middle of its first check of any fix."""
        kill = f"kill -{signal.SIGKILL:d} {dask.workers[name].pid}; sleep 300"
        return f"if [ $WHO = {name} ] && grep -rqE 'ok|BAD' src; then {kill}; fi; {VERIFY}"

    project.with_values()
    findings = FINDINGS[2:4]
    with ExitStack() as stack:
        dask = Dask(tmp_path, stack)
        dask.add_workers("a", "b")
        report = project.implement(findings, verify=dying("a"), cluster=dask.address)
        assert (statuses(report), report.verified) == ({"F2": "failed", "F3": "resolved"}, True)
        assert "was lost" in report.warnings[0]

        monkeypatch.setattr(client, "WAIT_SECONDS", 1.5)
        report = project.implement(findings, verify=dying("b"), cluster=dask.address)
        assert report.error.message.endswith("has no workers left")
        assert set(statuses(report).values()) == {"skipped"}


def test_a_worker_that_comes_back_at_its_old_address_is_prepared_again(
    project, tmp_path, monkeypatch
):
    monkeypatch.setattr(client, "WAIT_SECONDS", 60)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        dask = Dask(tmp_path, stack)
        dask.add_workers("a", options=("--nanny", "--worker-port", str(port)))
        with Client(dask.address, set_as_default=False) as own:
            (pid,) = own.run(os.getpid).values()
        kill = f"kill -s KILL {pid} && sleep 300"
        once = f"grep -rq ok src && mkdir {tmp_path}/killed && {kill}; {VERIFY}"
        report = project.with_values().implement(FINDINGS[:1], verify=once, cluster=dask.address)
    assert (report.verified, report.warnings) == (True, [ANY])
    assert f":{port} was lost" in report.warnings[0]


def test_an_unreachable_scheduler_is_an_error(project, monkeypatch):
    monkeypatch.setattr(client, "WAIT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        report = project.with_values().implement([change(0)], cluster=address)
    assert report.error.message == f"the Dask scheduler at {address} cannot be reached"


@pytest.mark.parametrize("address", ["", "scheduler", "smtp://127.0.0.1:25", "127.0.0.1:99999"])
def test_a_malformed_address_is_bad_usage(project, address):
    with pytest.raises(InputError, match="is not an address"):
        project.with_values().implement([change(0)], cluster=address)


def test_without_the_extra_the_error_says_how_to_get_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError) as refusal:
        project.with_values().implement([change(0)], cluster="tcp://127.0.0.1:1")
    assert ".[cluster]" in refusal.value.hint
