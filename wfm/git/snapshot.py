"""Names the working tree exactly, with its uncommitted and untracked work. `.git` is only read."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.git.command import git, join_paths, split_paths, try_git
from wfm.scratch import temporary_directory

GONE = ""
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    tree: str
    """A git tree id. Its objects are not kept, so it can be compared and not read."""
    files: Mapping[str, str]
    """What differs from the base commit: `MODE:BLOB`, or `GONE`."""

    def changed_since(self, other: "Snapshot") -> list[str]:
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})


def take(
    checkout: Checkout,
    base: str | None,
    *,
    without: Collection[str],
    is_litter: Callable[[str], bool],
) -> Snapshot:
    """`without` are directories to leave out. Litter counts as it is in `base`."""
    with temporary_directory() as scratch:
        index = _Index(checkout, scratch, without)
        index.add_work(is_litter)
        tree, changes = index.compared_with(base)
        # It may have been staged or committed along with the work.
        if litter := [f"{old}\t{path}" for path, (old, _) in changes.items() if is_litter(path)]:
            index.git("update-index", "-z", "--index-info", paths=litter)
            tree, changes = index.compared_with(base)
    return Snapshot(tree, {path: new for path, (_, new) in changes.items()})


class _Index:
    """A copy of the checkout's index, whose objects go to a folder of their own."""

    def __init__(self, checkout: Checkout, scratch: Path, without: Collection[str]) -> None:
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

    def add_work(self, is_litter: Callable[[str], bool]) -> None:
        if self._without:
            # From the last, or git moves all the later entries up for each one that goes.
            records = self._list("--", *(f"{directory}/" for directory in self._without))[::-1]
            self._update(records, "--force-remove")
        spared = (f"--exclude=/{directory}/" for directory in self._without)
        every = ("-v", "--cached", "--modified", "--others", "--exclude-standard", *spared)
        rows = [(row[0], row[2:]) for row in self._list(*every)]
        edited = [path for tag, path in rows if tag == "C"]
        # These two marks would hide an edit.
        assumed = [path for tag, path in rows if tag.islower()]
        skipped = [path for tag, path in rows if tag in "sS" and os.path.lexists(self._root / path)]
        if assumed or skipped:
            self._update(assumed, "--no-assume-unchanged")
            self._update(skipped, "--no-skip-worktree")
            edited = self._list("--modified")
        untracked = (path for tag, path in rows if tag == "?")
        new = [path for path in untracked if not (path[-1] == "/" or is_litter(path))]
        work = dict.fromkeys([*edited, *new])
        self._update(work, "--add", "--remove", "--replace", "--info-only")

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


def from_upstream(checkout: Checkout, base: str) -> dict[str, str]:
    """The files that other people's pushed commits have changed since `base`, as they left them."""
    span, email = f"{base}..HEAD", checkout.ask("config", "user.email")
    unpushed = set((checkout.ask("rev-list", span, "--not", "--remotes", "--") or "").split())
    listing = checkout.ask("log", "--reverse", "--no-merges", "--format=%H %ae", span, "--")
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


def added_lines(checkout: Checkout, base: str | None, path: str) -> set[int] | None:
    """The lines of a file that `base` does not have, or `None` if the whole file is new."""
    if not base or checkout.ask("cat-file", "-e", f"{base}:{path}") is None:
        return None
    patch = checkout.git("diff-index", "-p", "-U0", "--text", base, "--", path)
    spans = ((int(start), int(length or 1)) for start, length in _HUNK.findall(patch))
    return {line for start, length in spans for line in range(start, start + length)}


def _quoted(path: os.PathLike[str]) -> str:
    """A colon would otherwise separate two paths."""
    return '"' + os.fspath(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
