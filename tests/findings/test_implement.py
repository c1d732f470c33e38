import json
from pathlib import Path

import pytest

from wfm.runs.log import read_events

from helpers.projects import VERIFY, by_id, change, columns, sarif, sarif_result, statuses


def test_one_fix_breaks_alone_and_two_only_together(project):
    words = {5: "BAD", 11: "LEFT", 26: "RIGHT"}
    report = project.with_values(32, files=4).implement(
        [change(n, words.get(n, "ok"), files=4) for n in range(32)]
    )
    failed = {finding.id: finding for finding in report.having("failed")}
    assert failed.keys() in ({"F5", "F11"}, {"F5", "F26"})
    assert "BAD" in failed.pop("F5").output
    assert failed.popitem()[1].output == "LEFT meets RIGHT"
    assert len(report.having("resolved")) == 30
    assert (report.verified, report.exit_code) == (True, 0)
    project.git("checkout", "-q", report.branch)
    assert project.run(*VERIFY.split()).returncode == 0
    assert len(project.git("grep", "-E", "ok|LEFT|RIGHT", "src").splitlines()) == 30


def test_the_users_index_files_and_stash_are_as_before(project):
    project.with_values(3, files=3).write({"src/m0.py": "stashed\n"}).git("stash")
    project.write({"src/m1.py": "v1 = 1\nstaged\n"}).git("add", "src/m1.py")
    before = project.write({"src/m2.py": "BAD\nv2 = 2\n", "untracked.txt": "mine"}).snapshot()
    report = project.implement([change(n, files=3) for n in range(3)])
    assert report.verified
    assert project.snapshot() == before
    assert project.git("diff", "--shortstat", "main", report.branch).endswith(
        "3 insertions(+), 3 deletions(-)"
    )
    assert project.git("worktree", "list").count("\n") == 0
    assert "uncommitted changes" in report.warnings[0]


def test_only_the_targeted_bytes_change_and_the_mode_survives(project):
    (project.write({"run.py": b"# caf\xe9 \r\nx = 1\r\ny = 2"}).root / "run.py").chmod(0o755)
    project.commit()
    report = project.apply(
        [change(0, file_path="run.py", current_code="x = 1", suggested_fix="x = 3")]
    )
    assert project.show(report.branch, "run.py") == b"# caf\xe9 \r\nx = 3\r\ny = 2"
    assert project.git("ls-tree", report.branch).startswith("100755")


def test_a_dry_run_gives_a_patch_that_git_takes_and_writes_nothing(project, tmp_path):
    project.commit({"a b.txt": b"one two\r\nthr\xe9e"})
    regions = {"first": columns(1, 1, 6), "rival": columns(1, 5, 8), "last": columns(2, 1, 2)}
    path = project.report(
        sarif(*(sarif_result("a b.txt", r, "X", rule) for rule, r in regions.items()))
    )
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    report = project.implement(path, dry_run=True, yes=False, verify="touch ran")
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    first, rival, _ = report.findings
    assert (rival.error_type, rival.reason) == ("conflict", f"overlaps {first.id}, which landed")
    project.run("git", "apply", input=report.patch.encode(errors="surrogateescape"), check=True)
    assert (project.root / "a b.txt").read_bytes() == b"Xwo\r\nXhr\xe9e"
    assert (report.exit_code, report.branch, report.verified) == (0, None, False)


@pytest.mark.parametrize(
    ("first", "expected"), [("ok", ["resolved", "skipped"]), ("BAD", ["failed", "resolved"])]
)
def test_an_overlapped_fix_is_tried_if_the_first_fails(project, first, expected):
    report = project.with_values().implement([change(0, first), change(0, "second", id="rival")])
    assert list(statuses(report).values()) == expected


def test_identical_edits_land_once(project):
    report = project.with_values().implement([change(0), change(0, id="same", category="Style")])
    assert statuses(report) == {"F0": "resolved", "same": "resolved"}
    assert project.show(report.branch, "src/m0.py").count(b"ok") == 1
    assert [commit.findings for commit in report.commits] == [["F0", "same"]]


def test_duplicates_merge_across_reports_and_clashing_ids_do_not(project):
    first = [change(0, severity="low"), change(1)]
    second = [change(0, id="other", title="Reworded", severity="high"), change(2, id="F1")]
    report = project.with_values().implement(first, second)
    assert statuses(report) == {"F0": "resolved", "F1": "resolved", "F1-2": "resolved"}
    assert (by_id(report, "F0").severity, by_id(report, "F0").duplicates) == ("HIGH", ["other"])


def test_no_findings_is_success_and_only_manual_ones_is_not(project):
    nothing = project.with_values().implement([])
    assert (nothing.exit_code, nothing.outcome, nothing.branch) == (0, "no_findings", None)
    manual = project.implement([change(0, suggested_fix="Rename it.")])
    assert (manual.exit_code, manual.branch) == (1, None)
    assert "fix them by hand" in manual.error.hint


def test_when_every_fix_fails_there_is_no_branch(project):
    report = project.with_values().implement([change(0, "BAD"), change(1, "BAD")])
    assert (report.exit_code, report.branch, report.verified) == (1, None, False)
    assert project.branches() == ["main"]


def test_a_critical_failure_comes_first_in_the_report_and_sets_the_exit_code(project):
    report = project.with_values().implement([change(0), change(1, "BAD", severity="CRITICAL")])
    assert [finding.id for finding in report.findings] == ["F1", "F0"]
    assert (report.exit_code, report.verified) == (1, True)


def test_without_wfms_settings_the_record_stays_outside_the_tree(project):
    report = project.with_values().implement([change(0), change(1, "BAD")])
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"
    [failure] = json.loads(Path(report.record, "implementation_failures.json").read_text())[
        "failures"
    ]
    assert (failure["finding_id"], failure["error_type"]) == ("F1", "verification_failed")
    assert '+v1 = "BAD"' in failure["attempted_change"]
    assert "src/m0.py:2:" in failure["error_detail"]
    assert len(failure["file_state_hash"]) == 64


def test_with_wfms_settings_the_record_is_the_last_commit(project, monkeypatch, tmp_path):
    monkeypatch.setenv("SERVICE_TOKEN", "very-private")
    settings = f"commands:\n  test: pwd; echo $SERVICE_TOKEN; {VERIFY}\n"
    project.with_values().commit({"specs/meta/wfm.yaml": settings})
    report = project.implement([change(0), change(1, "BAD", title="<b>[x](y)")], verify=())
    added = project.git("show", "--name-only", "--format=", report.branch).splitlines()
    assert {str(Path(path).parent) for path in added} == {
        f"specs/meta/sessions/implement/{report.run}"
    }
    files = {Path(path).name: project.show(report.branch, path) for path in added}
    assert len(files) == 4
    assert not any(b"very-private" in data or bytes(tmp_path) in data for data in files.values())
    assert rb"\<b\>\[x\](y)" in files["status.md"]
    outcomes = json.loads(files["implementation_outcomes.json"])["outcomes"]
    summary = [
        (o["succeeded"], o["caused_regression"], o["attempts"], o["lines_changed"])
        for o in outcomes
    ]
    assert summary == [(True, False, 1, 1), (False, True, 1, 0)]
    verified_tree = project.git("rev-parse", f"{report.branch}~^{{tree}}")
    checks = [event.data for event in read_events(files, "run") if event.kind == "checked"]
    assert verified_tree in {check["tree"] for check in checks if check["passed"]}
