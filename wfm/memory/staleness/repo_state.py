"""The repository as stale notes need it: its files at one moment, and its history of renames."""

import contextlib
import os
import posixpath
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from wfm import cache, readers
from wfm.git import history, objects
from wfm.git.history import FileChange
from wfm.memory.bank import MAX_FILE_BYTES, Bank
from wfm.memory.staleness import source_code

_ON_DISK = "disk:"
_RENAME_SIMILARITY = 0.5  # As git's.
_MOST_RENAME_CANDIDATES = 500


class HistoryCache:
    """Facts from git's history, cached so that only new commits are read.

    `bases` are the commits in which notes were written. Nothing before them is read.
    """

    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._root, self._head, self._version = (
            bank,
            bank.root,
            head,
            cache_version(bank),
        )
        self._sections: dict[str, dict[str, Any]] = {}

    def note_edits(self) -> list[FileChange]:
        def read(since: str | None) -> list[FileChange]:
            return history.changes_between(self._root, since, self._head, self._bank.directories)

        return [FileChange(*row) for row in self._rows("edits", None, read)]

    def removals(self, bases: Iterable[str]) -> list[FileChange]:
        def read(since: str | None) -> list[FileChange]:
            return history.renames_and_deletions(self._root, since, self._head)

        return [FileChange(*row) for row in self._rows("removals", bases, read)]

    def former_definitions(self, bases: Iterable[str]) -> list[tuple[str, list[str]]]:
        """Files, each with names that it may once have defined."""

        def read(since: str | None) -> list[tuple[str, list[str]]]:
            removed = history.removed_lines(self._root, since, self._head, source_code.SOURCE_GLOBS)
            return [(path, [*source_code.names_defined(lines)]) for path, lines in removed.items()]

        return self._rows("definitions", bases, read)

    def _rows(
        self, name: str, bases: Iterable[str] | None, read: Callable[[str | None], Sequence[Any]]
    ) -> list[Any]:
        """The rows of the commits after the bases' common ancestor, newest first."""
        file = self._bank.cache / f"stale-{name}.json"
        known = self._sections.get(name) or cache.load(file, self._version)
        if not known or not history.is_ancestor(self._root, known["head"], self._head):
            known = {}
        floor = known.get("floor", self._head) if bases is not None else None
        if floor and bases is not None:
            floor = history.common_ancestor(self._root, sorted({floor, *bases}))
        if not known or known["floor"] != floor:
            known = {"floor": floor, "head": floor, "rows": []}
        if known["head"] != self._head:
            known |= {"rows": [*read(known["head"]), *known["rows"]], "head": self._head}
            cache.save(file, self._version, known)
        self._sections[name] = known
        return list(known["rows"])


