"""Untested fixes go on a second branch, and the first is proved without them."""

import pytest

from helpers.projects import by_id, statuses
from helpers.pytest_projects import CALC, FILES, GOOD, PYTEST, UNTESTED, edit, evidence, held

SCRIPT = {"calc.py": CALC, "check.py": "import calc\nassert calc.add(1, 2) == 3\n"}
CHECK = "python check.py"
PROVED = CALC.replace("a + b", "b + a")
BOTH = PROVED.replace("old", "new")


def versions(project, report, path="calc.py"):
    branches = (report.branch, report.untested_branch)
    return [branch and project.show(branch, path).decode() for branch in branches]


def test_a_fix_that_no_test_runs_is_on_top_of_the_verified_branch(project):
    project.commit(FILES | {"specs/meta/wfm.yaml": "format: 1\n"})
    project.git("branch", "out-untested")
    report = project.implement([GOOD, UNTESTED], verify=PYTEST, branch="out")
    assert (report.outcome, report.exit_code, report.tests_run) == ("verified", 0, 2)
    assert statuses(report) == {"good": "resolved", "untested": "skipped"}
    assert by_id(report, "untested").untested_lines == ["calc.py:6"]
    assert (report.untested_branch, versions(project, report)) == ("out-untested-2", [PROVED, BOTH])
    assert project.git("rev-parse", "out-untested") == report.base
    assert project.git("rev-parse", "out-untested-2^") == project.git("rev-parse", "out")
    assert project.git("log", "-1", "--format=%s", "out").startswith("chore(wfm): record run")


def test_a_module_that_no_test_loads_is_not_verified_by_another(project):
    files = {"compat.py": "from json import loads\n", "calc.py": f"import os\n{CALC}"}
    project.commit(SCRIPT | files)
    scan = "ruff check --isolated --no-cache --select F401 --output-format json"
    report = project.implement(scan=scan, verify=CHECK)
    assert {f.file_path: f.evidence for f in report.findings} == {
        "calc.py": "executed",
        "compat.py": "untested",
    }
    assert versions(project, report, "compat.py") == [files["compat.py"], ""]


def test_included_untested_fixes_come_last_and_are_marked(project):
    project.commit(SCRIPT)
    report = project.implement([UNTESTED, GOOD], verify=CHECK, include_untested=True)
    assert (report.exit_code, versions(project, report)) == (0, [BOTH, None])
    assert [commit.findings for commit in report.commits] == [["good"], ["untested"]]
    assert "Wfm-Evidence: untested" in project.git("log", "-1", report.branch)
    assert evidence(report) == {"untested": "untested", "good": "executed"}


@pytest.mark.parametrize("include_untested", [False, True])
def test_where_no_fix_is_seen_the_outcome_is_blind(project, include_untested):
    project.commit(SCRIPT)
    report = project.implement([UNTESTED], verify=CHECK, include_untested=include_untested)
    assert (report.outcome, report.verified) == ("blind", False)
    assert report.exit_code == (0 if include_untested else 1)
    assert versions(project, report) == [CALC.replace("old", "new"), None]


def test_an_import_stays_while_its_last_use_does(project):
    source = "import os\n" + CALC.replace("    return 'old'", "    path = os.sep\n    return 1")
    project.commit(SCRIPT | {"calc.py": source})
    scan = "ruff check --isolated --no-cache --select F401 --output-format json"
    use = edit("use", "calc.py", "path = os.sep", "pass")
    report = project.implement([GOOD, use], scan=scan, verify=CHECK)
    (removal,) = (finding for finding in report.findings if finding.category == "F401")
    assert (held(report), removal.evidence) == ({"use", removal.id}, "executed")
    assert removal.reason.startswith("it needs use")
    first, last = versions(project, report)
    assert (first, "os" in last) == (source.replace("a + b", "b + a"), False)


