"""Rewrites a branch so that some of its commits become one, and what they held between is gone."""

from collections.abc import Callable
from pathlib import Path

from wfm.git import commits, history
from wfm.git.command import git, join_paths, scratch_index, split_paths

_AUTHOR = {"GIT_AUTHOR_NAME": "%an", "GIT_AUTHOR_EMAIL": "%ae", "GIT_AUTHOR_DATE": "%aI"}


def squash(
    root: Path, base: str, tip: str, is_squashed: Callable[[history.Logged], bool], message: str
) -> str:
    """A commit with the tree of `tip`, on top of the other commits since `base`. No ref moves."""
    moved: dict[str, str] = {}
    for commit in history.log(root, tip, without=[base]):
        old = git(root, "rev-parse", f"{commit.id}^@").split()
        parents = list(dict.fromkeys(moved.get(id, id) for id in old))
        if old and is_squashed(commit):
            moved[commit.id] = parents[0]
        elif parents != old:
            moved[commit.id] = _replay(root, commit, parents, tip)
    if moved.keys() <= {tip}:
        return tip
    return commits.commit_tree(root, f"{tip}^{{tree}}", [moved[tip]], message)


def _replay(root: Path, commit: history.Logged, parents: list[str], tip: str) -> str:
    """A file that a squashed commit had changed too is taken from `tip`, lest that change stay."""
    own = _changed(root, f"{commit.id}^", commit.id)
    shared = own & _changed(root, f"{commit.id}^", parents[0])
    with scratch_index(root, parents[0]) as env:
        for source, paths in ((commit.id, own - shared), (tip, shared)):
            if paths:
                taking = ("reset", "-q", source, "--pathspec-from-file=-", "--pathspec-file-nul")
                git(root, *taking, stdin=join_paths(paths), env=env)
        tree = git(root, "write-tree", env=env)
    author = git(root, "log", "-1", f"--format={'%n'.join(_AUTHOR.values())}", commit.id, "--")
    env = dict(zip(_AUTHOR, author.split("\n"), strict=True))
    return commits.commit_tree(root, tree, parents, commit.message, env)


def _changed(root: Path, old: str, new: str) -> set[str]:
    listing = ("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", old, new)
    return set(split_paths(git(root, *listing)))
