"""When each citation was written: the commit that last reworded a line that holds it.

This reads the notes' versions itself, as `git blame` would take a process for each note, and would
credit a whole line to the commit that only corrected a path in it.
"""

import contextlib
import os
import posixpath
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wfm import cache, readers
from wfm.errors import InputError
from wfm.files import load_state, save_state
from wfm.git import history, objects
from wfm.git.history import FileChange
from wfm.memory import markers
from wfm.memory.bank import MAX_FILE_BYTES, Bank
from wfm.memory.staleness import citations
from wfm.memory.staleness.citations import (
    Citation,
    authored_lines,
    citations_in,
    prose_lines,
    without_paths,
)

# MERGED memory.staleness.journal: What history says, kept between runs so that only new commits are
# read.


class HistoryCache:
    """`bases` are the commits in which notes were written: nothing before them is of interest."""

    def __init__(self, bank: Bank, head: str, edition: str) -> None:
        self._bank, self._root, self._head, self._edition = bank, bank.root, head, edition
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
            removed = history.removed_lines(self._root, since, self._head, citations.SOURCE_GLOBS)
            return [(path, [*citations.names_defined(lines)]) for path, lines in removed.items()]

        return self._rows("definitions", bases, read)

    def _rows(
        self, name: str, bases: Iterable[str] | None, read: Callable[[str | None], Sequence[Any]]
    ) -> list[Any]:
        """The rows of the commits after the bases' common ancestor, newest first."""
        file = self._bank.cache / f"stale-{name}.json"
        known = self._sections.get(name) or load_state(file)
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
            save_state(file, known)
        self._sections[name] = known
        return list(known["rows"])


# MERGED memory.staleness.snapshot: The repository's files at one moment: a commit, or a commit with
# the uncommitted work on it.


_ON_DISK = "disk:"
_RENAME_SIMILARITY = 0.5  # As git's.
_MOST_RENAME_CANDIDATES = 500


class RepoState:
    def __init__(
        self, root: Path, commit: str, uncommitted: Collection[str] = (), later: Iterable[str] = ()
    ) -> None:
        self.root, self.commit, self.uncommitted = root, commit, uncommitted
        self.later = frozenset(later)
        """The commits of HEAD's history that had not been made yet."""
        self.committed = objects.files_at(root, commit)
        self._edited = {path for path in uncommitted if os.path.lexists(root / path)}
        self.files = (self.committed.keys() - set(uncommitted)) | self._edited
        self._texts: dict[str, str] = {}
        self._substance: dict[str, Counter[str]] = {}

    @cached_property
    def directories(self) -> set[str]:
        found: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in found:
                found.add(path)
        return found

    def version(self, path: str) -> str:
        """A name for a file's content, to be given to `text`."""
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
        lines = history.lines_with(self.root, self.commit, names, citations.SOURCE_GLOBS)
        for path in filter(citations.is_source, self._edited if names else ()):
            lines.setdefault(path, set()).update(self.text(self.version(path)).split("\n"))
        found: dict[str, set[str]] = {name: set() for name in names}
        for path, held in lines.items():
            for name in citations.names_defined(held) & found.keys():
                found[name].add(path)
        return found

    def uncommitted_renames(self, paths: Iterable[str]) -> dict[str, str]:
        """git pairs only what is staged, and staging the rest would write to `.git`."""
        added = sorted(self._edited - self.committed.keys())
        deleted = [p for p in paths if added and p in self.committed and p not in self.files]
        self.load(self.committed[path] for path in deleted)
        return {path: new for path in deleted if (new := self._successor(path, added))}

    def _successor(self, path: str, added: list[str]) -> str | None:
        old = citations.significant_lines(self.text(self.committed[path]))
        name, extension = posixpath.basename(path), posixpath.splitext(path)[1]
        namesakes = [new for new in added if posixpath.basename(new) == name]
        others = sorted(added, key=lambda new: not new.endswith(extension))
        for candidates in (namesakes, others):
            scores = {
                new: citations.similarity(old, self._substance_of(new))
                for new in candidates[:_MOST_RENAME_CANDIDATES]
            }
            if scores and scores[best := max(scores, key=scores.__getitem__)] >= _RENAME_SIMILARITY:
                return best
        return None

    def _substance_of(self, path: str) -> Counter[str]:
        if path not in self._substance:
            self._substance[path] = citations.significant_lines(self.text(self.version(path)))
        return self._substance[path]


@dataclass(frozen=True)
class DatedCitation:
    note: str
    citation: Citation
    written: str | None
    """`None` for an uncommitted edit of a committed note."""
    reviewed: str | None
    """The same, or the note's last edit if that is later."""


class _Version(NamedTuple):
    commit: str | None
    text: str
    parents: list[str]


def header_of(bank: Bank, note: str) -> dict[str, Any]:
    try:
        return markers.read_header(bank.text(note), note)
    except InputError:
        return {}


