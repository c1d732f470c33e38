"""Resolves each citation to the file or symbol that it named when written, and checks it now.

A citation that named nothing is prose, and is dropped.
"""

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wfm.git import objects
from wfm.memory.bank import Bank
from wfm.memory.staleness import source_code
from wfm.memory.staleness.citations import Citation
from wfm.memory.staleness.dating import DatedCitation
from wfm.memory.staleness.repo_state import HistoryCache, Moves, RepoState
from wfm.memory.staleness.source_code import Comparison

# A name that more files than this have had is ambiguous.
_MAX_SAME_NAME = 20


class Anchor(NamedTuple):
    note: str
    cites: str
    kind: str
    """`file`, `directory`, `symbol`, or `name` for a file cited by the end of its path."""
    path: str
    written: str | None
    """The commit that wrote the citation. `None` if the line is not committed."""
    reviewed: str | None
    """The commit after which a change of content counts. `None` if no change does."""
    blob: str
    """The file's content in that commit."""
    lines: list[tuple[int, int]]


class _TreeEntries:
    """The tree entries of each citation's candidate paths, in the commits that date it."""

    def __init__(self, now: RepoState, options: list[tuple[DatedCitation, list[str]]]) -> None:
        places = (
            (commit, path)
            for dated, paths in options
            for commit in {*_commits(dated, now), dated.reviewed or now.commit}
            for path in paths
        )
        self.entries = objects.look_up(now.root, places)

    def entry(self, commit: str, path: str) -> objects.TreeEntry | None:
        return self.entries.get((commit, path))

    def anchor(self, dated: DatedCitation, commit: str, path: str, kind: str) -> Anchor:
        entry = self.entries[commit, path]
        seen = self.entry(dated.reviewed or commit, path) or entry
        # Line numbers are those of the version that the citing line was written against.
        lines = [dated.citation.lines] if dated.citation.lines and seen == entry else []
        kind = "directory" if entry.is_directory else kind
        written = commit if dated.written else None
        return Anchor(
            dated.note, dated.citation.text, kind, path, written, dated.reviewed, seen.id, lines
        )


class AnchorStatus(NamedTuple):
    anchor: Anchor
    kind: Literal["moved", "gone", "changed"] | None
    """`None` if the citation still holds."""
    place: str | None
    """Where the cited file or symbol is now."""


class Comparisons:
    """Caches comparisons by content, so that a run reads only the files that changed."""

    def __init__(self, earlier: dict[str, Comparison]) -> None:
        self._earlier = earlier
        self.used: dict[str, Comparison] = {}

    def compare(self, located: list[tuple[Anchor, str]], now: RepoState) -> list[Comparison]:
        versions = {place: now.version(place) for place in {place for _, place in located}}
        questions = [(anchor, versions[place]) for anchor, place in located]
        keys = [f"{a.blob} {version} {a.cites} {a.lines}" for a, version in questions]
        unanswered = {
            key: (anchor, version)
            for key, (anchor, version) in zip(keys, questions, strict=True)
            if anchor.blob != version and key not in self._earlier
        }
        now.load(id for anchor, version in unanswered.values() for id in (anchor.blob, version))
        for key, (anchor, version) in unanswered.items():
            old, new = now.text(anchor.blob), now.text(version)
            self._earlier[key] = (
                source_code.compare_symbol(old, new, anchor.path, anchor.cites)
                if anchor.kind == "symbol"
                else source_code.compare_file(old, new, anchor.lines)
            )
        self.used |= {key: self._earlier[key] for key in keys if key in self._earlier}
        return [self.used.get(key, "same") for key in keys]


def resolve_citations(
    bank: Bank, dated: list[DatedCitation], now: RepoState, history: HistoryCache
) -> list[Anchor]:
    paths = _path_anchors(bank, [d for d in dated if d.citation.form != "symbol"], now, history)
    symbols = _symbol_anchors(
        [d for d in dated if d.citation.form == "symbol"], paths, now, history
    )
    merged: dict[tuple[str, str, str], Anchor] = {}
    for found in (*paths, *symbols):
        first = merged.setdefault((found.note, found.cites, found.path), found)
        first.lines.extend(span for span in found.lines if span not in first.lines)
    return list(merged.values())


def check_anchors(
    anchors: list[Anchor], now: RepoState, history: HistoryCache, comparisons: Comparisons
) -> list[AnchorStatus]:
    statuses = [AnchorStatus(a, None, a.path) for a in anchors if a.written is None]
    anchors = [a for a in anchors if a.written and a.written not in now.later]
    located, lost_symbols = [], []
    for anchor, place in zip(anchors, _places(anchors, now, history), strict=True):
        if place is None and anchor.kind == "symbol":
            lost_symbols.append(anchor)
        elif place is None:
            statuses.append(AnchorStatus(anchor, "gone", None))
        elif not _still_names(anchor, place):
            statuses.append(AnchorStatus(anchor, "moved", place))
        elif anchor.kind == "directory":
            statuses.append(AnchorStatus(anchor, None, place))
        else:
            located.append((anchor, place))
    for (anchor, place), outcome in zip(located, comparisons.compare(located, now), strict=True):
        if outcome == "missing":
            lost_symbols.append(anchor)
        else:
            counts = outcome == "changed" and anchor.reviewed and anchor.reviewed not in now.later
            statuses.append(AnchorStatus(anchor, "changed" if counts else None, place))
    return statuses + _trace_symbols(lost_symbols, now)


