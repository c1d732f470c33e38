import sys

import pytest

import wfm
from wfm.findings.edits.reformat import format_changes

SETTINGS = {"ruff.toml": "line-length = 40\n[format]\n"}
TESTS = f"{sys.executable} -m pytest -q -p no:cacheprovider"
FORMATTED = """\
def pick(first_choice, second_choice):
    if (
        first_choice > 0
        and second_choice > 0
    ):
        return 1
"""
LONG = "    if first_choice > 0 and second_choice > 0:\n"


@pytest.fixture
def picker(project):
    test = "from m import pick\n\n\ndef test_pick():\n    assert pick(1, 2)\n"
    code = "def pick(first_choice, second_choice):\n    if first_choice:\n        return 1\n"
    project.commit({**SETTINGS, "m.py": code, "test_m.py": test})
    return project


def rewrite(old="    if first_choice:\n", new=LONG, **more):
    place = {"id": "F1", "file_path": "m.py", "title": "Check both"}
    return place | {"current_code": old, "suggested_fix": new} | more


def text(project, revision):
    return project.git("show", f"{revision}:m.py") + "\n"


def test_the_formatted_tree_is_verified_and_a_fix_can_be_reverted(picker):
    report = picker.implement([rewrite()], verify=TESTS, branch="out")
    assert text(picker, "out") == FORMATTED
    assert (report.outcome, report.findings[0].evidence) == ("verified", "executed")
    assert ("format", "ruff format --force-exclude {files}") in [
        (each.purpose, each.command) for each in report.plan.commands
    ]
    wfm.revert("F1", cwd=picker.root)
    assert text(picker, "out") == text(picker, "main")


def test_a_finding_that_formatting_clears_is_not_said_to_be_left(picker):
    scan = "ruff check --no-cache --select E501 --output-format json m.py"
    report = picker.implement([rewrite()], scan=scan, verify=TESTS, branch="out")
    assert text(picker, "out") == FORMATTED
    assert (report.warnings, report.having("manual")) == ([], [])


def test_each_commit_is_formatted_and_untouched_lines_stay(picker):
    untidy = "x = [1,2]\ny = 'a'\n"
    picker.commit({"m.py": untidy + text(picker, "main")})
    findings = [
        rewrite(category="a"),
        rewrite("y = 'a'", "y = 'b'", id="F2", category="b"),
    ]
    first, second = picker.apply(findings).commits
    assert text(picker, first.id) == untidy + FORMATTED
    assert text(picker, second.id) == 'x = [1,2]\ny = "b"\n' + FORMATTED


def test_a_line_keeps_the_indentation_of_an_unformatted_block(picker):
    picker.commit({"m.py": "if x:\n  if y:\n    a = 1\n    b = 2\n  c = 3\n"})
    report = picker.apply([rewrite("c = 3", "c = 4")])
    assert text(picker, report.branch) == "if x:\n  if y:\n    a = 1\n    b = 2\n  c = 4\n"


@pytest.mark.parametrize(
    ("setting", "warning"),
    [("false", None), ("no-such-formatter {files}", "not found"), ("exit 3", "failed")],
)
def test_without_a_working_formatter_the_fixes_land_as_they_are(picker, setting, warning):
    picker.commit({"specs/meta/wfm.yaml": f"formatter: {setting}\n"})
    report = picker.apply([rewrite()])
    assert LONG in text(picker, report.branch)
    assert [warning in each for each in report.warnings] == [True] * bool(warning)


def test_formatting_that_breaks_a_check_is_left_out(picker):
    report = picker.implement([rewrite()], verify=f"{TESTS} && ! grep -q 'if ($' m.py")
    assert report.verified
    assert LONG in text(picker, report.branch)
    assert any("not formatted" in warning for warning in report.warnings)


def test_a_fix_that_the_formatter_undoes_is_skipped(picker):
    findings = [rewrite(), rewrite("return 1", "return  1", id="F2")]
    report = picker.apply(findings)
    assert {f.id: f.reason for f in report.findings}[
        "F2"
    ] == "the project's formatter would undo it"
    assert text(picker, report.branch) == FORMATTED


def test_one_run_formats_all_files(project, tmp_path):
    log = tmp_path / "runs"
    files = {f"m{n}.py": "x = 1\n" for n in range(6)}
    setting = f"formatter: echo >>{log}; ruff format --no-cache {{files}}\n"
    project.commit({**files, "specs/meta/wfm.yaml": setting})
    findings = [rewrite("1", "[1,2]", id=path, file_path=path, category=path) for path in files]
    report = project.apply(findings)
    assert project.git("grep", "-c", "1, 2", report.branch, "--", "*.py").count("\n") == 5
    assert log.read_text().count("\n") == 2


def test_blank_lines_are_changed_only_beside_a_fix():
    base = b"import a\nimport b\n\n\nx = 1\n\n\n\n\ny = 2\ndef f(): pass\n"
    tidy = b"import a\nimport b\n\n\nx = 1\n\n\ny = 2\n\n\ndef f(): pass\n"
    fixed, formatted = base.partition(b"b\n")[2], tidy.partition(b"b\n\n\n")[2]
    assert format_changes(base, tidy, fixed, formatted) == fixed.lstrip()
