"""Questions about the past."""

from dataclasses import dataclass

import pygit2

from wfm.git.command import git, split_paths
from wfm.git.repository import Repository

_REFLOG_DEPTH = 200


@dataclass(frozen=True)
class Rename:
    path: str
    unchanged: bool
    """Whether the file still has the bytes that it last had under its old name."""


def follow_renames(repo: Repository, commit: str, path: str) -> Rename | None:
    """Where a file that `commit` lacks has gone."""
    original = None
    visited = set()
    while path not in repo.files(commit):
        removal = git(
            repo.root, "log", "-1", "--format=%H", "--no-renames", "--diff-filter=D",
            "--no-follow", "--no-show-signature", commit, "--", path,
        )  # fmt: skip
        if not removal or path in visited:
            return None
        visited.add(path)
        original = original or blob_id(repo, f"{removal}^", path)
        # The git command, as a partial clone must fetch the blobs that it compares.
        listing = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R")
        fields = split_paths(git(repo.root, *listing, f"{removal}^", removal))
        path = dict(zip(fields[1::3], fields[2::3], strict=True)).get(path, path)
    return Rename(path, unchanged=blob_id(repo, commit, path) == original)


def blob_id(repo: Repository, revision: str, path: str) -> str | None:
    try:
        return str(repo.objects.revparse_single(revision).peel(pygit2.Tree)[path].id)
    except KeyError:
        return None


def recently_checked_out(repo: Repository) -> set[str]:
    """The commits, stashes included, whose files this checkout has lately held."""
    commits: set[str] = set()
    for name in ("HEAD", "refs/stash"):
        if reference := repo.objects.references.get(name):
            entries = zip(reference.log(), range(_REFLOG_DEPTH), strict=False)
            commits.update(str(entry.oid_new) for entry, _ in entries)
    return commits
