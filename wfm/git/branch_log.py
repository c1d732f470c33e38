"""The commits of a branch that wfm rebuilds, and that people may have added to."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wfm.git.command import git, split_paths, try_git


@dataclass(frozen=True)
class Logged:
    id: str
    is_merge: bool
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def trailers(self, key: str) -> list[str]:
        """Also where a squash has indented them, or put more text after them."""
        lines = (line.strip() for line in self.message.splitlines())
        return [line.removeprefix(f"{key}: ") for line in lines if line.startswith(f"{key}: ")]


def log(root: Path, tip: str, *, without: Iterable[str] = (), holding: str = "") -> list[Logged]:
    """Oldest first. Those of `without` that this clone lacks are passed over."""
    options = ("-z", "--reverse", "--topo-order", "--no-show-signature", "--ignore-missing")
    wanted = ("--fixed-strings", f"--grep={holding}", tip, *(f"^{id}" for id in without))
    rows = split_paths(git(root, "log", *options, "--format=%H %P%n%B", *wanted, "--"))
    parts = (row.partition("\n") for row in rows)
    return [Logged(ids.split()[0], len(ids.split()) > 2, message) for ids, _, message in parts]


def touched(root: Path, *commits: str) -> set[str]:
    """The files that one commit changes, or in which two differ."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-commit-id")
    return set(split_paths(git(root, *listing, *commits, "--")))


def is_plain_merge(root: Path, commit: Logged) -> bool:
    """Whether it is a merge in which nobody wrote anything."""
    return commit.is_merge and not git(root, "diff-tree", "--cc", "--no-commit-id", commit.id)


def amended_here(root: Path, branch: str) -> set[str]:
    done = try_git(root, "log", "-g", "--no-show-signature", "--format=%H %gs", branch, "--")
    entries = (line.partition(" ") for line in done.output.splitlines())
    return {id for id, _, how in entries if how.startswith("commit (amend)")}
