"""No set of fixes leaves a file that does not parse."""

import ast
import json

import pytest

import wfm

from helpers.projects import by_id, change, statuses

RUFF = "ruff check --isolated --no-cache --output-format json --select"
TOOL = (
    "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    import os\n    import re\nY = 1\n"
)
BLOCK = "def f():\n    print(1)\n    print(2)\n"


def fix(id, old, new, path="src/a.py", **fields):
    return {"id": id, "title": id, "file": path, "current_code": old, "suggested_fix": new} | fields


def ruff_report(project, rules):
    return json.loads(project.run(*RUFF.split(), rules).stdout)


def test_a_fix_that_would_empty_a_block_waits_for_the_next_scan(project):
    project.commit({"tool.py": TOOL})
    report = project.apply(scan=f"{RUFF} F401")
    assert project.show(report.branch, "tool.py").decode() == TOOL.replace(
        "import os\n    import re", "pass"
    )
    assert set(statuses(report).values()) == {"resolved"}


def test_without_a_scan_it_is_skipped_even_in_a_dry_run(project):
    project.commit({"tool.py": TOOL})
    report = project.apply(ruff_report(project, "F401"), dry_run=True, found_at="HEAD")
    assert [finding.status for finding in report.findings] == ["resolved", "skipped"]
    assert report.findings[1].reason == (
        "together with other fixes, tool.py would not parse: "
        "expected an indented block after 'if' statement"
    )
    assert "-    import re" not in report.patch


def test_a_fix_that_does_not_parse_fails_without_a_run_of_the_tests(project):
    project.with_values()
    report = project.implement([change(0), change(1, suggested_fix="v1 = (1"), change(2)])
    assert statuses(report) == {"F0": "resolved", "F1": "failed", "F2": "resolved"}
    assert by_id(report, "F1").reason == "src/m0.py would not parse: '(' was never closed"
    assert report.verify_runs == 4  # The base, the two fixes, and two control runs.


def test_a_held_fix_is_tried_once_the_other_has_failed(project):
    project.with_values().commit({"src/a.py": BLOCK})
    first = fix("A", "print(1)", "", verify_command="grep -q 'print(1)' src/a.py")
    report = project.implement([first, fix("B", "print(2)", "")])
    assert statuses(report) == {"A": "failed", "B": "resolved"}
    assert project.show(report.branch, "src/a.py") == b"def f():\n    print(1)\n"


def test_the_fix_that_kept_a_block_filled_may_be_the_one_that_fails(project):
    project.with_values().commit({"src/a.py": f"{BLOCK}# end\n"})
    patch = "--- a/src/a.py\n+++ b/src/a.py\n@@ -4 +4,2 @@\n+    print('BAD')\n # end\n"
    filler = {"id": "C", "title": "C", "file": "src/a.py", "patch": patch}
    report = project.implement([fix("A", "print(1)", ""), fix("B", "print(2)", ""), filler])
    assert statuses(report) == {"A": "resolved", "B": "skipped", "C": "failed"}
    assert ast.parse(project.show(report.branch, "src/a.py"))


def test_fixes_that_parse_only_together_share_a_commit(project):
    project.commit({"a.js": "f();\ng();\n"})
    opening = fix("A", "f();", "try { f();", "a.js")
    closing = fix("B", "g();", "g(); } catch {}", "a.js")
    report = project.apply([opening, closing], group="finding")
    assert [commit.findings for commit in report.commits] == [["A", "B"]]


def test_an_import_that_another_fix_starts_to_use_stays(project):
    project.commit({"a.py": "import sys\n\n\ndef f():\n    exit(1)\n"})
    report = project.apply(ruff_report(project, "F401,PLR1722"), found_at="HEAD")
    assert project.show(report.branch, "a.py") == b"import sys\n\n\ndef f():\n    sys.exit(1)\n"
    unused, exits = report.findings
    assert unused.reason == f"{unused.id} removes `sys`, which {exits.id} starts to use"


@pytest.mark.parametrize("options", [{"no_verify": True}, {"dry_run": True}])
def test_a_revert_that_would_not_parse_takes_the_other_half_or_is_refused(project, options):
    project.commit({"a.js": "f();\n\n\n\ng();\n"})
    opening = fix("A", "f();", "try { f();", "a.js")
    landed = project.apply([opening, fix("B", "g();", "g(); } catch {}", "a.js")])
    tip = project.git("rev-parse", landed.branch)
    with pytest.raises(wfm.WfmError, match="B cannot stay without A"):
        wfm.revert("A", cwd=project.root, alone=True, **options)
    assert project.git("rev-parse", landed.branch) == tip
    assert wfm.revert("A", cwd=project.root, **options).taken_along == ["B"]


@pytest.mark.parametrize("options", [{"no_verify": True}, {"dry_run": True}])
def test_a_revert_that_later_code_would_not_parse_without_is_refused(project, options):
    project.commit({"a.py": "x = 1\n\n\n\n\ny = 2\n"})
    landed = project.apply([fix("A", "x = 1", "def f():\n    x = 1", "a.py")])
    project.git("merge", landed.branch)
    project.commit({"a.py": "def f():\n    x = 1\n\n\n\n\n    return 2\n"})
    report = wfm.revert("A", cwd=project.root, **options)
    assert report.exit_code == 1
    assert "a.py would not parse" in report.error.message


def test_the_culprits_in_a_class_are_told_from_the_sound_fixes(project):
    methods = "".join(f"    def f{n}(self):\n        a({n})\n        b({n})\n" for n in range(2))
    project.commit({"src/a.py": f"class A(object):\n    pass\n{methods}"})
    audit = [fix(old, old, "") for old in ("pass", "a(0)", "b(0)", "a(1)")]
    report = project.apply([*audit, fix("base", "A(object)", "A")], dry_run=True)
    assert [f.id for f in report.findings if f.status != "resolved"] == ["b(0)"]
