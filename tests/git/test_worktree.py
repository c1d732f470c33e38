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
