from wfm.git import bundles
from wfm.git.repo import Repo
from wfm.git.worktree import Worktree


def test_a_tree_and_a_change_to_it_travel_without_their_history(project, tmp_path):
    earlier = project.commit({"a.txt": "secret\n", "b.txt": "b\n"})
    base, repo = project.commit({"a.txt": "a\n"}), Repo.discover(project.root).require_commit()
    whole, more, overlay = tmp_path / "whole", tmp_path / "more", {"a.txt": b"A\n", "b.txt": None}
    worktree = Worktree(repo, base, tmp_path / "tree")
    worktree.create()
    since = bundles.pack(worktree, worktree.tree, whole)
    worktree.stage(overlay)
    bundles.pack(worktree, worktree.tree, more, since=since)
    guest = bundles.create_repo(tmp_path / "guest", whole)
    assert guest.tree_id(guest.commit_id("HEAD")) == repo.tree_id(base)
    assert guest.resolve(earlier) is None
    assert bundles.receive(guest.root, more.read_bytes()) == overlay
