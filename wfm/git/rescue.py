"""Saves the commits that exist only in a work tree which is about to be deleted.

They are those of its own repository, of its submodules and of any repository inside it. Each gets
a ref under `refs/wfm/RUN/`: in the user's copy of that repository, or else in a new bare one.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wfm.errors import GitError
from wfm.files import make_writable, temporary_directory
from wfm.git import commits, objects, submodules
from wfm.git.command import git, init, split_paths, try_git
from wfm.git.repo import Repo

_FETCH = (
    *("-c", "protocol.file.allow=always"),
    *("-c", "protocol.version=2"),  # Only this version fetches a commit that no ref names.
    *("fetch", "-q", "--stdin", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"),
    "--no-recurse-submodules",
)


@dataclass(frozen=True)
class SavedRefs:
    path: str
    """The path of the submodule or nested repository, or empty for the tree's own."""
    git_dir: Path
    """Where the refs are."""
    refs: list[str]


@dataclass(frozen=True)
class _GitDir:
    path: str
    git_dir: Path
    root: Path | None
    """`None` if its files are gone, or are not to be saved."""

    def git(self, *args: str, stdin: str = "", **env: str) -> str:
        # Without a work tree of its own, git would want the one that `core.worktree` names.
        places = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root or self.git_dir)}
        return git(self.root or self.git_dir, *args, stdin=os.fsencode(stdin), env=places | env)


def save_all(
    root: Path,
    git_dir: Path,
    known: Collection[str],
    source: Repo,
    run: str,
    archive: Path,
    caches: Collection[str],
) -> list[SavedRefs]:
    """Save every commit but those in `known`, which the user has or has had.

    New bare repositories go into `archive`. `caches` are patterns for files not worth saving.
    """
    make_writable(root)
    own = _GitDir("", git_dir, None)
    found = [_save(own, _tips(own), known, source.common_dir, run, archive)]
    for inner in _inner_repositories(root, git_dir):
        tips = _tips(inner) | _commit_uncommitted(inner, caches)
        theirs = _users_copy(source, inner, git_dir)
        found.append(_save(inner, tips, _upstream(inner), theirs, run, archive))
    return [saved for saved in found if saved.refs]


def save_submodules(root: Path, git_dir: Path, source: Repo, run: str, archive: Path) -> None:
    """Save only the commits that are checked out, which the branch may point at."""
    for path in submodules.checked_out(root):
        inner = _GitDir(path, Repo.discover(root / path).git_dir, root / path)
        tips = {inner.git("rev-parse", "HEAD"): "HEAD"}
        _save(inner, tips, _upstream(inner), _users_copy(source, inner, git_dir), run, archive)


def _inner_repositories(root: Path, git_dir: Path) -> list[_GitDir]:
    found = {}
    # Also the submodules that were removed from the tree.
    for module in submodules.git_dirs(git_dir / "modules"):
        found[module] = _GitDir(str(module.relative_to(git_dir / "modules")), module, None)
    for folder in submodules.nested_roots(root) if root.is_dir() else ():
        if folder != root and (own := submodules.git_dir_of(folder)):
            for module in submodules.git_dirs(own / "modules"):
                path = str(folder.relative_to(root) / module.relative_to(own))
                found.setdefault(module, _GitDir(path, module, None))
            found[own] = _GitDir(str(folder.relative_to(root)), own, folder)
    return list(found.values())


def _users_copy(source: Repo, inner: _GitDir, git_dir: Path) -> Path | None:
    if inner.git_dir.is_relative_to(git_dir / "worktrees"):  # A further work tree of the run's.
        return source.common_dir
    if inner.git_dir.is_relative_to(git_dir / "modules"):
        stored = source.git_dir / inner.git_dir.relative_to(git_dir)
        checked_out = submodules.git_dir_of(source.root / inner.path)
        return checked_out or next(submodules.git_dirs(stored), None)
    return None


