"""Python and Node projects, whose tests could run against the wrong code."""

import json
import sys

import pytest

from helpers.projects import VERIFY, change, is_running, require, statuses

CHECK = "import m0\nassert 'BAD' not in vars(m0).values()\n"


@pytest.mark.parametrize("python", ["python", ".venv/bin/python", "{root}/.venv/bin/python"])
def test_an_editable_install_does_not_test_the_users_checkout(project, python):
    project.with_values().commit({"tests/check.py": CHECK, ".gitignore": ".venv/\n"})
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv", check=True)
    [packages] = project.root.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(f"{project.root}/src\n")
    (packages / "dependency.py").touch()
    before = project.snapshot()
    python = python.format(root=project.root)
    command = f"{python} -c 'import dependency' && {python} tests/check.py"
    report = project.implement([change(0), change(1, "BAD")], verify=command)
    assert (statuses(report), report.verified) == ({"F0": "resolved", "F1": "failed"}, True)
    assert project.snapshot() == before


@pytest.mark.parametrize("flags", ["", "-E"], ids=["bytecode apart", "bytecode beside"])
def test_stale_bytecode_does_not_answer_for_a_same_size_edit(project, flags):
    project.commit({"m0.py": "v0 = 'one'\n", "check.py": CHECK, ".gitignore": "__pycache__/\n"})
    finding = change(0, "BAD", file_path="m0.py", current_code="'one'", suggested_fix="'BAD'")
    same_second = f"touch -t 202601010000 m0.py && python {flags} check.py"
    assert statuses(project.implement([finding], verify=same_second)) == {"F0": "failed"}


def test_a_node_monorepo_uses_installed_packages_and_the_scratch_trees_own(project):
    require("npm")
    test = """
        const sum = require('lib') + require('dep');
        require('node:test')('sum', () => require('node:assert').equal(sum, 3));
    """
    project.commit(
        {
            "package.json": json.dumps({"scripts": {"test": "node --test"}}),
            "packages/lib/index.js": "const a = 1;\nmodule.exports = a;\n",
            "sum.test.js": test,
            ".gitignore": "node_modules/\n",
        }
    )
    project.write({"node_modules/dep/index.js": "module.exports = 2;\n"})
    (project.root / "node_modules/lib").symlink_to("../packages/lib")
    place = {"file_path": "packages/lib/index.js"}
    findings = [
        change(0, **place, current_code="= 1", suggested_fix="= 5"),
        change(1, **place, current_code="= a", suggested_fix="= (a)"),
    ]
    report = project.implement(findings, verify=())
    assert (statuses(report), report.verified) == ({"F0": "failed", "F1": "resolved"}, True)


def test_setup_runs_once_after_ignored_files_are_copied_in(project, tmp_path):
    project.with_values().commit({".gitignore": ".env\n"})
    project.write({".env": "DB_PASSWORD=opensesame\n"})
    setup = f"cp .env generated && echo >> {tmp_path}/setups"
    report = project.implement(
        [change(0), change(1, "BAD")], verify=f"cat generated && {VERIFY}", setup=setup, copy=".env"
    )
    assert report.verified
    assert report.findings[1].output.startswith("DB_PASSWORD=[masked]")
    assert (tmp_path / "setups").read_text() == "\n"
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"


def test_a_failing_setup_blames_no_fix(project):
    report = project.with_values().implement([change(0)], setup="echo no network; false")
    assert (report.exit_code, report.error.detail, statuses(report)) == (
        1,
        "no network",
        {"F0": "skipped"},
    )


@pytest.mark.parametrize("options", [{"yes": False}, {"dry_run": True}])
def test_no_command_from_a_file_runs_before_the_plan_is_accepted(project, tmp_path, options):
    ran = f"touch {tmp_path}/ran"
    settings = json.dumps(
        {"commands": {"setup": f"{ran} #1", "test": f"{ran} #2", "lint": f"{ran} #3"}}
    )
    findings = json.dumps([change(0, verify_command=f"{ran} #4")])
    (project.write({".venv/bin/cat": f"#!/bin/sh\n{ran}\n"}).root / ".venv/bin/cat").chmod(0o755)
    project.with_values().commit({"specs/meta/wfm.yaml": settings, "findings.json": findings})
    report = project.implement(scan="cat findings.json", verify=(), **options)
    assert not (tmp_path / "ran").exists()
    assert sorted(c.command[-2:] for c in report.plan.commands if ran in c.command) == [
        "#1",
        "#2",
        "#3",
        "#4",
    ]


def test_a_daemon_of_the_setup_lives_as_long_as_the_scratch_tree(project, tmp_path):
    pid = tmp_path / "pid"
    setup, verify = f"sleep 60 & echo $! > {pid}", f"kill -0 $(cat {pid}) && {VERIFY}"
    assert project.with_values().implement([change(0)], setup=setup, verify=verify).verified
    assert not is_running(pid.read_text().strip())


def test_a_coverage_report_does_not_reach_the_next_run(project):
    project.with_values().commit({".gitignore": "coverage\n"})
    report = "mkdir -p coverage && touch coverage/prettify.js coverage/sorter.js"
    verify = f"test ! -e coverage/sorter.js && {report} && {VERIFY}"
    assert project.implement([change(0)], verify=verify).verified
