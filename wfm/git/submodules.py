"""The repositories inside a work tree: submodules, and others."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from wfm.git import objects, snapshot
from wfm.git.command import ask_git, git, scratch_index, split_paths
from wfm.git.repo import Mode


def gitlinks(root: Path) -> list[str]:
    rows = split_paths(git(root, "ls-files", "-z", "--stage"))
    return [row.partition("\t")[2] for row in rows if row.startswith("160000")]


def checked_out(root: Path) -> Iterator[str]:
    """The submodules that are checked out, at any depth."""
    for path in gitlinks(root) if (root / ".gitmodules").exists() else ():
        if git_dir_of(root / path):
            yield path
            yield from (f"{path}/{inner}" for inner in checked_out(root / path))


def fill(source: Path, commit: str, target: Path) -> list[str]:
    """Give the empty submodules of `target`, a checkout of `commit`, their files from `source`.

    Each gets the commit that its parent names, if `source` has that. Returns those commits.
    """
    filled = []
    for path, mode, id in objects.list_tree(source, commit):
        theirs, ours = source / path, target / path
        if mode != Mode.SUBMODULE or not ours.is_dir() or any(ours.iterdir()):
            continue
        if git_dir_of(theirs) and objects.commit_id(theirs, id):
            with scratch_index(theirs, id) as index:
                git(theirs, "checkout-index", "--all", f"--prefix={ours}/", env=index)
            filled += [id, *fill(theirs, id, ours)]
    return filled


def with_uncommitted_work(root: Path, entries: Mapping[str, str]) -> list[str]:
    """The submodules in which these entries of a snapshot hold what no commit can."""
    return [
        path
        for path in checked_out(root)
        if snapshot.is_dirty_submodule(entries.get(path, ""))
        or any(name.startswith(f"{path}/") and entries[name] != snapshot.GONE for name in entries)
    ]


def git_dirs(modules: Path) -> Iterator[Path]:
    """The git directories under a repository's `modules` folder, at any depth."""
    for folder, folders, files in os.walk(modules):
        if "HEAD" in files and "objects" in folders:
            yield Path(folder)
            folders[:] = [name for name in folders if name == "modules"]


def nested_roots(root: Path) -> Iterator[Path]:
    """The folders at or under `root` that have a `.git`, ignored or not."""
    for folder, folders, files in os.walk(root):
        if ".git" in (*folders, *files):
            yield Path(folder)
            folders[:] = [name for name in folders if name != ".git"]


def git_dir_of(root: Path) -> Path | None:
    if not os.path.lexists(root / ".git"):
        return None
    found = ask_git(root.parent, "rev-parse", "--resolve-git-dir", str(root / ".git"))
    return Path(found).resolve() if found else None
