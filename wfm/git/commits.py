"""Makes commits without an index or a work tree of the user's. No hook runs, and no ref moves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wfm.git.command import git
from wfm.scratch import temporary_directory


def commit_files(root: Path, parent: str, files: Mapping[str, bytes], message: str) -> str:
    """`files` are as git stores them."""
    with temporary_directory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(root, "read-tree", parent, env=env)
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
