"""The runs that the page shows in full: the open ones, then the newest, each with its children."""

import itertools
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wfm import symlinks
from wfm.dashboard import evidence
from wfm.dashboard.evidence import Entry
from wfm.dashboard.text import Damage
from wfm.engine import status
from wfm.engine.reports import metrics
from wfm.engine.state.events import apply, fold, seconds_between
from wfm.engine.state.model import RunState
from wfm.engine.status import Position
from wfm.findings.records import WORKFLOW as IMPLEMENT
from wfm.git.repo import Repo
from wfm.learning.history import History, ImplementDigest
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.runs import index, locations, log
from wfm.runs.index import FinishedRun, FoundRun
from wfm.runs.log import Event, read_events, read_segments, segment_paths
from wfm.text import count

# MERGED dashboard.timeline: How a run's time went, and how its open questions fell round by round.
# No I/O.


Kind = Literal["work", "refused", "wait", "open"]

# A person's lunch would otherwise squeeze all the work into one pixel.
_WAIT_SHARE = 0.07


@dataclass(frozen=True)
class Moment:
    work: float = 0
    """Seconds in which a phase was open, and the run did not wait for a person."""
    waits: int = 0
    clock: float = 0
    """All seconds since it began."""


@dataclass(frozen=True)
class Span:
    kind: Kind
    start: Moment
    end: Moment

    @property
    def seconds(self) -> float:
        return self.end.clock - self.start.clock


@dataclass
class Timeline:
    lanes: dict[str, list[Span]] = field(default_factory=dict)
    """By phase, in the order in which they began."""
    end: Moment = field(default_factory=Moment)

    def percent(self, moment: Moment) -> float:
        """Work is drawn to scale, and every wait at one width."""
        wait = _WAIT_SHARE * self.end.work or 1
        length = self.end.work + wait * self.end.waits
        return 100 * (moment.work + wait * moment.waits) / length if length else 0


@dataclass(frozen=True)
class Convergence:
    measure: Literal["gaps", "findings"]
    """The weight of the open gaps, or else the number of findings without a final verdict."""
    points: list[float]
    """What the first round met with, and then what each round left."""


def of_workflow(events: Sequence[Event]) -> Timeline:
    drawn, now, was_idle = Timeline(), Moment(), False
    under_way: dict[str, tuple[Kind, Moment]] = {}
    for state, event, seconds in _replay(events):
        worked = seconds if under_way and not was_idle else 0
        now = Moment(now.work + worked, now.waits, now.clock + seconds)
        refused = event.data["phase"] if event.kind == "refused" else None
        doing = _doing(state, event)
        is_idle = state.is_halted or ("wait" in doing.values() and "work" not in doing.values())
        if was_idle and (state.ending or not is_idle):
            now = Moment(now.work, now.waits + 1, now.clock)
        for phase, (kind, start) in list(under_way.items()):
            if phase == refused or doing.get(phase) != kind:
                del under_way[phase]
                if phase == refused and kind == "work":
                    drawn.lanes[phase].append(Span("refused", start, now))
                # After its last refusal a phase is open once more, only to fail at once.
                elif not (state.ending and state.phases[phase].refusals and kind == "work"):
                    drawn.lanes[phase].append(Span(kind, start, now))
        for phase, kind in doing.items():
            drawn.lanes.setdefault(phase, [])
            under_way.setdefault(phase, (kind, now))
        was_idle = is_idle and not state.ending
    # What has not ended has no length yet, and is drawn like a wait.
    drawn.end = Moment(now.work, now.waits + bool(under_way), now.clock)
    for phase, (kind, start) in under_way.items():
        drawn.lanes[phase].append(Span("open" if kind == "work" else kind, start, drawn.end))
    return drawn


def of_implement(events: Sequence[Event]) -> Timeline:
    """It has no phases. Its checks show how the search for a bad fix went."""

    def at(event: Event, earlier: float = 0) -> Moment:
        seconds = max(seconds_between(events[0], event) - earlier, 0)
        return Moment(seconds, 0, seconds)

    spans = [
        Span("work" if e.data["passed"] else "refused", at(e, e.data["ms"] / 1000), at(e))
        for e in events
        if e.kind == "checked"
    ]
    return Timeline({"checks": spans} if spans else {}, at(events[-1]))


