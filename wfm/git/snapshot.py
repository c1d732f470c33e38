"""Snapshots of a work tree: an exact id for its files, committed or not, submodules included.

`.git` is only read.
"""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wfm import cache, user_dirs
from wfm.errors import GitError, InputError
from wfm.files import temporary_directory
from wfm.git.command import ask_git, git, join_paths, split_paths, try_git
from wfm.git.repo import Repo
from wfm.text import short_hash

GONE = ""
"""The entry of a deleted file."""
_GITLINK = "160000"
_DIRTY = "-dirty"
_MAX_HASHED_BYTES = 16 * 2**20
_LARGE_BYTES = 2**18
"""From this size an untracked file is known by its signature, as git knows a tracked one."""
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    tree: str
    """A git tree id. Its objects are not kept, so it can be compared and not read."""
    files: Mapping[str, str]
    """What differs from the base commit: `MODE:BLOB`, or `GONE`. A submodule is one entry, and
    each untracked file in it is another."""
    untracked: frozenset[str] = frozenset()
    """Those of `files` that git does not track. A run's log does not store this."""

    def changed_since(self, other: "Snapshot") -> list[str]:
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})


class _Listing(NamedTuple):
    """What `git ls-files` says of a work tree."""

    rows: list[str]
    """Its lines for the tracked files that count."""
    excluded: list[str]
    """The tracked files in the directories that are left out."""
    edited: list[str]
    new: list[str]
    assumed: list[str]
    """Files marked assume-unchanged, which hides an edit."""
    skipped: list[str]
    """Files that are on disk though marked skip-worktree, which hides an edit too."""
    submodules: set[str]


def take(
    repo: Repo,
    base: str | None,
    *,
    without: Collection[str],
    is_artifact: Callable[[str], bool],
) -> Snapshot:
    """Compare the work tree with `base`. Build artifacts count as unchanged.

    Left out are the directories `without`, untracked repositories and unreadable untracked files.
    """
    return _take(repo, base, without, is_artifact, is_reset=is_artifact)


def objects_aside(repo: Repo, folder: Path) -> dict[str, str]:
    """The variables with which git reads the repository's objects, and writes to `folder`."""
    return {
        "GIT_OBJECT_DIRECTORY": str(folder),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(repo.common_dir / "objects"),
    }


def is_dirty_submodule(entry: str) -> bool:
    """Whether the entry stands for a submodule's uncommitted work, which no commit can hold."""
    return entry.endswith(_DIRTY)


def upstream_changes(repo: Repo, base: str) -> dict[str, str]:
    """The files that other people's pushed commits have changed since `base`, as they left them."""
    span, email = f"{base}..HEAD", repo.config("user.email")
    unpushed = set((ask_git(repo.root, "rev-list", span, "--not", "--remotes", "--") or "").split())
    listing = ask_git(repo.root, "log", "--reverse", "--no-merges", "--format=%H %ae", span, "--")
    commits = (line.partition(" ") for line in (listing or "").splitlines())
    theirs = "".join(
        f"{id}\n" for id, _, author in commits if id not in unpushed and author != email
    )
    if not theirs:
        return {}
    diff = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id")
    raw = git(repo.root, *diff, stdin=theirs.encode())
    return {path: new for path, (_, new) in _entries(raw).items()}


def added_lines(repo: Repo, base: str | None, path: str) -> set[int] | None:
    """The lines of a file that `base` does not have, or `None` if the whole file is new."""
    if not base or ask_git(repo.root, "cat-file", "-e", f"{base}:{path}") is None:
        return None
    patch = git(repo.root, "diff-index", "-p", "-U0", "--text", base, "--", path)
    spans = ((int(start), int(length or 1)) for start, length in _HUNK.findall(patch))
    return {line for start, length in spans for line in range(start, start + length)}


