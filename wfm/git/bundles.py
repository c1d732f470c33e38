"""Carries trees to a machine that shares no files with this one. No history goes with them."""

from pathlib import Path

from wfm.files import temporary_directory
from wfm.git.command import git, init
from wfm.git.commits import temporary_commit
from wfm.git.history import changed_files
from wfm.git.modes import with_mode
from wfm.git.repo import Mode, Repo
from wfm.git.worktree import Overlay, Worktree


def pack(worktree: Worktree, tree: str, file: Path, *, since: str = "") -> str:
    """Write a bundle with a commit of `tree`, omitting what `since` has. Returns its id."""
    commit, known = temporary_commit(worktree.path, tree, since), [f"^{since}"] if since else []
    # A bundle needs a ref, and the scratch tree's HEAD is one that the user never sees.
    git(worktree.path, "update-ref", "--no-deref", "HEAD", commit)
    git(worktree.path, "bundle", "create", "-q", str(file), "HEAD", *known)
    return commit


def create_repo(root: Path, bundle: Path) -> Repo:
    """A new repository whose HEAD is the bundle's, with nothing checked out."""
    root.mkdir()
    with bundle.open("rb") as file:  # A bundle in SHA-256 says so in its header's second line.
        init(root, "sha256" if b"\n@object-format=sha256\n" in file.read(64) else "sha1")
    git(root, "update-ref", "--no-deref", "HEAD", _unpack(root, bundle))
    return Repo.discover(root)


def receive(root: Path, increment: bytes) -> Overlay:
    """The files in which a bundle's commit differs from its parent, as a checkout has them."""
    with temporary_directory() as directory:
        (file := directory / "increment").write_bytes(increment)
        commit = _unpack(root, file)
    paths = sorted(changed_files(root, f"{commit}^", commit))
    # A `Repo` of its own, since one remembers the listing of every commit that it reads.
    repo = Repo.discover(root)
    old, new = repo.files_at(f"{commit}^"), repo.files_at(commit)
    return dict.fromkeys(paths) | {
        path: with_mode(data, new[path], unless=old.get(path, Mode.FILE))
        for path, data in repo.read(commit, paths).items()
    }


def _unpack(root: Path, bundle: Path) -> str:
    return git(root, "bundle", "unbundle", str(bundle)).split()[0]
