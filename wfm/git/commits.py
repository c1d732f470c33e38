"""Makes commits without touching the user's index, running a hook or moving a ref."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from wfm.git import history
from wfm.git.command import git, join_paths, scratch_index, split_paths
from wfm.git.snapshot import GONE

_AUTHOR = {"GIT_AUTHOR_NAME": "%an", "GIT_AUTHOR_EMAIL": "%ae", "GIT_AUTHOR_DATE": "%aI"}
_PLACEHOLDER_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "wfm", "EMAIL": "wfm@invalid"}.items()
}


def commit_files(root: Path, parent: str, files: Mapping[str, bytes | None], message: str) -> str:
    """Commit these files on `parent`. No filter applies to their content. `None` deletes one."""
    with scratch_index(root, parent) as env:
        for path, data in files.items():
            if data is None:
                git(root, "update-index", "--force-remove", "--", path, env=env)
                continue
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
    """Commit a tree, signed if the user signs. `commit-tree` itself ignores that setting."""
    options = ["-S" if signs_commits(root, env) else "--no-gpg-sign"]
    options += [word for id in parents for word in ("-p", id)]
    return git(root, "commit-tree", *options, tree, stdin=message.encode(errors="replace"), env=env)


def signs_commits(root: Path, env: Mapping[str, str] | None = None) -> bool:
    setting = ("config", "--type=bool", "--default=false", "commit.gpgSign")
    return git(root, *setting, env=env) == "true"


def temporary_commit(root: Path, tree: str, parent: str = "") -> str:
    """A commit that is never published, and so needs neither the user's name nor a signature."""
    parents = ("-p", parent) if parent else ()
    return git(
        root,
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        "Candidate",
        *parents,
        tree,
        env=_PLACEHOLDER_IDENTITY,
    )


def temporary_squash(root: Path, commit: str, base: str, *, without: Sequence[str]) -> str:
    """A temporary commit on `base` of what `commit` changes outside the folders `without`."""
    with scratch_index(root, commit) as env:
        git(root, "reset", "-q", base, "--", *without, env=env)
        return temporary_commit(root, git(root, "write-tree", env=env), base)


def commit_snapshot(
    root: Path, base: str, entries: Mapping[str, str], contents: Mapping[str, bytes]
) -> str:
    """A temporary commit of a snapshot's entries. `contents` replace those of some files."""
    with scratch_index(root, base) as env:

        def update(paths: list[str], *options: str) -> None:
            if listing := join_paths(paths):
                git(root, "update-index", *options, "-z", "--stdin", stdin=listing, env=env)

        whole = [path for path in entries if path not in contents]
        update([path for path in whole if entries[path] == GONE], "--force-remove")
        update([path for path in whole if entries[path] != GONE], "--add", "--replace")
        # Without core.fileMode, only the user's index knows which files are executable.
        for mode, sign in (("100755", "+"), ("100644", "-")):
            update([path for path in whole if entries[path].startswith(mode)], f"--chmod={sign}x")
        for path, data in contents.items():
            blob = git(root, "hash-object", "-w", f"--path={path}", "--stdin", stdin=data)
            mode = entries[path].partition(":")[0]
            git(root, "update-index", "--add", "--cacheinfo", mode, blob, path, env=env)
        tree = git(root, "write-tree", env=env)
    return temporary_commit(root, tree, base)


def squash(
    root: Path, base: str, tip: str, is_squashed: Callable[[history.LogEntry], bool], message: str
) -> str:
    """Rewrite the commits since `base`, so that the chosen ones become one at the end.

    The result has the tree of `tip`, and what the chosen commits held in between is gone.
    """
    moved: dict[str, str] = {}
    for commit in history.log(root, tip, without=[base]):
        old = git(root, "rev-parse", f"{commit.id}^@").split()
        parents = list(dict.fromkeys(moved.get(id, id) for id in old))
        if old and is_squashed(commit):
            moved[commit.id] = parents[0]
        elif parents != old:
            moved[commit.id] = _replay(root, commit, parents, tip)
    if moved.keys() <= {tip}:
        return tip
    return commit_tree(root, f"{tip}^{{tree}}", [moved[tip]], message)


def _replay(root: Path, commit: history.LogEntry, parents: list[str], tip: str) -> str:
    """Copy `commit` onto `parents`. A file that a squashed commit also changed comes from `tip`."""
    own = _changed_with_submodules(root, f"{commit.id}^", commit.id)
    shared = own & _changed_with_submodules(root, f"{commit.id}^", parents[0])
    with scratch_index(root, parents[0]) as env:
        for source, paths in ((commit.id, own - shared), (tip, shared)):
            if paths:
                taking = ("reset", "-q", source, "--pathspec-from-file=-", "--pathspec-file-nul")
                git(root, *taking, stdin=join_paths(paths), env=env)
        tree = git(root, "write-tree", env=env)
    author = git(root, "log", "-1", f"--format={'%n'.join(_AUTHOR.values())}", commit.id, "--")
    env = dict(zip(_AUTHOR, author.split("\n"), strict=True))
    return commit_tree(root, tree, parents, commit.message, env)


def _changed_with_submodules(root: Path, old: str, new: str) -> set[str]:
    listing = ("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", old, new)
    return set(split_paths(git(root, *listing)))
