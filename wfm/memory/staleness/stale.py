"""Finds the notes whose citations no longer hold, and fixes those that cite moved files."""

import contextlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from wfm import cache
from wfm.errors import InputError
from wfm.git import history
from wfm.git.objects import commit_id
from wfm.memory.bank import Bank
from wfm.memory.staleness.anchors import (
    Anchor,
    AnchorStatus,
    Comparisons,
    check_anchors,
    resolve_citations,
)
from wfm.memory.staleness.citations import citations_in, prose_lines, rewrite_paths
from wfm.memory.staleness.dating import date_citations, header_of
from wfm.memory.staleness.repo_state import HistoryCache, RepoState, cache_version

_HISTORY_KINDS = ("task", "session", "error", "repair")
_HISTORY_FOLDERS = ("task-logs", "sessions", "errors")


@dataclass(frozen=True)
class Stale:
    path: str
    """The note."""
    cites: str
    """The path or symbol, as the note spells it."""
    kind: Literal["moved", "gone", "changed"]
    now: str | None = None
    """The new path from the repository's root, if it moved."""
    line: int = 0
    """The line of the note, from 1."""
    sentence: str = ""
    commit: str | None = None
    """The commit that broke it. `None` if uncommitted work did, or it never existed."""

    def describe(self) -> str:
        changes = {"moved": f"moved to {self.now}", "gone": "is gone", "changed": "has changed"}
        return f"{self.cites} {changes[self.kind]}"


class Citation(NamedTuple):
    note: str
    line: int
    """From 1."""
    path: str
    """The file that it names, or that defines its symbol. A directory ends in a slash."""


class _Scan:
    """Runs the steps over the whole bank, redoing only the notes that have changed."""

    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._head, self._version = bank, head, cache_version(bank)
        self._history = HistoryCache(bank, head)
        self._file = bank.cache / "stale-anchors.json"
        cached = cache.load(self._file, self._version)
        # Once history is rewritten, the notes were written in other commits.
        usable = cached and history.is_ancestor(bank.root, cached["head"], head)
        self._notes: dict[str, Any] = cached["notes"] if usable else {}
        self._comparisons = Comparisons(cached["comparisons"] if usable else {})
        self.status = bank.checkout.status()
        self._checkout = RepoState(bank.root, head, self.status)
        self.consulted: set[str] = set()
        """The files whose time or existence was checked outside git."""

    def check_work_tree(self) -> list[AnchorStatus]:
        return [
            result._replace(kind=None) if self._is_untracked_but_there(result) else result
            for result in self._check(self._checkout)
        ]

    def check_commit(self, commit: str) -> list[AnchorStatus]:
        later = history.commits_between(self._bank.root, commit, self._head)
        return self._check(RepoState(self._bank.root, commit, later=later))

    def is_history(self, note: str) -> bool:
        folders = tuple(f"{self._bank.home}/{name}/".lower() for name in _HISTORY_FOLDERS)
        kind = header_of(self._bank, note).get("kind")
        return kind in _HISTORY_KINDS or note.lower().startswith(folders)

    @cached_property
    def _anchors(self) -> list[Anchor]:
        bank, now = self._bank, self._checkout
        keys = {note: self._key(note, data) for note, data in _readable_notes(bank).items()}
        notes = {n: known for n, known in self._notes.items() if known["key"] == keys.get(n)}
        new: dict[str, Any] = {n: {"key": keys[n], "anchors": []} for n in keys if n not in notes}
        dated = date_citations(bank, new, now, self._history)
        for found in resolve_citations(bank, dated, now, self._history):
            new[found.note]["anchors"].append(found)
        self._notes = notes | new
        return [Anchor(*row) for note in keys for row in self._notes[note]["anchors"]]

    def _key(self, note: str, data: bytes) -> str:
        """A note's cache key. An uncommitted note is dated by HEAD, so its key includes HEAD."""
        saved = self._checkout.committed.get(note)
        settled = saved and note not in self.status
        return f"{zlib.crc32(data)} {saved} {'' if settled else self._head}"

    def _check(self, now: RepoState) -> list[AnchorStatus]:
        statuses = check_anchors(self._anchors, now, self._history, self._comparisons)
        state = {"notes": self._notes, "comparisons": self._comparisons.used}
        cache.save(self._file, self._version, {"head": self._head, **state})
        return [v._replace(kind=None) if self._is_change_ignored(v) else v for v in statuses]

    def _is_change_ignored(self, result: AnchorStatus) -> bool:
        note = result.anchor.note
        if result.kind != "changed":
            return False
        if note not in self._checkout.committed:
            # It may describe work that was uncommitted too, which only file times can show.
            self.consulted.add(result.place or "")
            written, edited = (_modified_time(self._bank, p) for p in (note, result.place or ""))
            if written >= edited:
                return True
        return self.is_history(note)

    def _is_untracked_but_there(self, result: AnchorStatus) -> bool:
        """Whether a file that git lost still exists, as it does after being ignored."""
        if result.kind != "gone" or result.anchor.kind not in ("file", "name"):
            return False
        self.consulted.add(result.anchor.path)
        return (self._bank.root / result.anchor.path).exists()


def find_stale(bank: Bank, paths: Iterable[str] | None = None) -> list[Stale]:
    """The stale citations in the whole bank, or in `paths`. Uncommitted work counts."""
    wanted = set(bank.files if paths is None else paths)
    return (
        [Stale(*row) for row in _cached_result(bank)["stale"] if row[0] in wanted] if wanted else []
    )


