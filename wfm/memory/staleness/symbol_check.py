"""Checks the cited symbols and their signatures.

A name is gone once no file has it outside prose and comments. Where a note gives its file or its
class, it must be there.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from wfm import languages
from wfm.git import objects
from wfm.memory.staleness.checks import Context, Fault, Loss
from wfm.memory.staleness.dating import Claim
from wfm.memory.staleness.definitions import Fit, Presence, Usage
from wfm.memory.staleness.mentions import is_made_up, names_in
from wfm.memory.staleness.passages import Tense
from wfm.memory.staleness.path_check import find_path

_MOST_FILES_PARSED = 25
"""A name that more files have is taken to exist, with no one home."""
_MOST_MOVES = 5
_TWO_WORDS = re.compile(r"[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]")


class _Doubt(NamedTuple):
    """What is not as the note says. History decides whether that is a fault."""

    about: Literal["name", "place", "signature"]
    symbol: str
    paths: tuple[str, ...] = ()
    """The files in which it should be."""
    fit: Fit = Fit.UNKNOWN

    def is_met_by(self, usage: Usage) -> bool:
        if self.about == "signature":
            return usage.fit > self.fit
        return usage.presence >= (Presence.NAMED if self.about == "name" else Presence.USED)


class SymbolCheck:
    def __init__(self, context: Context, claims: Sequence[Claim]) -> None:
        self._context, self._now, self._contents = context, context.now, context.contents
        self._claims = [claim for claim in claims if not self._is_file(claim.mention.text)]
        names = {name for claim in self._claims for name in names_in(claim.mention.text)}
        self._holders = self._contents.files_with(names, self._now.files) if names else {}
        self._cited = {(claim.note, path) for claim, path in context.targets.items()}
        self._beside_code = {
            (claim.note, claim.mention.block)
            for claim in context.paths
            if self._now.is_source(claim.mention.text) and not is_made_up(claim.mention.text)
        }
        """The sentences that name a source file or a symbol of the project's."""
        symbols = names | {claim.mention.text for claim in self._claims}
        self._contents.load_usages(
            (path, self._now.files[path], symbol)
            for symbol in symbols
            for path in self._candidates(symbol)
        )
        self._doubts = {claim: doubt for claim in self._claims if (doubt := self._look(claim))}

    def faults(self) -> dict[Claim, Fault]:
        doubts = {c: d for c, d in self._doubts.items() if c.mention.tense is not Tense.PAST}
        written, memo = self._context.written(doubts), self._context.verdicts
        keys = {claim: f"{written[claim]} {tuple(doubt)}" for claim, doubt in doubts.items()}
        new = {c: at for c in doubts if (at := written[c]) and keys[c] not in memo}
        commits = self._breaking_commits(new)
        for claim in new:
            if commits.get(claim, True):  # Uncommitted work may yet be undone.
                memo[keys[claim]] = commits.get(claim)
        faults = {}
        for claim, doubt in doubts.items():
            commit = (
                memo[keys[claim]] if written[claim] and claim not in commits else commits.get(claim)
            )
            if commit or claim in commits:
                faults[claim] = self._fault(claim, doubt, commit)
            elif self._must_exist(claim, doubt):
                faults[claim] = Fault("changed" if doubt.about == "signature" else "missing")
        return faults

    def _is_file(self, text: str) -> bool:
        suffix = text.rpartition(".")[2]
        return suffix != text and (suffix in self._now.suffixes or languages.is_code(text))

    def _candidates(self, symbol: str) -> list[str]:
        *owners, name = names_in(symbol)
        paths = self._holders[name]
        if owners and len(paths) > _MOST_FILES_PARSED:
            paths = sorted({*paths} & {*self._holders[owners[-1]]})
        return paths if len(paths) <= _MOST_FILES_PARSED else []

    def _usage(self, path: str, symbol: str) -> Usage:
        return self._contents.usage(path, self._now.files[path], symbol)

    def _having(self, symbol: str, least: Presence) -> list[str]:
        return [p for p in self._candidates(symbol) if self._usage(p, symbol).presence >= least]

    def _exists(self, name: str) -> bool:
        is_common = len(self._holders[name]) > _MOST_FILES_PARSED
        witnesses = self._holders[name] if is_common else self._having(name, Presence.USED)
        self._context.watched.update(witnesses[:1])
        return bool(witnesses) or name in self._now.stems

    def _look(self, claim: Claim) -> _Doubt | None:
        """Note the file that the claim cites, and return what seems wrong with it."""
        symbol, within = claim.mention.text, claim.mention.within
        *owners, name = names = names_in(symbol)
        named = claim._replace(mention=claim.mention._replace(text=within, within=""))
        files = (
            tuple(p for p in find_path(self._now, named) if p in self._now.files) if within else ()
        )
        if absent := [each for each in names if not self._exists(each)]:
            return _Doubt("name", absent[-1], files)
        if definers := self._having(symbol, Presence.DEFINED):
            self._beside_code.add((claim.note, claim.mention.block))
        if homes := self._homes(claim, files, definers):
            self._context.targets[claim] = homes[0]
        if not files and owners and not definers:
            classes = self._having(owners[-1], Presence.DEFINED)
            files = tuple(p for p in classes if not self._usage(p, owners[-1]).has_bases)
        self._context.watched.update(files, definers)
        if files and not any(path in self._holders[name] for path in files):
            return _Doubt("place", name, files)
        fit = max((self._usage(path, symbol).fit for path in definers), default=Fit.UNKNOWN)
        return (
            None
            if fit in (Fit.UNKNOWN, Fit.EXACT)
            else _Doubt("signature", symbol, (*definers,), fit)
        )

    def _homes(self, claim: Claim, files: Sequence[str], definers: list[str]) -> Sequence[str]:
        """The one file that a claim's symbol is in, if that is clear."""
        holders = self._candidates(claim.mention.text)
        unparsed = [
            p for p in holders if languages.is_code(p) and not languages.parsable_language(p)
        ]
        called_so = [p for p in unparsed if f"/{names_in(claim.mention.text)[0]}." in f"/{p}"]
        cited = [path for path in definers if (claim.note, path) in self._cited]
        options = (files, definers, cited) if definers else (files, called_so, unparsed)
        return next((paths for paths in options if len(paths) == 1), ())

    def _breaking_commits(self, written: dict[Claim, str]) -> dict[Claim, str | None]:
        """For the claims that held when written. A name is followed from file to file."""
        commits: dict[Claim, str | None] = {}
        for _ in range(_MOST_MOVES):
            found = self._context.breaking_commits(self._losses(written))
            written = {
                claim: commit
                for claim, commit in found.items()
                if commit and commit != commits.get(claim) and self._doubts[claim].about == "name"
            }
            commits |= found
        return commits

    def _losses(self, commits: Mapping[Claim, str]) -> dict[Claim, Loss]:
        doubts = self._doubts
        losses = self._met({claim: (at, doubts[claim].paths) for claim, at in commits.items()})
        # A search of the whole commit costs more, so the named file was tried first.
        rest = {c: at for c, at in commits.items() if c not in losses and doubts[c].about == "name"}
        found = self._contents.search({*rest.values()}, {doubts[claim].symbol for claim in rest})
        return losses | self._met(
            {c: (at, _likeliest(found.get((at, doubts[c].symbol), ()))) for c, at in rest.items()}
        )

    def _met(self, places: Mapping[Claim, tuple[str, Collection[str]]]) -> dict[Claim, Loss]:
        """The claims that these files supported in these commits."""
        asked = ((at, path) for at, paths in places.values() for path in paths)
        entries = objects.look_up(self._contents.root, asked)
        self._contents.load(entry.id for entry in entries.values() if not entry.is_directory)
        losses = {}
        for claim, (at, paths) in places.items():

            def supports(path: str, blob: str, doubt: _Doubt = self._doubts[claim]) -> bool:
                return doubt.is_met_by(self._contents.usage(path, blob, doubt.symbol))

            if met := [p for p in paths if (at, p) in entries and supports(p, entries[at, p].id)]:
                losses[claim] = Loss(at, met, supports)
        return losses

    def _fault(self, claim: Claim, doubt: _Doubt, commit: str | None) -> Fault:
        if doubt.about == "signature":
            return Fault("changed", commit)
        homes = self._having(claim.mention.text, Presence.DEFINED)
        return Fault("moved", commit, homes[0]) if len(homes) == 1 else Fault("gone", commit)

    def _must_exist(self, claim: Claim, doubt: _Doubt) -> bool:
        """Whether it is plainly the project's own, with no history to show that."""
        mention = claim.mention
        *owners, name = names_in(mention.text)
        if mention.tense is not Tense.PRESENT or is_made_up(mention.text):
            return False
        if doubt.about == "signature":
            return doubt.fit is Fit.TOO_MANY and bool(owners or _TWO_WORDS.search(name))
        if doubt.about == "place":
            return False
        is_member = (
            owners and owners[-1][0].isupper() and self._having(owners[-1], Presence.DEFINED)
        )
        is_own = not owners and _TWO_WORDS.search(name) and "__" not in name
        is_beside_code = (claim.note, mention.block) in self._beside_code
        return bool(doubt.paths or is_member or (is_own and is_beside_code))


def _likeliest(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (not languages.is_code(path), path))[:_MOST_FILES_PARSED]
