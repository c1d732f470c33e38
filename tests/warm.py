"""Runs the command line in a fork of an interpreter that has imported wfm already.

Imports are most of a command's time, and would be a third of the suite's. Each command still has a
process of its own. Hooks, agents and the tests of start-up, signals and installing start cold.
"""

import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import wfm

_STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}
_SLOW_TO_IMPORT = ("wfm.mcp", "wfm.agents.acp", "wfm.checks.cluster", "wfm.memory.ranking.e")


def run(arguments, *, cwd, input):
    # The benchmarks share this helper, and must pay for start-up.
    if "PYTEST_CURRENT_TEST" not in os.environ or _changes_start_up(os.environ):
        argv = [sys.executable, "-m", "wfm", *arguments]
        return subprocess.run(argv, cwd=cwd, input=input, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        given, stdout, stderr = files = [Path(folder, name) for name in _STREAMS]
        given.write_bytes(input)
        command = _server().Process(target=_main, args=(arguments, cwd, dict(os.environ), files))
        command.start()
        command.join()
        return subprocess.CompletedProcess(
            arguments, command.exitcode, stdout.read_bytes(), stderr.read_bytes()
        )


def _changes_start_up(env):
    read_once = ("PYTHON", "LC_", "TZ")
    return env.get("LANG") != "C.UTF-8" or any(name.startswith(read_once) for name in env)


@functools.cache
def _server():
    root = Path(wfm.__file__).parent
    parts = (file.relative_to(root.parent).with_suffix("").parts for file in root.rglob("[!_]*.py"))
    modules = [name for name in map(".".join, parts) if not name.startswith(_SLOW_TO_IMPORT)]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", *modules])
    return context


def _main(arguments, cwd, env, files):
    from wfm.__main__ import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, ((name, mode), file) in enumerate(zip(_STREAMS.items(), files, strict=True)):
        with file.open(mode) as stream:
            os.dup2(stream.fileno(), number)
        setattr(sys, name, os.fdopen(number, mode, closefd=False))
    sys.argv = ["wfm", *arguments]
    main()
