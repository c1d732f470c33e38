"""The versions that files have had on any branch, in the reflog or in the stash."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import pygit2

from wfm.git import changes
from wfm.git.command import git
from wfm.git.repository import Repository

MAX_COMMITS = 10_000
_MAX_PATHSPECS = 100
"""git tries each on each entry of each tree, so with more it is quicker to list all changes."""
_DAY = 24 * 60 * 60


class FileHistory:
    """A set of commits is an integer, with one bit for each of the newest `MAX_COMMITS`."""

    def __init__(self, repo: Repository, base: str, paths: Collection[str] | None = None) -> None:
        """Of `paths`, or else of all files."""
        self._repo = repo
        walk = ("rev-list", "--timestamp", "--parents", "--date-order", f"-{MAX_COMMITS}")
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
        limit = sorted(paths) if paths and len(paths) <= _MAX_PATHSPECS else []
        for change in changes.made_by(repo.root, steps, limit):
            if paths is None or change.path in paths:
                blob = change.new_blob if change.new_path else None
                self._changes[change.path].append((index[change.commit], blob))

    def versions(self, path: str) -> dict[str, int]:
        """Each blob that `path` has had, newest first, with the commits that hold it."""
        oldest = [(n, self._repo.blob_id(commit, path)) for n, commit in self._oldest.items()]
        found: defaultdict[str, int] = defaultdict(int)
        later = 0
        for number, blob in (*self._changes[path], *oldest):
            if blob:
                found[blob] |= self._descendants[number] & ~later
            later |= self._descendants[number]
        return found

    def read(self, blob: str) -> bytes | None:
        """Unfiltered. What a partial clone lacks is not fetched."""
        found = self._repo.objects.get(blob)
        return found.data if isinstance(found, pygit2.Blob) else None

    def leading_up_to(self, commits: int) -> int:
        """These commits, and those that were checked out while their changes were uncommitted."""
        first = min(self._times[number] for number in _members(commits))
        recent = {n for n, time in enumerate(self._times) if first - _DAY <= time <= first}
        for number in recent.union(_members(commits)):
            parent = self._parents[number]
            commits |= 1 << number | (0 if parent is None else 1 << parent)
        return commits


def _members(commits: int) -> Iterator[int]:
    return (number for number, bit in enumerate(reversed(f"{commits:b}")) if bit == "1")
