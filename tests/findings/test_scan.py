"""`--scan`, with the real ruff."""

import json

import pytest

from wfm import InputError

from helpers.projects import change, sarif, sarif_result

PYTHON = "python app.py"


def ruff(rules):
    return f"ruff check --isolated --target-version py311 --select {rules} --output-format json"


def test_overlapped_and_newly_exposed_fixes_land_in_later_passes(project):
    project.commit(
        {"app.py": "from typing import List, Optional\n\nx: Optional[List[int]] = None\nl = 1\n"}
    )
    report = project.implement(scan=ruff("UP006,UP045,F401,E741"), verify=PYTHON)
    assert project.show(report.branch, "app.py") == b"\nx: list[int] | None = None\nl = 1\n"
    assert sorted((f.category, f.line_start, f.status) for f in report.findings) == [
        ("E741", 4, "manual"),
        ("F401", 1, "resolved"),
        ("F401", 1, "resolved"),
        ("UP006", 3, "resolved"),
        ("UP045", 3, "resolved"),
    ]


def test_a_fix_that_failed_is_not_tried_again_though_its_line_moves(project):
    project.commit(
        {
            "app.py": "import sys\nimport needed\nimport os\n\nsys.modules['needed'], os\n",
            "needed.py": "",
        }
    )
    # In this order the import is tried first, and then sorted to another line.
    scanners = [ruff("F401"), ruff("I001")]
    report = project.implement(scan=scanners, verify=PYTHON)
    assert sorted((f.category, f.status) for f in report.findings) == [
        ("F401", "failed"),
        ("I001", "resolved"),
    ]
    assert [finding.attempts for finding in report.findings] == [1, 1]


@pytest.mark.parametrize("group", ["single", "file"])
def test_later_passes_join_the_same_commit_where_they_can(project, group):
    project.commit({"app.py": "from typing import Optional\n\nx: Optional[int] = None\n"})
    report = project.implement(scan=ruff("UP045,F401"), verify=PYTHON, group=group)
    assert [len(commit.findings) for commit in report.commits] == [2]


def test_a_scanner_that_always_has_findings_gets_four_passes(project):
    script = """import json
n = int(open('n.txt').read())
fix = {'current_code': str(n), 'suggested_fix': str(n + 1)}
print(json.dumps([{'title': 'Too low', 'file': 'n.txt', **fix}]))"""
    project.commit({"n.txt": "0", "scan.py": script})
    assert project.show(project.apply(scan="python scan.py").branch, "n.txt") == b"4"


def test_the_scan_is_of_the_commit_and_not_of_uncommitted_edits(project):
    project.commit({"app.py": "import os\nx = 1\n"})
    project.write({"app.py": "# shifted\nimport os\nx = 1\n"})
    assert (
        project.implement(scan=ruff("F401"), verify=PYTHON, dry_run=True).patch.count("-import os")
        == 1
    )


@pytest.mark.parametrize(
    ("scanner", "message"),
    [
        ("no-such-scanner", "exited with 127 and printed no report"),
        ("ruff check --isolated --select F401", "unknown format"),
        (ruff("F401") + " --fix", "changed app.py"),
        ("echo []; exit 7", "exited with 7 and reported no finding"),
        ("sleep 60", "time limit"),
    ],
)
def test_a_scanner_that_gives_no_report_is_bad_input(project, scanner, message):
    project.commit({"app.py": "import os\n"})
    with pytest.raises(InputError, match=message):
        project.implement(scan=scanner, timeout=2)
    assert project.branches() == ["main"]


def test_a_later_scan_cannot_bring_a_command_that_the_plan_lacked(project, tmp_path):
    later = change(1, verify_command=f"touch {tmp_path}/ran")
    project.with_values().commit(
        {"first.json": json.dumps([change(0)]), "later.json": json.dumps([later])}
    )
    report = project.implement(scan="grep -q ok src/m0.py && cat later.json || cat first.json")
    assert [finding.status for finding in report.findings] == ["resolved", "skipped"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("audit", [{"status": "FALSE_POSITIVE"}, {"blocked_by": ["nobody"]}])
def test_what_an_audit_says_of_a_finding_outlasts_a_new_scan(project, audit):
    project.commit({"app.py": "import os\nx = u'a'\n"})
    same = {"file": "app.py", "line": 1, "category": "F401", "title": "`os` imported but unused"}
    report = project.implement([same | audit], scan=ruff("F401,UP025"), verify=PYTHON)
    assert project.show(report.branch, "app.py") == b"import os\nx = 'a'\n"


def test_paths_from_a_scanner_in_a_subproject_are_that_projects(project):
    project.commit({"a.txt": "root\n", "api/a.txt": "api\n"})
    found = project.report(sarif(sarif_result("a.txt", {"startLine": 1}, "fixed")))
    report = project.apply(scan=f"cd api && cat {found}")
    assert project.git("diff", "--name-only", "main", report.branch) == "api/a.txt"


def test_fixes_that_cancel_out_stop_the_passes(project):
    back = change(0, id="back", current_code='"ok"', suggested_fix="0")
    project.with_values().commit({"1.json": json.dumps([change(0)]), "2.json": json.dumps([back])})
    report = project.implement(
        scan="grep -q ok src/m0.py && cat 2.json || cat 1.json", group="single"
    )
    assert [(f.id, f.status) for f in report.findings] == [("F0", "resolved"), ("back", "skipped")]


def test_a_file_committed_against_its_attributes_is_not_blamed_on_the_scanner(project):
    project.commit({"app.py": "import os\n", "run.bat": "a\r\n"})
    project.write({".gitattributes": "*.bat text eol=crlf\n"}).git("add", ".gitattributes")
    project.git("commit", "-m", "attributes")
    report = project.implement(scan=f"touch run.bat; {ruff('F401')}", verify=PYTHON)
    assert project.git("diff", "--name-only", "main", report.branch) == "app.py"


def test_a_rule_that_takes_several_passes_is_one_commit(project):
    chain = "def f(a):\n    if a:\n        return 1\n    elif a == 0:\n        return 2\n"
    project.commit({"app.py": f"{chain}    else:\n        return 3\n\n\nx = f'a'\n"})
    report = project.implement(scan=ruff("RET505,F541"), verify=PYTHON, include_untested=True)
    assert [len(commit.findings) for commit in report.commits] == [1, 2]
    assert b"el" not in project.show(report.branch, "app.py")


def test_a_finding_about_a_whole_file_outlives_its_first_line(project):
    project.commit({"app.py": "import os\n\nx = 1\n"})
    scan = "ruff check --isolated --no-cache --select F401,D100 --output-format json"
    report = project.apply(scan=scan)
    assert sorted((f.category, f.status) for f in report.findings) == [
        ("D100", "manual"),
        ("F401", "resolved"),
    ]