class RepoState:
    """The files of a commit, optionally with the uncommitted work on top."""

    def __init__(
        self, root: Path, commit: str, uncommitted: Collection[str] = (), later: Iterable[str] = ()
    ) -> None:
        self.root, self.commit, self.uncommitted = root, commit, uncommitted
        self.later = frozenset(later)
        """The commits of HEAD's history that came after this state."""
        self.committed = objects.files_at(root, commit)
        self._edited = {path for path in uncommitted if os.path.lexists(root / path)}
        self.files = (self.committed.keys() - set(uncommitted)) | self._edited
        self._texts: dict[str, str] = {}
        self._lines: dict[str, Counter[str]] = {}

    @cached_property
    def directories(self) -> set[str]:
        found: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in found:
                found.add(path)
        return found

    def version(self, path: str) -> str:
        """An id of a file's content, to pass to `text`."""
        if path not in self._edited:
            return self.committed[path]
        data = b""
        with contextlib.suppress(OSError):
            if (file := self.root / path).is_symlink():
                data = os.fsencode(file.readlink())
            elif file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                data = file.read_bytes()
            else:  # A submodule, or a file too large to compare.
                return self.committed.get(path, _ON_DISK)
        version = f"{_ON_DISK}{len(data)}:{zlib.crc32(data)}"
        self._texts[version] = readers.decode(data)
        return version

    def load(self, versions: Iterable[str]) -> None:
        """Fetch at once all that `text` will be asked for."""
        for id, data in objects.read_blobs(self.root, set(versions) - self._texts.keys()).items():
            self._texts[id] = readers.decode(data)

    def text(self, version: str) -> str:
        return self._texts.get(version, "")

    def definers(self, names: Collection[str]) -> dict[str, set[str]]:
        """The files that seem to define each name, or did until an uncommitted edit."""
        lines = history.lines_with(self.root, self.commit, names, source_code.SOURCE_GLOBS)
        for path in filter(source_code.is_source, self._edited if names else ()):
            lines.setdefault(path, set()).update(self.text(self.version(path)).split("\n"))
        found: dict[str, set[str]] = {name: set() for name in names}
        for path, held in lines.items():
            for name in source_code.names_defined(held) & found.keys():
                found[name].add(path)
        return found

    def uncommitted_renames(self, paths: Iterable[str]) -> dict[str, str]:
        """Pair deleted files with new ones.

        git pairs only staged files, and staging writes to `.git`.
        """
        added = sorted(self._edited - self.committed.keys())
        deleted = [p for p in paths if added and p in self.committed and p not in self.files]
        self.load(self.committed[path] for path in deleted)
        return {path: new for path in deleted if (new := self._successor(path, added))}

    def _successor(self, path: str, added: list[str]) -> str | None:
        old = source_code.significant_lines(self.text(self.committed[path]))
        name, extension = posixpath.basename(path), posixpath.splitext(path)[1]
        same_name = [new for new in added if posixpath.basename(new) == name]
        others = sorted(added, key=lambda new: not new.endswith(extension))
        for candidates in (same_name, others):
            scores = {
                new: source_code.similarity(old, self._significant_lines(new))
                for new in candidates[:_MOST_RENAME_CANDIDATES]
            }
            if scores and scores[best := max(scores, key=scores.__getitem__)] >= _RENAME_SIMILARITY:
                return best
        return None

    def _significant_lines(self, path: str) -> Counter[str]:
        if path not in self._lines:
            self._lines[path] = source_code.significant_lines(self.text(self.version(path)))
        return self._lines[path]


class Moves:
    """Traces a missing path to its new place, through any number of renames."""

    def __init__(self, removals: list[FileChange], now: RepoState, lost: Collection[str]) -> None:
        """`removals` begin with the newest. `lost` holds every path that will be asked about."""
        self._now = now
        self._steps: dict[str, list[tuple[int, FileChange]]] = {}
        for time, change in enumerate(reversed(removals)):
            if change.commit not in now.later:
                self._steps.setdefault(change.path, []).append((time, change))
        deleted = now.committed.keys() - now.files
        self._former = self._steps.keys() | deleted
        inside = tuple(f"{path}/" for path in lost)
        files = [*lost, *(path for path in self._former if path.startswith(inside))]
        self._uncommitted = now.uncommitted_renames({self.last_committed(path) for path in files})

    def file(self, path: str) -> str | None:
        last = self.last_committed(path)
        return last if last in self._now.files else self._uncommitted.get(last)

    def directory(self, path: str) -> str | None:
        """The folder to which most of the directory's surviving files moved."""
        folders: Counter[str | None] = Counter()
        for old in sorted(self._former):
            if old.startswith(f"{path}/") and (new := self.file(old)):
                tail = old.removeprefix(path)
                folders[new.removesuffix(tail) if new.endswith(tail) else None] += 1
        folder, votes = folders.most_common(1)[0] if folders else (None, 0)
        return folder if 2 * votes > folders.total() else None

    def last_committed(self, path: str) -> str:
        """The last name that the file had in any commit."""
        if path in self._now.committed or path not in self._steps:
            return path
        time, change = self._steps[path][-1]
        while change.new_path:
            path = change.new_path
            if not (later := [step for step in self._steps.get(path, []) if step[0] > time]):
                break
            time, change = later[0]
        return path


def cache_version(bank: Bank) -> str:
    """Part of every cache key here. Deepening a shallow clone changes history but not HEAD."""
    return f"{bank.directories} {cache.signature(bank.checkout.common_dir / 'shallow')}"
