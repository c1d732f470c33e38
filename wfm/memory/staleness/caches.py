"""What is kept between runs, so that only new commits and changed files are read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from wfm import cache, user_dirs
from wfm.git import history, renames
from wfm.git.history import FileChange
from wfm.memory.bank import Bank

T = TypeVar("T")


def cache_version(bank: Bank) -> str:
    """Part of every cache key here. Deepening a shallow clone changes history but not HEAD."""
    return f"3 {bank.directories} {cache.signature(bank.checkout.common_dir / 'shallow')}"


class Memo:
    """JSON values by key. Saving keeps only those that this run has used."""

    def __init__(self, bank: Bank, name: str, *, head: str | None = None) -> None:
        """With `head`, the values are dropped once history is rewritten."""
        self._bank, self._head, self._file = bank, head, bank.cache / f"stale-{name}.json"
        self._used: dict[str, Any] = {}

    @cached_property
    def _saved(self) -> dict[str, Any]:
        saved = cache.load(self._file, cache_version(self._bank))
        if saved and self._head and not history.is_ancestor(self._bank.root, saved[0], self._head):
            return {}
        return dict(saved[1]) if saved else {}

    def __contains__(self, key: str) -> bool:
        return key in self._used or key in self._saved

    def __getitem__(self, key: str) -> Any:
        if key not in self._used:
            self._used[key] = self._saved[key]
        return self._used[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._used[key] = value

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self:
            self[key] = compute()
        return cast(T, self[key])

    def save(self) -> None:
        if self._used and self._used != self._saved:
            cache.save(self._file, cache_version(self._bank), [self._head, self._used])


class HistoryCache:
    """Changes to files, newest first.

    When HEAD moves, only the commits in which it differs from the cached one are read. So the work
    trees of a repository share what is known of all history.
    """

    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._root, self._head = bank, bank.root, head
        self._sections: dict[Path, dict[str, Any]] = {}

    def edits(self, paths: Collection[str]) -> list[FileChange]:
        def read(since: str | None) -> list[FileChange]:
            return history.changes_between(self._root, since, self._head, sorted(paths))

        rows = self._rows(self._bank.cache / "stale-edits.json", read, paths=sorted(paths))
        return list(map(FileChange._make, rows))

    def deletions(self) -> list[tuple[str, str]]:
        """Each commit that lost a path, with the path."""

        def read(since: str | None) -> list[tuple[str, str]]:
            return [(x.commit, x.path) for x in history.deletions(self._root, since, self._head)]

        return self._rows(self._shared / "stale-deletions.json", read)

    def removals(self, bases: Iterable[str] | None = None) -> list[FileChange]:
        """The renames and deletions after the common ancestor of `bases` at least, or else all."""

        def read(since: str | None) -> list[FileChange]:
            return history.renames_and_deletions(self._root, since, self._head)

        file = self._shared / f"stale-{'all-removals' if bases is None else 'removals'}.json"
        return list(map(FileChange._make, self._rows(file, read, bases=bases)))

    def last_edits(self, paths: Collection[str]) -> dict[str, int]:
        key = [cache_version(self._bank), self._head, sorted(paths)]
        file = self._bank.cache / "last-edits.json"
        return cache.cached(file, key, lambda: renames.last_edits(self._bank.checkout, paths))

    @cached_property
    def _shared(self) -> Path:
        return user_dirs.memory_directory(self._bank.checkout.common_dir)

    def _rows(
        self,
        file: Path,
        read: Callable[[str | None], Sequence[Any]],
        *,
        bases: Iterable[str] | None = None,
        paths: list[str] | None = None,
    ) -> list[Any]:
        """`read` gives the rows that HEAD has and a commit lacks. Each begins with its commit."""
        version = [cache_version(self._bank), paths]
        known = self._sections.get(file) or cache.load(file, version)
        fork = known and history.common_ancestor(self._root, [known["head"], self._head])
        # A walk that is limited to paths may have skipped the side of a merge that HEAD is now on.
        if not fork or (paths and fork != known["head"]):
            known = {}
        floor = known.get("floor", self._head) if bases is not None else None
        if floor and bases is not None:
            floor = history.common_ancestor(self._root, sorted({floor, *bases}))
        if not known or known["floor"] != floor:
            known = {"floor": floor, "head": floor, "rows": []}
        if (last := known["head"]) != self._head:
            is_rewound = known["rows"] and fork != last
            left = set(history.commits_between(self._root, self._head, last) if is_rewound else ())
            kept = (row for row in known["rows"] if row[0] not in left)
            known |= {"rows": [*read(last), *kept], "head": self._head}
            cache.save(file, version, known)
        self._sections[file] = known
        return list(known["rows"])
