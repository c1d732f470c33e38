"""Three-way merges of files and of commits, which touch none of the user's files or refs."""

import contextlib
import shutil

from wfm.errors import GitError
from wfm.files import temporary_directory
from wfm.git.command import ask_git, git, init, split_paths, try_git
from wfm.git.objects import hash_name
from wfm.git.repo import Repo


def merge_text(ancestor: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """The merged text, and whether the merge was clean."""
    with temporary_directory() as directory:
        sides = {"ours": ours, "base": ancestor, "theirs": theirs}
        for name, data in sides.items():
            (directory / name).write_bytes(data)
        done = try_git(directory, "merge-file", "--stdout", *sides)
    return done.stdout or (b"" if done.succeeded else ours), done.succeeded


def merge_commits(repo: Repo, ours: str, theirs: str) -> tuple[str | None, list[str]]:
    """The tree that merging the two commits gives, or else the files that conflict.

    `git merge-tree` would need git 2.38. This merges in an empty repository that stores its objects
    in `repo`. So, as on a forge, the clone's merge drivers do not run.
    """
    bases = (ask_git(repo.root, "merge-base", "--all", ours, theirs) or "").split()
    with temporary_directory() as scratch:
        init(scratch, hash_name(ours))
        env = {"GIT_OBJECT_DIRECTORY": str(repo.common_dir / "objects")}
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(repo.common_dir / "shallow", scratch / ".git")
        # The files that the merge writes are not used, so no filter is to fetch or convert them.
        (scratch / ".git/info").mkdir()
        (scratch / ".git/info/attributes").write_text("* -filter\n")
        git(scratch, "read-tree", ours, env=env)
        # As on a forge, a file that one side adds does not follow a folder that the other moved.
        merge = ("-c", "merge.directoryRenames=false", "merge-recursive", *bases)
        done = try_git(scratch, *merge, "--", ours, theirs, env=env)
        if done.succeeded:
            return git(scratch, "write-tree", env=env), []
        unmerged = split_paths(git(scratch, "ls-files", "-z", "--unmerged", env=env))
    if not unmerged:
        problem = f"git could not merge {ours[:12]} with {theirs[:12]}"
        raise GitError(problem, "fetch the history that they share", detail=done.output.strip())
    return None, sorted({row.partition("\t")[2] for row in unmerged})