def _path_anchors(
    bank: Bank, dated: list[DatedCitation], now: RepoState, history: HistoryCache
) -> list[Anchor]:
    if not dated:
        return []
    removed = {change.path for change in history.removals(_bases(dated))}
    by_name: dict[str, list[str]] = {}
    for path in now.committed.keys() | removed:
        by_name.setdefault(posixpath.basename(path), []).append(path)
    options = [(d, d.citation.places(d.note), _ending_in(d, by_name)) for d in dated]
    known = _TreeEntries(now, [(d, [*exact, *ends]) for d, exact, ends in options])
    anchors = []
    for d, exact, ends in options:
        # An unsaved note may name a path that is newer than the commit in its header.
        for commit in _commits(d, now):
            found = [path for path in exact if known.entry(commit, path)][:1]
            matches = found or [path for path in ends if known.entry(commit, path)]
            if len(matches) == 1:
                anchor = known.anchor(d, commit, matches[0], "file" if found else "name")
                if anchor.kind != "directory" or _reads_as_directory(d.citation):
                    anchors.append(anchor)
            if matches:
                break
    own = tuple(f"{directory}/" for directory in bank.directories)
    return [found for found in anchors if not f"{found.path}/".startswith(own)]


def _reads_as_directory(citation: Citation) -> bool:
    """Whether it is meant as a directory. `build` is more often a command, and "and/or" prose."""
    first, slash, rest = citation.text.partition("/")
    return bool(slash) and not (citation.form == "word" and first.isalpha() and rest.isalpha())


def _ending_in(dated: DatedCitation, by_name: dict[str, list[str]]) -> list[str]:
    text = dated.citation.text
    name = posixpath.basename(text)
    if dated.citation.form == "link" or ("." not in name and name.islower()):
        return []
    paths = [path for path in by_name.get(name, []) if path.endswith(f"/{text}")]
    return paths if len(paths) <= _MAX_SAME_NAME else []


def _symbol_anchors(
    dated: list[DatedCitation], paths: list[Anchor], now: RepoState, history: HistoryCache
) -> Iterator[Anchor]:
    spelled = {(a.note, a.cites) for a in paths}
    dated = [d for d in dated if (d.note, d.citation.text) not in spelled]
    if not dated:
        return
    definers = now.definers({source_code.name_of(d.citation.text) for d in dated})
    for path, names in history.former_definitions(_bases(dated)):
        for name in definers.keys() & names:
            definers[name].add(path)
    cited = {(a.note, a.path) for a in paths}
    options = []
    for d in dated:
        files = definers[source_code.name_of(d.citation.text)]
        near = [path for path in files if (d.note, path) in cited]
        options.append((d, [*files] if len(files) <= _MAX_SAME_NAME else near))
    known = _TreeEntries(now, options)
    now.load(entry.id for entry in known.entries.values())
    for d, candidates in options:
        commit = d.written or now.commit
        matches = [
            path
            for path in candidates
            if (entry := known.entry(commit, path))
            and source_code.definition(now.text(entry.id), path, d.citation.text)
        ]
        matches = [path for path in matches if (d.note, path) in cited] or matches
        if len(matches) == 1:
            yield _symbol_anchor(d, commit, matches[0], known, now)


def _symbol_anchor(
    dated: DatedCitation, commit: str, path: str, known: "_TreeEntries", now: RepoState
) -> Anchor:
    found = known.anchor(dated, commit, path, "symbol")
    if source_code.definition(now.text(found.blob), path, found.cites):
        return found
    # The symbol left before the note's last edit, which did not correct the citation.
    return found._replace(blob=known.entries[commit, path].id)


def _bases(dated: list[DatedCitation]) -> set[str]:
    return {d.written for d in dated if d.written}


def _commits(dated: DatedCitation, now: RepoState) -> list[str]:
    written = dated.written or now.commit
    return [written] if dated.note in now.committed else [written, now.commit]


def _places(anchors: list[Anchor], now: RepoState, history: HistoryCache) -> list[str | None]:
    def is_there(anchor: Anchor) -> bool:
        return anchor.path in now.files or anchor.path in now.directories

    if not (lost := [anchor for anchor in anchors if not is_there(anchor)]):
        return [anchor.path for anchor in anchors]
    removals = history.removals({anchor.written for anchor in lost if anchor.written})
    moves = Moves(removals, now, {anchor.path for anchor in lost})
    found = {
        path: moves.directory(path) if is_directory else moves.file(path)
        for path, is_directory in {(a.path, a.kind == "directory") for a in lost}
    }
    return [found.get(anchor.path, anchor.path) for anchor in anchors]


def _still_names(anchor: Anchor, place: str) -> bool:
    """Whether the citation fits `place`. A symbol or bare name survives a change of directory."""
    if anchor.kind == "name":
        return f"/{place}".endswith(f"/{anchor.cites}")
    return anchor.kind == "symbol" or place == anchor.path


def _trace_symbols(anchors: list[Anchor], now: RepoState) -> list[AnchorStatus]:
    """Find where the symbols went that are no longer in their files."""
    definers = now.definers({source_code.name_of(anchor.cites) for anchor in anchors})
    versions = {p: now.version(p) for paths in definers.values() for p in paths & now.files}
    now.load(versions.values())
    # An older symbol with the same name is not the moved one.
    earlier = objects.look_up(
        now.root,
        (
            (anchor.written, path)
            for anchor in anchors
            for path in definers[source_code.name_of(anchor.cites)]
            if anchor.written
        ),
    )
    now.load(entry.id for entry in earlier.values())
    statuses = []
    for anchor in anchors:
        matches = [
            path
            for path in sorted(definers[source_code.name_of(anchor.cites)] & now.files)
            if source_code.definition(now.text(versions[path]), path, anchor.cites)
            and not (
                (then := earlier.get((anchor.written or "", path)))
                and source_code.definition(now.text(then.id), path, anchor.cites)
            )
        ]
        statuses.append(
            AnchorStatus(anchor, "moved", matches[0])
            if matches
            else AnchorStatus(anchor, "gone", None)
        )
    return statuses
