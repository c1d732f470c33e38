"""Commits some files of the user's checkout, so that a kill leaves no stale lock behind.

git holds `index.lock` for as long as hooks run, and a stale lock looks like a live
one. So git works on a copy of the index here, in a folder that outlasts only a killed save.
The caller keeps other saves out of the work tree.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wfm import process
from wfm.errors import GitError
from wfm.git.command import ask_git, git, join_paths, split_paths, user_git
from wfm.git.objects import commit_id, is_id
from wfm.git.repo import Repo
from wfm.locks import open_locked

SAVING_VARIABLE = "WFM_SAVING"
"""Tells a hook that its commit is a save."""
_FOLDER = "wfm-save"
_LOCK_TIMEOUT_SECONDS = 2


def commit_only(repo: Repo, paths: Sequence[str], message: str) -> str:
    """Commit these files as they are on disk, with the team's hooks. What else is staged stays."""
    (folder := repo.git_dir / _FOLDER).mkdir()
    git_cleaned_up = False
    try:
        head, before = commit_id(repo.root, "HEAD"), _entries(repo, paths)
        # Stage first: if a kill left the index behind HEAD, the next commit would undo this one.
        _update_index(repo, "--add", "--remove", "--stdin", rows=paths)
        done = _commit(repo, paths, message)
        git_cleaned_up = done.exit_code >= 0
        if not done.succeeded and head == commit_id(repo.root, "HEAD"):
            dropped = ["0" + row[row.index(" ") :] for row in _entries(repo, paths)]
            _update_index(repo, "--index-info", rows=[*dropped, *before])
    finally:
        if not git_cleaned_up:
            clean_up_killed_save(repo)
        shutil.rmtree(folder, ignore_errors=True)
    if not done.succeeded:
        hint = "the files are as they were"
        raise GitError("git did not make the commit", hint, detail=done.output.strip())
    return git(repo.root, "rev-parse", "HEAD")


def clean_up_killed_save(repo: Repo) -> None:
    """Remove what a killed save has left in `.git`."""
    if not (folder := repo.git_dir / _FOLDER).exists():
        return
    # Wait for its git, which would commit the removal of every file if its index were gone.
    with contextlib.suppress(FileNotFoundError), open_locked(folder / "paths"):
        pass
    if (lock := repo.git_dir / "index.lock").is_symlink() and lock.readlink().name == _FOLDER:
        lock.unlink()
    if (note := folder / "branch").exists():
        if _is_git_committing(repo):
            raise GitError(f"another git is committing in {repo.root}", "wait for it to end")
        _remove_temporary_indexes(repo)
        _remove_ref_locks(repo, os.fsdecode(note.read_bytes()))
    shutil.rmtree(folder)


def _commit(repo: Repo, paths: Sequence[str], message: str) -> process.Completed:
    folder = repo.git_dir / _FOLDER
    (folder / "message").write_bytes(os.fsencode(message))
    (folder / "branch").write_bytes(os.fsencode(repo.branch or ""))
    env = {"GIT_INDEX_FILE": str(_copy_index(repo)), SAVING_VARIABLE: str(repo.git_dir)}
    # With a sparse index, git 2.39 fails silently on a new file outside the cone.
    argv = ["-c", "index.sparse=false", "commit", "-q", "--only", "-m", message]
    argv += ["--pathspec-from-file=-", "--pathspec-file-nul"]
    # Not --literal-pathspecs, which hooks would inherit.
    (folder / "paths").write_bytes(join_paths(f":(literal){path}" for path in paths))
    # As its input, the file is held by git alone, and not by what a hook leaves running.
    with open_locked(folder / "paths") as given:
        return user_git(repo.root, argv, env=env, stdin=given)


def _update_index(repo: Repo, *options: str, rows: Sequence[str]) -> None:
    """Update a copy, which replaces the index unless someone has changed that meanwhile."""
    index = repo.git_dir / "index"
    while True:
        seen, copy = _content(index), _copy_index(repo)
        env = {"GIT_INDEX_FILE": str(copy)}
        git(repo.root, "update-index", "-z", *options, stdin=join_paths(rows), env=env)
        with copy.open("r+b") as written:
            os.fsync(written.fileno())
        with _index_lock(repo):
            if _content(index) == seen:
                copy.replace(index.resolve())
                return


@contextlib.contextmanager
def _index_lock(repo: Repo) -> Iterator[None]:
    """Hold `index.lock` as a symlink, which names its owner from the moment that it exists."""
    lock, deadline = repo.git_dir / "index.lock", time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while True:
        try:
            _create_lock(lock)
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


def _create_lock(lock: Path) -> None:
    try:
        lock.symlink_to(_FOLDER)
    except FileExistsError:
        raise
    except OSError:  # Some file systems have no symlinks, and on Windows they take a privilege.
        lock.touch(exist_ok=False)


def _is_git_committing(repo: Repo) -> bool:
    """Whether a `git commit` runs here, other than one whose hook started this save.

    git changes to the root of the work tree, wherever it was started.
    """
    import psutil

    callers = psutil.Process().parents()
    found = (p.info for p in psutil.process_iter(["name", "cwd", "cmdline"]) if p not in callers)
    here = (each for each in found if each["cwd"] and Path(each["cwd"]) == repo.root)
    return any(each["name"] == "git" and "commit" in (each["cmdline"] or ()) for each in here)


def _remove_temporary_indexes(repo: Repo) -> None:
    """Safe under the index lock, which `git commit FILE` holds while it has a temporary index."""
    with _index_lock(repo):
        for left in repo.git_dir.glob("next-index-*.lock"):
            left.unlink(missing_ok=True)


def _remove_ref_locks(repo: Repo, branch: str) -> None:
    """Remove the locks that are provably the killed git's. git reports any other to the user.

    git locks HEAD, then the branch, and writes the new commit's id into the last lock. A reftable's
    lock does not show its owner, so it stays.
    """
    head = repo.git_dir / "HEAD.lock"
    last = repo.common_dir / f"refs/heads/{branch}.lock" if branch else head
    with contextlib.suppress(FileNotFoundError):
        written = last.stat().st_mtime_ns
        if _is_commit_of_the_save(repo, last.read_text("ascii", "replace").strip()):
            # A newer one is another git's, taken after someone removed the dead one's.
            if last != head and head.exists() and head.stat().st_mtime_ns <= written:
                head.unlink()
            last.unlink()


def _is_commit_of_the_save(repo: Repo, commit: str) -> bool:
    if not is_id(commit):
        return False
    if ask_git(repo.root, "rev-parse", "--verify", "-q", f"{commit}^") != repo.head:
        return False
    # git trims the message, and hooks add to it.
    given = os.fsdecode((repo.git_dir / _FOLDER / "message").read_bytes())
    made = ask_git(repo.root, "log", "-1", "--format=%B", commit) or ""
    return bool(given.split()) and " ".join(given.split()) in " ".join(made.split())


def _copy_index(repo: Repo) -> Path:
    copy = repo.git_dir / _FOLDER / "index"
    with contextlib.suppress(FileNotFoundError):  # Nothing was ever staged.
        shutil.copy2(repo.git_dir / "index", copy)
    return copy


def _content(index: Path) -> bytes:
    return index.read_bytes() if index.exists() else b""


def _entries(repo: Repo, paths: Sequence[str]) -> list[str]:
    wanted, rows = set(paths), split_paths(git(repo.root, "ls-files", "-z", "--stage"))
    return [row for row in rows if row.partition("\t")[2] in wanted]
