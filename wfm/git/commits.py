"""Makes commits. Only `commit_only` touches the user's index, runs a hook or moves a ref."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from wfm import process
from wfm.errors import GitError
from wfm.git.checkout import Checkout
from wfm.git.command import git, join_paths, scratch_index, unbound_environment
from wfm.git.snapshot import GONE

_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "wfm", "EMAIL": "wfm@invalid"}.items()
}


def commit_files(root: Path, parent: str, files: Mapping[str, bytes], message: str) -> str:
    """`files` are as git stores them."""
    with scratch_index(root, parent) as env:
        for path, data in files.items():
            blob = git(root, "hash-object", "-w", "--stdin", stdin=data)
            mode = git(root, "ls-files", "--stage", "--", path, env=env)[:6] or "100644"
            git(root, "update-index", "--add", "--cacheinfo", mode, blob, path, env=env)
        tree = git(root, "write-tree", env=env)
    return commit_tree(root, tree, [parent], message)


def commit_tree(root: Path, tree: str, parents: Sequence[str], message: str) -> str:
    """Signed if the user signs, which `commit-tree` does not ask by itself."""
    signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    options = ["-S" if signs else "--no-gpg-sign", *(word for id in parents for word in ("-p", id))]
    return git(root, "commit-tree", *options, tree, stdin=message.encode(errors="replace"))


def throwaway(root: Path, tree: str, parent: str = "") -> str:
    """A commit that is never published, and so needs neither the user's name nor a signature."""
    parents = ("-p", parent) if parent else ()
    return git(root, "commit-tree", "--no-gpg-sign", "-m", "Candidate", *parents, tree, env=_NOBODY)


def commit_snapshot(
    root: Path, base: str, entries: Mapping[str, str], contents: Mapping[str, bytes]
) -> str:
    """A throwaway of `base` with these entries. `contents` stand in for what some files hold."""
    with scratch_index(root, base) as env:

        def update(paths: list[str], *options: str) -> None:
            listing = join_paths(paths)
            git(root, "update-index", *options, "-z", "--stdin", stdin=listing, env=env)

        whole = [path for path in entries if path not in contents]
        update([path for path in whole if entries[path] == GONE], "--force-remove")
        update([path for path in whole if entries[path] != GONE], "--add", "--replace")
        for path, data in contents.items():
            blob = git(root, "hash-object", "-w", f"--path={path}", "--stdin", stdin=data)
            mode = entries[path].partition(":")[0]
            git(root, "update-index", "--add", "--cacheinfo", mode, blob, path, env=env)
        tree = git(root, "write-tree", env=env)
    return throwaway(root, tree, base)


def commit_only(checkout: Checkout, paths: Sequence[str], message: str) -> str:
    """Commit these files as they are on disk, with the team's hooks. What else is staged stays."""
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    new = [path for path, state in checkout.status().items() if state == "??" and path in paths]
    if new:
        git(checkout.root, "add", "--intent-to-add", *listed, stdin=join_paths(new))
    # Not --literal-pathspecs, which hooks would inherit.
    literal = join_paths(f":(literal){path}" for path in paths)
    # With a sparse index, git 2.39 fails without a word on a new file outside the cone.
    argv = ["git", "-c", "index.sparse=false", "commit", "-q", "--only", "-m", message, *listed]
    done = process.call(argv, cwd=checkout.root, env=unbound_environment(), stdin=literal)
    if not done.succeeded:
        if new:
            git(checkout.root, "rm", "-q", "--cached", *listed, stdin=join_paths(new))
        detail = os.fsdecode(done.stdout + done.stderr).strip()
        raise GitError("git did not make the commit", "the files are as they were", detail=detail)
    return checkout.git("rev-parse", "HEAD")
