"""A run's timeline and its convergence over rounds, computed from its events."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wfm.engine.state.events import apply, fold, seconds_between
from wfm.engine.state.model import RunState
from wfm.runs.log import Event

SpanKind = Literal["work", "refused", "wait", "open"]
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
class TimeSpan:
    kind: SpanKind
    start: Moment
    end: Moment

    @property
    def seconds(self) -> float:
        return self.end.clock - self.start.clock


@dataclass
class Timeline:
    lanes: dict[str, list[TimeSpan]] = field(default_factory=dict)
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


def workflow_timeline(events: Sequence[Event]) -> Timeline:
    drawn, now, was_idle = Timeline(), Moment(), False
    under_way: dict[str, tuple[SpanKind, Moment]] = {}
    for state, event, seconds in _replay(events):
        worked = seconds if under_way and not was_idle else 0
        now = Moment(now.work + worked, now.waits, now.clock + seconds)
        refused = event.data["phase"] if event.kind == "refused" else None
        doing = _active_phases(state, event)
        is_idle = state.is_halted or ("wait" in doing.values() and "work" not in doing.values())
        if was_idle and (state.ending or not is_idle):
            now = Moment(now.work, now.waits + 1, now.clock)
        for phase, (kind, start) in list(under_way.items()):
            if phase == refused or doing.get(phase) != kind:
                del under_way[phase]
                if phase == refused and kind == "work":
                    drawn.lanes[phase].append(TimeSpan("refused", start, now))
                # After its last refusal a phase is open once more, only to fail at once.
                elif not (state.ending and state.phases[phase].refusals and kind == "work"):
                    drawn.lanes[phase].append(TimeSpan(kind, start, now))
        for phase, kind in doing.items():
            drawn.lanes.setdefault(phase, [])
            under_way.setdefault(phase, (kind, now))
        was_idle = is_idle and not state.ending
    # What has not ended has no length yet, and is drawn like a wait.
    drawn.end = Moment(now.work, now.waits + bool(under_way), now.clock)
    for phase, (kind, start) in under_way.items():
        drawn.lanes[phase].append(TimeSpan("open" if kind == "work" else kind, start, drawn.end))
    return drawn


def implement_timeline(events: Sequence[Event]) -> Timeline:
    """It has no phases. Its checks show how the search for a bad fix went."""

    def at(event: Event, earlier: float = 0) -> Moment:
        seconds = max(seconds_between(events[0], event) - earlier, 0)
        return Moment(seconds, 0, seconds)

    spans = [
        TimeSpan("work" if e.data["passed"] else "refused", at(e, e.data["ms"] / 1000), at(e))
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


def _active_phases(state: RunState, event: Event) -> dict[str, SpanKind]:
    if state.ending:
        return {}
    # This is all that a run's own log says when it is a sub-workflow that waits.
    waits = state.is_halted or (event.kind == "stands" and event.data["status"] != "running")
    doing: dict[str, SpanKind] = {
        phase.id: "wait" if waits else "work" for phase in state.at("open")
    }
    return doing | {phase.id: "wait" for phase in state.at("approving", "confirming")}