def test_what_only_a_held_test_runs_or_loads_is_untested(project):
    project.commit(FILES | {"data.txt": "one\n"})
    test = """\
import subprocess, calc, feature

def test_feature():
    assert feature.sign(1) == 1 and calc.unused() == 'new'
    assert subprocess.check_output(['head', '-1', 'data.txt']) == b'two\\n'
"""
    feature = "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n"
    new = {"feature.py": feature, "test_feature.py": test, "data.txt": "two\n", "calc.py": BOTH}
    report = project.write(new).implement(uncommitted=True, verify=PYTEST)
    assert [(f.file_path, f.evidence, f.held_back) for f in report.findings] == [
        ("calc.py", "executed", False),
        ("calc.py", "untested", True),
        ("data.txt", "untested", True),
        ("feature.py", "untested", True),
        ("test_feature.py", "executed", True),
    ]
    assert versions(project, report) == [PROVED, BOTH]


def test_a_fix_that_fails_without_a_held_one_is_held_too(project):
    source = "def limit(n=0):\n    if n:\n        return 0\n    return 1\n"
    check = "import a, b\nassert a.limit() == b.LIMIT\n"
    project.commit({"a.py": source, "b.py": "LIMIT = 1\n", "check.py": check})
    findings = [
        edit("a", "a.py", "return 0\n    return 1", "return 5\n    return 2"),
        edit("b", "b.py", "LIMIT = 1", "LIMIT = 2"),
    ]
    report = project.implement(findings, verify=CHECK)
    assert (report.outcome, report.exit_code, report.branch) == ("nothing_landed", 1, None)
    assert held(report) == {"a", "b"}
    assert by_id(report, "b").reason.startswith("the checks fail on it without the untested fixes")
    assert project.show(report.untested_branch, "b.py") == b"LIMIT = 2\n"


def test_nothing_is_lost_when_only_an_untested_fix_repairs_a_red_base(project, monkeypatch):
    monkeypatch.setattr("wfm.checks.baseline._TRIES_IF_QUICK", 1)
    red = {"calc.py": CALC.replace("a + b", "0"), "conftest.py": "X = 1\n"}
    project.commit(FILES | red)
    repair = edit("repair", "calc.py", "return 0", "if a:\n        return a + b\n    return b")
    report = project.implement([repair, edit("x", "conftest.py", "X = 1", "X = 2")], verify=PYTEST)
    assert (report.outcome, held(report)) == ("nothing_landed", {"repair", "x"})
    assert b"a + b" in project.show(report.untested_branch, "calc.py")


def test_each_kind_of_file_change_gets_its_evidence(project):
    script = "./used.sh && cmp used.bin copy.bin && . ./lib*.sh && { test ! -e old || . ./old; }\n"
    shell = dict.fromkeys(("used.sh", "unused.sh", "lib.sh", "spare.sh", "old", "dead"), "")
    shell = {name: f": {name}\n" for name in shell}
    binary = dict.fromkeys(("used.bin", "copy.bin", "unused.bin"), b"\0a")
    project.write(shell | binary | {"t.sh": script})
    (project.root / "used.sh").chmod(0o755)
    project.commit()
    project.git("mv", "lib.sh", "library.sh")
    project.git("mv", "spare.sh", "extra.sh")
    project.git("rm", "-q", "old", "dead")
    project.write({"unused.bin": b"\0b"})
    (project.root / "unused.sh").chmod(0o755)
    report = project.implement(uncommitted=True, verify="sh t.sh")
    changed = project.git("diff", "--name-only", "--no-renames", "main", report.branch)
    assert changed.split() == ["lib.sh", "library.sh", "old"]
    assert sorted(evidence(report).values()) == [*["loaded"] * 2, *["untested"] * 4]
    project.git("add", "-A")
    assert project.git("write-tree") == project.git(
        "rev-parse", f"{report.untested_branch}^{{tree}}"
    )


def test_a_deleted_file_is_not_loaded_just_because_the_base_is_red(project):
    project.commit(FILES | {"calc.py": CALC.replace("a + b", "a - b"), "dead.txt": "text\n"})
    project.git("rm", "-q", "dead.txt")
    report = project.write({"calc.py": CALC}).implement(uncommitted=True, verify=PYTEST)
    assert {f.file_path: f.evidence for f in report.findings} == {
        "calc.py": "executed",
        "dead.txt": "untested",
    }


