"""Fixers over several passes: rolled-back edits, shared lines, and fixers that never stop."""

from helpers.projects import change


def sed(*scripts):
    return f"sed -i '{'; '.join(scripts)}' src/m0.py"


def text(project, report):
    return project.show(report.branch, "src/m0.py").decode()


def outcomes(report):
    return sorted((f.category, f.line_start, f.status) for f in report.findings)


def test_a_rolled_back_edit_stays_out_while_the_next_line_goes_on_changing(project):
    fixer = sed("s/v2 = 20$/v2 = 200/", "s/v2 = 2$/v2 = 20/", 's/v1 = 1/v1 = "BAD"/')
    report = project.with_values().implement(fixer=fixer)
    assert text(project, report) == "v0 = 0\nv1 = 1\nv2 = 200\nv3 = 3\n"
    assert outcomes(report) == [("sed", 2, "failed"), *[("sed", 3, "resolved")] * 2]


def test_a_rolled_back_edit_is_known_after_another_tool_has_rewritten_its_line(project):
    fixers = [sed("s/v1/BAD/"), sed("s/ = /=/", "/v0/d")]
    report = project.with_values().implement(fixer=fixers)
    assert text(project, report) == "v1=1\nv2=2\nv3=3\n"
    assert outcomes(report) == [("sed", 2, "failed"), ("sed-2", 1, "resolved")]


def test_fixers_and_reports_that_change_one_line_take_turns(project):
    fixers = [sed('s/"ok"$/"ok" + "a"/', "s/v3 = 3/v3 = 4/"), sed("s/^v1/w1/")]
    report = project.with_values().implement([change(1)], fixer=fixers)
    assert text(project, report) == 'v0 = 0\nw1 = "ok" + "a"\nv2 = 2\nv3 = 4\n'
    assert {f.status for f in report.findings} == {"resolved"}


def test_an_import_goes_with_its_use(project):
    source = "import sys\n\n\ndef f():\n    return 1\n\n\ndef g():\n    return 2\n"
    project.commit({"src/m0.py": source, "check.py": "from src.m0 import *\nassert f() == 1 < g()"})
    fixer = "grep -q math src/m0.py || " + sed(
        "s/import sys/import math\\nimport sys/",
        "s/return 1/return math.pi/",
        "s/return 2/return 3/",
    )
    report = project.implement(fixer=fixer, verify="python check.py")
    assert text(project, report) == source.replace("2", "3")
    assert outcomes(report) == [("grep", 5, "failed"), ("grep", 9, "resolved")]


def test_fixers_that_undo_each_other_are_named(project):
    fixers = [sed("s/v1 = 1/v1 = 7/"), sed("s/v1 = 7/v1 = 1/", "s/v3 = 3/v3 = 8/")]
    report = project.with_values().apply(fixer=fixers)
    assert text(project, report) == "v0 = 0\nv1 = 7\nv2 = 2\nv3 = 8\n"
    assert "sed and sed-2 undo each other's edits in src/m0.py" in report.warnings[0]


def test_an_edit_that_is_made_on_each_run_lands_once(project):
    report = project.with_values(2).apply(fixer=sed("1i # Header"))
    assert text(project, report) == "# Header\nv0 = 0\nv1 = 1\n"
    assert "makes the same edit of src/m0.py on each run" in report.warnings[0]


def test_a_fixer_that_never_settles_is_stopped(project):
    report = project.with_values(2).apply(fixer=sed("s/v1 = 1/v1 = 11/"))
    assert text(project, report) == "v0 = 0\nv1 = 111111\n"
    assert "sed still changes src/m0.py after 5 runs" in report.warnings[0]