def _tips(repository: _GitDir) -> dict[str, str]:
    """A label for each commit that a ref, a stash, a HEAD or a reflog names."""
    listing = ("rev-list", "--no-walk", "--ignore-missing", "--all", "--reflog")
    tips = dict.fromkeys(repository.git(*listing).split(), "")
    for line in repository.git("for-each-ref", "--format=%(objectname) %(refname)").splitlines():
        commit, name = line.split(" ", 1)
        tips[commit] = name.removeprefix("refs/").removeprefix("heads/")
    stashes = repository.git("rev-list", "--ignore-missing", "--walk-reflogs", "refs/stash", "--")
    return tips | dict.fromkeys(stashes.split(), "stash")


def _upstream(repository: _GitDir) -> list[str]:
    return repository.git("for-each-ref", "--format=%(objectname)", "refs/remotes").split()


def _commit_uncommitted(repository: _GitDir, caches: Collection[str]) -> dict[str, str]:
    if not repository.root:
        return {}
    head = repository.git("rev-parse", "--revs-only", "HEAD")
    with temporary_directory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        repository.git("read-tree", head or "--empty", **index)
        before = repository.git("write-tree", **index)
        excluded = (f"--exclude={pattern}" for pattern in caches)
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard", *excluded)
        # A repository inside this one is saved by itself.
        paths = [p for p in split_paths(repository.git(*listing, **index)) if p[-1] != "/"]
        adding = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        repository.git(*adding, stdin="".join(f"{path}\0" for path in paths), **index)
        tree = repository.git("write-tree", **index)
    return (
        {}
        if tree == before
        else {commits.temporary_commit(repository.root, tree, head): "uncommitted"}
    )


def _save(
    repository: _GitDir,
    tips: dict[str, str],
    known: Collection[str],
    theirs: Path | None,
    run: str,
    archive: Path,
) -> SavedRefs:
    """Give each commit a ref in `theirs` or in the archive, unless one reaches it already."""
    asked = "".join([*(f"{id}\n" for id in tips), *(f"^{id}\n" for id in known)])
    listing = repository.git("rev-list", "--ignore-missing", "--parents", "--stdin", stdin=asked)
    parents = {id: rest for id, *rest in map(str.split, listing.splitlines())}
    ancestors = {id for ids in parents.values() for id in ids}
    # For unnamed commits, a ref to each tip is enough.
    wanted = [id for id in parents if tips.get(id) or id not in ancestors]
    bare, prefix = archive / f"{repository.path or 'work-tree'}.git", f"refs/wfm/{run}/"
    if not wanted:
        return SavedRefs(repository.path, bare, [])
    refs = {id: f"{prefix}{tips.get(id) or 'commit'}-{id[:12]}" for id in wanted}
    if not (theirs and _fetch(repository, refs, theirs)):
        bare.mkdir(parents=True, exist_ok=True)
        init(bare, objects.hash_name(wanted[0]), "--bare", str(bare))
        if not _fetch(repository, refs, theirs := bare, "--update-shallow"):
            raise GitError(f"git could not copy the commits of {repository.git_dir} to {bare}")
    saved = _GitDir("", theirs, None).git("for-each-ref", "--format=%(refname)", prefix)
    return SavedRefs(repository.path, theirs, saved.splitlines())


def _fetch(repository: _GitDir, refs: dict[str, str], git_dir: Path, *options: str) -> bool:
    """Copy commits to `git_dir`. Returns whether a ref there reaches each one afterwards."""
    target = _GitDir("", git_dir, None)

    def missing() -> list[str]:
        asking = ("for-each-ref", "--count=1", "--contains")
        env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(target.git_dir)}
        return [id for id in refs if not try_git(git_dir, *asking, id, env=env).stdout]

    if not (new := missing()):
        return True
    try:
        wanted = "".join(f"{id}:{refs[id]}\n" for id in new)
        target.git(*_FETCH, *options, str(repository.git_dir), stdin=wanted)
    except GitError:
        return False
    return not missing()  # git only warns about commits that a shallow repository cannot send.
