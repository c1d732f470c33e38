"""git's hooks, wfm's merge driver, and the trailers of commit messages."""

import os
from pathlib import Path

from wfm.git.command import ask_git, git, git_path
from wfm.git.repo import Repo

BLOCKING_HOOKS = ("pre-commit", "commit-msg")
"""The hooks that decide whether a commit is made."""

_DRIVER = "merge.wfm"
_NO_COMMENTS = ("-c", "core.commentChar=\x01")


def hooks_directory(repo: Repo) -> Path:
    """Where git looks for this work tree's hooks."""
    return git_path(repo.root, "hooks")


def blocking_hooks(repo: Repo) -> list[Path]:
    """The installed hooks that can reject a commit."""
    directory = hooks_directory(repo)
    return [directory / name for name in BLOCKING_HOOKS if os.access(directory / name, os.X_OK)]


def merge_driver(repo: Repo) -> str | None:
    return repo.config(f"{_DRIVER}.driver")


def set_merge_driver(repo: Repo, command: str) -> None:
    # No name is set: git dies on a driver that has a name but has lost its command.
    git(repo.root, "config", "--local", "--replace-all", f"{_DRIVER}.driver", command)


def remove_merge_driver(repo: Repo) -> bool:
    return ask_git(repo.root, "config", "--local", "--remove-section", _DRIVER) is not None


def is_merged_by_wfm(repo: Repo, path: str) -> bool:
    return git(repo.root, "check-attr", "merge", "--", path).endswith(": merge: wfm")


def comment_prefix(repo: Repo) -> str:
    setting = repo.config("core.commentString") or repo.config("core.commentChar")
    return setting if setting and setting != "auto" else "#"


def with_trailer(repo: Repo, message: bytes, trailer: str, *, has_comments: bool) -> bytes:
    """`message` with `trailer`, unless it has one of that name."""
    adding = ("--no-divider", "--if-exists=doNothing", "--if-missing=add", "--trailer", trailer)
    settings = () if has_comments else _NO_COMMENTS
    # Without a final line end, git would join the trailer to the subject.
    ended = message.removesuffix(b"\n") + b"\n"
    return os.fsencode(git(repo.root, *settings, "interpret-trailers", *adding, stdin=ended) + "\n")