def _take(
    repo: Repo,
    base: str | None,
    without: Collection[str],
    is_skipped: Callable[[str], bool],
    *,
    is_reset: Callable[[str], bool],
) -> Snapshot:
    """`is_skipped` is asked about untracked files, and `is_reset` about changed, tracked ones.

    A command takes many snapshots of the same files, so `repo` remembers them by their content.
    """
    with temporary_directory() as scratch:
        index = _Index(repo, scratch, without)
        listing = index.list_work(is_skipped)
        large = _large_files(repo.root, listing.new)
        content = _content_key(repo.root, listing, large)
        key = "snapshot", base, tuple(without), content
        known: Snapshot | None = repo.memo.get(key)
        if known and not any(map(is_reset, known.files.keys() - known.untracked)):
            return known
        untracked = index.add_work(listing, large)
        inner = {
            path: _take_submodule(repo, path, without, is_skipped) for path in listing.submodules
        }
        dirty = {path: found for path, found in inner.items() if found and found[1].files}
        index.set_entries({path: f"{_GITLINK} {work.tree}" for path, (_, work) in dirty.items()})
        tree, changes = index.compare_with(base)
        # An artifact may have been staged or committed along with the work.
        tracked = changes.keys() - untracked
        if reset := {path: changes[path][0] for path in tracked if is_reset(path)}:
            index.set_entries(reset)
            tree, changes = index.compare_with(base)
    files = {path: new for path, (_, new) in changes.items()}
    for path in dirty.keys() & changes.keys():
        commit, work = dirty[path]
        edits = sorted(item for item in work.files.items() if item[0] not in work.untracked)
        files[path] = f"{_GITLINK}:{commit}"
        if edits:
            files[path] += f"-{short_hash(ascii(edits), 12)}{_DIRTY}"
        elif changes[path][0] == f"{_GITLINK} {commit}":
            del files[path]
        new = {f"{path}/{name}": work.files[name] for name in work.untracked}
        files, untracked = files | new, untracked | new.keys()
    snapshot = Snapshot(tree, files, frozenset(untracked & files.keys()))
    # A file may have been written while git was reading it.
    if content and not reset:
        large = _large_files(repo.root, large)
        if content == _content_key(repo.root, listing, large):
            repo.memo[key] = snapshot
    return snapshot


