"""Makes commits without touching the user's index, running a hook or moving a ref."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wfm.git.command import git, join_paths, scratch_index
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


def commit_tree(
    root: Path,
    tree: str,
    parents: Sequence[str],
    message: str,
    env: Mapping[str, str] | None = None,
) -> str:
    """Signed if the user signs, which `commit-tree` does not ask by itself."""
    signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    options = ["-S" if signs else "--no-gpg-sign", *(word for id in parents for word in ("-p", id))]
    return git(root, "commit-tree", *options, tree, stdin=message.encode(errors="replace"), env=env)


def throwaway(root: Path, tree: str, parent: str = "") -> str:
    """A commit that is never published, and so needs neither the user's name nor a signature."""
    parents = ("-p", parent) if parent else ()
    return git(root, "commit-tree", "--no-gpg-sign", "-m", "Candidate", *parents, tree, env=_NOBODY)


def squashed(root: Path, commit: str, base: str, *, without: Sequence[str]) -> str:
    """A throwaway on `base` of the tree of `commit`, with these folders as `base` has them."""
    with scratch_index(root, commit) as env:
        git(root, "reset", "-q", base, "--", *without, env=env)
        return throwaway(root, git(root, "write-tree", env=env), base)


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
