"""The notes whose citations no longer hold."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from wfm.errors import InputError
from wfm.files import load_state, save_state
from wfm.git import history
from wfm.memory.bank import Bank
from wfm.memory.staleness import dating
from wfm.memory.staleness.anchors import (
    Anchor,
    AnchorStatus,
    Comparisons,
    check_anchors,
    resolve_citations,
)
from wfm.memory.staleness.dating import (
    HistoryCache,
    RepoState,
    bank_signature,
    date_citations,
    files_signature,
    header_of,
)


@dataclass(frozen=True)
class Stale:
    path: str
    """The note."""
    cites: str
    """The path or symbol, as the note spells it."""
    kind: Literal["moved", "gone", "changed"]
    now: str | None = None
    """The new path from the repository's root, if it moved."""

    def describe(self) -> str:
        fate = {"moved": f"moved to {self.now}", "gone": "is gone", "changed": "has changed"}
        return f"{self.cites} {fate[self.kind]}"


def find_stale(bank: Bank, paths: Iterable[str] | None = None) -> list[Stale]:
    """In the whole bank, or in those notes. Uncommitted work counts."""
    wanted = set(bank.files if paths is None else paths)
    return [Stale(*row) for row in _answer(bank)["stale"] if row[0] in wanted] if wanted else []


def cited_paths(bank: Bank) -> list[str]:
    """The files whose change could make a note stale. A cited directory ends in a slash."""
    return list(_answer(bank)["cited"])


def consulted_paths(bank: Bank) -> list[str]:
    """Those on which the answer depends even while `git status` does not list them."""
    return list(_answer(bank)["consulted"])


def made_stale_by(bank: Bank, commit: str) -> list[Stale]:
    """What is stale in `commit` and was not so in its first parent."""
    from wfm.git.objects import commit_id

    if not bank.checkout.head:
        return []
    if not (after := commit_id(bank.root, commit)):
        raise InputError(f"no commit is named {commit}", "`git log --oneline` lists them")
    if not (before := commit_id(bank.root, f"{after}^")):
        return []
    survey = _survey(bank, bank.checkout.head)
    already = set(_stale(survey.of_commit(before)))
    return [stale for stale in _stale(survey.of_commit(after)) if stale not in already]


def can_fix(bank: Bank, stale: Iterable[Stale]) -> bool:
    """Whether any of them has moved, in a note that `fix_moved` may rewrite."""
    if not (bank.checkout.head and (moved := [s.path for s in stale if s.kind == "moved"])):
        return False
    return not all(map(_survey(bank, bank.checkout.head).is_history, moved))


def fix_moved(bank: Bank) -> list[Stale]:
    """Rewrite and return the moved paths, except in history. The caller holds the lock."""
    from wfm.memory.staleness.citations import rewrite_paths

    if not bank.checkout.head:
        return []
    survey = _survey(bank, bank.checkout.head)
    by_note: dict[str, list[AnchorStatus]] = {}
    for verdict in survey.of_checkout():
        if verdict.kind == "moved" and verdict.anchor.kind != "symbol":
            by_note.setdefault(verdict.anchor.note, []).append(verdict)
    fixed = []
    for note, verdicts in by_note.items():
        moves = {v.anchor.cites: (v.anchor.path, v.place) for v in verdicts if v.place}
        data = rewrite_paths(bank.read(note), note, moves)
        if data != bank.read(note) and not survey.is_history(note):
            bank.write(note, data)
            fixed += verdicts
    return _stale(fixed)


def _survey(bank: Bank, head: str) -> "_Scan":
    # Imported late: compiling its patterns takes longer than a warm answer.

    return _Scan(bank, head)


def _answer(bank: Bank) -> dict[str, Any]:
    """The last one, if neither HEAD nor a note nor a cited file has changed. That takes no git."""
    if not bank.checkout.head or not bank.files:
        return {"stale": [], "cited": [], "consulted": []}
    file, key = bank.cache / "stale.json", bank_signature(bank)
    answer = load_state(file)
    if (
        answer.get("key") == key
        and answer["stamp"] == files_signature(bank, answer["watched"])
        and (not answer["status"] or answer["status"] == bank.checkout.status())
    ):
        return answer
    survey = _survey(bank, bank.checkout.head)
    verdicts = survey.of_checkout()
    cited = {
        f"{path}/" if verdict.anchor.kind == "directory" else path
        for verdict in verdicts
        for path in (verdict.anchor.path, verdict.place)
        if path
    }
    # What uncommitted work removed may yet turn up in any other file.
    unsettled = any(v.kind in ("moved", "gone") for v in verdicts) and any(
        "D" in letters or path in cited for path, letters in survey.status.items()
    )
    status = survey.status if unsettled else {}
    watched = sorted(cited | status.keys())
    answer = {
        "key": key,
        "stale": [(s.path, s.cites, s.kind, s.now) for s in _stale(verdicts)],
        "cited": sorted(cited),
        "consulted": sorted(survey.consulted),
        "status": status,
        "watched": watched,
        "stamp": files_signature(bank, watched),
    }
    save_state(file, answer)
    return answer


