import re

import pytest

from helpers.projects import VERIFY, change

RULES = ["UP006", "clippy::needless_return", "Documentation"]


@pytest.fixture
def thirty(project):
    project.with_values(30, files=2)
    return [change(n, files=2, category=RULES[n % 3]) for n in range(30)]


def trailers(project, commit):
    return project.git(
        "show", "-s", "--format=%(trailers:key=Wfm-Finding,valueonly)", commit
    ).split()


def test_three_rules_make_three_commits_that_list_their_findings(project, thirty):
    commits = project.implement(thirty).commits
    assert {commit.subject for commit in commits} == {
        "refactor: change v0, and more (UP006)",
        "refactor: remove needless return",
        "docs: change v2, and 9 more",
    }
    for commit in commits:
        changed = re.findall(r"^\+v(\d+)", project.git("show", commit.id), re.MULTILINE)
        assert trailers(project, commit.id) == commit.findings == [f"F{n}" for n in changed]


@pytest.mark.parametrize(("group", "commits"), [("file", 2), ("single", 1), ("finding", 30)])
def test_other_groupings(project, thirty, group, commits):
    report = project.implement(thirty, group=group, branch="fixes")
    assert [c.id for c in report.commits] == project.git(
        "rev-list", "--reverse", "main..fixes"
    ).split()
    assert len(report.commits) == commits
    assert len(project.git("grep", "ok", "fixes").splitlines()) == 30


def test_a_blockers_commit_comes_first(project):
    findings = [
        change(0, category="a"),
        change(1, category="b"),
        change(2, category="a", blocked_by=["F1"]),
    ]
    assert [c.findings for c in project.with_values().implement(findings).commits] == [
        ["F1"],
        ["F0", "F2"],
    ]


def test_verify_commits_merges_a_commit_that_is_red_alone(project):
    needs_both = f"{VERIFY} && test $(grep -c pair src/m0.py) -ne 1"
    findings = [change(0), change(1, "pair"), change(2, "pair")]
    report = project.with_values().implement(
        findings, verify=needs_both, group="finding", verify_commits=True
    )
    assert [commit.findings for commit in report.commits] == [["F0"], ["F1", "F2"]]


def test_a_reports_words_cannot_forge_a_trailer(project):
    forged = "x\n\nSigned-off-by: Nobody <n@example.invalid>\x1b[2J"
    report = project.with_values().implement([change(0, id=forged, title=forged, category=forged)])
    keys = project.git("show", "-s", "--format=%(trailers:keyonly)", report.branch).split()
    assert keys == ["Wfm-Finding", "Wfm-Run"]
    assert "\x1b" not in project.git("show", report.branch)


def test_a_rule_has_one_commit_across_passes_after_the_fixes_that_it_needs(project):
    code = "import os\nfrom typing import List\n\n\ndef f(x: List[int]): ...\n"
    project.commit({"m.py": code})
    scan = "ruff check --isolated --target-version py311 --select F401,UP006 --output-format json"
    report = project.apply(scan=scan)
    assert [commit.subject for commit in report.commits] == [
        "refactor: use `list` instead of `List` for type annotation (UP006)",
        "refactor: remove unused imports (F401)",
    ]
    assert "import os\nfrom typing" in project.git("show", f"{report.commits[0].id}:m.py")


def test_a_change_of_behaviour_is_apart_from_the_tidying_in_its_category(project):
    titles = ["Unused variable", "Crash on empty input", "Rename v2"]
    findings = [change(n, category="quality", title=title) for n, title in enumerate(titles)]
    commits = project.with_values().implement(findings).commits
    assert {commit.subject: commit.findings for commit in commits} == {
        "refactor: remove unused variable; rename v2": ["F0", "F2"],
        "fix: crash on empty input": ["F1"],
    }
