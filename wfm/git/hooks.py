"""What git knows about hooks, merge drivers and commit messages."""

import os
from pathlib import Path

from wfm import process
from wfm.git.command import git
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo

BLOCKING_HOOKS = ("pre-commit", "commit-msg")
"""The hooks that decide whether a commit is made."""

_DRIVER = "merge.wfm"
_NO_COMMENTS = ("-c", "core.commentChar=\x01")


def hooks_directory(checkout: Repo) -> Path:
    """Where git looks for this work tree's hooks."""
    # Not through `git`, which sets core.hooksPath itself.
    argv = ["git", "rev-parse", "--git-path", "hooks"]
    done = process.call(argv, cwd=checkout.root, env=clean_environment())
    return checkout.root / os.fsdecode(done.stdout).removesuffix("\n")


def blocking_hooks(checkout: Repo) -> list[Path]:
    """Those of them that are installed."""
    directory = hooks_directory(checkout)
    return [directory / name for name in BLOCKING_HOOKS if os.access(directory / name, os.X_OK)]


def merge_driver(checkout: Repo) -> str | None:
    return checkout.ask("config", f"{_DRIVER}.driver")


def set_merge_driver(checkout: Repo, command: str) -> None:
    # No name is set: git dies on a driver that has a name but has lost its command.
    checkout.git("config", "--local", "--replace-all", f"{_DRIVER}.driver", command)


def remove_merge_driver(checkout: Repo) -> bool:
    return checkout.ask("config", "--local", "--remove-section", _DRIVER) is not None


def is_merged_by_wfm(checkout: Repo, path: str) -> bool:
    return checkout.git("check-attr", "merge", "--", path).endswith(": merge: wfm")


def comment_prefix(checkout: Repo) -> str:
    setting = checkout.ask("config", "core.commentString") or checkout.ask(
        "config", "core.commentChar"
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
