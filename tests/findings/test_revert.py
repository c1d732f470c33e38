import json

import pytest

import wfm

from helpers.projects import VERIFY, Project, change


def revert(project, finding, **options):
    return wfm.revert(finding, cwd=project.root, **options)


def test_a_fix_comes_out_of_a_grouped_commit_on_the_runs_branch(project):
    landed = project.with_values(3).implement([change(n) for n in range(3)])
    before = project.snapshot()
    report = revert(project, "F1")
    assert (report.branch, report.verified, report.exit_code) == (landed.branch, True, 0)
    assert project.show(landed.branch, "src/m0.py") == b'v0 = "ok"\nv1 = 1\nv2 = "ok"\n'
    assert project.snapshot() == before
    with pytest.raises(wfm.WfmError, match="is gone or has been changed"):
        revert(project, "F1")


def test_a_fix_comes_out_of_a_squash_in_another_clone_after_more_work(project, tmp_path):
    project.with_values(20).commit({"specs/meta/wfm.yaml": f"commands: {{test: {VERIFY}}}"})
    project.git("merge", "--squash", project.implement([change(n) for n in range(3)]).branch)
    project.commit()
    project.git("mv", "src/m0.py", "src/moved.py")
    project.commit({"src/moved.py": "# later\n" + (project.root / "src/moved.py").read_text()})
    project.git("clone", "--no-local", "--single-branch", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    report = revert(clone, "F1")
    assert report.verified
    assert clone.show(report.branch, "src/moved.py").startswith(
        b'# later\nv0 = "ok"\nv1 = 1\nv2 = "ok"\n'
    )
    assert clone.git("rev-parse", f"{report.branch}^") == clone.git("rev-parse", "HEAD")


def test_a_checked_out_branch_is_not_moved(project):
    landed = project.with_values().implement([change(0)])
    project.git("checkout", "-q", landed.branch)
    assert revert(project, "F0").branch.startswith("wfm/revert-")
    assert project.git("status", "--porcelain") == ""


def test_a_revert_that_fails_the_checks_is_not_published(project):
    verify = f"{VERIFY} && ! (grep -q user src/m0.py && ! grep -q provider src/m0.py)"
    landed = project.with_values().implement(
        [change(0, "provider"), change(1, "user")], verify=verify
    )
    report = revert(project, "F0")
    assert (report.exit_code, report.branch) == (1, None)
    assert project.git("rev-parse", landed.branch) == landed.commits[-1].id


def test_reverting_may_fix_a_failing_base(project):
    project.with_values().apply([change(0, "BAD"), change(1)])
    assert revert(project, "F0", verify=VERIFY).verified


def test_an_import_that_two_fixes_share_goes_with_the_last_of_them(project):
    block = "try:\n    open('no file {}')\nexcept OSError:\n    pass\n"
    source = block.format(1) + block.format(2)
    project.commit({"app.py": source})
    landed = project.implement(
        scan="ruff check --isolated --select SIM105 --output-format json", verify="python app.py"
    )
    first, second = (finding.id for finding in landed.findings)
    assert revert(project, first).verified
    assert project.show(landed.branch, "app.py").count(b"contextlib") == 2
    assert revert(project, second).verified
    assert project.show(landed.branch, "app.py") == source.encode()


def test_created_and_deleted_files_and_bytes_that_are_not_utf8(project):
    project.commit({"old.txt": b"caf\xe9\n"})
    patch = "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-caf\xe9\n"
    patch += "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+hi\n"
    landed = project.apply(patch.encode("latin-1"))
    for finding in landed.having("resolved"):
        revert(project, finding.id, no_verify=True)
    assert project.git("rev-list", "--count", f"main..{landed.branch}") == "3"
    assert project.git("diff", "main", landed.branch) == ""


@pytest.mark.parametrize(
    ("finding", "message"), [("F9", "no recorded run"), ("F1", "never landed: it is failed")]
)
def test_a_finding_that_never_landed_is_bad_input(project, finding, message):
    project.with_values().implement([change(0), change(1, "BAD")])
    with pytest.raises(wfm.InputError, match=message):
        revert(project, finding)


def test_a_committed_record_cannot_choose_the_commands(project, tmp_path):
    project.with_values().commit({"specs/meta/wfm.yaml": f"commands: {{test: {VERIFY}}}"})
    landed = project.implement([change(0)])
    project.git("merge", landed.branch)
    planted = {
        "format": 1,
        "verify": [f"touch {tmp_path}/ran"],
        "allow_failing": False,
        "setup": [],
        "copy_files": [],
    }
    project.commit(
        {f"specs/meta/sessions/implement/{landed.run}/.accepted.json": json.dumps(planted)}
    )
    project.git("clone", ".", str(tmp_path / "clone"))
    assert revert(Project(tmp_path / "clone"), "F0").verified
    assert not (tmp_path / "ran").exists()


def test_once_merged_and_reverted_the_old_branch_is_left_alone(project):
    landed = project.with_values().implement([change(0), change(1)])
    project.git("merge", "--squash", landed.branch)
    project.git("commit", "--no-edit")
    project.git("merge", revert(project, "F0").branch)
    with pytest.raises(wfm.WfmError, match="is gone or has been changed"):
        revert(project, "F0")


@pytest.mark.parametrize("squashed", [False, True])
def test_heads_files_tell_whether_a_squash_without_trailers_has_the_fix(project, squashed):
    landed = project.with_values(9).implement([change(0), change(1)])
    if squashed:
        project.git("merge", "--squash", landed.branch)
    project.commit({"src/m0.py": (project.root / "src/m0.py").read_text() + "later = 1\n"})
    assert (revert(project, "F0").branch == landed.branch) != squashed


def test_of_two_runs_with_one_id_the_newest_is_meant(project):
    project.git("merge", project.with_values().implement([change(0)]).branch)
    newer = project.implement([change(1, id="F0")])
    assert revert(project, "F0").run == newer.run


def test_the_checks_of_the_fixes_that_stay_must_hold(project):
    needs_first = change(1, verify_command="grep provider src/m0.py")
    project.with_values().implement([change(0, "provider"), needs_first])
    assert revert(project, "F0").outcome == "unverifiable"
    assert [revert(project, id).verified for id in ("F1", "F0")] == [True, True]
