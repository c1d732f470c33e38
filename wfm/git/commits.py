"""Makes a commit of given files, without an index or a work tree of the user's."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from wfm.git.command import git


def commit_files(root: Path, parent: str, files: Mapping[str, bytes], message: str) -> str:
    """`files` are as git stores them. Signed if the user signs. No hook runs, and no ref moves."""
    with tempfile.TemporaryDirectory(prefix="wfm-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(root, "read-tree", parent, env=env)
        for path, data in files.items():
            blob = git(root, "hash-object", "-w", "--stdin", stdin=data)
            mode = git(root, "ls-files", "--stage", "--", path, env=env)[:6] or "100644"
            git(root, "update-index", "--add", "--cacheinfo", mode, blob, path, env=env)
        tree = git(root, "write-tree", env=env)
    signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    options = ("-S" if signs else "--no-gpg-sign", "-p", parent)
    return git(root, "commit-tree", *options, tree, stdin=message.encode(errors="replace"))
