"""A linked work tree on a branch that wfm owns, for wfm's own edits.

It shares the user's refs, stash and configuration, so no project's command and no agent runs there.
"""

from dataclasses import dataclass
from pathlib import Path

from wfm.git.checkout import Checkout
from wfm.git.command import git, try_git
from wfm.scratch import remove_tree


@dataclass(frozen=True)
class LinkedTree:
    root: Path
    branch: str

    @property
    def tip(self) -> str:
        return git(self.root, "rev-parse", f"refs/heads/{self.branch}")

    def create(self, source: Checkout, start: str | None) -> None:
        """With `start` the branch is made too, and otherwise it is there already."""
        self.remove(source)
        where = (
            ("-b", self.branch, str(self.root), start) if start else (str(self.root), self.branch)
        )
        git(source.root, "worktree", "add", "--no-checkout", *where)
        git(self.root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")

    def remove(self, source: Checkout) -> None:
        # git first, as it finishes even if wfm is killed. It refuses a damaged tree.
        removal = ("worktree", "remove", "-ff", str(self.root))
        if not try_git(source.common_dir, *removal).succeeded:
            remove_tree(self.root)
            try_git(source.common_dir, *removal)
