"""Questions about the past."""

import re
from dataclasses import dataclass

import pygit2

from wfm.git.command import git, split_paths, try_git
from wfm.git.repository import Repository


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


def made_at_ns(repo: Repository) -> int:
    """When this checkout came to be, as `os.stat` counts."""
    log = repo.head_log
    if log.is_file() and log.read_bytes().count(b"\n") == 1:  # HEAD has never moved.
        return log.stat().st_mtime_ns
    return min(entry.lstat().st_mtime_ns for entry in repo.common_dir.iterdir())


def read_blob(repo: Repository, id: str, path: str) -> bytes | None:
    """As it would be checked out at `path`, if this clone has it."""
    if not re.fullmatch(r"[0-9a-f]{40}", id):
        return None
    done = try_git(repo.root, "cat-file", "--filters", f"--path={path}", id)
    return done.stdout if done.succeeded else None


def is_mentioned(repo: Repository, commit: str, text: str) -> bool:
    """Whether a message in the history of `commit` holds `text`."""
    search = ("rev-list", "-1", "--fixed-strings", f"--grep={text}", commit, "--")
    return bool(git(repo.root, *search))


def edited_since(repo: Repository, commit: str, seconds: int) -> set[str]:
    """The files that commits made after that time have modified."""
    return _paths_in_log(repo, commit, "--diff-filter=M", f"--max-age={seconds + 1}")


def ever_removed(repo: Repository, commit: str) -> set[str]:
    """The paths that recent history has deleted or renamed."""
    return _paths_in_log(repo, commit, "--diff-filter=D", "--no-renames", "-1000")


def _paths_in_log(repo: Repository, commit: str, *options: str) -> set[str]:
    listing = ("log", "-z", "--name-only", "--format=", "--no-show-signature")
    return set(split_paths(git(repo.root, *listing, *options, commit, "--")))
