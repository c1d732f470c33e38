"""A slow `submit` or `prove` under a host that kills, hangs up or cancels."""

import errno
import json
import os
import signal
import subprocess
import sys

import pytest

import wfm
from wfm import jobs
from wfm.git.repo import Repo

from helpers.projects import is_running, wait_until
from helpers.runs import RunDriver, configure, define

TWO = "phases: [{id: a, gates: [passes: '{{ commands.test }}']}, {id: b}]"


class SlowCheck:
    """Logs each start, waits for `release`, and fails if the project has a file `broken`."""

    def __init__(self, project, folder):
        self.project, self._log, self._go = project, folder / "starts", folder / "go"
        self._log.touch()
        wait = f"until [ -e {self._go} ]; do sleep .05; done"
        self.command = f"echo $$ >>{self._log}; {wait}; ! test -e broken"

    def pids(self):
        return list(map(int, self._log.read_text().split()))

    def release(self):
        self._go.touch()

    def call(self, *arguments):
        """As a host starts it: with pipes, in a group of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "wfm", *arguments],
            cwd=self.project.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def begin(self, *arguments):
        before, caller = len(self.pids()), self.call(*arguments)
        wait_until(lambda: len(self.pids()) > before)
        return caller

    def abandon(self, *arguments):
        kill_tree(caller := self.begin(*arguments))
        caller.communicate(timeout=30)  # Nothing else holds the pipes.

    def jobs(self):
        return jobs.running(Repo.discover(self.project.root).git_dir, "*")

    def finish(self):
        self.release()
        wait_until(lambda: not self.jobs())


def kill_tree(caller):
    table = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True).stdout
    rows, tree = [tuple(map(int, row.split())) for row in table.splitlines()], [caller.pid]
    for parent in tree:
        tree += [pid for pid, ppid in rows if ppid == parent]
    for pid in tree[1:]:
        os.kill(pid, signal.SIGKILL)
    os.killpg(caller.pid, signal.SIGKILL)


@pytest.fixture
def slow(project, tmp_path):
    check = SlowCheck(project, tmp_path)
    define(configure(project, test=check.command), TWO)
    yield check
    check.finish()


def test_submit_outlasts_two_callers_and_the_third_gets_its_result(slow):
    driver = RunDriver(slow.project)
    slow.abandon("submit", "Done")
    assert "`wfm next` waits" in driver.status().message
    with slow.call("submit", "Done") as second:
        assert second.stderr.readline().startswith("an earlier call goes on: running echo")
        second.terminate()
        assert "its work goes on" in second.stderr.read()
    slow.finish()
    third = json.loads(slow.project.wfm("submit", "Done", "--json").stdout)
    assert (third["phase"], third["exit_code"], len(slow.pids())) == ("b", 0, 1)
    assert driver.submit("Done").status == "completed"


@pytest.mark.parametrize(("is_fixed", "expected"), [(False, (1, "a", 1)), (True, (0, "b", 2))])
def test_a_refusal_that_nobody_read_holds_only_for_its_tree(slow, is_fixed, expected):
    driver = RunDriver(slow.project)
    slow.project.write({"broken": ""})
    with slow.begin("submit") as caller:
        caller.stdout.close()
        wait_until(lambda: not slow.jobs()[0].has_caller())
        slow.finish()
    assert caller.returncode == 1
    if is_fixed:
        (slow.project.root / "broken").unlink()
    again = driver.submit()
    assert (again.exit_code, again.phase, len(slow.pids())) == expected


def test_a_second_call_joins_one_that_the_host_has_only_stopped_waiting_for(slow):
    RunDriver(slow.project)
    with slow.begin("submit", "--json") as first, slow.call("submit", "--json") as second:
        second.stderr.readline()
        slow.release()
        assert [json.load(each.stdout)["phase"] for each in (first, second)] == ["b", "b"]
    assert len(slow.pids()) == 1


def test_ctrl_c_and_abort_stop_everything(slow):
    driver = RunDriver(slow.project)
    with slow.begin("submit") as caller:
        os.killpg(caller.pid, signal.SIGINT)
        caller.communicate()
    assert (caller.returncode, slow.jobs(), is_running(slow.pids()[0])) == (130, [], False)
    driver.abort()

    driver = RunDriver(slow.project)
    slow.project.write({"app.py": "x = 1\n"})
    slow.abandon("prove")
    with slow.begin("submit") as caller:
        assert driver.abort().status == "aborted"
        assert "stopped from elsewhere" in caller.stderr.read()
    assert (slow.jobs(), any(map(is_running, slow.pids()))) == ([], False)

    slow.abandon("prove")
    with slow.call("prove") as waiting:
        waiting.stderr.readline()
        os.killpg(waiting.pid, signal.SIGINT)
        waiting.communicate()
    assert (waiting.returncode, slow.jobs()) == (130, [])
    slow.abandon("prove")
    assert slow.project.wfm("abort").stdout == "`wfm prove` is stopped.\n"
    assert (slow.jobs(), any(map(is_running, slow.pids()))) == ([], False)


def test_prove_is_collected_once_and_only_for_its_own_tree_and_options(slow, stable_path):
    def prove(**options):
        before = len(slow.pids())
        proof = wfm.prove(cwd=slow.project.root, **options)
        return proof.green, len(slow.pids()) > before

    slow.project.write({"app.py": "x = 1\n"})
    slow.abandon("prove", "--no-cache")
    slow.project.write({"broken": ""})
    slow.abandon("prove", "--no-cache")
    assert list(map(is_running, slow.pids())) == [False, True]
    slow.finish()
    assert prove(no_cache=True, verify="true") == (True, False)
    assert prove(no_cache=True) == (False, False)
    assert prove(no_cache=True) == (False, True)


def test_a_proof_is_not_collected_after_a_program_has_changed(
    slow, stable_path, tmp_path, monkeypatch
):
    (program := tmp_path / "bin/tool").parent.mkdir()
    program.touch(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    slow.project.write({"broken": ""})
    slow.abandon("prove")
    slow.finish()
    program.write_text("upgraded")
    heard = []
    wfm.prove(cwd=slow.project.root, progress=heard.append)
    assert heard[0] == "preparing a scratch work tree"


def test_a_worker_passes_on_progress_errors_and_its_own_death(tmp_path):
    def run(work):
        return jobs.Job(tmp_path / "job").run(work, jobs.Caller(heard.append, lambda: True))

    def refuse(progress):
        progress("x" * 200_000)
        raise wfm.InputError("no", "try again", detail="output")

    heard = []
    assert run(lambda _: os.getsid(0)) != os.getsid(0)
    with pytest.raises(wfm.WfmError) as raised:
        run(refuse)
    error = raised.value
    assert (error.describe(), error.detail, error.exit_code) == ("no; try again", "output", 2)
    assert heard == ["x" * 200_000]
    with pytest.raises(ZeroDivisionError) as raised:
        run(lambda _: 1 / 0)
    assert "test_jobs.py" in raised.value.__notes__[0]
    with pytest.raises(wfm.WfmError, match="was killed"):
        run(lambda _: os.kill(os.getpid(), signal.SIGKILL))


def test_a_call_that_fails_while_it_waits_does_not_work_beside_the_job(tmp_path, monkeypatch):
    def hang_up(message):
        raise OSError(errno.EIO, "the terminal is gone")

    def call_again(progress):
        progress("working")
        with pytest.raises(OSError, match="terminal"):
            job.run(done.append, jobs.Caller(hang_up, lambda: True))

    monkeypatch.setenv("WFM_FOREGROUND", "1")
    job, done = jobs.Job(tmp_path / "job"), []
    job.run(call_again, jobs.Caller(print, lambda: True))
    assert done == []


def test_where_no_worker_is_possible_the_caller_does_the_work(tmp_path, monkeypatch):
    def worker(folder, **more):
        return jobs.Job(folder).run(lambda _: os.getpid(), jobs.Caller(print, lambda: True, **more))

    (tmp_path / "file").touch()
    assert worker(tmp_path / "file/job") == os.getpid()
    assert worker(tmp_path / "job", can_fork=lambda: False) == os.getpid()
    monkeypatch.setenv("WFM_FOREGROUND", "1")
    assert worker(tmp_path / "job") == os.getpid()
