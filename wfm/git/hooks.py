"""What git knows about hooks, merge drivers and commit messages."""

import os
from pathlib import Path

from wfm.git.command import ask_git, git, git_path
from wfm.git.repo import Repo

BLOCKING_HOOKS = ("pre-commit", "commit-msg")
"""The hooks that decide whether a commit is made."""

_DRIVER = "merge.wfm"
_NO_COMMENTS = ("-c", "core.commentChar=\x01")


def hooks_directory(checkout: Repo) -> Path:
    """Where git looks for this work tree's hooks."""
    return git_path(checkout.root, "hooks")


def blocking_hooks(checkout: Repo) -> list[Path]:
    """Those of them that are installed."""
    directory = hooks_directory(checkout)
    return [directory / name for name in BLOCKING_HOOKS if os.access(directory / name, os.X_OK)]


def merge_driver(checkout: Repo) -> str | None:
    return ask_git(checkout.root, "config", f"{_DRIVER}.driver")


def set_merge_driver(checkout: Repo, command: str) -> None:
    # No name is set: git dies on a driver that has a name but has lost its command.
    git(checkout.root, "config", "--local", "--replace-all", f"{_DRIVER}.driver", command)


def remove_merge_driver(checkout: Repo) -> bool:
    return ask_git(checkout.root, "config", "--local", "--remove-section", _DRIVER) is not None


def is_merged_by_wfm(checkout: Repo, path: str) -> bool:
    return git(checkout.root, "check-attr", "merge", "--", path).endswith(": merge: wfm")


def comment_prefix(checkout: Repo) -> str:
    setting = ask_git(checkout.root, "config", "core.commentString") or ask_git(
        checkout.root, "config", "core.commentChar"
    )
    return setting if setting and setting != "auto" else "#"


def with_trailer(checkout: Repo, message: bytes, trailer: str, *, has_comments: bool) -> bytes:
    """`message` with `trailer`, unless it has one of that name."""
    adding = ("--no-divider", "--if-exists=doNothing", "--if-missing=add", "--trailer", trailer)
    settings = () if has_comments else _NO_COMMENTS
    # Without a final line end, git would join the trailer to the subject.
    ended = message.removesuffix(b"\n") + b"\n"
    return os.fsencode(
        git(checkout.root, *settings, "interpret-trailers", *adding, stdin=ended) + "\n"
    )
