"""Commits some files of the user's checkout, so that a kill leaves no lock for a person to judge.

git holds `index.lock` for as long as hooks run, and nobody can tell a dead git's from a live
one's. So git works on a copy of the index here, in a folder that outlasts only a killed save.
The caller keeps other saves out of the work tree.
"""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wfm import process
from wfm.errors import GitError
from wfm.files import open_locked
from wfm.git.command import ask_git, git, join_paths, split_paths
from wfm.git.environment import clean_environment
from wfm.git.objects import commit_id
from wfm.git.repo import Repo

SAVING_VARIABLE = "WFM_SAVING"
"""Set for the hooks."""
_DESK = "wfm-save"
_PATIENCE = 2
"""Seconds to wait for another git to release the index."""


def commit_only(checkout: Repo, paths: Sequence[str], message: str) -> str:
    """Commit these files as they are on disk, with the team's hooks. What else is staged stays."""
    (desk := checkout.git_dir / _DESK).mkdir()
    git_has_tidied = False
    try:
        head, before = commit_id(checkout.root, "HEAD"), _entries(checkout, paths)
        # Staged first: left behind HEAD by a kill, the index would undo this at the next commit.
        _update_index(checkout, "--add", "--remove", "--stdin", rows=paths)
        done = _commit(checkout, paths, message)
        git_has_tidied = done.exit_code >= 0
        if not done.succeeded and head == commit_id(checkout.root, "HEAD"):
            dropped = ["0" + row[row.index(" ") :] for row in _entries(checkout, paths)]
            _update_index(checkout, "--index-info", rows=[*dropped, *before])
    finally:
        if not git_has_tidied:
            clean_up_killed_save(checkout)
        shutil.rmtree(desk, ignore_errors=True)
    if not done.succeeded:
        hint = "the files are as they were"
        raise GitError("git did not make the commit", hint, detail=done.output.strip())
    return git(checkout.root, "rev-parse", "HEAD")


def clean_up_killed_save(checkout: Repo) -> None:
    """Remove what a killed save has left in `.git`."""
    if not (desk := checkout.git_dir / _DESK).exists():
        return
    # Its git may live on. One that finds its index gone commits the removal of every file.
    with contextlib.suppress(FileNotFoundError), open_locked(desk / "paths"):
        pass
    if (lock := checkout.git_dir / "index.lock").is_symlink() and lock.readlink().name == _DESK:
        lock.unlink()
    if (note := desk / "branch").exists():
        if _is_git_committing(checkout):
            raise GitError(f"another git is committing in {checkout.root}", "wait for it to end")
        _remove_temporary_indexes(checkout)
        _remove_ref_locks(checkout, os.fsdecode(note.read_bytes()))
    shutil.rmtree(desk)


def _commit(checkout: Repo, paths: Sequence[str], message: str) -> process.Completed:
    desk = checkout.git_dir / _DESK
    (desk / "message").write_bytes(os.fsencode(message))
    (desk / "branch").write_bytes(os.fsencode(checkout.branch or ""))
    env = {"GIT_INDEX_FILE": str(_copy_index(checkout)), SAVING_VARIABLE: str(checkout.git_dir)}
    # With a sparse index, git 2.39 fails without a word on a new file outside the cone.
    argv = ["git", "-c", "index.sparse=false", "commit", "-q", "--only", "-m", message]
    argv += ["--pathspec-from-file=-", "--pathspec-file-nul"]
    # Not --literal-pathspecs, which hooks would inherit.
    (desk / "paths").write_bytes(join_paths(f":(literal){path}" for path in paths))
    # As its input, the file is held by git alone, and not by what a hook leaves running.
    with open_locked(desk / "paths") as given:
        return process.call(argv, cwd=checkout.root, env=clean_environment() | env, stdin=given)


def _update_index(checkout: Repo, *options: str, rows: Sequence[str]) -> None:
    """On a copy, which takes the index's place unless someone has changed that meanwhile."""
    index = checkout.git_dir / "index"
    while True:
        seen, copy = _content(index), _copy_index(checkout)
        env = {"GIT_INDEX_FILE": str(copy)}
        git(checkout.root, "update-index", "-z", *options, stdin=join_paths(rows), env=env)
        with copy.open("r+b") as written:
            os.fsync(written.fileno())
        with _index_lock(checkout):
            if _content(index) == seen:
                copy.replace(index.resolve())
                return


@contextlib.contextmanager
def _index_lock(checkout: Repo) -> Iterator[None]:
    """A symlink keeps git out as a file does, and says whose it is from its first instant."""
    lock, deadline = checkout.git_dir / "index.lock", time.monotonic() + _PATIENCE
    while True:
        try:
            _make(lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                hint = "wait for it; if no git is running, remove that file"
                raise GitError(f"another git holds {lock}", hint) from None
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink()


def _make(lock: Path) -> None:
    try:
        lock.symlink_to(_DESK)
    except FileExistsError:
        raise
    except OSError:  # Some file systems have no symlinks, and on Windows they take a privilege.
        lock.touch(exist_ok=False)


def _is_git_committing(checkout: Repo) -> bool:
    """Other than one whose hook is this save. git works from the root, wherever it was started."""
    import psutil

    callers = psutil.Process().parents()
    found = (p.info for p in psutil.process_iter(["name", "cwd", "cmdline"]) if p not in callers)
    here = (each for each in found if each["cwd"] and Path(each["cwd"]) == checkout.root)
    return any(each["name"] == "git" and "commit" in (each["cmdline"] or ()) for each in here)


def _remove_temporary_indexes(checkout: Repo) -> None:
    """Whoever commits some files only holds the index for as long as they have one of these."""
    with _index_lock(checkout):
        for left in checkout.git_dir.glob("next-index-*.lock"):
            left.unlink(missing_ok=True)


def _remove_ref_locks(checkout: Repo, branch: str) -> None:
    """Only those that are shown to be the dead git's. Any other is left for git to name.

    git locks HEAD, then the branch, and writes the new commit's id into the last lock.
    """
    head = checkout.git_dir / "HEAD.lock"
    last = checkout.common_dir / f"refs/heads/{branch}.lock" if branch else head
    with contextlib.suppress(FileNotFoundError):
        written = last.stat().st_mtime_ns
        if _is_commit_of_the_save(checkout, last.read_text("ascii", "replace").strip()):
            # A newer one is another git's, taken after someone removed the dead one's.
            if last != head and head.exists() and head.stat().st_mtime_ns <= written:
                head.unlink()
            last.unlink()


def _is_commit_of_the_save(checkout: Repo, commit: str) -> bool:
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
        return False
    if ask_git(checkout.root, "rev-parse", "--verify", "-q", f"{commit}^") != checkout.head:
        return False
    # git trims the message, and hooks add to it.
    given = os.fsdecode((checkout.git_dir / _DESK / "message").read_bytes())
    made = ask_git(checkout.root, "log", "-1", "--format=%B", commit) or ""
    return bool(given.split()) and " ".join(given.split()) in " ".join(made.split())


def _copy_index(checkout: Repo) -> Path:
    copy = checkout.git_dir / _DESK / "index"
    with contextlib.suppress(FileNotFoundError):  # Nothing was ever staged.
        shutil.copy2(checkout.git_dir / "index", copy)
    return copy


def _content(index: Path) -> bytes:
    return index.read_bytes() if index.exists() else b""


def _entries(checkout: Repo, paths: Sequence[str]) -> list[str]:
    wanted, rows = set(paths), split_paths(git(checkout.root, "ls-files", "-z", "--stage"))
    return [row for row in rows if row.partition("\t")[2] in wanted]