def _large_files(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """A hash of the signature of each large file, unless a later edit might leave it the same."""
    now, found = time.time_ns(), ((path, cache.signature(f"{root}/{path}")) for path in paths)
    return {
        path: cache.digest([path, signature])
        for path, signature in found
        if signature and signature[2] >= _LARGE_BYTES
        if cache.are_settled([(path, signature)], now)
    }


def _content_key(root: Path, listing: _Listing, large: Mapping[str, str]) -> bytes | None:
    """A hash of the index's entries and of each file that differs from them.

    `None` if a snapshot depends on more than that, or the files are too large to read again.
    """
    if listing.submodules or listing.assumed or listing.skipped:
        return None
    digest, size = hashlib.sha256(join_paths([*listing.rows, *listing.new, *large.values()])), 0
    for path in (*listing.edited, *(path for path in listing.new if path not in large)):
        try:
            facts = (file := root / path).lstat()
            size += facts.st_size
            if size > _MAX_HASHED_BYTES or not stat.S_ISREG(facts.st_mode):
                return None
            data = file.read_bytes()
            digest.update(b"%d %d %s" % (facts.st_mode, len(data), data))
        except FileNotFoundError:
            digest.update(b"deleted")
        except OSError:
            return None
    return digest.digest()


def _take_submodule(
    repo: Repo, path: str, without: Collection[str], is_skipped: Callable[[str], bool]
) -> tuple[str | None, Snapshot] | None:
    """The submodule's commit and its snapshot, or `None` if it is not checked out."""
    try:
        submodule = Repo.discover(repo.root / path)
    except InputError:  # Its repository is gone, or belongs to another user.
        return None
    if submodule.root != repo.root / path:
        return None
    inside = [name.removeprefix(f"{path}/") for name in without if name.startswith(f"{path}/")]
    return submodule.head, _take(
        submodule,
        submodule.head,
        inside,
        lambda name: is_skipped(f"{path}/{name}"),
        is_reset=lambda name: False,
    )


def unhide_edits(root: Path, paths: Collection[str], env: Mapping[str, str] | None = None) -> None:
    """Clear assume-unchanged and skip-worktree, and have git compare these files by content.

    git stops guarding a marked entry against an edit within the same second, so its stat data may
    match a file that differs. Entering it again drops that data.
    """
    rows = split_paths(git(root, "ls-files", "-z", "--stage", env=env))
    entries = (row for row in rows if row.partition("\t")[2] in paths)
    git(root, "update-index", "-z", "--index-info", stdin=join_paths(entries), env=env)
    # With core.ignoreStat, git has marked the new entries too.
    unmark = ("update-index", "--no-assume-unchanged", "-z", "--stdin")
    git(root, *unmark, stdin=join_paths(paths), env=env)


class _Index:
    """A copy of the checkout's index, whose objects go to a folder of their own."""

    def __init__(self, repo: Repo, scratch: Path, without: Collection[str]) -> None:
        self._root, self._git_dir, self._without = repo.root, repo.git_dir, without
        self._env = {"GIT_INDEX_FILE": f"{scratch}/index", **objects_aside(repo, scratch)}
        # The copy keeps its date, by which git knows which of its entries it may trust.
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(repo.git_dir / "index", self._env["GIT_INDEX_FILE"])

    def git(self, *args: str, paths: Collection[str] = ()) -> str:
        return git(self._root, *args, stdin=join_paths(paths), env=self._env)

    def list_work(self, is_skipped: Callable[[str], bool]) -> _Listing:
        folders = tuple(f"{directory}/" for directory in self._without)
        excludes = (f"--exclude=/{folder}" for folder in folders)
        found = _Listing([], [], [], [], [], [], set())
        options = ("-v", "--stage", "--modified", "--others", "--exclude-standard", *excludes)
        for row in self._list(*options):
            if (tag := row[0]) == "?":
                if not (row[-1] == "/" or is_skipped(row[2:])):
                    found.new.append(row[2:])
                continue
            path = row[row.index("\t") + 1 :]  # After `TAG MODE BLOB STAGE`.
            is_submodule = row.startswith(_GITLINK, 2)
            if (f"{path}/" if is_submodule else path).startswith(folders):
                found.excluded.append(path)
                continue
            found.rows.append(row)
            if is_submodule:
                found.submodules.add(path)
            if tag == "C":
                found.edited.append(path)
            if tag.islower() and tag != "s":  # A file outside a sparse checkout is not deleted.
                found.assumed.append(path)
            if tag in "sS" and os.path.lexists(self._root / path):
                found.skipped.append(path)
        return found

    def add_work(self, listing: _Listing, large: Mapping[str, str]) -> set[str]:
        """Make the index match the work tree. Returns the untracked files that were added."""
        # Remove from the end, or git shifts all later entries for each removal.
        self._update(listing.excluded[::-1], "--force-remove")
        edited = listing.edited
        if listing.assumed or listing.skipped:
            unhide_edits(self._root, {*listing.assumed, *listing.skipped}, self._env)
            edited = self._list("--modified")
        small = (path for path in listing.new if path not in large)
        unreadable = self._add(list(dict.fromkeys([*edited, *small]))) | self._add_large(large)
        self.set_entries(
            {path: self._placeholder(path) for path in unreadable.intersection(edited)}
        )
        return set(listing.new) - unreadable

    def _add_large(self, large: Mapping[str, str]) -> set[str]:
        """Like `_add`, but git reads only the files that have changed since it last read them."""
        if not large:
            return set()
        file = user_dirs.cache_directory(self._git_dir) / "large-files.json"
        saved: dict[str, str] = cache.load(file, None) or {}
        entries = {path: saved[digest] for path, digest in large.items() if digest in saved}
        self.set_entries(entries)
        if not (unknown := [path for path in large if path not in entries]):
            return set()
        unreadable = self._add(unknown)
        rows = (row.split("\t", 1) for row in self._list("--stage"))
        cache.save(file, None, {large[path]: entry for entry, path in rows if path in large})
        return unreadable

    def _add(self, paths: list[str]) -> set[str]:
        """Add these files, and return those that git cannot read.

        One such file fails the whole command, as does one that changes size while git reads it.
        """
        # Above core.bigFileThreshold git compresses a file, even one that it does not store.
        command = ("-c", "pack.compression=0", "update-index")
        options = (*command, "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
        if not paths:
            return set()
        done = try_git(self._root, *options, stdin=join_paths(paths), env=self._env)
        if done.succeeded:
            return set()
        if unreadable := {path for path in paths if _is_unreadable(self._root / path)}:
            return unreadable | self._add([path for path in paths if path not in unreadable])
        if half := len(paths) // 2:
            return self._add(paths[:half]) | self._add(paths[half:])
        if try_git(self._root, *options, stdin=join_paths(paths), env=self._env).succeeded:
            return set()
        raise GitError(f"git cannot read {paths[0]} in {self._root}", detail=done.output.strip())

    def _placeholder(self, path: str) -> str:
        """An entry for a tracked file that cannot be read, which changes when the file does."""
        changed_at = 0
        with contextlib.suppress(OSError):
            changed_at = (self._root / path).lstat().st_ctime_ns
        blob = git(self._root, "hash-object", "--stdin", stdin=b"unreadable %d" % changed_at)
        return f"100644 {blob}"

    def set_entries(self, entries: Mapping[str, str]) -> None:
        if entries:
            rows = [f"{entry}\t{path}" for path, entry in entries.items()]
            self.git("update-index", "-z", "--index-info", paths=rows)

    def compare_with(self, base: str | None) -> tuple[str, dict[str, tuple[str, str]]]:
        """The tree, and for each path that differs its old entry and its new one."""
        tree, start = self.git("write-tree", "--missing-ok"), base or self.git("mktree")
        excluded = (f":(exclude,literal){directory}/" for directory in self._without)
        diff = ("--no-literal-pathspecs", "diff-tree", "-r", "-z", start, tree, "--", *excluded)
        listing = try_git(self._root, *diff, env=self._env)
        if not listing.succeeded:
            raise InputError(
                f"this clone lacks commit {start[:12]}, at which the run began",
                "`git fetch --unshallow`, or fetch its branch; `wfm resume` goes on without it",
            )
        return tree, _entries(os.fsdecode(listing.stdout))

    def _list(self, *options: str) -> list[str]:
        return split_paths(self.git("ls-files", "-z", *options))

    def _update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            self.git("update-index", *options, "-z", "--stdin", paths=paths)


def _is_unreadable(file: Path) -> bool:
    """A FIFO or a socket is unreadable too. A deleted file is not, as git can record that."""
    try:
        mode = file.lstat().st_mode
    except OSError as error:
        return isinstance(error, PermissionError)
    if stat.S_ISREG(mode):
        return not os.access(file, os.R_OK)
    return not (stat.S_ISLNK(mode) or stat.S_ISDIR(mode))


def _entries(raw: str) -> dict[str, tuple[str, str]]:
    """For each path of a raw diff, its old entry as `update-index` takes it, and its new one."""
    fields = split_paths(raw)
    rows = zip((field[1:].split() for field in fields[::2]), fields[1::2], strict=True)
    return {
        path: (f"{old_mode} {old}", GONE if status == "D" else f"{mode}:{new}")
        for (old_mode, mode, old, new, status), path in rows
    }


def _quoted(path: os.PathLike[str]) -> str:
    """A colon would otherwise separate two paths."""
    return '"' + os.fspath(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
