"""Merges versions of a file. git's merge driver waits for this, so it does without libgit2."""

from wfm.files import temporary_directory
from wfm.git.command import try_git


def merge_text(ancestor: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """git's own three-way merge, and whether it was clean."""
    with temporary_directory() as directory:
        sides = {"ours": ours, "base": ancestor, "theirs": theirs}
        for name, data in sides.items():
            (directory / name).write_bytes(data)
        done = try_git(directory, "merge-file", "--stdout", *sides)
    return done.stdout or (b"" if done.succeeded else ours), done.succeeded
