"""What has become of each anchor in a snapshot."""

from typing import Literal, NamedTuple

from wfm.git import objects
from wfm.memory.staleness import definitions, likeness
from wfm.memory.staleness.anchors import Anchor
from wfm.memory.staleness.journal import Journal
from wfm.memory.staleness.likeness import Outcome
from wfm.memory.staleness.moves import Moves
from wfm.memory.staleness.snapshot import Snapshot


class Verdict(NamedTuple):
    anchor: Anchor
    kind: Literal["moved", "gone", "changed"] | None
    """`None` if the citation still holds."""
    place: str | None
    """Where the cited thing is."""


class Comparisons:
    """Remembers outcomes by content, so that a run reads only the files that changed."""

    def __init__(self, earlier: dict[str, Outcome]) -> None:
        self._earlier = earlier
        self.used: dict[str, Outcome] = {}

    def compare(self, located: list[tuple[Anchor, str]], now: Snapshot) -> list[Outcome]:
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
                likeness.compare_symbol(old, new, anchor.path, anchor.cites)
                if anchor.kind == "symbol"
                else likeness.compare_file(old, new, anchor.lines)
            )
        self.used |= {key: self._earlier[key] for key in keys if key in self._earlier}
        return [self.used.get(key, "same") for key in keys]


def judge(
    anchors: list[Anchor], now: Snapshot, journal: Journal, comparisons: Comparisons
) -> list[Verdict]:
    verdicts = [Verdict(a, None, a.path) for a in anchors if a.written is None]
    anchors = [a for a in anchors if a.written and a.written not in now.later]
    located, homeless = [], []
    for anchor, place in zip(anchors, _places(anchors, now, journal), strict=True):
        if place is None and anchor.kind == "symbol":
            homeless.append(anchor)
        elif place is None:
            verdicts.append(Verdict(anchor, "gone", None))
        elif not _still_names(anchor, place):
            verdicts.append(Verdict(anchor, "moved", place))
        elif anchor.kind == "directory":
            verdicts.append(Verdict(anchor, None, place))
        else:
            located.append((anchor, place))
    for (anchor, place), outcome in zip(located, comparisons.compare(located, now), strict=True):
        if outcome == "missing":
            homeless.append(anchor)
        else:
            counts = outcome == "changed" and anchor.reviewed and anchor.reviewed not in now.later
            verdicts.append(Verdict(anchor, "changed" if counts else None, place))
    return verdicts + _of_homeless_symbols(homeless, now)


def _places(anchors: list[Anchor], now: Snapshot, journal: Journal) -> list[str | None]:
    def is_there(anchor: Anchor) -> bool:
        return anchor.path in now.files or anchor.path in now.directories

    if not (lost := [anchor for anchor in anchors if not is_there(anchor)]):
        return [anchor.path for anchor in anchors]
    removals = journal.removals({anchor.written for anchor in lost if anchor.written})
    moves = Moves(removals, now, {anchor.path for anchor in lost})
    found = {
        path: moves.directory(path) if is_directory else moves.file(path)
        for path, is_directory in {(a.path, a.kind == "directory") for a in lost}
    }
    return [found.get(anchor.path, anchor.path) for anchor in anchors]


def _still_names(anchor: Anchor, place: str) -> bool:
    """A symbol, or a bare file name, stays true when the file changes its directory."""
    if anchor.kind == "name":
        return f"/{place}".endswith(f"/{anchor.cites}")
    return anchor.kind == "symbol" or place == anchor.path


def _of_homeless_symbols(anchors: list[Anchor], now: Snapshot) -> list[Verdict]:
    definers = now.definers({definitions.name_of(anchor.cites) for anchor in anchors})
    versions = {p: now.version(p) for paths in definers.values() for p in paths & now.files}
    now.load(versions.values())
    # A namesake that was there all along is not where the symbol went.
    earlier = objects.look_up(
        now.root,
        (
            (anchor.written, path)
            for anchor in anchors
            for path in definers[definitions.name_of(anchor.cites)]
            if anchor.written
        ),
    )
    now.load(entry.id for entry in earlier.values())
    verdicts = []
    for anchor in anchors:
        homes = [
            path
            for path in sorted(definers[definitions.name_of(anchor.cites)] & now.files)
            if definitions.definition(now.text(versions[path]), path, anchor.cites)
            and not (
                (then := earlier.get((anchor.written or "", path)))
                and definitions.definition(now.text(then.id), path, anchor.cites)
            )
        ]
        verdicts.append(
            Verdict(anchor, "moved", homes[0]) if homes else Verdict(anchor, "gone", None)
        )
    return verdicts
