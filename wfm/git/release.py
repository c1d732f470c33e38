"""Builds the commits of a release, without touching the user's index or HEAD."""

from collections.abc import Mapping
from pathlib import Path

import pygit2

from wfm.git.command import git, join_paths, try_git
from wfm.git.repository import Repository
from wfm.git.snapshot import GONE
from wfm.scratch import temporary_directory


def candidate(
    repo: Repository, base: str, entries: Mapping[str, str], contents: Mapping[str, bytes]
) -> str:
    """`base` with these entries of a snapshot. `contents` stand in for what some files hold."""
    with temporary_directory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}

        def update(paths: list[str], *options: str) -> None:
            listing = join_paths(paths)
            git(repo.root, "update-index", *options, "-z", "--stdin", stdin=listing, env=env)

        git(repo.root, "read-tree", base, env=env)
        whole = [path for path in entries if path not in contents]
        update([path for path in whole if entries[path] == GONE], "--force-remove")
        update([path for path in whole if entries[path] != GONE], "--add", "--replace")
        for path, data in contents.items():
            blob = git(repo.root, "hash-object", "-w", f"--path={path}", "--stdin", stdin=data)
            mode = entries[path].partition(":")[0]
            git(repo.root, "update-index", "--add", "--cacheinfo", mode, blob, path, env=env)
        tree = git(repo.root, "write-tree", env=env)
    return git(repo.root, "commit-tree", "--no-gpg-sign", "-m", "Candidate", "-p", base, tree)


def replay(repo: Repository, before: bytes, after: bytes, onto: bytes) -> bytes | None:
    """`onto` with the edits that lead from `before` to `after`, unless they do not apply."""
    with temporary_directory() as scratch:
        files = [Path(scratch, name) for name in ("onto", "before", "after")]
        for file, data in zip(files, (onto, before, after), strict=True):
            file.write_bytes(data)
        done = try_git(repo.root, "merge-file", "-q", *map(str, files))
        return files[0].read_bytes() if done.succeeded else None


def is_release(repo: Repository, commit: str, base: str, run: str) -> bool:
    """Whether `commit` stands on `base` with nothing but what `run` has committed."""
    facts = "--format=%P%x00%(trailers:key=Wfm-Run,valueonly,separator=%x00)"
    walk = ("rev-list", "--first-parent", "--no-commit-header", facts, f"{base}..{commit}", "--")
    rows = [row.split("\0") for row in git(repo.root, *walk).splitlines()]
    return bool(rows) and rows[-1][0] == base and all(run in row[1:] for row in rows)


def merged_tree(repo: Repository, ours: str, theirs: str) -> tuple[str | None, list[str]]:
    """The tree that merging the two gives, or else the files that conflict."""
    index = repo.objects.merge_commits(pygit2.Oid(hex=ours), pygit2.Oid(hex=theirs))
    if index.conflicts:
        return None, sorted({side.path for sides in index.conflicts for side in sides if side})
    return str(index.write_tree(repo.objects)), []


def trees_since(repo: Repository, base: str, tip: str) -> list[str]:
    """Those that a branch has had since `base`."""
    walk = ("rev-list", "--first-parent", "--no-commit-header", "--format=%T", f"{base}..{tip}")
    return git(repo.root, *walk, "--").split()


def drop_branch(repo: Repository, branch: str, commit: str) -> None:
    """Unless it has moved on from `commit`, or is checked out."""
    if not repo.is_checked_out(branch):
        try_git(repo.root, "update-ref", "-d", f"refs/heads/{branch}", commit)
