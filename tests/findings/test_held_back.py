"""What becomes of a held-back fix: in the record, a revert, a pull request and a session."""

import json

import pytest
from forges.fake_gitlab import FakeGitLab

import wfm
from wfm.findings.summary import why_untested
from wfm.git.repo import Repo
from wfm.learning import history
from wfm.mcp.calls import report_document
from wfm.paths import CONFIG_PATH

from helpers.half_tested import EXECUTED, FILES, PYTEST, UNTESTED, edit
from helpers.projects import by_id, columns, sarif, sarif_result

BOTH = [EXECUTED, UNTESTED]
SECOND = "wfm/fixes-untested"


@pytest.fixture
def hosted(tmp_path, monkeypatch, sealed_environment):
    with FakeGitLab(tmp_path, monkeypatch) as fake:
        fake.project.commit(FILES)
        fake.push()
        yield fake


def propose(project, findings=BOTH, **options):
    return project.implement(findings, verify=PYTEST, pr=True, **options)


def on_forge(hosted):
    return (
        hosted.clone().git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes").split()
    )


def test_it_is_recorded_as_passing_and_can_be_reverted_before_and_after_its_merge(project):
    project.commit(FILES | {CONFIG_PATH: "{}"})
    report = project.implement(BOTH, verify=PYTEST, branch="wfm/a")
    told = report_document(report)
    assert [finding["id"] for finding in told["findings"]] == ["sub", "add"]
    assert told["evidence_counts"] == {"untested": 1, "executed": 1}
    folder = f"specs/meta/sessions/implement/{report.run}"
    outcomes = json.loads(project.show("wfm/a", f"{folder}/implementation_outcomes.json"))
    assert [(o["evidence"], o["held_back"]) for o in outcomes["outcomes"]] == [
        ("executed", False),
        ("untested", True),
    ]
    page = project.show("wfm/a", f"{folder}/status.md").decode()
    assert "- Landed: 1 fix (1 executed)\n- Held back: 1 fix (1 untested)\n" in page
    assert "- sub calc.py:6: Rewrite sub (no test runs line 6)" in page
    [tally] = history.load(Repo.discover(project.root)).implementations[0].tallies
    assert (tally.tried, tally.held_back, tally.failed, tally.skipped) == (2, 1, 0, 0)
    dashboard = wfm.write_dashboard(cwd=project.root).path
    assert 'id="findings-held_back"' in (project.root / dashboard).read_text()

    project.git("merge", "-q", "wfm/a")
    early = wfm.revert("sub", dry_run=True, cwd=project.root)
    assert early.base == project.git("rev-parse", "wfm/a-untested")
    project.git("merge", "--squash", "wfm/a-untested")
    head = project.commit()
    undone = wfm.revert("sub", cwd=project.root)
    assert (undone.base, undone.outcome) == (head, "blind")
    assert project.show(undone.branch, "calc.py") == project.show("wfm/a", "calc.py")


def test_an_untested_line_that_another_fix_has_moved_is_said_to_be_of_the_fixed_file(project):
    project.commit(FILES)
    longer = sarif_result("calc.py", columns(2, 12, 17), "(\n        b + a\n    )", "add")
    moved = sarif_result("calc.py", columns(6, 12, 17), "-(b - a)", "sub")
    report = project.implement(sarif(longer, moved), verify=PYTEST, found_at="HEAD")
    (held,) = (finding for finding in report.findings if finding.held_back)
    assert (held.line_start, why_untested(held)) == (6, "no test runs line 8 of the fixed file")


def test_a_revert_leaves_an_import_that_a_merged_held_back_fix_shares(project):
    project.commit(FILES)
    results = []
    for line, name in ((2, "add"), (6, "sub")):
        result = sarif_result("calc.py", columns(line, 12, 17), f"operator.{name}(a, b)", name)
        result["fixes"][0]["artifactChanges"][0]["replacements"].append(
            {"deletedRegion": columns(1, 1, 1), "insertedContent": {"text": "import operator\n"}}
        )
        results.append(result)
    report = project.implement(sarif(*results), verify=PYTEST, found_at="HEAD")
    project.git("merge", "-q", report.untested_branch)
    undone = wfm.revert(report.having("resolved")[0].id, no_verify=True, cwd=project.root)
    expected = "import operator\n" + FILES["calc.py"].replace("a - b", "operator.sub(a, b)")
    assert project.show(undone.branch, "calc.py").decode() == expected


