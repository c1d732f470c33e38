import os
import subprocess
import sys

from wfm import process

from support import is_running, wait_until


def shell(command, tmp_path, timeout=30):
    return process.shell(command, cwd=tmp_path, env=os.environ, timeout=timeout)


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
