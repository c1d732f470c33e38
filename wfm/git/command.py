"""Runs the git command."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from wfm import process
from wfm.errors import GitError
from wfm.files import temporary_directory
from wfm.git.environment import clean_environment

# wfm's own index and work tree are whole, whatever the user's are, and fire no hooks. What
# `git log` prints is only what was asked for.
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
# These are brief, and would leave a lock behind if they were killed along with wfm.
_LOCKING = {"branch", "commit", "config", "reset", "worktree"}
_LOCKING |= {"symbolic-ref", "update-index", "update-ref"}


def git(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    done = try_git(cwd, *args, stdin=stdin, env=env)
    if not done.succeeded:
        raise GitError(f"git {args[0]} failed in {cwd}", detail=done.output.strip())
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask_git(cwd: Path, *args: str) -> str | None:
    """For a question that git answers by failing."""
    done = try_git(cwd, *args)
    return os.fsdecode(done.stdout).removesuffix("\n") if done.succeeded else None


def try_git(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> process.Completed:
    environment = clean_environment() | dict(env or {})
    apart = not _LOCKING.isdisjoint(args[:3])
    return process.call(
        ["git", *BASE_OPTIONS, *args], cwd=cwd, env=environment, stdin=stdin, apart=apart
    )


@contextlib.contextmanager
def scratch_index(root: Path, commit: str) -> Iterator[dict[str, str]]:
    """The environment under which git has an index that is not the user's, and holds `commit`."""
    with temporary_directory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(root, "read-tree", commit, env=env)
        yield env


def git_path(root: Path, name: str) -> Path:
    """Where git has this file or folder of the git directory, by the user's own settings."""
    argv = ["git", "rev-parse", "--git-path", name]
    done = process.call(argv, cwd=root, env=clean_environment())
    return root / os.fsdecode(done.stdout).removesuffix("\n")


def init(root: Path, algorithm: str, *options: str, env: Mapping[str, str] | None = None) -> None:
    """Make a repository without hooks. Its refs are files, whatever git's default is."""
    formats = {"GIT_DEFAULT_HASH": algorithm, "GIT_DEFAULT_REF_FORMAT": "files"}
    git(root, "init", "-q", "--template=", *options, env=formats | dict(env or {}))


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split_paths(output: str) -> list[str]:
    return output.split("\0")[:-1]
