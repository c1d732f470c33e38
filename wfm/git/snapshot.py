"""Names the working tree exactly, with its uncommitted and untracked work and that of its
submodules. `.git` is only read."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from wfm.errors import GitError, InputError
from wfm.files import temporary_directory
from wfm.git.command import ask_git, git, join_paths, split_paths, try_git
from wfm.git.repo import Repo
from wfm.text import short_hash

GONE = ""
_GITLINK = "160000"
_DIRTY = "-dirty"
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    tree: str
    """A git tree id. Its objects are not kept, so it can be compared and not read."""
    files: Mapping[str, str]
    """What differs from the base commit: `MODE:BLOB`, or `GONE`. A submodule is one entry, and
    each untracked file in it is another."""
    untracked: frozenset[str] = frozenset()
    """Those of `files` that git does not track. Only `take` knows them."""

    def changed_since(self, other: "Snapshot") -> list[str]:
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})


def take(
    checkout: Repo,
    base: str | None,
    *,
    without: Collection[str],
    is_litter: Callable[[str], bool],
) -> Snapshot:
    """`without` are directories to leave out. Litter counts as it is in `base`.

    Left out as well are an untracked repository, and an untracked file that cannot be read.
    """
    return _take(checkout, base, without, is_litter, is_reset=is_litter)


def is_dirty_submodule(entry: str) -> bool:
    """Whether the entry stands for a submodule's uncommitted work, which no commit can hold."""
    return entry.endswith(_DIRTY)


def _take(
    checkout: Repo,
    base: str | None,
    without: Collection[str],
    is_skipped: Callable[[str], bool],
    *,
    is_reset: Callable[[str], bool],
) -> Snapshot:
    """`is_skipped` is asked about untracked files, and `is_reset` about changed, tracked ones."""
    with temporary_directory() as scratch:
        index = _Index(checkout, scratch, without)
        untracked, submodules = index.add_work(is_skipped)
        inner = {path: _of_submodule(checkout, path, without, is_skipped) for path in submodules}
        dirty = {path: found for path, found in inner.items() if found and found[1].files}
        index.set_entries({path: f"{_GITLINK} {work.tree}" for path, (_, work) in dirty.items()})
        tree, changes = index.compared_with(base)
        # It may have been staged or committed along with the work.
        tracked = changes.keys() - untracked
        if reset := {path: changes[path][0] for path in tracked if is_reset(path)}:
            index.set_entries(reset)
            tree, changes = index.compared_with(base)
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
    return Snapshot(tree, files, frozenset(untracked & files.keys()))


def _of_submodule(
    checkout: Repo, path: str, without: Collection[str], is_skipped: Callable[[str], bool]
) -> tuple[str | None, Snapshot] | None:
    """Its commit, and what differs from that. `None` if it is not checked out."""
    try:
        submodule = Repo.discover(checkout.root / path)
    except InputError:  # Its repository is gone, or belongs to another user.
        return None
    if submodule.root != checkout.root / path:
        return None
    inside = [name.removeprefix(f"{path}/") for name in without if name.startswith(f"{path}/")]
    return submodule.head, _take(
        submodule,
        submodule.head,
        inside,
        lambda name: is_skipped(f"{path}/{name}"),
        is_reset=lambda name: False,
    )


