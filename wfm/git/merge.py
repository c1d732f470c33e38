"""Three-way merges of files and of commits, which touch no work tree, index or ref."""

import os
from pathlib import Path

from wfm.errors import GitError
from wfm.files import temporary_directory
from wfm.git.command import split_paths, try_git


def merge_text(ancestor: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """The merged text, and whether the merge was clean."""
    with temporary_directory() as directory:
        sides = {"ours": ours, "base": ancestor, "theirs": theirs}
        for name, data in sides.items():
            (directory / name).write_bytes(data)
        done = try_git(directory, "merge-file", "--stdout", *sides)
    return done.stdout or (b"" if done.succeeded else ours), done.succeeded


def merge_commits(root: Path, ours: str, theirs: str) -> tuple[str | None, list[str]]:
    """The tree that merging the two commits gives, or else the files that conflict."""
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    # As on a forge, a file that one side adds does not follow a folder that the other has moved.
    done = try_git(root, "-c", "merge.directoryRenames=false", "merge-tree", *options, ours, theirs)
    if done.exit_code not in (0, 1) or not done.stdout:
        raise GitError(
            f"git could not merge {ours[:12]} with {theirs[:12]}",
            "this needs git 2.38 or newer, and the history that the two commits share",
            detail=done.output.strip(),
        )
    tree, *conflicts = split_paths(os.fsdecode(done.stdout))
    return (tree, []) if done.succeeded else (None, sorted(set(conflicts)))
