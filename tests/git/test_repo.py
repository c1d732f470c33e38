"""Unusual repositories that wfm supports, and those that it refuses."""

import pytest

import wfm
from wfm import InputError
from wfm.git.repo import Repo

from helpers.projects import VERIFY, Project, change, columns, sarif, sarif_result


def test_a_directory_that_is_no_repository_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a git repository"):
        Project(tmp_path / "home").implement([])


def test_a_repository_without_a_commit_is_refused(project):
    with pytest.raises(InputError, match="no commit yet"):
        project.implement([])


def test_a_repository_that_libgit2_cannot_open_works(project):
    project.with_values()
    project.git("config", "core.repositoryformatversion", "1")
    project.git("config", "extensions.noop-v1", "true")
    assert project.implement([change(0)]).verified


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("main", "exists"),
        ("main/sub", "exists"),
        ("team", "exists"),
        ("a b", "valid"),
        ("-x", "valid"),
    ],
)
def test_a_branch_name_that_cannot_be_used_is_refused(project, name, cause):
    project.with_values().git("branch", "team/work")
    with pytest.raises(InputError, match=cause):
        project.implement([change(0)], branch=name)


def test_the_default_branch_name_avoids_a_branch_called_wfm(project):
    project.with_values().git("branch", "wfm")
    assert project.apply([change(0)]).branch.startswith("wfm-")


def test_a_missing_identity_is_noticed_before_any_check_runs(project):
    project.with_values().git("config", "user.name", "")
    with pytest.raises(InputError, match="who is committing"):
        project.implement([change(0)])


def test_a_branch_taken_during_the_run_is_not_overwritten(project):
    base = project.with_values().git("rev-parse", "HEAD")
    with pytest.raises(wfm.WfmError, match="could not publish"):
        project.implement(
            [change(0)], branch="race", setup=f"git -C {project.root} branch race {base}"
        )
    assert project.git("rev-parse", "race") == base


def test_a_sparse_checkout_loses_no_file(project):
    project.with_values().commit({"docs/guide.md": "Guide\n"})
    project.git("sparse-checkout", "set", "docs")
    report = project.implement([change(0)])
    assert report.verified
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"
    assert not (project.root / "src").exists()


def test_a_detached_linked_work_tree_is_a_base_like_any_other(project, tmp_path):
    project.with_values().git("worktree", "add", "--detach", str(tmp_path / "linked"))
    linked = Project(tmp_path / "linked")
    base = linked.commit({"extra.txt": "x"})
    report = linked.implement([change(0)])
    assert project.git("rev-parse", f"{report.branch}^") == base
    assert len(project.git("worktree", "list").splitlines()) == 2


def test_byte_offsets_into_a_crlf_checkout_are_committed_as_lf(project):
    project.commit({"a.py": "one\ntwo\nthree\n"})
    project.git("config", "core.autocrlf", "true")
    (project.root / "a.py").unlink()
    project.git("checkout", "a.py")
    report = project.apply(sarif(sarif_result("a.py", {"byteOffset": 10, "byteLength": 5}, "3")))
    assert project.show(report.branch, "a.py") == b"one\ntwo\n3\n"


def test_an_lf_checkout_under_autocrlf_keeps_its_offsets_too(project):
    project.commit({"a.py": "one\ntwo\nthree\n"})
    project.git("config", "core.autocrlf", "true")
    report = project.apply(sarif(sarif_result("a.py", {"byteOffset": 8, "byteLength": 5}, "3\n4")))
    assert project.show(report.branch, "a.py") == b"one\ntwo\n3\n4\n"


def test_clean_and_smudge_filters_apply(project):
    for direction in ("clean", "smudge"):
        project.git("config", f"filter.rot.{direction}", "tr a-z n-za-m")
    project.commit({".gitattributes": "*.py filter=rot\n", "a.py": "abc\n"})
    report = project.apply(sarif(sarif_result("a.py", columns(1, 1, 4), "zbc")), found_at="HEAD")
    assert project.show(report.branch, "a.py") == b"mop\n"


def test_variables_that_a_git_hook_passes_down_do_not_reach_the_scratch_tree(project, monkeypatch):
    before = project.with_values().snapshot()
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
    assert project.implement([change(0)], verify=f"git add -A && {VERIFY}").verified
    assert project.snapshot() == before


def test_making_the_scratch_tree_fires_no_checkout_hook(project, tmp_path):
    project.with_values().hook("post-checkout", f"touch {tmp_path}/fired")
    assert project.implement([change(0)]).verified
    assert not (tmp_path / "fired").exists()


def test_settings_that_a_sparse_checkout_hides_still_choose_the_checks(project):
    project.with_values().commit({"specs/meta/wfm.yaml": "commands: {test: sh check.sh}\n"})
    project.git("sparse-checkout", "set", "src")
    report = project.implement([change(0), change(1, "BAD")], verify=())
    assert [finding.status for finding in report.findings] == ["resolved", "failed"]


def test_the_branch_is_known_before_the_first_commit_and_when_a_tag_is_called_head(project):
    repo = Repo.discover(project.root)
    assert (repo.head, repo.branch) == (None, "main")
    commit = project.commit({"HEAD": "A file.\n"})
    project.git("update-ref", "refs/tags/HEAD", commit)
    repo = Repo.discover(project.root)
    assert (repo.head, repo.branch) == (commit, "main")
    project.git("update-ref", "-d", "refs/tags/HEAD")
    project.git("switch", "--detach")
    assert Repo.discover(project.root).branch is None


def test_a_missing_git_is_named(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.root))
    with pytest.raises(InputError, match="git is not on PATH"):
        Repo.discover(project.root)
