"""SHA-256 objects and reftable refs, which git 3.0 plans as its defaults, under a current git."""

import json
import os
import subprocess
import time

import pytest

import wfm
from wfm.git import bundles
from wfm.git.environment import clean_environment
from wfm.git.merge import merge_commits
from wfm.git.repo import Repo
from wfm.git.worktree import Worktree, temporary_clone

from helpers.projects import TOOLS, VERIFY, Project, change, require, tick
from helpers.runs import QUICK, RunDriver, configure, define

FLOW = 'phases: [{id: edit, gates: [passes: "{{ commands.test }}"]}]'
FORMATS = [("sha256", "files"), ("sha1", "reftable"), ("sha256", "reftable")]


@pytest.fixture(autouse=True)
def current_git(sealed_environment, monkeypatch):
    require(str(TOOLS / "git/bin/git"))
    monkeypatch.setenv("PATH", f"{TOOLS}/git/bin:{os.environ['PATH']}")


@pytest.fixture(params=FORMATS, ids="-".join)
def project(current_git, request, tmp_path):
    """The user's defaults are the other formats, so wfm's own repositories must not follow them."""
    objects, refs = request.param
    (root := tmp_path / "project").mkdir()
    project = Project(root)
    project.git("init", "-q", f"--object-format={objects}", f"--ref-format={refs}")
    other = {"sha1": "sha256", "sha256": "sha1"}[objects]
    project.git("config", "--global", "init.defaultObjectFormat", other)
    project.git("config", "--global", "init.defaultRefFormat", "reftable")
    return project


def answer(project, *arguments):
    done = project.wfm(*arguments, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_fixes_land_and_one_is_reverted(project):
    project.with_values().git("tag", "v1")
    report = project.implement(
        [change(0), change(1, "BAD"), change(3)], verify=f"git describe --tags && {VERIFY}"
    )
    assert [finding.status for finding in report.findings] == ["resolved", "failed", "resolved"]
    project.git("merge", "--ff-only", report.branch)
    undone = answer(project, "revert", "F0", "--verify", VERIFY, "--yes")
    assert undone["verified"]
    assert project.show(undone["branch"], "src/m0.py") == b'v0 = 0\nv1 = 1\nv2 = 2\nv3 = "ok"\n'
    project.git("fsck", "--strict")


def test_a_finding_from_an_older_commit_follows_its_line_and_its_file(project):
    project.with_values().commit({"src/m0.py": "new = 9\nv0 = 0\nv1 = 1\nv2 = 2\nv3 = 3\n"})
    project.git("mv", "src/m0.py", "src/moved.py")
    project.commit()
    report = project.implement([change(1)])
    assert b'v0 = 0\nv1 = "ok"\nv2' in project.show(report.branch, "src/moved.py")


def test_a_workflow_run_refuses_failing_work_and_then_completes(project):
    driver = RunDriver(define(configure(project.write({"src/a": "a"}), test=QUICK), FLOW))
    assert driver.do("edit", {"src/a": "BAD"}).refusals
    assert driver.do("edit", {"src/a": "good"}).status == "completed"
    assert driver.file("execution_metrics.json")["files_modified"] == ["src/a"]


def test_a_headless_run_publishes_its_branch(project, tmp_path):
    define(configure(project.write({"src/a": "a"}), test=QUICK), FLOW)
    (tmp_path / "agent").write_text("cat > /dev/null; echo good > src/a; git commit -qam Mine\n")
    now = wfm.run("Do it", workflow="flow", agent=f"cmd:sh {tmp_path}/agent", cwd=project.root)
    assert now.status == "completed"
    assert project.show(now.branch, "src/a") == b"good\n"
    assert (project.root / "src/a").read_text() == "a"
    project.git("fsck", "--strict")


def test_hooks_add_trailers_and_memory_is_saved(project):
    project.commit({"app.py": "one = 1\n"})
    answer(project, "init")
    answer(project, "hooks", "install")
    project.commit()
    driver = RunDriver(define(configure(project, test="true"), FLOW))
    project.write({"app.py": "one = 2\n"}).git("commit", "-m", "Change it", "app.py")
    assert project.git("log", "-1", "--format=%(trailers:key=Wfm-Run,valueonly)") == driver.id
    assert driver.do("edit").status == "completed"
    answer(project, "save")
    assert project.git("status", "--porcelain") == ""
    assert answer(project, "check")["violations"] == []


def test_the_briefing_notices_a_switch_that_changes_no_file(project):
    project.commit({"app.py": ""})
    answer(project, "init")
    project.commit()
    project.git("branch", "other-work")
    tick()
    assert "other-work" not in wfm.session_start(cwd=project.root).context
    project.git("symbolic-ref", "HEAD", "refs/heads/other-work")
    assert "other-work" in wfm.session_start(cwd=project.root).context


def test_status_notices_a_run_that_waits_on_its_own_branch(project):
    define(configure(project, test="true"), "phases: [{id: edit, gates: [approval: true]}]")
    now = wfm.run("Do it", workflow="flow", agent="cmd:echo Done", cwd=project.root)
    project.git("branch", "-m", now.branch, "aside")
    tick()
    before = Repo.discover(project.root).ref_state()
    project.wfm("status", "--json")
    project.git("branch", "-m", "aside", now.branch)
    assert Repo.discover(project.root).ref_state() != before
    assert json.loads(project.wfm("status", "--json").stdout)["run"] == now.run


def test_a_new_linked_work_tree_is_younger_than_its_repository(project, tmp_path):
    project.with_values()
    between = time.time_ns()
    tick()
    project.git("worktree", "add", "--detach", str(tmp_path / "linked"))
    assert Repo.discover(tmp_path / "linked").created_at_ns > between


def test_commits_merge_or_name_their_conflicts(project):
    base = project.commit({"a": "a\n", "b": "b\n"})
    ours = project.commit({"a": "ours\n"})
    project.git("switch", "--detach", base)
    clean, conflicting = project.commit({"b": "theirs\n"}), project.commit({"a": "theirs\n"})
    tree, _ = merge_commits(Repo.discover(project.root), ours, clean)
    assert (project.show(tree, "a"), project.show(tree, "b")) == (b"ours\n", b"theirs\n")
    assert merge_commits(Repo.discover(project.root), ours, conflicting) == (None, ["a"])


def test_clones_and_bundles_have_the_format_of_their_source(project, tmp_path):
    base, repo = project.commit({"a": "a\n"}), Repo.discover(project.root)
    with temporary_clone(repo, "main", base) as clone:
        (clone.root / "a").write_text("b\n")
        assert project.show(clone.commit("Edit"), "a") == b"b\n"
    worktree = Worktree(repo, base, tmp_path / "scratch")
    worktree.create()
    commit = bundles.pack(worktree, worktree.tree, tmp_path / "bundle")
    assert bundles.create_repo(tmp_path / "far", tmp_path / "bundle").head == commit


def test_no_variable_that_ties_git_to_a_repository_is_passed_on(monkeypatch):
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    for name in names:
        monkeypatch.setenv(name, "set")
    assert clean_environment().keys() & names == {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
