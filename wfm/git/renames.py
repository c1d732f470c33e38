"""Follows files through renames and through their earlier versions. `.git` is only read."""

import bisect
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wfm.git import history, objects
from wfm.git.command import git, join_paths, scratch_index, split_paths
from wfm.git.repo import Repo

_COMMITS_AT_ONCE = 2000
_BLOBS_AT_ONCE = 64
_MAX_COMMITS = 10_000
_DAY = 24 * 60 * 60


class Move(NamedTuple):
    new_path: str
    commit: str | None
    """The commit of the last rename, or `None` if that is not committed."""


class Rename(NamedTuple):
    path: str
    unchanged: bool
    """Whether the file still has the bytes that it last had under its old name."""


class _Step(NamedTuple):
    time: int
    change: history.FileChange


def renamed_since(repo: Repo, commit: str, paths: Sequence[str]) -> dict[str, Move]:
    """Where the files went that `commit` had and the work tree lacks.

    Deleted files are left out, and so is everything if this clone does not have `commit`.
    """
    missing = [path for path in paths if not os.path.lexists(repo.root / path)]
    existed = objects.look_up(repo.root, ((commit, path) for path in missing))
    renames = Renames(repo, since=commit)
    return {path: move for _, path in existed if (move := renames.destination(path))}


def follow_renames(repo: Repo, commit: str, path: str) -> Rename | None:
    """Where a file that `commit` lacks has gone."""
    original = None
    visited = set()
    while path not in repo.files_at(commit):
        last_removal = ("log", "-1", "--format=%H", "--no-renames", "--diff-filter=D")
        removal = git(repo.root, *last_removal, commit, "--", path)
        if not removal or path in visited:
            return None
        visited.add(path)
        before = f"{removal}^", path
        original = original or objects.look_up(repo.root, [before]).get(before)
        path = _renamed_pairs(repo.root, "diff-tree", "-r", f"{removal}^", removal).get(path, path)
    return Rename(path, unchanged=bool(original and original.id == repo.blob_id(commit, path)))


def last_edits(repo: Repo, paths: Iterable[str]) -> dict[str, int]:
    """When the content of each committed file last changed, in seconds. A mere move is no change.

    History is walked once, and no further back than needed.
    """
    if repo.head is None:
        return {}
    times = history.author_times(repo.root, repo.head)
    commits = list(times)
    pending = {path: path for path in objects.files_at(repo.root, repo.head).keys() & paths}
    found: dict[str, int] = {}
    while pending and commits:
        batch = commits[:_COMMITS_AT_ONCE]
        specs, last = history.pathspecs(pending), batch[-1]
        changes = history.changes_in(repo.root, batch, specs, with_merges=True)
        batch = list(dict.fromkeys(change.commit for change in changes if change.path in pending))
        # Exact renames are found without reading files, which a partial clone would have to fetch.
        diff = ("diff-tree", "--stdin", "-r", "-z", "-c", "--root", "-M100%", "--name-status")
        names = "".join(f"{commit}\n" for commit in batch).encode()
        fields, commit = iter(split_paths(git(repo.root, *diff, stdin=names) if batch else "")), ""
        for field in fields:
            if field in times:
                if commit == last:
                    break
                commit = field
            elif field == "R100":
                old, new = next(fields), next(fields)
                if new in pending:
                    pending[old] = pending.pop(new)
                    last = commit  # The batch lacks the commits that changed the old name.
            elif (name := next(fields)) in pending:
                found[pending.pop(name)] = times[commit]
        commits = commits[commits.index(last) + 1 :]
    return found


