"""Ties each citation to what it meant when it was written. One that meant nothing is prose."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from wfm.git import objects
from wfm.memory.bank import Bank
from wfm.memory.staleness import definitions
from wfm.memory.staleness.citations import Citation
from wfm.memory.staleness.dating import Dated
from wfm.memory.staleness.journal import Journal
from wfm.memory.staleness.snapshot import Snapshot

# A name that more files than this have had is no one file's.
_MOST_NAMESAKES = 20


class Anchor(NamedTuple):
    note: str
    cites: str
    kind: str
    """`file`, `directory`, `symbol`, or `name` for a file cited by the end of its path."""
    path: str
    written: str | None
    """The commit. `None` if the citing line is as new as the work tree."""
    reviewed: str | None
    """The commit since which a change of content counts. `None` if none does."""
    blob: str
    """The file's content in that commit."""
    lines: list[tuple[int, int]]


def anchor(bank: Bank, dated: list[Dated], now: Snapshot, journal: Journal) -> list[Anchor]:
    paths = _of_paths(bank, [d for d in dated if d.citation.form != "symbol"], now, journal)
    symbols = _of_symbols([d for d in dated if d.citation.form == "symbol"], paths, now, journal)
    merged: dict[tuple[str, str, str], Anchor] = {}
    for found in (*paths, *symbols):
        first = merged.setdefault((found.note, found.cites, found.path), found)
        first.lines.extend(span for span in found.lines if span not in first.lines)
    return list(merged.values())


def _of_paths(bank: Bank, dated: list[Dated], now: Snapshot, journal: Journal) -> list[Anchor]:
    if not dated:
        return []
    removed = {change.path for change in journal.removals(_bases(dated))}
    by_name: dict[str, list[str]] = {}
    for path in now.committed.keys() | removed:
        by_name.setdefault(posixpath.basename(path), []).append(path)
    options = [(d, d.citation.places(d.note), _ending_in(d, by_name)) for d in dated]
    known = _Known(now, [(d, [*exact, *ends]) for d, exact, ends in options])
    anchors = []
    for d, exact, ends in options:
        # An unsaved note may name a path that is newer than the commit in its header.
        for commit in _commits(d, now):
            found = [path for path in exact if known.entry(commit, path)][:1]
            matches = found or [path for path in ends if known.entry(commit, path)]
            if len(matches) == 1:
                tied = known.anchor(d, commit, matches[0], "file" if found else "name")
                if tied.kind != "directory" or _reads_as_directory(d.citation):
                    anchors.append(tied)
            if matches:
                break
    own = tuple(f"{directory}/" for directory in bank.directories)
    return [found for found in anchors if not f"{found.path}/".startswith(own)]


def _reads_as_directory(citation: Citation) -> bool:
    """`build` is more often a command, and "tests/checks" in a sentence a choice of words."""
    first, slash, rest = citation.text.partition("/")
    return bool(slash) and not (citation.form == "word" and first.isalpha() and rest.isalpha())


def _ending_in(dated: Dated, by_name: dict[str, list[str]]) -> list[str]:
    text = dated.citation.text
    name = posixpath.basename(text)
    if dated.citation.form == "link" or ("." not in name and name.islower()):
        return []
    paths = [path for path in by_name.get(name, []) if path.endswith(f"/{text}")]
    return paths if len(paths) <= _MOST_NAMESAKES else []


def _of_symbols(
    dated: list[Dated], paths: list[Anchor], now: Snapshot, journal: Journal
) -> Iterator[Anchor]:
    spelled = {(a.note, a.cites) for a in paths}
    dated = [d for d in dated if (d.note, d.citation.text) not in spelled]
    if not dated:
        return
    definers = now.definers({definitions.name_of(d.citation.text) for d in dated})
    for path, names in journal.former_definitions(_bases(dated)):
        for name in definers.keys() & names:
            definers[name].add(path)
    cited = {(a.note, a.path) for a in paths}
    options = []
    for d in dated:
        files = definers[definitions.name_of(d.citation.text)]
        near = [path for path in files if (d.note, path) in cited]
        options.append((d, [*files] if len(files) <= _MOST_NAMESAKES else near))
    known = _Known(now, options)
    now.load(entry.id for entry in known.entries.values())
    for d, candidates in options:
        commit = d.written or now.commit
        homes = [
            path
            for path in candidates
            if (entry := known.entry(commit, path))
            and definitions.definition(now.text(entry.id), path, d.citation.text)
        ]
        homes = [path for path in homes if (d.note, path) in cited] or homes
        if len(homes) == 1:
            yield _symbol_anchor(d, commit, homes[0], known, now)


def _symbol_anchor(dated: Dated, commit: str, path: str, known: "_Known", now: Snapshot) -> Anchor:
    found = known.anchor(dated, commit, path, "symbol")
    if definitions.definition(now.text(found.blob), path, found.cites):
        return found
    # It left before the note's last edit, which did not mend the citation.
    return found._replace(blob=known.entries[commit, path].id)


def _bases(dated: list[Dated]) -> set[str]:
    return {d.written for d in dated if d.written}


def _commits(dated: Dated, now: Snapshot) -> list[str]:
    written = dated.written or now.commit
    return [written] if dated.note in now.committed else [written, now.commit]


class _Known:
    """What each citation's candidate paths were, in the commits that date it."""

    def __init__(self, now: Snapshot, options: list[tuple[Dated, list[str]]]) -> None:
        places = (
            (commit, path)
            for dated, paths in options
            for commit in {*_commits(dated, now), dated.reviewed or now.commit}
            for path in paths
        )
        self.entries = objects.look_up(now.root, places)

    def entry(self, commit: str, path: str) -> objects.Entry | None:
        return self.entries.get((commit, path))

    def anchor(self, dated: Dated, commit: str, path: str, kind: str) -> Anchor:
        entry = self.entries[commit, path]
        seen = self.entry(dated.reviewed or commit, path) or entry
        # Line numbers are those of the version that the citing line was written against.
        lines = [dated.citation.lines] if dated.citation.lines and seen == entry else []
        kind = "directory" if entry.is_directory else kind
        written = commit if dated.written else None
        return Anchor(
            dated.note, dated.citation.text, kind, path, written, dated.reviewed, seen.id, lines
        )