def date_citations(
    bank: Bank, notes: Collection[str], now: RepoState, journal: HistoryCache
) -> list[DatedCitation]:
    cited = {
        note: [c for _, line in prose_lines(bank.text(note)) for c in citations_in(line)]
        for note in notes
    }
    saved = {note for note in notes if cited[note] and note in now.committed}
    unsaved = {note for note in notes if cited[note]} - saved
    edits = _edits_by_note(journal.note_edits(), saved) if saved else {}
    now.load(
        {now.committed[note] for note in saved}
        | {blob for found in edits.values() for e in found for blob in (e.new_blob, *e.old_blobs)}
    )
    heads = _recorded_heads(bank, unsaved)
    dated = []
    for note in unsaved:
        commit = heads.get(note, now.commit)
        dated += [DatedCitation(note, citation, commit, commit) for citation in cited[note]]
    for note in saved:
        versions = [_Version(None, bank.text(note), [now.text(now.committed[note])])]
        versions += [
            _Version(edit.commit, now.text(edit.new_blob), [*map(now.text, edit.old_blobs)])
            for edit in edits.get(note, [])
        ]
        dates = dict(_dates(versions, {citation.text for citation in cited[note]}))
        unknown = (now.commit, now.commit)
        dated += [DatedCitation(note, c, *dates.get(c.text, unknown)) for c in cited[note]]
    return dated


def _edits_by_note(edits: list[FileChange], notes: set[str]) -> dict[str, list[FileChange]]:
    present_name = {note: note for note in notes}
    found: dict[str, list[FileChange]] = {}
    for edit in edits:
        if edit.new_path and (note := present_name.get(edit.new_path)):
            found.setdefault(note, []).append(edit)
            present_name[edit.path] = note
    return found


def _recorded_heads(bank: Bank, notes: set[str]) -> dict[str, str]:
    """Those that a squash or a shallow clone has not lost."""
    heads = {note: str(header_of(bank, note).get("head")) for note in notes}
    ids = {(head, "") for head in heads.values() if re.fullmatch(r"[0-9a-f]{7,64}", head)}
    present = objects.look_up(bank.root, ids)
    return {note: head for note, head in heads.items() if (head, "") in present}


def _dates(
    versions: list[_Version], undated: set[str]
) -> Iterator[tuple[str, tuple[str | None, str | None]]]:
    """`versions` begin with the newest."""
    surviving = {without_paths(line) for line in _lines(versions[0].text)}
    last_edit = None
    for version in versions:
        if not undated:
            return
        after = _lines(version.text)
        before = {line for text in version.parents for line in _lines(text)}
        replaced: dict[str, set[str]] = {}
        for line in before - after:
            replaced.setdefault(without_paths(line), set()).update(
                c.text for c in citations_in(line)
            )
        added = {line: without_paths(line) for line in after - before}
        if last_edit is None and set(added.values()) != replaced.keys():
            last_edit = version
        for line, words in added.items():
            new = {c.text for c in citations_in(line)} - replaced.get(words, set())
            for text in new & undated if words in surviving else ():
                undated.remove(text)
                yield text, (version.commit, (last_edit or version).commit)


def _lines(text: str) -> set[str]:
    return {line.strip() for _, line in authored_lines(text)} - {""}


# MERGED memory.staleness.moves: Where a path that is no longer there has gone, through any number
# of renames.


class Moves:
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
        """Where most of the files that it had to the end and that survive went together."""
        homes: Counter[str | None] = Counter()
        for old in sorted(self._former):
            if old.startswith(f"{path}/") and (new := self.file(old)):
                tail = old.removeprefix(path)
                homes[new.removesuffix(tail) if new.endswith(tail) else None] += 1
        home, votes = homes.most_common(1)[0] if homes else (None, 0)
        return home if 2 * votes > homes.total() else None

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


# MERGED memory.staleness.stamps: Cheap signs that an earlier answer still holds.


# Raise it when the rules or the caches' layout change.
_RULES = 2


def cache_version(bank: Bank) -> str:
    """What every cache depends on. Deepening a shallow clone changes the past, and not HEAD."""
    return f"{_RULES} {bank.directories} {cache.signature(bank.checkout.common_dir / 'shallow')}"


def readable_notes(bank: Bank) -> dict[str, bytes]:
    """One that cannot be read is for `wfm memory verify` to report."""
    found = {}
    for note in bank.files:
        if note != bank.index:
            with contextlib.suppress(OSError, InputError):
                found[note] = bank.read(note)
    return found


def bank_signature(bank: Bank) -> str:
    contents = [(note, zlib.crc32(data)) for note, data in readable_notes(bank).items()]
    return f"{cache_version(bank)} {bank.checkout.head} {_digest(contents)}"


def files_signature(bank: Bank, paths: Iterable[str]) -> int:
    root = str(bank.root)
    return _digest(cache.signatures(f"{root}/{path}" for path in paths))


def modified_time(bank: Bank, path: str) -> int:
    stamp = cache.signature(f"{bank.root}/{path}")
    return stamp[0] if stamp else 0


def _digest(value: object) -> int:
    return zlib.crc32(repr(value).encode())
