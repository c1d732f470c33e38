"""Runs the steps over the whole bank, redoing only the notes that have changed."""

import zlib
from functools import cached_property
from typing import Any

from wfm.git import history
from wfm.memory.bank import Bank
from wfm.memory.staleness import dating, stamps
from wfm.memory.staleness.anchors import Anchor, anchor
from wfm.memory.staleness.journal import Journal
from wfm.memory.staleness.snapshot import Snapshot
from wfm.memory.staleness.verdicts import Comparisons, Verdict, judge
from wfm.store.files import load_cached, save_cached

_HISTORY_KINDS = ("task", "session", "error", "repair")
_HISTORY_FOLDERS = ("task-logs", "sessions", "errors")


class Survey:
    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._head, self._edition = bank, head, stamps.edition(bank)
        self._journal = Journal(bank, head, self._edition)
        self._file = bank.cache / "stale-anchors.json"
        cached = load_cached(self._file)
        # Once history is rewritten, the notes were written in other commits.
        usable = cached.get("edition") == self._edition and history.is_ancestor(
            bank.root, cached["head"], head
        )
        self._notes: dict[str, Any] = cached["notes"] if usable else {}
        self._comparisons = Comparisons(cached["comparisons"] if usable else {})
        self.status = bank.checkout.status()
        self._checkout = Snapshot(bank.root, head, self.status)
        self.consulted: set[str] = set()
        """The files whose time or presence has been asked for, of which git would say nothing."""

    def of_checkout(self) -> list[Verdict]:
        return [
            verdict._replace(kind=None) if self._is_untracked_but_there(verdict) else verdict
            for verdict in self._judge(self._checkout)
        ]

    def of_commit(self, commit: str) -> list[Verdict]:
        later = history.commits_between(self._bank.root, commit, self._head)
        return self._judge(Snapshot(self._bank.root, commit, later=later))

    def is_history(self, note: str) -> bool:
        folders = tuple(f"{self._bank.home}/{name}/".lower() for name in _HISTORY_FOLDERS)
        kind = dating.facts_of(self._bank, note).get("kind")
        return kind in _HISTORY_KINDS or note.lower().startswith(folders)

    @cached_property
    def _anchors(self) -> list[Anchor]:
        bank, now = self._bank, self._checkout
        keys = {note: self._key(note, data) for note, data in stamps.notes(bank).items()}
        notes = {n: known for n, known in self._notes.items() if known["key"] == keys.get(n)}
        new: dict[str, Any] = {n: {"key": keys[n], "anchors": []} for n in keys if n not in notes}
        dated = dating.date(bank, new, now, self._journal)
        for found in anchor(bank, dated, now, self._journal):
            new[found.note]["anchors"].append(found)
        self._notes = notes | new
        return [Anchor(*row) for note in keys for row in self._notes[note]["anchors"]]

    def _key(self, note: str, data: bytes) -> str:
        """What is not committed is dated by HEAD, so it must be dated again when HEAD moves."""
        saved = self._checkout.committed.get(note)
        settled = saved and note not in self.status
        return f"{zlib.crc32(data)} {saved} {'' if settled else self._head}"

    def _judge(self, now: Snapshot) -> list[Verdict]:
        verdicts = judge(self._anchors, now, self._journal, self._comparisons)
        state = {"notes": self._notes, "comparisons": self._comparisons.used}
        save_cached(self._file, {"edition": self._edition, "head": self._head, **state})
        return [v._replace(kind=None) if self._is_excused(v) else v for v in verdicts]

    def _is_excused(self, verdict: Verdict) -> bool:
        note = verdict.anchor.note
        if verdict.kind != "changed":
            return False
        if note not in self._checkout.committed:
            # It may describe work that was uncommitted too, and only the clock knows.
            self.consulted.add(verdict.place or "")
            written, edited = (stamps.modified(self._bank, p) for p in (note, verdict.place or ""))
            if written >= edited:
                return True
        return self.is_history(note)

    def _is_untracked_but_there(self, verdict: Verdict) -> bool:
        """As a file is once it has been ignored. An emptied directory does not count."""
        if verdict.kind != "gone" or verdict.anchor.kind not in ("file", "name"):
            return False
        self.consulted.add(verdict.anchor.path)
        return (self._bank.root / verdict.anchor.path).exists()
