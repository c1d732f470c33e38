"""A command that writes to the user's checkout by its absolute path is reported."""

import sys

import pytest

import wfm

from helpers.projects import VERIFY, change


@pytest.fixture
def working(project):
    project.with_values().commit({".gitignore": ".env\n.venv/\n", "notes.txt": "tracked\n"})
    return project.write({"draft.txt": "untracked\n", ".env": "A=1\n", ".venv/pyvenv.cfg": ""})


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("echo more >>", "notes.txt"),
        ("rm -f", "draft.txt"),
        ("echo B=2 >", ".env"),
        ("touch", "src/new.py"),
        ("mkdir -p", ".venv/lib/python3/site-packages/app-1.dist-info"),
    ],
)
def test_the_file_is_named_and_the_branch_is_kept(working, command, path):
    report = working.implement([change(0)], verify=f"{command} {working.root}/{path}; {VERIFY}")
    assert (report.exit_code, report.checkout_changes) == (1, [path])
    assert path in report.error.message
    assert report.branch in working.branches()


@pytest.mark.parametrize("options", [("--yes",), ("--dry-run",), ()])
@pytest.mark.parametrize("ending", ["true", "false"])
def test_a_scanner_that_finds_nothing_or_fails_does_not_hide_it(working, options, ending):
    scan = f"echo > {working.root}/notes.txt; {ending}"
    done = working.wfm("implement", "--scan", scan, "--verify", VERIFY, *options)
    assert (done.returncode, "tree: notes.txt" in done.stderr) == (1, True)


def test_revert_reports_it_too(working):
    working.git("merge", "-q", working.implement([change(0)]).branch)
    gate = f"echo > {working.root}/notes.txt; {VERIFY}"
    report = wfm.revert("F0", verify=gate, cwd=working.root)
    assert (report.exit_code, report.checkout_changes) == (1, ["notes.txt"])


def test_a_log_of_wfms_own_output_is_not_reported(working):
    findings = working.report([change(0)])
    implement = f"{sys.executable} -m wfm implement {findings} --verify '{VERIFY}' --yes"
    done = working.run("bash", "-c", f"set -o pipefail; {implement} 2>&1 | tee wfm.log")
    assert done.returncode == 0, done.stdout


def test_a_note_that_another_wfm_command_writes_meanwhile_is_not_reported(working):
    wfm.init(cwd=working.root)
    remember = f"(cd {working.root} && {sys.executable} -m wfm remember 'Values are numbers')"
    report = working.implement([change(0)], verify=f"{remember} && {VERIFY}")
    assert (report.exit_code, report.checkout_changes) == (0, [])
    assert "numbers" in wfm.recall("numbers", cwd=working.root)[0].excerpt
