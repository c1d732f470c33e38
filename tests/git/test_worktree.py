import os

import pytest

from wfm.git.repo import Repo
from wfm.git.worktree import Worktree

from helpers.projects import Project


@pytest.mark.parametrize("meddling", [("rm", "--cached", "b"), ("checkout", "--orphan", "other")])
def test_staging_the_same_again_undoes_what_a_command_did_to_git(project, tmp_path, meddling):
    base = project.commit({"a": "old", "b": "old"})
    repo = Repo.discover(project.root).require_commit()
    worktree = Worktree(repo, base, tmp_path / "scratch")
    worktree.create()
    assert worktree.stage({"a": b"new"}) == {"a"}
    scratch, tree = Project(worktree.path), worktree.tree
    scratch.git(*meddling)
    assert worktree.stage({"a": b"new"}) == set()
    assert scratch.git("write-tree") == scratch.git("rev-parse", "HEAD^{tree}") == tree


@pytest.mark.parametrize(
    ("command", "edits"),
    [
        ("true", {}),
        ("touch a b && mkdir empty && touch left", {}),
        ("printf NEW > a", {"a": b"NEW"}),
        ("printf new > b && git add b", {"b": b"new"}),
        ("printf new > b && git commit -qam Edit", {"b": b"new"}),
        ("rm b", {"b": None}),
        ("chmod +x b", {}),
    ],
)
def test_cleaning_up_finds_edits_and_removes_leftovers(project, tmp_path, command, edits):
    base = project.commit({"a": "old", "b": "old"})
    worktree = Worktree(Repo.discover(project.root), base, tmp_path / "scratch")
    worktree.create()
    worktree.stage({"a": b"new"})
    scratch = Project(worktree.path)
    scratch.run("sh", "-c", command, check=True)
    assert worktree.clean_up() == edits
    worktree.stage({})
    assert scratch.git("rev-parse", "HEAD") == base
    assert scratch.git("status", "--porcelain") == ""
    assert sorted(file.name for file in worktree.path.iterdir()) == [".git", "a", "b"]


def test_a_tree_does_not_depend_on_what_was_staged_before(project, tmp_path):
    base = project.commit({"crlf": b"1\r\n", "lf": "1\n", "folder/a": "1\n", "b": "1\n"})
    project.git("config", "core.autocrlf", "input")
    overlays = [
        {"crlf": b"2\n", "b": b"2\n", "new": b"1\n"},
        {"crlf": b"3\r\n", "b": b"2\n", "lf": b"2\r\n"},
        {"folder/a": None, "folder": b"1\n", "b": None, "b/c": b"1\n", "lf": b"2\r\n"},
        {"lf": b"2\r\n"},
        {"lf": b"2\r\n", ".gitattributes": b"lf -text\n"},
    ]
    repo = Repo.discover(project.root)
    (reused := Worktree(repo, base, tmp_path / "reused")).create()
    for number, overlay in enumerate(overlays):
        (fresh := Worktree(repo, base, tmp_path / f"fresh{number}")).create()
        fresh.stage(overlay)
        reused.stage(overlay)
        assert reused.tree == fresh.tree, overlay


def test_a_plain_commit_is_the_one_that_git_commit_makes(project, tmp_path):
    base = project.commit({"a": "old"})
    worktree = Worktree(Repo.discover(project.root), base, tmp_path / "scratch")
    worktree.create()
    worktree.stage({"a": b"new"})
    Project(worktree.path).git("config", "user.name", "Set by a check")
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "1700000000 +0100")
    env, message = {**os.environ, **dates}, "\nSubject é \n\n\n\n# Body\t\n\n"
    plain = worktree.commit_plainly(base, message, env=env)
    assert plain == worktree.commit(base, message, env=env, timeout=60)[0]
    assert plain.message == "Subject é\n\n# Body\n"


@pytest.mark.parametrize(
    ("command", "runs_programs"),
    [
        ("git config commit.gpgSign false", False),
        ("git config commit.gpgSign true", True),
        ("git config hook.lint.event pre-commit", True),
        ("mkdir -p .git/hooks && install /dev/null .git/hooks/post-commit", True),
        ("mkdir -p .git/hooks && install /dev/null .git/hooks/reference-transaction", True),
    ],
)
def test_any_hook_or_signing_rules_out_a_plain_commit(project, tmp_path, command, runs_programs):
    base = project.commit({"a": "old"})
    project.run("sh", "-c", command, check=True)
    worktree = Worktree(Repo.discover(project.root), base, tmp_path / "scratch")
    assert worktree.commit_runs_programs is runs_programs