class Renames:
    """The renames after `since`, or in all of history. git is asked once, at the first need."""

    def __init__(
        self,
        repo: Repo,
        since: str | None = None,
        *,
        removals: Callable[[], list[history.FileChange]] | None = None,
        files: Collection[str] | None = None,
        status: Mapping[str, str] | None = None,
    ) -> None:
        """`removals` and `status` are for a caller that has them already.

        `files` stand in for the work tree.
        """
        self._known_status = status if files is None else {}
        self._repo, self._since, self._removals, self._files = repo, since, removals, files

    def destination(self, path: str) -> Move | None:
        """Where a file went. If several had this name, it is the one at `since`, or the last."""
        steps = self._by_old_name.get(path, [])
        time = steps[-1].time if steps and self._since is None else 0
        if self._since is None and path in self._deleted:
            steps = []
        move = None
        while step := next((step for step in steps if step.time >= time), None):
            time = step.time + 1
            if new_path := step.change.new_path:  # Otherwise deleted, but perhaps restored later.
                path, move = new_path, Move(new_path, step.change.commit)
            steps = self._by_old_name.get(path, [])
        if os.path.lexists(self._repo.root / path) if self._files is None else path in self._files:
            return move
        new_path = self._uncommitted.get(path) if path in self._deleted else None
        return Move(new_path, None) if new_path else None

    def former_names(self, path: str) -> list[str]:
        """The earlier names of a file in the work tree, the latest first."""
        names = [old for old, new in self._uncommitted.items() if new == path]
        path = names[-1] if names else path
        steps = self._by_new_name.get(path, [])
        while steps:
            time, change = steps[-1]
            names.append(change.path)
            steps = [step for step in self._by_new_name.get(change.path, []) if step.time < time]
        return names

    def directory_destination(self, directory: str) -> Move | None:
        """The folder to which most of this one's remaining files were moved."""
        targets: dict[str | None, list[Move]] = {}
        for old in sorted(self._by_old_name.keys() | self._deleted):
            if old.startswith(f"{directory}/") and (move := self.destination(old)):
                tail, new = old.removeprefix(directory), move.new_path
                target = new.removesuffix(tail) if new.endswith(tail) else None
                targets.setdefault(target, []).append(move)
        for target, moves in targets.items():
            if target and 2 * len(moves) > sum(map(len, targets.values())):
                return Move(target, moves[0].commit)
        return None

    @cached_property
    def _by_old_name(self) -> dict[str, list[_Step]]:
        """The renames and deletions of each path, the oldest first."""
        root, head = self._repo.root, self._repo.head
        if self._removals:
            removals = self._removals()
        else:
            removals = history.renames_and_deletions(root, self._since, head) if head else []
        steps: dict[str, list[_Step]] = {}
        times: dict[str, int] = {}
        for change in reversed(removals):
            time = times.setdefault(change.commit, len(times))
            steps.setdefault(change.path, []).append(_Step(time, change))
        return steps

    @cached_property
    def _by_new_name(self) -> dict[str, list[_Step]]:
        """The renames to each path, the oldest first."""
        steps: dict[str, list[_Step]] = {}
        everything = (step for some in self._by_old_name.values() for step in some)
        for step in sorted(everything, key=lambda step: step.time):
            if step.change.new_path:
                steps.setdefault(step.change.new_path, []).append(step)
        return steps

    @cached_property
    def _status(self) -> Mapping[str, str]:
        return self._repo.status() if self._known_status is None else self._known_status

    @cached_property
    def _deleted(self) -> set[str]:
        return {path for path, state in self._status.items() if "D" in state}

    @cached_property
    def _uncommitted(self) -> dict[str, str]:
        root, head = self._repo.root, self._repo.head
        # A path that ends in a slash is a repository within this one.
        added = {
            path
            for path, state in self._status.items()
            if (state == "??" or "A" in state) and path not in self._deleted and path[-1] != "/"
        }
        if not (head and added and self._deleted):
            return {}
        with scratch_index(root, head) as index:
            # `git add` would write objects. An entry without a date makes git read the file, so
            # its id can be any at all.
            entries = join_paths(f"100644 {'1' * len(head)}\t{path}" for path in added)
            git(root, "update-index", "-z", "--index-info", stdin=entries, env=index)
            on_disk = _renamed_pairs(root, "diff-index", head, env=index)
        # What was staged holds even if the file has been rewritten since.
        staged = _renamed_pairs(root, "diff-index", "--cached", head)
        return on_disk | {old: new for old, new in staged.items() if new in added}


