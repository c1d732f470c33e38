"""Kills, other clones, and a repository that cannot be written to."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import wfm

from helpers.projects import Project, is_running, wait_until
from helpers.runs import RunDriver, configure, define

TWO = "phases: [{id: a, gates: [passes: '{{ commands.test }}']}, {id: b}]"


def test_a_kill_in_the_middle_of_a_gate(quick, tmp_path, monkeypatch):
    monkeypatch.setenv("WFM_FOREGROUND", "1")  # So the kill reaches the process that does the work.
    hang = tmp_path / "hang"
    configure(quick, test=f"[ -e {hang} ] || {{ echo $$ > {hang}; sleep 60; }}")
    driver = RunDriver(define(quick, TWO))
    argv = [sys.executable, "-m", "wfm", "submit", "Kept"]
    with subprocess.Popen(argv, cwd=quick.root, stderr=subprocess.DEVNULL) as submitting:
        wait_until(lambda: hang.exists() and hang.read_text())
        assert "wfm is running" in driver.status().message
        os.kill(submitting.pid, signal.SIGKILL)
    wait_until(lambda: not is_running(int(hang.read_text())))
    now = driver.status()
    assert (now.status, "interrupted" in now.message) == ("paused", True)
    for choice in now.choices:
        assert quick.wfm(*choice.split()[1:], "--help").returncode == 0
    assert driver.next_step().exit_code == 3
    assert "summary: Kept" in driver.resume().prompt


EVERYTHING = """
kind: analysis
protected: [secret]
phases:
  - {id: a, run: "true", rounds: {max: 2}}
  - {id: b, workflow: inner}
  - {id: c, action: check, release: true, gates: [passes: "{{ commands.test }}", approval: true]}
"""


def test_a_run_resumes_from_every_prefix_of_its_log(quick, tmp_path):
    define(define(quick, "phases: [{id: x, run: 'true'}]", "inner"), EVERYTHING)
    driver = RunDriver(quick, autonomy="autonomous")
    (segment,) = driver.folder.glob("events-*")
    lines = segment.read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        shutil.rmtree(driver.folder)
        driver.folder.mkdir()
        segment.write_bytes(b"".join(lines[:kept]) + lines[kept][:20])
        assert driver.resume(yes=True).status == "completed", lines[kept - 1]
        assert driver.findings == []
        assert len(driver.events("delegated")) == 1


def test_another_clone_shows_the_commands_first_and_trusts_no_evidence(quick, tmp_path):
    driver = RunDriver(define(configure(quick, test=f"touch {tmp_path}/ran"), TWO))
    driver.do("a")
    assert driver.checkpoint().status == "paused"
    quick.git("add", "-f", f"{driver.folder}/.local")
    quick.commit()
    (tmp_path / "ran").unlink()
    quick.git("clone", "-q", "-c", "core.autocrlf=true", ".", "../clone")
    clone = Project(tmp_path / "clone")
    for command in ("next", "submit", "approve", "retry", "skip"):
        assert "wfm resume" in clone.wfm(command).stderr
    shown = clone.wfm("resume")
    assert (shown.returncode, f"- touch {tmp_path}/ran" in shown.stdout) == (3, True)
    assert clone.git("status", "--porcelain") == ""
    clone.git("rm", "-rq", f"{driver.now.folder}/.local")
    assert json.loads(clone.wfm("resume", "--yes", "--json").stdout)["phase"] == "b"
    assert not (tmp_path / "ran").exists()
    assert wfm.submit(cwd=clone.root).status == "completed"
    assert (tmp_path / "ran").exists()
    assert " M " not in clone.git("status", "--porcelain")


def test_a_committed_segment_never_changes_and_a_fork_is_reported(quick, tmp_path):
    driver = RunDriver(define(quick, TWO))
    quick.commit()
    quick.git("clone", "-q", ".", "../clone")
    driver.do("a")
    assert quick.git("diff", "--name-only") == ""
    quick.commit()
    clone = Project(tmp_path / "clone")
    wfm.resume(yes=True, cwd=clone.root)
    clone.commit()
    quick.git("pull", "-q", "--no-rebase", "--no-edit", "../clone")
    with pytest.raises(wfm.InputError, match="continued twice"):
        driver.next_step()
    assert RunDriver(quick).now.status == "running"


def test_a_run_writes_nothing_to_the_git_directory(quick):
    def files():
        found = (quick.root / ".git").rglob("*")
        return {file: file.read_bytes() for file in found if file.is_file()}

    define(quick, TWO)
    before = files()
    driver = RunDriver(quick)
    driver.do("a", {"src/new.txt": "new"})
    assert driver.do("b").status == "completed"
    assert files() == before


def test_evidence_names_the_tree_that_git_would_commit(quick):
    driver = RunDriver(define(quick, TWO))
    (quick.root / "src/a.txt").unlink()
    driver.do("a", {"src/new ü.txt": "new"})
    quick.git("add", "src")
    assert driver.events("checked")[0]["tree"] == quick.git("write-tree")


def test_a_repository_with_no_commit(project):
    project.write({"specs/meta/x_workflow.md": "---\nname: x\nphases: [id: a]\n---\n## a\nGo"})
    driver = RunDriver(project, "x")
    assert driver.do("a", {"first.py": ""}).status == "completed"
    assert driver.file("execution_metrics.json")["files_modified"] == ["first.py"]


def test_output_that_stayed_on_another_machine_decides_nothing(quick, tmp_path):
    flow = """
    version: 1.0.0
    phases:
      - {id: list, run: "echo one; echo two"}
      - {id: a}
      - {id: b, when: "'two' in phases.list.output"}
"""
    driver = RunDriver(define(quick, flow))
    quick.commit()
    quick.git("clone", "-q", ".", "../clone")
    assert driver.do("a").phase == "b"
    clone = Project(tmp_path / "clone")
    assert clone.wfm("resume", "--yes").returncode == 0
    stopped = clone.wfm("submit")
    assert "the output of list stayed on the machine that ran it" in stopped.stdout + stopped.stderr
    assert clone.wfm("retry", "--phase", "list").returncode == 0
    assert wfm.submit(cwd=clone.root).phase == "b"
