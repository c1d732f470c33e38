"""What is kept between runs, so that only new commits and changed files are read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from wfm import cache
from wfm.git import history
from wfm.git.history import FileChange
from wfm.memory.bank import Bank

T = TypeVar("T")


def cache_version(bank: Bank) -> str:
    """Part of every cache key here. Deepening a shallow clone changes history but not HEAD."""
    return f"2 {bank.directories} {cache.signature(bank.checkout.common_dir / 'shallow')}"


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
    """Changes to files, newest first."""

    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._root, self._head = bank, bank.root, head
        self._sections: dict[str, dict[str, Any]] = {}

    def edits(self, paths: Collection[str]) -> list[FileChange]:
        def read(since: str | None) -> list[FileChange]:
            return history.changes_between(self._root, since, self._head, sorted(paths))

        return self._rows("edits", None, read, sorted(paths))

    def deletions(self) -> list[FileChange]:
        return self._rows(
            "deletions", None, lambda since: history.deletions(self._root, since, self._head)
        )

    def removals(self, bases: Iterable[str] | None = None) -> list[FileChange]:
        """The renames and deletions after the common ancestor of `bases` at least, or else all."""

        def read(since: str | None) -> list[FileChange]:
            return history.renames_and_deletions(self._root, since, self._head)

        return self._rows("all-removals" if bases is None else "removals", bases, read)

    def _rows(
        self,
        name: str,
        bases: Iterable[str] | None,
        read: Callable[[str | None], Sequence[Any]],
        key: object = None,
    ) -> list[FileChange]:
        file, version = self._bank.cache / f"stale-{name}.json", [cache_version(self._bank), key]
        known = self._sections.get(name) or cache.load(file, version)
        if not known or not history.is_ancestor(self._root, known["head"], self._head):
            known = {}
        floor = known.get("floor", self._head) if bases is not None else None
        if floor and bases is not None:
            floor = history.common_ancestor(self._root, sorted({floor, *bases}))
        if not known or known["floor"] != floor:
            known = {"floor": floor, "head": floor, "rows": []}
        if known["head"] != self._head:
            known |= {"rows": [*read(known["head"]), *known["rows"]], "head": self._head}
            cache.save(file, version, known)
        self._sections[name] = known
        return [FileChange(*row) for row in known["rows"]]
