"""A checkout that the first release set up and worked in carries on under today's code.

The sample was made by that release: `init`, `hooks install`, `connect claude`, `implement` of the
finding A, and a run of `repair` whose last submission was refused. Never edit it.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

import wfm

from helpers.projects import CHECKOUT

SAMPLE = CHECKOUT / "tests/samples/format-1/checkout"
RUN = "2027-01-02_c074a148"


@pytest.fixture
def released(project):
    project.run(
        "git", "fast-import", input=(SAMPLE / "history.fast-export").read_bytes(), check=True
    )
    project.git("reset", "-q", "--hard")
    project.git("apply", SAMPLE / "uncommitted.patch")
    git_dir = shutil.copytree(SAMPLE / "git-dir", project.root / ".git", dirs_exist_ok=True)
    site = str(Path(wfm.__file__).parent.parent)
    for file in (git_dir / "config", git_dir / "wfm/hook"):
        file.write_text(
            file.read_text().replace("@PYTHON@", sys.executable).replace("@SITE@", site)
        )
    return project


def answer(project, *arguments, exit_code=0):
    done = project.wfm(*arguments, "--json")
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_its_run_ends_and_its_fix_is_reverted(released):
    now = wfm.status(cwd=released.root)
    assert (now.run, now.status, now.phase) == (RUN, "running", "edit")
    assert [refusal.gate for refusal in now.refusals] == ["passes"]
    released.write({"src/greeting.txt": "hello\n", "src/app.py": "retries = 9\n"})
    refusals = answer(released, "submit", "Edited", exit_code=1)["refusals"]
    assert [refusal["path"] for refusal in refusals] == ["src/app.py"]
    released.git("restore", "src/app.py")
    answer(released, "submit", "Edited", exit_code=3)
    assert answer(released, "approve")["status"] == "completed"
    released.git("add", "-A")
    released.git("commit", "-m", "Greet")

    report = answer(released, "revert", "A", "--verify", "python src/app.py", "--yes")
    assert report["verified"]
    assert released.show(report["branch"], "src/app.py") == b"retries = 0\nlimit = 1\n"


def test_its_git_hooks_add_trailers_and_refuse_a_changed_record(released):
    released.git("commit", "-m", "Greet", "src/greeting.txt")
    assert released.git("log", "-1", "--format=%(trailers:key=Wfm-Run,valueonly)") == RUN

    (record,) = released.root.glob("specs/meta/sessions/implement/*/implementation_outcomes.json")
    record.write_text(record.read_text().replace("resolved", "failed"))
    done = released.run("git", "commit", "-m", "Tamper", record, text=True)
    assert done.returncode == 1
    assert record.name in done.stderr


def test_its_agents_hook_briefs_a_new_session(released):
    settings = json.loads((released.root / ".claude/settings.json").read_text())
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(released.root)}
    done = released.run("sh", "-c", command, input=json.dumps(event), text=True)
    assert RUN in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_doctor_finds_its_hooks_and_its_agent_in_order(released):
    found = answer(released, "doctor")
    assert [status["problem"] for status in found["hooks"] if status["problem"]] == []
    assert not found["merge_driver"]["problem"]
    assert [(status["agent"], status["problems"]) for status in found["agents"]] == [("claude", [])]
