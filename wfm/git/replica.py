"""One commit, checked out as a fresh clone would have it: no other branch, and no past runs."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm.git.command import git
from wfm.git.commits import commit_tree
from wfm.git.repository import Repository
from wfm.scratch import temporary_directory


@dataclass(frozen=True)
class Replica:
    source: Repository
    start: str
    root: Path

    def commit(self, message: str) -> str | None:
        """What has changed, as a commit in the source. Signed if the user signs; no hook runs."""
        self._from_source("add", "--all")
        if (tree := self._from_source("write-tree")) == self.source.tree_id(self.start):
            return None
        return commit_tree(self.source.root, tree, [self.start], f"{message}\n")

    def _from_source(self, *args: str) -> str:
        """With the source's filters, and its way to the blobs that a partial clone lacks."""
        env = {
            "GIT_DIR": str(self.source.common_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.root / ".git/index"),
        }
        return git(self.root, *args, env=env)


@contextlib.contextmanager
def replica(source: Repository, branch: str, commit: str) -> Iterator[Replica]:
    with temporary_directory() as folder:
        made = Replica(source, commit, folder)
        git(made.root, "init", "-q", "--template=", f"--initial-branch={branch}")
        objects = bytes(source.common_dir / "objects")
        (made.root / ".git/objects/info/alternates").write_bytes(objects + b"\n")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(source.common_dir / "shallow", made.root / ".git")
        git(made.root, "update-ref", "HEAD", commit)
        made._from_source("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        yield made
