"""When each citation was written: the commit that gave the note a line much like its present one.

This reads the notes' versions itself, as `git blame` would take a process for each note, and would
credit a whole line to the commit that only corrected a word in it.
"""

import posixpath
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from wfm import cache, readers
from wfm.git import objects
from wfm.git.history import FileChange
from wfm.memory.bank import Bank
from wfm.memory.project_docs import is_decision_record
from wfm.memory.staleness.caches import HistoryCache, Memo
from wfm.memory.staleness.mentions import Mention
from wfm.memory.staleness.passages import header_of
from wfm.memory.staleness.repo_state import Contents

_SAME_LINE = 0.5
"""The share of their words that two versions of one line have in common."""


class Claim(NamedTuple):
    note: str
    mention: Mention


class Dating:
    def __init__(
        self,
        bank: Bank,
        contents: Contents,
        history: HistoryCache,
        texts: Mapping[str, str],
        memo: Memo,
    ) -> None:
        self._bank, self._contents, self._history, self._texts = bank, contents, history, texts
        self._memo = memo
        self._versions: dict[str, str] = {}

    def written(self, claims: Collection[Claim]) -> dict[Claim, str | None]:
        """`None` for an uncommitted line of a committed note."""
        committed = self._contents.committed
        saved = {claim: self._key(claim) for claim in claims if claim.note in committed}
        if new := [claim for claim, key in saved.items() if key not in self._memo]:
            edits = self._edits({claim.note for claim in new})
            self._contents.load(
                {committed[claim.note] for claim in new}
                | {
                    blob
                    for some in edits.values()
                    for e in some
                    for blob in (e.new_blob, *e.old_blobs)
                }
            )
            for claim in new:
                self._memo[saved[claim]] = self._date(claim, edits.get(claim.note, []))
        heads = self._recorded_heads({claim.note for claim in claims} - committed.keys())
        return {c: self._memo[saved[c]] if c in saved else heads[c.note] for c in claims}

    def is_in(self, claim: Claim, text: str) -> bool:
        """Whether another version of the note has this citation on a similar line."""
        own, cited = _words(self._line(claim)), claim.mention.text
        lines = (
            (_words(line) for line in text.split("\n") if cited in line) if cited in text else ()
        )
        is_prose = claim.mention.form != "drawing"
        return any(len(own & other) >= _SAME_LINE * len(own | other) * is_prose for other in lines)

    def _key(self, claim: Claim) -> str:
        blob = self._contents.committed[claim.note]
        return cache.digest([claim.note, blob, claim.mention.text, self._line(claim)])[:20]

    def _line(self, claim: Claim) -> str:
        return self._texts[claim.note].split("\n", claim.mention.line)[claim.mention.line - 1]

    def _date(self, claim: Claim, edits: list[FileChange]) -> str | None:
        def has(blob: str) -> bool:
            if blob not in self._versions:
                self._versions[blob] = readers.decode(self._contents.data(blob))
            return self.is_in(claim, self._versions[blob])

        if not has(self._contents.committed[claim.note]):
            return None
        adding = (e.commit for e in edits if has(e.new_blob) and not any(map(has, e.old_blobs)))
        return next(adding, self._contents.head)

    def _edits(self, notes: set[str]) -> dict[str, list[FileChange]]:
        docs = self._bank.project_docs
        places = {posixpath.dirname(doc) if is_decision_record(doc) else doc for doc in docs}
        present_name = {note: note for note in notes}
        found: dict[str, list[FileChange]] = {}
        for edit in self._history.edits({*self._bank.directories, *places}):
            if edit.new_path and (note := present_name.get(edit.new_path)):
                found.setdefault(note, []).append(edit)
                present_name[edit.path] = note
        return found

    def _recorded_heads(self, notes: set[str]) -> dict[str, str]:
        """The commit in each note's header, or HEAD if a squash or a shallow clone has lost it."""
        heads = {note: str(header_of(note, self._texts[note]).get("head")) for note in notes}
        ids = {(head, "") for head in heads.values() if objects.is_id(head)}
        present = objects.look_up(self._bank.root, ids)
        return {
            n: head if (head, "") in present else self._contents.head for n, head in heads.items()
        }


def _words(line: str) -> set[str]:
    return set(re.findall(r"[\w./-]*\w", line))
