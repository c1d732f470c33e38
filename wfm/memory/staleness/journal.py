"""What history says, kept between runs so that only new commits are read."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wfm.git import changes, history
from wfm.git.changes import Change
from wfm.memory.bank import Bank
from wfm.memory.staleness import definitions
from wfm.store.files import load_cached, save_cached


class Journal:
    """`bases` are the commits in which notes were written: nothing before them is of interest."""

    def __init__(self, bank: Bank, head: str, edition: str) -> None:
        self._bank, self._root, self._head, self._edition = bank, bank.root, head, edition
        self._sections: dict[str, dict[str, Any]] = {}

    def note_edits(self) -> list[Change]:
        def read(since: str | None) -> list[Change]:
            return changes.edits(self._root, since, self._head, self._bank.directories)

        return [Change(*row) for row in self._rows("edits", None, read)]

    def removals(self, bases: Iterable[str]) -> list[Change]:
        def read(since: str | None) -> list[Change]:
            return changes.removals(self._root, since, self._head)

        return [Change(*row) for row in self._rows("removals", bases, read)]

    def former_definitions(self, bases: Iterable[str]) -> list[tuple[str, list[str]]]:
        """Files, each with names that it may once have defined."""

        def read(since: str | None) -> list[tuple[str, list[str]]]:
            removed = changes.removed_lines(self._root, since, self._head, definitions.SOURCE_GLOBS)
            return [(path, [*definitions.names_defined(lines)]) for path, lines in removed.items()]

        return self._rows("definitions", bases, read)

    def _rows(
        self, name: str, bases: Iterable[str] | None, read: Callable[[str | None], Sequence[Any]]
    ) -> list[Any]:
        """The rows of the commits after the bases' common ancestor, newest first."""
        file = self._bank.cache / f"stale-{name}.json"
        known = self._sections.get(name) or load_cached(file)
        if known.get("edition") != self._edition or not history.is_ancestor(
            self._root, known["head"], self._head
        ):
            known = {}
        floor = known.get("floor", self._head) if bases is not None else None
        if floor and bases is not None:
            floor = history.common_ancestor(self._root, sorted({floor, *bases}))
        if not known or known["floor"] != floor:
            known = {"edition": self._edition, "floor": floor, "head": floor, "rows": []}
        if known["head"] != self._head:
            known |= {"rows": [*read(known["head"]), *known["rows"]], "head": self._head}
            save_cached(file, known)
        self._sections[name] = known
        return list(known["rows"])
