"""What can be shown of Windows and macOS from Linux."""

import re
import sys

import pytest

import wfm
from wfm.cli import main

from helpers.projects import CHECKOUT, Project, change, statuses
from helpers.runs import RunDriver, define

# What NTFS refuses in a path: some signs, a last dot or space, and the names of devices.
NOT_ON_WINDOWS = re.compile(
    r'(?i)[<>:"\\|?*\x00-\x1f]|[. ](/|$)|(^|/)(aux|con|nul|prn|com\d|lpt\d)(\.|/|$)'
)
WITHOUT_POSIX_MODULES = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "pty", "resource", "pwd", "grp"]))
from wfm.cli.main import run_command
for line in "--version", "init", "task start T", "remember ox", "task done", "save", "recall ox":
    assert run_command(line.split()) == 0, line
"""


def unportable(project):
    """git for Windows allows 260 characters in all, and both systems ignore case."""
    paths = project.git("ls-files", "-z").strip("\0").split("\0")
    folded = [path.lower() for path in paths]
    odd = (p for p in paths if NOT_ON_WINDOWS.search(p) or len(p) > 160 or not p.isascii())
    return [*odd, *(path for path in set(folded) if folded.count(path) > 1)]


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a clone")
def test_this_repository_can_be_checked_out_anywhere():
    assert unportable(Project(CHECKOUT)) == []


def test_the_files_that_wfm_adds_can_be_checked_out_anywhere(project, monkeypatch):
    monkeypatch.chdir(define(project, "phases: [{id: work}]").root)
    wfm.init()
    wfm.connect("claude", "codex", "gemini", "cline", "cursor")
    for words in ("CON", 'a: "b" <c>|d?*\\ é. ' * 30):
        wfm.remember(words)
        wfm.record_error(words)
        wfm.set_focus(words)
        RunDriver(project, request=words).do("work")
    project.commit()
    assert unportable(project) == []


def test_the_memory_commands_need_no_posix_module(project):
    project.commit()
    done = project.run(sys.executable, "-c", WITHOUT_POSIX_MODULES, text=True)
    assert (done.returncode, "notes/" in done.stdout.splitlines()[-2]) == (0, True), done.stderr


def test_on_windows_the_rest_refuse_and_still_have_their_help(monkeypatch, capsys):
    assert main.run_command(["implement", "-h"]) == 0
    monkeypatch.setattr(sys, "platform", "win32")
    assert (main.run_command(["implement", "-h"]), main.run_command(["implement"])) == (0, 2)
    assert "does not work on Windows\nhint: run it under WSL" in capsys.readouterr().err


def test_as_on_macos_with_folders_behind_a_symlink_and_a_decomposed_name(
    project, tmp_path, monkeypatch
):
    (link := tmp_path / "link").symlink_to(tmp_path)
    monkeypatch.setenv("HOME", f"{link}/home")
    monkeypatch.setattr("tempfile.tempdir", str(link))
    project.with_values().commit({"src/caf\u00e9.py": "v0 = 0\n"})
    finding = change(0, file_path=f"{link}/project/src/cafe\u0301.py")
    report = project.implement([finding], cwd=link / "project")
    assert (statuses(report), report.verified) == ({"F0": "resolved"}, True)