def citations(bank: Bank) -> list[Citation]:
    """Each citation in the bank and the project's docs that names something that exists."""
    if not (head := bank.checkout.head):
        return []
    notes, history = [*_readable_notes(bank), *bank.project_docs], HistoryCache(bank, head)
    now = RepoState(bank.root, head, bank.status)
    anchors = resolve_citations(bank, date_citations(bank, notes, now, history), now, history)
    return sorted(
        {
            Citation(a.note, number + 1, a.path + "/" * (a.kind == "directory"))
            for a in anchors
            if a.path in now.files or a.path in now.directories
            for number, line in prose_lines(bank.text(a.note))
            if any(found.text == a.cites for found in citations_in(line))
        }
    )


def cited_paths(bank: Bank) -> list[str]:
    """The files whose change could make a note stale. A cited directory ends in a slash."""
    return list(_cached_result(bank)["cited"])


def consulted_paths(bank: Bank) -> list[str]:
    """The files that the result depends on even while `git status` does not list them."""
    return list(_cached_result(bank)["consulted"])


def made_stale_by(bank: Bank, commit: str) -> list[Stale]:
    """What is stale in `commit` and was not so in its first parent."""
    if not bank.checkout.head:
        return []
    if not (after := commit_id(bank.root, commit)):
        raise InputError(f"no commit is named {commit}", "`git log --oneline` lists them")
    if not (before := commit_id(bank.root, f"{after}^")):
        return []
    scan = _Scan(bank, bank.checkout.head)
    already = set(_stale(scan.check_commit(before)))
    return [stale for stale in _stale(scan.check_commit(after)) if stale not in already]


def can_fix(bank: Bank, stale: Iterable[Stale]) -> bool:
    """Whether any of them has moved, in a note that `fix_moved` may rewrite."""
    if not (bank.checkout.head and (moved := [s.path for s in stale if s.kind == "moved"])):
        return False
    return not all(map(_Scan(bank, bank.checkout.head).is_history, moved))


def fix_moved(bank: Bank) -> list[Stale]:
    """Rewrite and return the moved paths, except in history. The caller holds the lock."""
    if not bank.checkout.head:
        return []
    scan = _Scan(bank, bank.checkout.head)
    by_note: dict[str, list[AnchorStatus]] = {}
    for result in scan.check_work_tree():
        if result.kind == "moved" and result.anchor.kind != "symbol":
            by_note.setdefault(result.anchor.note, []).append(result)
    fixed = []
    for note, statuses in by_note.items():
        moves = {v.anchor.cites: (v.anchor.path, v.place) for v in statuses if v.place}
        data = rewrite_paths(bank.read(note), note, moves)
        if data != bank.read(note) and not scan.is_history(note):
            bank.write(note, data)
            fixed += statuses
    return _stale(fixed)


def _readable_notes(bank: Bank) -> dict[str, bytes]:
    """The notes that can be read. `wfm memory verify` reports the others."""
    found = {}
    for note in bank.files:
        if note != bank.index:
            with contextlib.suppress(OSError, InputError):
                found[note] = bank.read(note)
    return found


def _bank_signature(bank: Bank) -> str:
    contents = [(note, zlib.crc32(data)) for note, data in _readable_notes(bank).items()]
    return f"{cache_version(bank)} {bank.checkout.head} {cache.digest(contents)}"


def _files_signature(bank: Bank, paths: Iterable[str]) -> str:
    root = str(bank.root)
    return cache.digest(cache.signatures(f"{root}/{path}" for path in paths))


def _modified_time(bank: Bank, path: str) -> int:
    signature = cache.signature(f"{bank.root}/{path}")
    return signature[0] if signature else 0


def _cached_result(bank: Bank) -> dict[str, Any]:
    """The last result if HEAD, the notes and the cited files are unchanged, or else a new one."""
    if not bank.checkout.head or not bank.files:
        return {"stale": [], "cited": [], "consulted": []}
    file, key = bank.cache / "stale.json", _bank_signature(bank)
    answer: dict[str, Any] = cache.load(file, key)
    if (
        answer
        and answer["signature"] == _files_signature(bank, answer["watched"])
        and (not answer["status"] or answer["status"] == bank.checkout.status())
    ):
        return answer
    scan = _Scan(bank, bank.checkout.head)
    statuses = scan.check_work_tree()
    cited = {
        f"{path}/" if result.anchor.kind == "directory" else path
        for result in statuses
        for path in (result.anchor.path, result.place)
        if path
    }
    # Code that uncommitted work removed may reappear in any other file.
    unsettled = any(v.kind in ("moved", "gone") for v in statuses) and any(
        "D" in letters or path in cited for path, letters in scan.status.items()
    )
    status = scan.status if unsettled else {}
    watched = sorted(cited | status.keys())
    answer = {
        "stale": [(s.path, s.cites, s.kind, s.now) for s in _stale(statuses)],
        "cited": sorted(cited),
        "consulted": sorted(scan.consulted),
        "status": status,
        "watched": watched,
        "signature": _files_signature(bank, watched),
    }
    cache.save(file, key, answer)
    return answer


def _stale(statuses: Iterable[AnchorStatus]) -> list[Stale]:
    """One entry for each note and cited thing, however many ways the note spells it."""
    found: dict[tuple[str, str, str], Stale] = {}
    for cited, kind, place in statuses:
        if kind:
            symbol = cited.cites if cited.kind == "symbol" else ""
            stale = Stale(cited.note, cited.cites, kind, place if kind == "moved" else None)
            found.setdefault((cited.note, cited.path, symbol), stale)
    return [found[key] for key in sorted(found)]