def test_a_formatting_hook_rewrites_both_branches(project):
    project.commit(SCRIPT)
    project.hook("pre-commit", "sed -i 's/b + a$/b + a  # sum/' calc.py; git add calc.py")
    report = project.implement([GOOD, UNTESTED], verify=CHECK)
    commented = [text.replace("b + a", "b + a  # sum") for text in (PROVED, BOTH)]
    assert (report.verified, versions(project, report)) == (True, commented)


@pytest.mark.parametrize(
    "hook",
    ["! grep -q old calc.py", "sed -i s/old/new/ calc.py; git add calc.py"],
    ids=["rejects it", "finishes it"],
)
def test_a_file_that_a_hook_will_not_leave_half_fixed_waits_whole(project, hook):
    other = {"a.py": "A = 1\n", "b.py": "B = 1\n", "check.py": "import a\n" + SCRIPT["check.py"]}
    project.commit(SCRIPT | other)
    project.hook("pre-commit", f"git diff --cached --quiet calc.py || {{ {hook}; }}")
    findings = [edit("a", "a.py", "A = 1", "A = 2"), edit("b", "b.py", "B = 1", "B = 2")]
    report = project.implement([GOOD, UNTESTED, *findings], verify=CHECK)
    assert (held(report), versions(project, report)) == ({"good", "untested", "b"}, [CALC, BOTH])
    assert by_id(report, "good").reason.startswith("a commit hook")


def test_evidence_is_the_same_with_two_jobs_and_from_the_cache(project):
    project.commit(SCRIPT | {"data.txt": "one\n"})
    findings = [GOOD, UNTESTED, edit("data", "data.txt", "one", "two")]
    first, second = (project.implement(findings, verify=CHECK, jobs=2) for _ in range(2))
    expected = {"good": "executed", "untested": "untested", "data": "untested"}
    assert (evidence(first), evidence(second), second.verify_runs) == (expected, expected, 0)
    assert first.warnings == []


def test_a_secret_in_a_failing_tests_name_or_message_is_kept_nowhere(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("SERVICE_TOKEN", secret := "q7Zx81LmPw03")
    test = """\
import os, pytest, calc

@pytest.mark.parametrize('token', [os.environ['SERVICE_TOKEN']])
def test_add(token):
    assert calc.add(1, 2) == 3, 'x ' * 1988 + token
"""
    project.commit(FILES | {"test_calc.py": test})
    monkeypatch.setattr("wfm.findings.blame._CONFIRMATIONS_IN_ALL", 1)
    report = project.implement([edit("bug", "calc.py", "return a + b", "return 0")], verify=PYTEST)
    assert by_id(report, "bug").failing_tests[0].startswith("test_calc.py::test_add[[masked]]")
    stored = [file for root in ("home", "project") for file in (tmp_path / root).rglob("*")]
    assert [f for f in stored if f.is_file() and secret[:7].encode() in f.read_bytes()] == []
    assert secret[:7] not in report.model_dump_json()


@pytest.mark.parametrize("verify", ["python -m pytest", "python test_a.py"])
def test_a_body_on_the_line_of_its_header_is_executed_only_if_it_ran(project, verify):
    source = "def called(): return 1\ndef idle(): return 2\ndef pick(x):\n"
    source += "    if x: y = 3\n    else: y = 4\n    if not x: return 5\n    return y\n"
    test = "import a\ndef test_a(): assert a.called() and a.pick(1)\n"
    project.commit({"a.py": source, "test_a.py": f"{test}if __name__ == '__main__': test_a()\n"})
    findings = [
        {
            "file": "a.py",
            "title": str(n),
            "current_code": f"{old} {n}",
            "suggested_fix": f"{old} {n}0",
        }
        for n, old in enumerate(("return", "return", "y =", "y =", "return"), start=1)
    ]
    report = project.implement(findings, verify=verify)
    assert [f.title for f in report.findings if f.evidence == "executed"] == ["1", "3"]