class FileHistory:
    """The versions that files have had on any branch, in the reflog or in the stash.

    A set of commits is an integer, with one bit for each of the newest `_MAX_COMMITS`.
    """

    def __init__(self, repo: Repo, base: str, paths: Collection[str] | None = None) -> None:
        """Load the history of `paths`, or else of all files."""
        self._repo = repo
        self._is_partial = any(repo.common_dir.glob("objects/pack/*.promisor"))
        self._paths = sorted(paths or ())
        self._listed: list[str] = []
        self._blobs: dict[str, bytes | None] = {}
        walk = ("rev-list", "--timestamp", "--parents", "--date-order", f"-{_MAX_COMMITS}")
        listing = git(repo.root, *walk, "--ignore-missing", "--all", "--reflog", base, "--")
        rows = [row.split() for row in listing.splitlines()]  # Children come before parents.
        index = {row[1]: number for number, row in enumerate(rows)}
        self._times = [int(row[0]) for row in rows]
        self._parents = [index.get(row[2]) if row[2:] else None for row in rows]
        self._descendants = [1 << number for number in range(len(rows))]
        steps, self._oldest = [], {}
        for number, parent in enumerate(self._parents):
            if parent is None:
                self._oldest[number] = rows[number][1]
            else:
                self._descendants[parent] |= self._descendants[number]
                steps.append(f"{rows[number][1]} {rows[parent][1]}")
        self._changes: defaultdict[str, list[tuple[int, str | None]]] = defaultdict(list)
        for change in history.changes_in(repo.root, steps, history.pathspecs(paths or ())):
            if paths is None or change.path in paths:
                blob = change.new_blob if change.new_path else None
                self._changes[change.path].append((index[change.commit], blob))

    def versions(self, path: str) -> dict[str, int]:
        """Each blob that `path` has had, newest first, with the commits that hold it."""
        found: defaultdict[str, int] = defaultdict(int)
        later = 0
        for number, blob in self._changes_of(path):
            if blob:
                found[blob] |= self._descendants[number] & ~later
            later |= self._descendants[number]
        self._listed = list(found)
        following = bisect.bisect_right(self._paths, path)
        for other in self._paths[following : following + _BLOBS_AT_ONCE]:
            if len(self._listed) >= len(found) + _BLOBS_AT_ONCE:
                break
            self._listed += (blob for _, blob in self._changes_of(other) if blob)
        return found

    def read(self, blob: str) -> bytes | None:
        """A blob's content, unfiltered. What a partial clone lacks is not fetched."""
        if blob not in self._blobs:
            # Callers go through the files and their versions in order, so the next are read along.
            start = self._listed.index(blob) if blob in self._listed else len(self._listed)
            root, batch = self._repo.root, [blob, *self._listed[start + 1 : start + _BLOBS_AT_ONCE]]
            found = objects.read_blobs(
                root, objects.local_blobs(root, batch) if self._is_partial else batch
            )
            self._blobs = {id: found.get(id) for id in batch}
        return self._blobs[blob]

    def leading_up_to(self, commits: int) -> int:
        """These commits, and those that were checked out while their changes were uncommitted."""
        first = min(self._times[number] for number in _members(commits))
        recent = {n for n, time in enumerate(self._times) if first - _DAY <= time <= first}
        for number in recent.union(_members(commits)):
            parent = self._parents[number]
            commits |= 1 << number | (0 if parent is None else 1 << parent)
        return commits

    def _changes_of(self, path: str) -> list[tuple[int, str | None]]:
        oldest = [(n, self._repo.blob_id(commit, path)) for n, commit in self._oldest.items()]
        return [*self._changes[path], *oldest]


def _renamed_pairs(
    root: Path, command: str, *args: str, env: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The new name of each file that this diff finds renamed."""
    options = ("-z", "-M", "--name-status", "--diff-filter=R")
    fields = split_paths(git(root, command, *options, *args, "--", env=env))
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def _members(commits: int) -> Iterator[int]:
    return (number for number, bit in enumerate(reversed(f"{commits:b}")) if bit == "1")
