"""Runs one command in a fork of this process, and injects a fault at a chosen step.

A step is a call that changes a file or starts a program. Counting them aims every fault at the
time in which the command writes, and a fork spends none on imports.
"""

import contextlib
import os
import signal
import sys
import tempfile
import time
from dataclasses import dataclass

from wfm import files
from wfm.cli import main

_STEPS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "subprocess.Popen"}
_TIMEOUT = 120
"""Seconds, after which a command counts as hung."""


@dataclass(frozen=True)
class CommandResult:
    code: int
    output: str
    steps: list[str]


def run(arguments, root, *, at=None, inject=None):
    """`inject(pid, release)` is called here while the command waits before step number `at`."""
    (steps_in, steps_out), (wait, release) = os.pipe(), os.pipe()
    with tempfile.TemporaryFile(dir="/var/tmp") as output:  # Not on the disk that is to fill.
        sys.stdout.flush()
        if not (pid := os.fork()):
            try:
                os.setsid()
                signal.alarm(_TIMEOUT)
                os.chdir(root)
                os.environ["WFM_FOREGROUND"] = "1"  # A fault is meant for the work, not its relay.
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                files._sweep.cache_clear()  # As in a new process.
                sys.addaudithook(_counter(steps_out, wait, at))
                code = main.run_command(arguments)
                sys.stdout.flush()
                os._exit(code)
            finally:
                os._exit(70)
        os.close(steps_out)
        steps = []
        with os.fdopen(steps_in) as lines:
            for line in lines:
                steps.append(line.strip())
                if len(steps) - 1 == at:
                    inject(pid, lambda: os.write(release, b"."))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(wait)
        os.close(release)
        output.seek(0)
        return CommandResult(code, output.read().decode(), steps)


def killing(delay, *, whole_group):
    """With no delay it dies between two steps, and with one, in the middle of whatever follows."""

    def inject(pid, release):
        if delay:
            release()
            time.sleep(delay)
        with contextlib.suppress(ProcessLookupError):
            (os.killpg if whole_group else os.kill)(pid, signal.SIGKILL)

    return inject


def _counter(steps_out, wait, at):
    count = 0

    def audit(event, arguments):
        nonlocal count
        if event in _STEPS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            os.write(steps_out, f"{event} {ascii(arguments[:2])[-200:]}\n".encode())
            count += 1
            if count - 1 == at:
                os.read(wait, 1)

    return audit
