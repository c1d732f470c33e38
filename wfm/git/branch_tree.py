"""A lasting work tree on a branch that wfm owns."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wfm.errors import GitError
from wfm.git import history, objects
from wfm.git.checkout import Checkout
from wfm.git.command import git, join_paths, split_paths, try_git


@dataclass(frozen=True)
class BranchTree:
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
            shutil.rmtree(self.root, ignore_errors=True)
            try_git(source.common_dir, *removal)

    def reclaim(self, known: str, *, keep_commits: bool) -> None:
        """After an agent, which may have committed, reset or switched. The files stay."""
        ref = f"refs/heads/{self.branch}"
        # No agent is running now, so a lock is one that its git left when it was ended.
        (Checkout.discover(self.root).git_dir / "index.lock").unlink(missing_ok=True)
        head = objects.commit_id(self.root, "HEAD") or known
        is_kept = (
            keep_commits and self._is_on_branch() and history.is_ancestor(self.root, known, head)
        )
        git(self.root, "update-ref", ref, head if is_kept else known)
        git(self.root, "symbolic-ref", "HEAD", ref)
        git(self.root, "reset", "-q")

    def ignored(self) -> list[str]:
        """A folder in which everything is ignored is named once, with a slash."""
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = split_paths(git(self.root, *listing))
        folders = tuple(path for path in paths if path.endswith("/"))
        return [
            path for path in paths if not any(path != f and path.startswith(f) for f in folders)
        ]

    def stashes(self) -> dict[str, str]:
        """The message of each, by its commit."""
        listing = git(self.root, "stash", "list", "--format=%H %gs")
        return {line.partition(" ")[0]: line.partition(" ")[2] for line in listing.splitlines()}

    def applied_from(self, stash: str) -> list[str]:
        """The files that a stash changes, and that are here as it has them."""
        names = ("--name-only", "-z", "--no-renames")
        own = split_paths(git(self.root, "diff-tree", "-r", *names, f"{stash}^", stash))
        return sorted(set(own) - set(split_paths(git(self.root, "diff", *names, stash, "--"))))

    def stash_again(self, stash: str, message: str) -> None:
        git(self.root, "stash", "store", "-m", message, stash)

    def restore(self, paths: Collection[str]) -> None:
        """Make these files as the branch has them."""
        present = objects.files_at(self.root, "HEAD").keys() & paths
        for path in sorted(set(paths) - present, reverse=True):
            if not (file := self.root / path).is_dir() or file.is_symlink():
                file.unlink(missing_ok=True)
        git(self.root, "checkout-index", "-fuz", "--stdin", stdin=join_paths(present))

    def commit(self, paths: Collection[str], message: str) -> None:
        """Signed if the user signs. No hook runs: a step such as a failing test could pass none."""
        if not self._is_on_branch():
            raise GitError(
                f"the run's work tree is not on {self.branch}", f"switch {self.root} back to it"
            )
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        git(self.root, *update, stdin=join_paths(paths))
        text = message.encode(errors="replace")
        git(self.root, "-c", "maintenance.auto=false", "commit", "-q", "-F", "-", stdin=text)

    def _is_on_branch(self) -> bool:
        return Checkout.discover(self.root).branch == self.branch
