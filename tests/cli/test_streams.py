"""Output that goes somewhere other than a colour terminal in a UTF-8 locale."""

import os
import subprocess
import sys

import pexpect
import pytest

from helpers.projects import change

WFM = [sys.executable, "-m", "wfm"]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def at_a_terminal(*words, **env):
    return pexpect.run(" ".join([*WFM, *words]), env=os.environ | {"TERM": "xterm"} | env)


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "0"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_at_a_terminal(env, coloured):
    shown = at_a_terminal("xyzzy", **env)
    assert (b"error:" in shown, b"\x1b" in shown) == (True, coloured)


def test_a_terminal_gets_escapes_for_what_its_locale_lacks():
    assert rb'"\u65e5" is not a command' in at_a_terminal("日", **ASCII)


def test_an_old_locale_changes_neither_paths_nor_messages(project):
    project.commit({"日本/é.py": "v0 = 0\n"})
    report = project.report([change(0, file_path="日本/é.py", title="Naïve 日")])
    landing = ("implement", report, "--no-verify", "--yes", "--branch", "ñ")
    done = project.run(*WFM, *landing, env=os.environ | ASCII)
    assert "Branch ñ" in done.stdout.decode()
    assert "Naïve 日" in project.git("log", "-1", "ñ")
    assert project.show("ñ", "日本/é.py") == b'v0 = "ok"\n'


@pytest.mark.parametrize(("words", "exit_code"), [(["--version"], 0), (["xyzzy", "--json"], 2)])
def test_a_closed_pipe_does_not_change_the_exit_code(words, exit_code):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*WFM, *words], stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == exit_code


def test_closed_streams_are_empty_ones(project):
    report = project.with_values().report([change(0)])
    closed = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh")
    assert project.run(*closed, *WFM, "implement", report, "--dry-run").returncode == 0