def convergence(state: RunState, events: Sequence[Event]) -> Convergence | None:
    """`None` for a run that had nothing to converge on."""
    if not (state.ledger.gaps or (state.rounds and state.ledger.findings)):
        return None
    has_gaps, points, first = bool(state.ledger.gaps), list[float](), 0.0
    for then, event, _ in _replay(events):
        ledger = then.ledger
        left = ledger.weight if has_gaps else len(ledger.unjudged) + len(ledger.disputed)
        first = first or (0 if points else left)
        if event is events[-1] or (event.kind == "jumped" and event.data["kind"] == "round"):
            points.append(left)
    return Convergence("gaps" if has_gaps else "findings", [first, *points])


def _replay(events: Sequence[Event]) -> Iterator[tuple[RunState, Event, float]]:
    """The state after each event, with the seconds that led up to it."""
    state = fold("", events[:1])
    for previous, event in itertools.pairwise(events):
        apply(state, event, previous)
        yield state, event, seconds_between(previous, event)


def _doing(state: RunState, event: Event) -> dict[str, Kind]:
    if state.ending:
        return {}
    # This is all that a run's own log says when it is a sub-workflow that waits.
    waits = state.is_halted or (event.kind == "stands" and event.data["status"] != "running")
    doing: dict[str, Kind] = {phase.id: "wait" if waits else "work" for phase in state.at("open")}
    return doing | {phase.id: "wait" for phase in state.at("approving", "confirming")}


MAX_OPEN = 30
MAX_FINISHED = 60
"""Sub-workflows count too."""
MAX_CHILDREN = 30
"""Under one run, however deep."""


@dataclass
class Shown:
    id: str
    workflow: str
    request: str
    status: str
    began: str
    timeline: Timeline
    evidence: list[Entry]
    branch: str | None = None
    """The one that wfm made for it."""
    state: RunState | None = None
    """`None` for a run of `implement`."""
    summary: str = ""
    phase_tokens: dict[str, int] = field(default_factory=dict)
    convergence: Convergence | None = None
    position: Position | None = None
    """Of an open run that no other has started."""
    children: list["Shown"] = field(default_factory=list)
    children_left_out: int = 0

    @property
    def family(self) -> Iterator["Shown"]:
        yield self
        for child in self.children:
            yield from child.family

    @property
    def choices(self) -> list[str]:
        """They are offered for pasting into a shell, and a folder can have any name."""
        given = self.position.choices if self.position else []
        return [choice.replace(self.id, shlex.quote(self.id)) for choice in given]

    @property
    def tokens(self) -> int:
        return sum(run.state.tokens["total"] for run in self.family if run.state)


@dataclass(frozen=True)
class Runs:
    shown: list[Shown]
    total: int
    """Of those that no other has started."""
    open: int

    @property
    def everyone(self) -> list[Shown]:
        return [member for run in self.shown for member in run.family]


