import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import wfm
from wfm.cli import main

from helpers.projects import VERIFY, change, is_running, wait_until

FINDINGS = [
    change(0),
    change(1, "BAD"),
    change(2, confidence="MEDIUM"),
    change(3, suggested_fix=None),
]


@pytest.fixture
def report(project):
    return project.with_values().report(FINDINGS)


def test_json_is_one_object_with_the_promised_keys_from_any_directory(project, report):
    done = project.wfm(
        "implement",
        "-",
        "--verify",
        VERIFY,
        "--yes",
        "--json",
        input=report.read_bytes(),
        cwd="src",
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["verified"], result["verify_runs"] > 0) == (0, True, True)
    assert result["branch"] == f"wfm/{result['run']}"
    assert result["commits"][0].keys() == {"id", "subject", "findings"}
    expected = {
        "id": "F1",
        "file_path": "src/m0.py",
        "line_start": 2,
        "category": "Refactor",
        "status": "failed",
        "error_type": "verification_failed",
        "reason": f"`{VERIFY}` failed with exit code 1",
    }
    assert result["findings"][1].items() >= expected.items()
    assert "run 2, 3 fixes: failed" in done.stderr


def test_the_summary(project, report):
    done = project.wfm("implement", report, "--verify", VERIFY, "--branch", "fixes", "-y")
    assert done.stdout.rpartition("Report: ")[0] == (
        f"""\
Branch fixes: verified, 2 fixes (2 loaded)
Findings: 2 resolved, 1 failed, 1 manual
Checks: 10 runs

Rolled back (1)
  F1  src/m0.py:2  Change v1
    `sh check.sh` failed with exit code 1
    | src/m0.py:2:v1 = "BAD"

To review (2): the tests load the file, but may not run the change
  F2  src/m0.py:3  Change v2
  F0  src/m0.py:1  Change v0

Manual, with no mechanical fix (1)
  F3  src/m0.py:4  Change v3

Commits (1)
  {project.git("rev-parse", "fixes")[:8]}  2  refactor: change v0; change v2

With --agent AGENT, an agent writes the fixes for the manual ones.
"""
    )


def test_yes_prints_each_command_of_a_report_before_it_runs(project, tmp_path):
    own = f"cp {tmp_path}/stderr {tmp_path}/seen"
    findings = [change(0, verify_command=own), change(1, verify_command=own)]
    report = project.with_values().report(findings)
    command = f"{sys.executable} -m wfm implement {report} --verify '{VERIFY}' --yes --json"
    assert json.loads(project.run("sh", "-c", f"{command} 2>{tmp_path}/stderr").stdout)["verified"]
    line = f"wfm: F0 brings its own check, which will run: {own}\n"
    assert (tmp_path / "seen").read_text().count(own) == 1
    assert (tmp_path / "stderr").read_text().startswith(line)


def test_without_a_terminal_or_yes_the_plan_is_printed_and_nothing_runs(project, tmp_path):
    project.with_values().hook("pre-commit", "true")
    own = f"touch {tmp_path}/ran"
    arguments = ("implement", project.report([change(0, verify_command=own)]), "--verify", VERIFY)
    done = project.wfm(*arguments)
    assert done.returncode == 3
    assert (
        f"verify: {VERIFY}\n  verify F0: {own}\n  commit hook: .git/hooks/pre-commit" in done.stdout
    )
    assert json.loads(project.wfm("--json", *arguments).stdout)["plan"]["findings"] == ["F0"]
    assert (project.branches(), (tmp_path / "ran").exists()) == (["main"], False)


def test_a_dry_runs_stdout_is_only_the_patch(project, report):
    done = project.wfm("implement", report, "--dry-run")
    assert done.stdout.startswith("diff --git")
    project.run("git", "apply", input=done.stdout.encode(), check=True)
    assert "3 resolved" in done.stderr


