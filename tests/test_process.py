import contextlib
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from wfm import process
from wfm.extras.terminal.session import start_session
from wfm.files import temporary_directory

from helpers.projects import VERIFY, change, is_running, require, wait_until


def shell(command, tmp_path, timeout=30, **options):
    return process.shell(command, cwd=tmp_path, env=os.environ, timeout=timeout, **options)


DAEMON = """
import os, sys
if os.fork():
    os.wait()
    sys.exit()
os.setsid()
if pid := os.fork():
    print(pid, file=open(sys.argv[1], "a"), flush=True)
    os._exit(0)
os.execve("/bin/sleep", ["sleep", "300"], {})
"""


@pytest.fixture
def daemons(tmp_path):
    class Daemons:
        file = tmp_path / "pids"
        start = shlex.join([sys.executable, "-S", "-c", DAEMON, str(file)])

        def running(self):
            """For each that was started."""
            return [is_running(pid) for pid in self.file.read_text().split()]

    Daemons.file.touch()
    yield Daemons()
    for pid in filter(is_running, Daemons.file.read_text().split()):
        os.kill(int(pid), signal.SIGKILL)


def test_a_time_out_ends_even_children_that_ignore_sigterm(tmp_path):
    done = shell("(trap '' TERM; exec sleep 300) & echo $!; wait", tmp_path, timeout=1)
    assert done.exceeded == "time"
    assert not done.succeeded
    wait_until(lambda: not is_running(int(done.stdout)))


def test_a_background_child_neither_delays_the_result_nor_survives(tmp_path):
    done = shell("sleep 300 & echo $!", tmp_path)
    assert done.succeeded
    wait_until(lambda: not is_running(int(done.stdout)))


KILLED_AS_IT_STARTS = """
import os, subprocess
from wfm import process

class Popen(subprocess.Popen):
    def __init__(self, argv, **options):
        super().__init__(argv, **options)
        if "exec sleep 60" in argv:
            print(self.pid, flush=True)
            os.kill(os.getpid(), 9)

subprocess.Popen = Popen
process.shell("exec sleep 60", cwd=".", env=os.environ, timeout=60)
"""


def test_a_command_does_not_survive_a_kill_at_the_instant_that_it_starts():
    done = subprocess.run([sys.executable, "-c", KILLED_AS_IT_STARTS], stdout=subprocess.PIPE)
    wait_until(lambda: not is_running(int(done.stdout)))


def test_endless_output_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 2**20)
    done = shell("yes", tmp_path)
    assert done.exceeded == "output"
    assert len(done.stdout) <= 2**16


def test_a_command_that_asks_a_question_gets_no_answer(tmp_path):
    assert shell("read answer", tmp_path).exit_code == 1


@pytest.mark.parametrize(
    ("command", "code"), [("exit 3", 3), ("kill -s SEGV $$", -11), ("kill 0", -15), ("nope", 127)]
)
def test_the_exit_code_is_the_commands_own(tmp_path, command, code):
    assert shell(command, tmp_path).exit_code == code


def test_a_closed_pipe_ends_its_writer_silently(tmp_path):
    assert shell("yes | head -n 1", tmp_path).output == "y\n"


def test_a_command_that_times_out_may_clean_up(tmp_path):
    shell("trap 'sleep 0.2 && touch clean' TERM; sleep 300 & wait", tmp_path, timeout=1)
    assert (tmp_path / "clean").exists()


def test_a_daemon_ends_with_its_command_and_not_with_a_neighbour(tmp_path, daemons):
    with ThreadPoolExecutor() as pool:
        neighbour = pool.submit(
            shell, f"{daemons.start}; until test -e go; do sleep 0.02; done", tmp_path
        )
        wait_until(daemons.running)
        assert shell(daemons.start, tmp_path).succeeded
        assert daemons.running() == [True, False]
        (tmp_path / "go").touch()
    assert neighbour.result().succeeded
    assert daemons.running() == [False, False]


def test_a_daemon_can_last_until_a_stack_closes(tmp_path, daemons):
    with contextlib.ExitStack() as stack:
        assert shell(f"{daemons.start}; echo up", tmp_path, daemons=stack).output == "up\n"
        shell(daemons.start, tmp_path)
        assert daemons.running() == [True, False]
    assert daemons.running() == [False, False]


def test_a_daemon_can_be_left_running(tmp_path, daemons):
    assert shell(daemons.start, tmp_path, daemons="leave").succeeded
    assert daemons.running() == [True]


OUTLIVED = """
import os, sys
from wfm import process

process.shell(sys.argv[1], cwd="tree", env=os.environ, timeout=60, daemons="end with cwd")
"""


def test_a_daemon_can_outlive_wfm_until_its_folder_is_removed(tmp_path, daemons):
    (tmp_path / "tree").mkdir()
    subprocess.run([sys.executable, "-c", OUTLIVED, daemons.start], capture_output=True, check=True)
    assert daemons.running() == [True]
    (tmp_path / "tree").rmdir()
    wait_until(lambda: daemons.running() == [False])


KILLED_LATER = """
import contextlib, os, sys
from wfm import process

options = dict(cwd=".", env=os.environ, timeout=60)
process.shell(sys.argv[1], daemons=contextlib.ExitStack(), **options)
process.shell(f"{sys.argv[1]}; kill -s KILL {os.getpid()}; sleep 300", **options)
"""


def test_no_daemon_survives_a_kill(daemons):
    assert subprocess.run([sys.executable, "-c", KILLED_LATER, daemons.start]).returncode == -9
    wait_until(lambda: daemons.running() == [False, False])


def test_the_daemons_of_a_scanner_a_check_and_a_commit_hook_end(project, daemons):
    project.with_values().hook("pre-commit", daemons.start)
    scan = f"{daemons.start}; cat {project.report([change(0)])}"
    done = project.wfm(
        "implement", "--scan", scan, "--verify", f"{daemons.start}; {VERIFY}", "--yes"
    )
    assert done.returncode == 0, done.stderr
    assert len(daemons.running()) >= 3
    assert not any(daemons.running())


def test_the_daemon_of_a_program_in_a_terminal_ends(tmp_path, daemons):
    size = {"columns": 80, "rows": 24}
    with start_session(f"{daemons.start}; read _", cwd=tmp_path, env={}, **size):
        wait_until(daemons.running)
    assert daemons.running() == [False]


def test_the_users_gpg_agent_stays_and_a_tests_own_ends(tmp_path, monkeypatch):
    require("gpg-connect-agent")
    ask = "gpg-connect-agent 'getinfo pid' /bye"
    # Not tmp_path, which is too long for a socket.
    with temporary_directory() as users, temporary_directory() as tests:
        monkeypatch.setenv("GNUPGHOME", str(users))
        said = shell(f"{ask}; GNUPGHOME={tests} {ask}", tmp_path).stdout.split()
        pids = [int(word) for word in said if word.isdigit()]
        running = list(map(is_running, pids))
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)
    assert running == [True, False]


def test_a_command_that_had_no_room_for_its_output_has_no_result():
    script = (
        "import os, pathlib, resource, tempfile; from wfm import process; tempfile.gettempdir();"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0));"
        "process.shell('(echo) && exit 1; true', cwd=pathlib.Path(), env=os.environ, timeout=60)"
    )
    done = subprocess.run([sys.executable, "-Bc", script], capture_output=True, text=True)
    assert "File too large: '/" in done.stderr.splitlines()[-1]