def test_a_pull_request_pushes_links_keeps_and_at_last_deletes_the_second_branch(hosted):
    first = propose(hosted.project)
    body = hosted.pulls[1].body
    assert "1 fix (1 executed) landed on" in body
    assert f"({hosted.page}/-/compare/wfm/fixes...{SECOND})" in body
    assert "no test runs line 6" in body
    assert b"-(b - a)" in hosted.clone().show(f"origin/{SECOND}", "calc.py")

    again = propose(hosted.clone())
    assert again.pull_request.action == "unchanged"
    assert (again.commits, again.untested_commits) == (first.commits, first.untested_commits)

    assert propose(hosted.project, [EXECUTED]).untested_branch is None
    assert SECOND not in [*on_forge(hosted), *hosted.project.branches()]


@pytest.mark.parametrize("how", [("-m", "Add a test"), ("--amend", "--no-edit")])
def test_somebodys_work_on_the_second_branch_is_left_alone(hosted, how):
    propose(hosted.project)
    theirs = hosted.clone("--branch", SECOND).write({"test_sub.py": "\n"})
    theirs.git("add", "-A")
    theirs.git("commit", *how)
    hosted.forge.delete_branch(SECOND)
    hosted.push(SECOND, theirs)
    assert propose(hosted.clone()).untested_branch == f"{SECOND}-2"
    assert hosted.forge.remote.tip(SECOND) == theirs.git("rev-parse", "HEAD")


def test_closing_declines_it_and_merging_does_not(hosted):
    hosted.close(propose(hosted.project).pull_request.number)
    assert "was closed" in by_id(propose(hosted.project), "sub").reason
    number = propose(hosted.project, ids=["add", "sub"]).pull_request.number
    hosted.pulls[number].state = "merged"
    assert by_id(propose(hosted.project), "sub").evidence == "untested"


def test_a_revert_on_the_second_branch_is_remembered(hosted):
    propose(hosted.project)
    theirs = hosted.clone("--branch", SECOND)
    theirs.git("revert", "--no-edit", "HEAD")
    hosted.push(SECOND, theirs)
    for _ in range(2):
        assert "reverted" in by_id(propose(hosted.clone()), "sub").reason


def test_when_all_are_held_back_they_are_pushed_without_a_pull_request(hosted):
    findings = [EXECUTED | {"blocked_by": ["sub"]}, UNTESTED]
    for project in (hosted.project, hosted.project, hosted.clone()):
        report = propose(project, findings)
        assert (report.branch, report.untested_branch, report.exit_code) == (None, SECOND, 1)
    assert not hosted.pulls
    assert f"/-/compare/main...{SECOND}" in report.warnings[-1]
    tip = hosted.clone().git("rev-parse", f"origin/{SECOND}")
    assert tip == report.untested_commits[-1].id


def test_a_session_names_the_second_branch_and_rebuilds_it(project):
    project.commit(FILES)
    findings = [*BOTH, edit("neg", 11, "return -a", None)]
    plan = project.implement(findings, verify=PYTEST, agent="self", branch="fixes").run
    wfm.start("fix_findings", "Fix them", inputs={"plan": plan}, cwd=project.root)
    answer = {"edits": [{"file": "calc.py", "old": "return -a", "new": "return 0 - a"}]}
    results = wfm.submit(json.dumps(answer), cwd=project.root).results
    assert (results["untested_branch"], results["held_back"]) == ("fixes-untested", ["sub"])
    assert (results["evidence"], "not_fixed" in results) == ("2 fixes (2 executed)", False)
    assert project.branches() == ["fixes", "fixes-untested", "main"]
    assert b"0 - a" in project.show("fixes-untested", "calc.py")


def test_no_record_or_pull_request_has_a_tests_secret_parameter(hosted):
    secret, setting = "hunter2hunter2", "billing-eu"
    test = (
        "import os, pathlib, pytest, calc\n"
        "VALUES = [row.split('=')[1] for row in pathlib.Path('.env').read_text().split()]\n"
        "@pytest.mark.parametrize('value', VALUES)\n"
        "def test_login(value):\n    assert calc.neg(1) == -1, VALUES\n"
        "def test_known():\n    assert False\n"
    )
    project = hosted.project
    project.commit({"test_auth.py": test, ".gitignore": ".env\n", CONFIG_PATH: "{}"})
    hosted.push()
    project.write({".env": f"PASSWORD={secret}\nREGION={setting}\n"})
    findings = [EXECUTED, edit("neg", 11, "return -a", "return 1 * a")]
    report = propose(project, findings, copy=".env", allow_failing=True)
    assert setting in by_id(report, "neg").reason
    published = project.git("log", "-p", "main..wfm/fixes") + hosted.pulls[1].body
    assert "test_login" in published
    assert [value for value in (secret, setting) if value in published.replace("\\", "")] == []
