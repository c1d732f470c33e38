"""Runs the command line in a fork of an interpreter that has imported wfm already.

Imports are most of a command's time, and would be a third of the suite's. Each command still has a
process of its own. Hooks, agents and the tests of start-up, signals and installing start cold.
With `WFM_TEST_COLD=1` so does every command, except those that need a fixed clock.
"""

import datetime
import functools
import itertools
import multiprocessing.forkserver
import os
import secrets
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

_IS_COLD = bool(os.environ.get("WFM_TEST_COLD"))
_STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


def run(arguments, *, cwd, input, minute=None):
    """With `minute`, the date is that many minutes into 2026, and new ids count up."""
    # The benchmarks share this helper, and must pay for start-up.
    is_cold = "PYTEST_CURRENT_TEST" not in os.environ or (_IS_COLD and minute is None)
    if is_cold or _changes_start_up(os.environ):
        argv = [sys.executable, "-m", "wfm", *arguments]
        return subprocess.run(argv, cwd=cwd, input=input, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        given, stdout, stderr = files = [Path(folder, name) for name in _STREAMS]
        given.write_bytes(input)
        args = (arguments, cwd, dict(os.environ), files, minute)
        command = _server().Process(target=_main, args=args)
        command.start()
        command.join()
        return subprocess.CompletedProcess(
            arguments, command.exitcode, stdout.read_bytes(), stderr.read_bytes()
        )


def run_together(jobs):
    """Start one process for each job, which is a folder and the command lines to run there.

    Returns each job's exit codes and output.
    """
    with ProcessPoolExecutor(len(jobs), _server()) as pool:
        started = [pool.submit(_run_each, *job, dict(os.environ)) for job in jobs]
        return [job.result() for job in started]


def _changes_start_up(env):
    read_once = ("PYTHON", "LC_", "TZ")
    return env.get("LANG") != "C.UTF-8" or any(name.startswith(read_once) for name in env)


@functools.cache
def _server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "helpers.fork_server", "helpers.fork_server_preload"])
    # The server does not inherit `sys.path`. Each command replaces its variables.
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        multiprocessing.forkserver.ensure_running()
    return context


def _fix_dates_and_ids(minute):
    """`time.time` stays real, since wfm compares it with the times of files."""
    real, urandom, ticks, ids = datetime.datetime, os.urandom, itertools.count(), itertools.count()

    class Fixed(real):
        @classmethod
        def now(cls, tz=None):
            since = datetime.timedelta(minutes=minute, microseconds=next(ticks))
            return real(2026, 1, 1, tzinfo=tz) + since

    for name, module in list(sys.modules.items()):
        if name.startswith("wfm.") and vars(module).get("datetime") is real:
            module.datetime = Fixed

    def counted(size):
        return bytes.fromhex(f"ace0{minute:02x}{next(ids):02x}") if size == 4 else urandom(size)

    os.urandom, secrets.token_hex = counted, lambda size=32: counted(size).hex()


def _main(arguments, cwd, env, files, minute):
    from wfm.__main__ import main

    _enter(cwd, env, files)
    if minute is not None:
        _fix_dates_and_ids(minute)
    sys.argv = ["wfm", *arguments]
    main()


def _run_each(cwd, commands, env):
    from wfm.cli.main import run_command

    with tempfile.TemporaryDirectory() as folder:
        given, stdout, stderr = files = [Path(folder, name) for name in _STREAMS]
        given.touch()
        _enter(cwd, env, files)
        codes = list(map(run_command, commands))
        sys.stdout.flush()
        sys.stderr.flush()
        return codes, stdout.read_text() + stderr.read_text()


def _enter(cwd, env, files):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, ((name, mode), file) in enumerate(zip(_STREAMS.items(), files, strict=True)):
        with file.open(mode) as stream:
            os.dup2(stream.fileno(), number)
        setattr(sys, name, os.fdopen(number, mode, closefd=False))
