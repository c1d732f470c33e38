"""Runs the checks over the notes of one state of the repository."""

import zlib
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from wfm import readers
from wfm.git import objects
from wfm.memory.bank import Bank
from wfm.memory.project_docs import is_project_doc
from wfm.memory.staleness.caches import HistoryCache, Memo
from wfm.memory.staleness.checks import Context, Fault, Written
from wfm.memory.staleness.dating import Claim, Dating
from wfm.memory.staleness.mentions import Mention, find_mentions
from wfm.memory.staleness.notes import readable_notes
from wfm.memory.staleness.passages import Tense, header_of
from wfm.memory.staleness.path_check import PathCheck
from wfm.memory.staleness.repo_state import Contents, RepoState
from wfm.memory.staleness.symbol_check import SymbolCheck
from wfm.memory.staleness.task_check import TaskCheck


class Result(NamedTuple):
    texts: Mapping[str, str]
    faults: dict[Claim, Fault]
    targets: dict[Claim, str]
    watched: set[str]


class Scan:
    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self._contents = bank, Contents(bank, head)
        self._history = HistoryCache(bank, head)
        self._mentions = Memo(bank, "mentions")
        self._dates, self._verdicts = (Memo(bank, n, head=head) for n in ("dates", "verdicts"))

    @cached_property
    def status(self) -> dict[str, str]:
        """Not the bank's, which may be too old for a result that is to be cached."""
        return self._bank.checkout.status()

    def of_work_tree(self, *, base: str | None = None) -> Result:
        now = RepoState.of_work_tree(self._contents, self.status)
        texts = {note: readers.decode(data) for note, data in readable_notes(self._bank).items()}
        result = self._run(now, texts, base)
        if not base:
            for memo in (self._mentions, self._dates, self._verdicts, self._contents.usages):
                memo.save()
        return result

    def of_files(self, files: Mapping[str, str], *, base: str | None = None) -> Result:
        """`files` are those of a commit or of git's index."""
        return self._run(RepoState(files), self._notes_among(files), base)

    def _notes_among(self, files: Mapping[str, str]) -> dict[str, str]:
        bank = self._bank
        notes = [p for p in files if p != bank.index and (bank.owns(p) or is_project_doc(p))]
        self._contents.load(files[note] for note in notes)
        return {note: readers.decode(self._contents.data(files[note])) for note in notes}

    def _claims(self, texts: Mapping[str, str]) -> list[Claim]:
        headers = (header_of(n, text) for n, text in texts.items() if '"supersedes"' in text)
        superseded = {str(header.get("supersedes")) for header in headers}
        claims = []
        for note, text in texts.items():
            key = f"{note} {zlib.crc32(text.encode(errors='replace'))}"
            if key not in self._mentions:
                self._mentions[key] = [list(mention) for mention in find_mentions(note, text)]
            for kind, form, cited, line, start, stated, *rest in self._mentions[key]:
                tense = Tense.PAST if note in superseded else Tense(stated)
                claims.append(Claim(note, Mention(kind, form, cited, line, start, tense, *rest)))
        return claims

    def _run(self, now: RepoState, texts: Mapping[str, str], base: str | None) -> Result:
        """With `base`, the faults are only those that this commit did not have."""
        dating = Dating(self._bank, self._contents, self._history, texts, self._dates)
        if not base:
            return self._check(now, texts, self._claims(texts), dating.written)
        files = objects.files_at(self._bank.root, base)
        before = self._notes_among(files)
        # A note may have been renamed, or a passage moved to another note.
        changed = {note: text for note, text in before.items() if texts.get(note) != text}
        pool = "\n".join(changed.values())

        def written(claims: Collection[Claim]) -> dict[Claim, str | None]:
            """History may be cut off, as in CI, so the base dates all that it has."""
            old = {
                c
                for c in claims
                if dating.is_in(c, before.get(c.note, "")) or dating.is_in(c, pool)
            }
            return dating.written([c for c in claims if c not in old]) | dict.fromkeys(old, base)

        result = self._check(now, texts, self._claims(texts), written, files)
        if not result.faults:
            return result
        suspect = changed.keys() | {claim.note for claim in result.faults}
        then = {note: text for note, text in before.items() if note in suspect}
        known = self._check(
            RepoState(files), then, self._claims(then), lambda c: dict.fromkeys(c, base)
        )
        cited = {(c.note if c.note in texts else "", c.mention.cites) for c in known.faults}
        added = {
            claim: fault
            for claim, fault in result.faults.items()
            if not cited & {(claim.note, claim.mention.cites), ("", claim.mention.cites)}
        }
        return result._replace(faults=added)

    def _check(
        self,
        now: RepoState,
        texts: Mapping[str, str],
        claims: list[Claim],
        written: Written,
        base_files: Collection[str] = (),
    ) -> Result:
        paths, symbols, tasks = (
            [claim for claim in claims if claim.mention.kind == kind]
            for kind in ("path", "symbol", "task")
        )
        context = Context(
            self._bank,
            self._contents,
            self._history,
            now,
            written,
            self._verdicts,
            paths,
            base_files,
        )
        faults = PathCheck(context, paths).faults()
        faults |= SymbolCheck(context, symbols).faults() | TaskCheck(context, tasks).faults()
        return Result(texts, faults, context.targets, context.watched)
