"""Runs the git command. Only this package may import this module."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from wfm import process
from wfm.errors import GitError, InputError
from wfm.files import temporary_directory
from wfm.git.environment import clean_environment

# wfm's own indexes and work trees are complete, even if the user's are sparse, and run no hooks.
# `git log` prints only what was asked for.
BASE_OPTIONS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor="),  # Before 2.36, git takes `false` for a program to run.
    *("-c", "core.safecrlf=false"),
    *("-c", "log.showSignature=false"),
    *("-c", "log.follow=false"),
    "--literal-pathspecs",
    "--no-optional-locks",
)
# These commands are brief, and would leave a lock behind if they were killed along with wfm.
_LOCKING = {"branch", "commit", "config", "reset", "worktree"}
_LOCKING |= {"symbolic-ref", "update-index", "update-ref"}


def git(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    """The command's output. A failure is an error."""
    done = try_git(cwd, *args, stdin=stdin, env=env)
    if not done.succeeded:
        name = next((arg for arg in args if arg[0] != "-" and "=" not in arg), args[0])
        raise GitError(f"git {name} failed in {cwd}", detail=done.output.strip())
    return _text(done)


def ask_git(cwd: Path, *args: str) -> str | None:
    """The command's output, or `None` if it fails, which is how git answers some questions."""
    done = try_git(cwd, *args)
    return _text(done) if done.succeeded else None


def try_git(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> process.Completed:
    locks = not _LOCKING.isdisjoint(args[:3])
    return user_git(cwd, [*BASE_OPTIONS, *args], stdin=stdin, env=env, new_session=locks)


def user_git(
    cwd: Path,
    args: Sequence[str],
    *,
    stdin: bytes | IO[bytes] = b"",
    env: Mapping[str, str] | None = None,
    new_session: bool = False,
) -> process.Completed:
    """Run git as the user would, with their hooks and settings and without `BASE_OPTIONS`."""
    argv, env = ["git", *args], clean_environment() | dict(env or {})
    try:
        return process.call(argv, cwd=cwd, env=env, stdin=stdin, new_session=new_session)
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise InputError("git is not on PATH", "install git") from None


def git_path(root: Path, name: str) -> Path:
    """Where git has this file or folder of the git directory, by the user's own settings."""
    return root / _text(user_git(root, ["rev-parse", "--git-path", name]))


def init(root: Path, algorithm: str, *options: str, env: Mapping[str, str] | None = None) -> None:
    """Make a repository without hooks. Its refs are files, regardless of git's default."""
    formats = {"GIT_DEFAULT_HASH": algorithm, "GIT_DEFAULT_REF_FORMAT": "files"}
    git(root, "init", "-q", "--template=", *options, env=formats | dict(env or {}))


@contextlib.contextmanager
def scratch_index(root: Path, commit: str) -> Iterator[dict[str, str]]:
    """The variables that give git a temporary index, which holds `commit`."""
    with temporary_directory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(root, "read-tree", commit, env=env)
        yield env


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split_paths(output: str) -> list[str]:
    return output.split("\0")[:-1]


def _text(done: process.Completed) -> str:
    return os.fsdecode(done.stdout).removesuffix("\n")