def _stale(verdicts: Iterable["AnchorStatus"]) -> list[Stale]:
    """One for each note and thing, however many ways the note spells it."""
    found: dict[tuple[str, str, str], Stale] = {}
    for cited, kind, place in verdicts:
        if kind:
            symbol = cited.cites if cited.kind == "symbol" else ""
            stale = Stale(cited.note, cited.cites, kind, place if kind == "moved" else None)
            found.setdefault((cited.note, cited.path, symbol), stale)
    return [found[key] for key in sorted(found)]


# MERGED memory.staleness.survey: Runs the steps over the whole bank, redoing only the notes that
# have changed.


_HISTORY_KINDS = ("task", "session", "error", "repair")
_HISTORY_FOLDERS = ("task-logs", "sessions", "errors")


class _Scan:
    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._head, self._edition = bank, head, dating.cache_version(bank)
        self._journal = HistoryCache(bank, head, self._edition)
        self._file = bank.cache / "stale-anchors.json"
        cached = load_state(self._file)
        # Once history is rewritten, the notes were written in other commits.
        usable = cached.get("edition") == self._edition and history.is_ancestor(
            bank.root, cached["head"], head
        )
        self._notes: dict[str, Any] = cached["notes"] if usable else {}
        self._comparisons = Comparisons(cached["comparisons"] if usable else {})
        self.status = bank.checkout.status()
        self._checkout = RepoState(bank.root, head, self.status)
        self.consulted: set[str] = set()
        """The files whose time or presence has been asked for, of which git would say nothing."""

    def of_checkout(self) -> list[AnchorStatus]:
        return [
            verdict._replace(kind=None) if self._is_untracked_but_there(verdict) else verdict
            for verdict in self._judge(self._checkout)
        ]

    def of_commit(self, commit: str) -> list[AnchorStatus]:
        later = history.commits_between(self._bank.root, commit, self._head)
        return self._judge(RepoState(self._bank.root, commit, later=later))

    def is_history(self, note: str) -> bool:
        folders = tuple(f"{self._bank.home}/{name}/".lower() for name in _HISTORY_FOLDERS)
        kind = header_of(self._bank, note).get("kind")
        return kind in _HISTORY_KINDS or note.lower().startswith(folders)

    @cached_property
    def _anchors(self) -> list[Anchor]:
        bank, now = self._bank, self._checkout
        keys = {note: self._key(note, data) for note, data in dating.readable_notes(bank).items()}
        notes = {n: known for n, known in self._notes.items() if known["key"] == keys.get(n)}
        new: dict[str, Any] = {n: {"key": keys[n], "anchors": []} for n in keys if n not in notes}
        dated = date_citations(bank, new, now, self._journal)
        for found in resolve_citations(bank, dated, now, self._journal):
            new[found.note]["anchors"].append(found)
        self._notes = notes | new
        return [Anchor(*row) for note in keys for row in self._notes[note]["anchors"]]

    def _key(self, note: str, data: bytes) -> str:
        """What is not committed is dated by HEAD, so it must be dated again when HEAD moves."""
        saved = self._checkout.committed.get(note)
        settled = saved and note not in self.status
        return f"{zlib.crc32(data)} {saved} {'' if settled else self._head}"

    def _judge(self, now: RepoState) -> list[AnchorStatus]:
        verdicts = check_anchors(self._anchors, now, self._journal, self._comparisons)
        state = {"notes": self._notes, "comparisons": self._comparisons.used}
        save_state(self._file, {"edition": self._edition, "head": self._head, **state})
        return [v._replace(kind=None) if self._is_excused(v) else v for v in verdicts]

    def _is_excused(self, verdict: AnchorStatus) -> bool:
        note = verdict.anchor.note
        if verdict.kind != "changed":
            return False
        if note not in self._checkout.committed:
            # It may describe work that was uncommitted too, and only the clock knows.
            self.consulted.add(verdict.place or "")
            written, edited = (
                dating.modified_time(self._bank, p) for p in (note, verdict.place or "")
            )
            if written >= edited:
                return True
        return self.is_history(note)

    def _is_untracked_but_there(self, verdict: AnchorStatus) -> bool:
        """As a file is once it has been ignored. An emptied directory does not count."""
        if verdict.kind != "gone" or verdict.anchor.kind not in ("file", "name"):
            return False
        self.consulted.add(verdict.anchor.path)
        return (self._bank.root / verdict.anchor.path).exists()