@dataclass
class Reader:
    checkout: Repo
    history: History
    finished: Mapping[str, FinishedRun]
    damage: Damage
    _met: set[str] = field(default_factory=set)
    _home: locations.RunLocation | None = None
    """Where the finished run that is being read had its work tree, if wfm led it."""

    def read(self) -> Runs:
        # Those that wait for a person must not be the ones that are left out.
        open_runs = sorted(index.open_runs(self.checkout), key=lambda s: s.status == "running")
        shown = list(self._open(open_runs[:MAX_OPEN]))
        self._note_unreadable({standing.run for standing in open_runs})
        history, room = self.history, MAX_FINISHED
        # A run whose parent's record is gone stands on its own.
        parents = self.finished.keys() | self._met | {standing.run for standing in open_runs}
        kept = (run for run in history.runs if run.run not in history.pruned)
        tops = {run.run: run.began for run in kept if run.parent not in parents}
        implementations = {done.run: done for done in history.implementations}
        tops |= {id: done.began for id, done in implementations.items()}
        for id in sorted(tops, key=tops.__getitem__, reverse=True):
            with self.damage.noted(self.finished[id].place):
                done, self._home = (
                    implementations.get(id),
                    locations.locate(self.checkout, id, ""),
                )
                shown.append(self._implement(done) if done else self._workflow(id, MAX_CHILDREN))
                room -= len(list(shown[-1].family))
            if room <= 0:
                break
        return Runs(shown, len(tops) + len(open_runs), len(open_runs))

    def _open(self, runs: Sequence[index.RunSummary]) -> Iterator[Shown]:
        led = {home.run: home for home in locations.headless_runs(self.checkout)} if runs else {}
        for standing in runs:
            home = led.get(standing.run)
            place = f"{SESSIONS_PATH}/{standing.workflow}/{standing.run}"
            folder = (home.root if home else self.checkout.root) / place
            with self.damage.noted(place):
                run = self._workflow(standing.run, MAX_CHILDREN, folder)
                run.position = status.observed_position(self.checkout, FoundRun(folder, home))
                run.status = run.position.status or run.status
                yield run

    def _note_unreadable(self, known: set[str]) -> None:
        """An open run whose first event is damaged is on no list."""
        accounted = known | self._met | self.finished.keys()
        everything = self.checkout.root.glob(f"{SESSIONS_PATH}/*/*")
        others = (f for f in everything if f.name not in accounted and any(segment_paths(f)))
        own = (folder for folder in others if symlinks.is_link_free(self.checkout.root, folder))
        for folder in sorted(own)[-MAX_OPEN:]:
            with self.damage.noted(_place(folder)):
                fold(folder.name, self._events(folder.name, folder))

    def _events(self, id: str, folder: Path | None = None) -> list[Event]:
        self._met.add(id)
        if folder:
            files = read_segments(folder)
            return log.with_full_data(folder, read_events(files, _place(folder)))
        files = next(index.read_finished(self.checkout, [done := self.finished[id]]))
        events = read_events(files, done.place)
        places = [self.checkout.root / done.place]
        if home := self._home:
            places += [home.root / done.place, locations.kept_folder(home, id)]
        here = next((place for place in places if (place / LOCAL).is_dir()), places[0])
        return log.with_full_data(here, events)

    def _workflow(self, id: str, room: int, folder: Path | None = None) -> Shown:
        """`folder` is that of an open run, which the history does not know."""
        events = self._events(id, folder)
        state = fold(id, events)
        measured = metrics.measure(state, events)
        run = Shown(
            id=id,
            workflow=state.workflow.name,
            request=state.config.request,
            status=str(
                (state.ending or {}).get("status") or (state.reported_status or ["running"])[0]
            ),
            began=events[0].at,
            timeline=of_workflow(events),
            evidence=evidence.of_workflow(state.workflow, events),
            branch=state.headless.branch if state.headless else None,
            state=state,
            summary=str(measured.results.get("summary", "")),
            phase_tokens={phase.id: phase.tokens for phase in measured.phases},
            convergence=convergence(state, events),
        )
        children = [e.data["child"] for e in events if e.kind == "delegated"]
        for child in reversed([child for child in children if child not in self._met]):
            beside = index.sibling_folder(folder, child) if folder and room > 0 else None
            if room > 0 and (beside or child in self.history.by_id):
                with self.damage.noted(f"run {child}"):
                    run.children.insert(0, self._workflow(child, room - 1, beside))
                    room -= len(list(run.children[0].family))
        run.children_left_out = len(children) - len(run.children)
        return run

    def _implement(self, done: ImplementDigest) -> Shown:
        events = self._events(done.run)
        landed = sum(tally.resolved for tally in done.tallies)
        total = landed + sum(t.failed + t.stale + t.skipped + t.manual for t in done.tallies)
        sources = ", ".join(dict.fromkeys(tally.source for tally in done.tallies if tally.source))
        return Shown(
            id=done.run,
            workflow=IMPLEMENT,
            request=f"{landed:,} of {count(total, 'finding')} fixed"
            + (f", from {sources}" if sources else ""),
            status=done.outcome,
            began=done.began,
            timeline=of_implement(events),
            evidence=evidence.of_implement(events),
            branch=done.branch,
        )


def _place(folder: Path) -> str:
    return f"{SESSIONS_PATH}/{folder.parent.name}/{folder.name}"