class _Index:
    """A copy of the checkout's index, whose objects go to a folder of their own."""

    def __init__(self, checkout: Repo, scratch: Path, without: Collection[str]) -> None:
        self._root, self._without = checkout.root, without
        self._env = {
            "GIT_INDEX_FILE": f"{scratch}/index",
            "GIT_OBJECT_DIRECTORY": str(scratch),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(checkout.common_dir / "objects"),
        }
        # The copy keeps its date, by which git knows which of its entries it may trust.
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(checkout.git_dir / "index", self._env["GIT_INDEX_FILE"])

    def git(self, *args: str, paths: Collection[str] = ()) -> str:
        return git(self._root, *args, stdin=join_paths(paths), env=self._env)

    def add_work(self, is_skipped: Callable[[str], bool]) -> tuple[set[str], set[str]]:
        """Returns the untracked files that it has added, and the submodules."""
        if self._without:
            # From the last, or git moves all the later entries up for each one that goes.
            records = self._list("--", *(f"{directory}/" for directory in self._without))[::-1]
            self._update(records, "--force-remove")
        spared = (f"--exclude=/{directory}/" for directory in self._without)
        listing = self._list(
            "-v", "--stage", "--modified", "--others", "--exclude-standard", *spared
        )
        untracked = (row[2:] for row in listing if row[0] == "?")
        # Each is `TAG MODE BLOB STAGE`, a tab and the path.
        tracked = [row.split("\t", 1) for row in listing if row[0] != "?"]
        rows = [(facts[0], path) for facts, path in tracked]
        edited = [path for tag, path in rows if tag == "C"]
        # These two marks would hide an edit.
        assumed = [path for tag, path in rows if tag.islower()]
        skipped = [path for tag, path in rows if tag in "sS" and os.path.lexists(self._root / path)]
        if assumed or skipped:
            self._update(assumed, "--no-assume-unchanged")
            self._update(skipped, "--no-skip-worktree")
            edited = self._list("--modified")
        new = [path for path in untracked if not (path[-1] == "/" or is_skipped(path))]
        unreadable = self._add(list(dict.fromkeys([*edited, *new])))
        self.set_entries({path: self._stand_in(path) for path in unreadable.intersection(edited)})
        submodules = {path for facts, path in tracked if facts.startswith(_GITLINK, 2)}
        return set(new) - unreadable, submodules

    def _add(self, paths: list[str]) -> set[str]:
        """Returns those that git cannot read. One of them, or one that vanishes or changes its
        size while git reads it, fails the whole command."""
        options = ("update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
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

    def _stand_in(self, path: str) -> str:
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

    def compared_with(self, base: str | None) -> tuple[str, dict[str, tuple[str, str]]]:
        """The tree, and for each path that differs its old entry and its new one."""
        tree, start = self.git("write-tree", "--missing-ok"), base or self.git("mktree")
        spared = (f":(exclude,literal){directory}/" for directory in self._without)
        diff = ("--no-literal-pathspecs", "diff-tree", "-r", "-z", start, tree, "--", *spared)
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
    """A FIFO or a socket is too. A file that is gone is not, as git can record that."""
    try:
        mode = file.lstat().st_mode
    except OSError as error:
        return isinstance(error, PermissionError)
    if stat.S_ISREG(mode):
        return not os.access(file, os.R_OK)
    return not (stat.S_ISLNK(mode) or stat.S_ISDIR(mode))


def upstream_changes(checkout: Repo, base: str) -> dict[str, str]:
    """The files that other people's pushed commits have changed since `base`, as they left them."""
    span, email = f"{base}..HEAD", ask_git(checkout.root, "config", "user.email")
    unpushed = set(
        (ask_git(checkout.root, "rev-list", span, "--not", "--remotes", "--") or "").split()
    )
    listing = ask_git(
        checkout.root, "log", "--reverse", "--no-merges", "--format=%H %ae", span, "--"
    )
    commits = (line.partition(" ") for line in (listing or "").splitlines())
    theirs = "".join(
        f"{id}\n" for id, _, author in commits if id not in unpushed and author != email
    )
    if not theirs:
        return {}
    diff = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id")
    raw = git(checkout.root, *diff, stdin=theirs.encode())
    return {path: new for path, (_, new) in _entries(raw).items()}


def _entries(raw: str) -> dict[str, tuple[str, str]]:
    """For each path of a raw diff, its old entry as `update-index` takes it, and its new one."""
    fields = split_paths(raw)
    rows = zip((field[1:].split() for field in fields[::2]), fields[1::2], strict=True)
    return {
        path: (f"{old_mode} {old}", GONE if status == "D" else f"{mode}:{new}")
        for (old_mode, mode, old, new, status), path in rows
    }


def added_lines(checkout: Repo, base: str | None, path: str) -> set[int] | None:
    """The lines of a file that `base` does not have, or `None` if the whole file is new."""
    if not base or ask_git(checkout.root, "cat-file", "-e", f"{base}:{path}") is None:
        return None
    patch = git(checkout.root, "diff-index", "-p", "-U0", "--text", base, "--", path)
    spans = ((int(start), int(length or 1)) for start, length in _HUNK.findall(patch))
    return {line for start, length in spans for line in range(start, start + length)}


def _quoted(path: os.PathLike[str]) -> str:
    """A colon would otherwise separate two paths."""
    return '"' + os.fspath(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
