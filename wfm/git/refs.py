"""Reads refs, branches and the list of work trees. git may store refs as files or as reftables."""

from pathlib import Path
from typing import NamedTuple

from wfm.git.command import ask_git, git
from wfm.git.objects import commit_id


class Ref(NamedTuple):
    id: str
    name: str
    target: str
    """The ref that a symbolic ref points at. It is empty for any other."""

    @property
    def is_local(self) -> bool:
        return self.name.startswith("refs/heads/")

    @property
    def branch(self) -> str:
        """The branch's name, without that of its remote."""
        return self.name.split("/", 2 if self.is_local else 3)[-1]


def list_refs(root: Path, *prefixes: str) -> list[Ref]:
    listing = git(root, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", *prefixes)
    return [Ref(*line.split(" ")) for line in listing.split("\n") if line]


def branches(root: Path) -> list[Ref]:
    """The local branches, then the remote-tracking ones."""
    return list_refs(root, "refs/heads", "refs/remotes")


def unmerged_branches(root: Path) -> set[str]:
    """The local branches with commits that HEAD lacks."""
    return {ref.branch for ref in list_refs(root, "--no-merged=HEAD", "refs/heads")}


def short_names(root: Path) -> list[str]:
    """Each ref's name as a person would type it."""
    return git(root, "for-each-ref", "--format=%(refname:short)").split()


def tip(root: Path, branch: str) -> str | None:
    return commit_id(root, f"refs/heads/{branch}")


def head_ref(root: Path) -> str | None:
    """The full name of the branch that is checked out, or `None` if HEAD is detached."""
    return ask_git(root, "symbolic-ref", "-q", "HEAD")


def checked_out_at(root: Path, branch: str) -> str:
    """The work tree that has `branch` checked out, or the empty string."""
    return git(root, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")


def work_trees(root: Path) -> list[Path]:
    """The main work tree, then the linked ones. There are none outside a repository."""
    rows = (ask_git(root, "worktree", "list", "--porcelain") or "").split("\n")
    return [Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree ")]