def test_checks_that_cannot_see_the_change_are_reported(project, report):
    done = project.wfm("implement", report, "--verify", "true", "--yes")
    assert (done.returncode, "NOT VERIFIED" in done.stdout) == (1, True)
    assert (
        "error: NOT VERIFIED: the checks pass, but the tests do not run the changed code"
        in done.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["implement", "missing.json"], "missing.json: No such file"),
        (["implement", "check.sh"], "check.sh: unknown format"),
        (["implement", "src"], "src: Is a directory"),
        (["implement"], "no findings were given"),
        (["implement", "-", "--branch", "main"], 'branch "main" already exists'),
        (["implement", "-", "--group", "colour"], "colour"),
        (["implement", "-", "--timeout", "0"], "above 0"),
        (["implement", "-", "--verify", "x", "--no-verify"], "contradicts"),
        (["implement", "--verfy"], "--verify"),
        (["revert", "F0"], "no recorded run"),
    ],
)
def test_bad_input_exits_2_with_a_cause_and_a_hint(project, arguments, cause):
    before = project.with_values().snapshot()
    done = project.wfm(*arguments, "--json")
    assert done.returncode == 2
    assert cause in json.loads(done.stdout)["error"]["message"]
    assert [line.partition(":")[0] for line in done.stderr.splitlines()] == ["error", "hint"]
    assert project.snapshot() == before


def test_a_bug_exits_70_and_names_a_log_with_the_traceback(monkeypatch, capsys):
    monkeypatch.setattr(wfm, "implement", lambda *_, **__: 1 / 0)
    assert main.run_command(["implement", "x"]) == 70
    message = capsys.readouterr().err
    assert "Traceback" not in message
    assert "ZeroDivisionError" in Path(message.split()[-1]).read_text()


def test_a_report_cannot_inject_terminal_escapes(project):
    hostile = "a\x1b]0;title\x07\r\udcff[red]"
    findings = [
        change(0, title=hostile, category=hostile, verify_command=hostile),
        {"title": "x", "file": hostile},
    ]
    done = project.with_values().wfm("implement", project.report(findings), "--verify", VERIFY)
    assert done.returncode == 3
    assert not set("\x1b\x07\r") & set(done.stdout + done.stderr)
    assert r"verify F0: a\x1b]0;title\x07\r\udcff[red]" in done.stdout


def test_the_version_needs_none_of_the_heavy_libraries(project):
    done = project.run(sys.executable, "-X", "importtime", "-m", "wfm", "--version", text=True)
    assert done.stdout == f"wfm {wfm.__version__}\n"
    assert not [name for name in ("pydantic", "pygit2", "rich", "yaml") if name in done.stderr]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_the_old_state_and_the_next_repeats_little(
    project, report, tmp_path, how
):
    runs, pid = tmp_path / "runs", tmp_path / "pid"
    hang = f"echo $$ > {pid}; exec sleep 300"
    gate = f"echo >> {runs}; if [ $(wc -l < {runs}) = 4 ]; then {hang}; fi; {VERIFY}"
    arguments = ["implement", str(report), "--verify", gate, "--yes", "--json"]
    before = project.snapshot()
    with subprocess.Popen([sys.executable, "-m", "wfm", *arguments], cwd=project.root) as child:
        wait_until(lambda: pid.exists() and pid.read_text())
        child.send_signal(how)
    wait_until(lambda: not is_running(int(pid.read_text())))
    assert (project.branches(), project.snapshot()) == (["main"], before)
    result = json.loads(project.wfm(*arguments).stdout)
    assert (result["verified"], result["verify_runs"]) == (True, 10 - 1)
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_revert(project, report):
    project.wfm("implement", report, "--verify", VERIFY, "--branch", "fixes", "--yes")
    assert '-v2 = "ok"\n+v2 = 2' in project.wfm("revert", "F2", "--dry-run").stdout
    done = project.wfm("revert", "F2")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Reverted F2.")
    assert "Branch fixes: verified" in done.stdout
    assert done.stdout.endswith("Next: read `git diff ...fixes`, then `git merge fixes`.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_running_out_of_memory_is_reported_without_a_traceback(project):
    script = """
import resource, sys, wfm
from wfm.cli.main import run_command

def fill_memory(*_, **__):
    resource.setrlimit(resource.RLIMIT_AS, (2**27, 2**27))
    chain = None
    for size in (10**5, 10**4, *range(1024, 0, -8)):
        try:
            while True:
                chain = (chain, bytes(size))
        except MemoryError:
            pass
    raise MemoryError

wfm.save = fill_memory
sys.exit(run_command(["save", "--json"]))
"""
    done = project.run(sys.executable, "-c", script, text=True)
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, "error: out of memory")
    assert json.loads(done.stdout)["error"]["message"] == "out of memory"
