"""What git commands in a scratch tree can see of the user's repository, and cannot change."""

from pathlib import Path

import pytest

from helpers.projects import VERIFY, change, require, statuses

STASHING = "git stash -q --keep-index; {}; status=$?; git stash pop -q; exit $status"
MEDDLING = (
    "git stash clear; git branch -D topic; git tag -f v1; git checkout -qB main2;"
    "git config user.name Local; git config --global user.email global@example.invalid;"
    "git remote add extra /nowhere; git reflog expire --expire=now --all; git gc -q --prune=now"
)


@pytest.fixture
def busy(project):
    """With a branch, a tag and a stash."""
    project.with_values().git("branch", "topic")
    project.git("tag", "v1")
    project.write({"src/m0.py": "a day's work\n"}).git("stash", "-q")
    return project


def state(project):
    refs = [line for line in project.git("for-each-ref").splitlines() if "/fixes" not in line]
    settings = (Path.home() / ".gitconfig").read_bytes()
    return refs, project.git("stash", "list", "-p"), settings, project.snapshot()


@pytest.mark.parametrize("script", [STASHING, f"({MEDDLING}) >&2; {{}}"], ids=["stash", "more"])
@pytest.mark.parametrize("place", ["verify", "setup", "scan", "hook"])
def test_a_command_cannot_reach_the_stash_the_refs_or_the_configuration(busy, place, script):
    options = {place: script.format(VERIFY if place == "verify" else "true")}
    if place == "hook":
        busy.hook("pre-commit", options.pop("hook"))
    before = state(busy)
    report = busy.implement([change(0), change(1, "BAD")], branch="fixes", **options)
    assert (statuses(report), report.exit_code) == ({"F0": "resolved", "F1": "failed"}, 0)
    assert state(busy) == before
    assert busy.git("log", "-1", "--format=%an %ae", "fixes") == "Test test@example.invalid"
    assert busy.run("git", "fsck", "--full").returncode == 0


def test_a_command_sees_the_refs_and_the_configuration(busy):
    busy.git("update-ref", "refs/remotes/origin/main", "HEAD")
    busy.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    busy.git("config", 'odd.sub "sec.tion.key', 'a "b"\\\n#c ')
    seen = busy.root.parent / "seen"
    asked = (
        "git describe --tags --abbrev=0; git symbolic-ref refs/remotes/origin/HEAD;"
        "git config --global user.name; git config 'odd.sub \"sec.tion.key'; git stash list"
    )
    busy.implement([change(0)], setup=f"({asked}) > {seen}")
    assert seen.read_text() == 'v1\nrefs/remotes/origin/main\nTest\na "b"\\\n#c \n'


def test_commits_have_the_identity_that_a_conditional_include_gives(project):
    (work := Path.home() / "work").write_text("[user]\nemail = work@example.invalid\n")
    project.with_values().git("config", "--global", f"includeIf.gitdir:{project.root}/.path", work)
    report = project.implement([change(0)])
    assert project.git("log", "-1", "--format=%ae", report.branch) == "work@example.invalid"


def test_a_test_suite_can_still_give_git_a_home_of_its_own(project, tmp_path):
    (tmp_path / ".gitconfig").write_text("[suite]\nsealed = yes\n")
    sealed = f"HOME={tmp_path} git config --global suite.sealed"
    assert project.with_values().implement([change(0)], verify=f"{sealed} && {VERIFY}").verified


def test_a_hook_reaches_another_through_the_common_directory(project):
    project.with_values().hook("pre-commit", '"$(git rev-parse --git-common-dir)/hooks/team"')
    project.hook("team", "! git diff --cached | grep -q forbidden")
    report = project.implement([change(0), change(1, "forbidden")])
    assert statuses(report) == {"F0": "resolved", "F1": "failed"}


def test_a_fix_to_a_large_file_reaches_the_users_store(project):
    require("git-lfs")
    project.git("lfs", "install", "--local")
    project.write({".gitattributes": "src/*.py filter=lfs -text\n"}).with_values()
    report = project.implement([change(0)])
    assert report.verified
    project.git("checkout", "-q", report.branch)
    assert (project.root / "src/m0.py").read_text().startswith('v0 = "ok"')
