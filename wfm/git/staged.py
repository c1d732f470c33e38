"""What the next commit would hold, and how it or the work tree differs from HEAD."""

import os
from collections.abc import Iterable

from wfm.errors import GitError
from wfm.git import objects
from wfm.git.command import git, split_paths
from wfm.git.repo import Repo

_REGULAR_FILE = "100"


def staged_files(repo: Repo, modes: str = _REGULAR_FILE) -> dict[str, str]:
    """The blob of each file whose mode begins with `modes`. An unmerged file has none yet."""
    listing = git(repo.root, "ls-files", "--stage", "-z", env=_pending_index())
    rows = (row.split("\t", 1) for row in split_paths(listing))
    return {
        path: entry.split()[1]
        for entry, path in rows
        if entry.startswith(modes) and entry.endswith(" 0")
    }


def committed_files(repo: Repo) -> dict[str, str]:
    """Each regular file's blob in HEAD."""
    files = objects.list_tree(repo.root, repo.head) if repo.head else ()
    return {path: id for path, mode, id in files if mode.startswith(_REGULAR_FILE)}


def changed_paths(repo: Repo, *, staged: bool) -> set[str]:
    """The files that differ from HEAD and, during a merge, also from the other side."""
    base = repo.head or git(repo.root, "hash-object", "-t", "tree", os.devnull)
    merging = repo.merging
    changed = _differing(repo, base, staged)
    return changed & _differing(repo, merging, staged) if merging else changed


def read_blobs(repo: Repo, ids: Iterable[str]) -> dict[str, bytes]:
    """Read every blob or fail, since a file that cannot be read must not pass unchecked."""
    wanted = sorted(set(ids))
    blobs = objects.read_blobs(repo.root, wanted)
    if unread := [id for id in wanted if id not in blobs]:
        raise GitError(f"git cannot read the object {unread[0]}", "run `git fsck`")
    return blobs


def _differing(repo: Repo, base: str, staged: bool) -> set[str]:
    which = ("--cached", "--ita-invisible-in-index") if staged else ()
    listing = ("diff-index", *which, "--name-only", "-z", "--no-renames", base, "--")
    return set(split_paths(git(repo.root, *listing, env=_pending_index() if staged else {})))


def _pending_index() -> dict[str, str]:
    """`commit -a` and `commit FILE` build the commit in an index of their own."""
    index = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": index} if index else {}
