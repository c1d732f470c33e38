"""Beside Husky's hooks, with the real Husky."""

import json

from helpers.headless_runs import run_headless
from helpers.projects import by_id, change, require, statuses
from helpers.runs import define

NO_SECRET = "! git diff --cached | grep -q '^+.*forbidden'"
COUNT = "echo ran >> ../runs"
EMPTIED = {".cline/core/progress.md": ""}


def test_a_hook_sees_the_whole_change_and_the_agent_gets_its_rejection(project):
    require("husky")
    define(project, "phases: [id: a, id: b]")
    project.commit({".husky/pre-commit": "! git diff --cached | grep '^+BAD'\n"})
    project.run("husky", check=True)
    when_told = 'if grep -q BAD "$OUT/b.prompts"; then echo ok > f; fi'
    now = run_headless(project, {"a": "echo BAD > f", "b": when_told})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"ok\n")


def test_huskys_hooks_run(project):
    require("husky")
    project.with_values().commit({".husky/pre-commit": NO_SECRET})
    project.run("husky", check=True)
    report = project.implement([change(0), change(1, "forbidden")])
    assert statuses(report) == {"F0": "resolved", "F1": "failed"}
    assert "husky - pre-commit script failed" in by_id(report, "F1").output


def test_beside_husky_the_printed_lines_make_the_hooks_fire(banked):
    require("husky")
    banked.commit({".husky/pre-commit": f"{COUNT}\n"})
    banked.run("husky", check=True)
    lines = json.loads(banked.wfm("hooks", "install", "--json").stdout)["to_add"]
    assert lines[".husky/pre-commit"] in banked.install().stdout
    assert (banked.git("config", "core.hooksPath"), banked.git("status", "-s")) == (".husky/_", "")
    assert not any(banked.firing_hooks().values())
    banked.commit({file: f"{line}\n" for file, line in lines.items()})
    banked.write({".husky/pre-commit": f"{lines['.husky/pre-commit']}\n{COUNT}\n"})
    assert (all(banked.firing_hooks().values()), banked.lines("runs")) == (True, [])
    task = banked.open_task()
    assert banked.try_commit({"app.txt": "new"}).returncode == 0
    assert (task.id in banked.message(), banked.lines("runs")) == (True, ["ran"])
    assert "is empty" in banked.try_commit(EMPTIED).stderr
    banked.wfm("hooks", "uninstall")
    assert banked.try_commit(EMPTIED).returncode == 0
