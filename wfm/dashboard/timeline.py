"""A run's timeline and its convergence over rounds, computed from its events."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wfm.dashboard.evidence import has_failed, noticed_controls
from wfm.engine.state.model import RunState
from wfm.engine.state.replay import apply, fold, seconds_between
from wfm.runs.log import Event

SpanKind = Literal["work", "refused", "wait", "open"]
# Every wait is drawn at this share of the working time, or a long one would hide the work.
_WAIT_SHARE = 0.07


@dataclass(frozen=True)
class Moment:
    work: float = 0
    """Seconds in which a phase was open, and the run did not wait for a person."""
    waits: int = 0
    clock: float = 0
    """Wall-clock seconds since the run began."""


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
        """Return a moment's position. Work is drawn to scale, and all waits are equally wide."""
        wait = _WAIT_SHARE * self.end.work or 1
        length = self.end.work + wait * self.end.waits
        return 100 * (moment.work + wait * moment.waits) / length if length else 0


@dataclass(frozen=True)
class Convergence:
    measure: Literal["gaps", "findings"]
    """The weight of the open gaps, or else the number of findings without a final verdict."""
    points: list[float]
    """The value at the start, and then after each round."""


def workflow_timeline(events: Sequence[Event]) -> Timeline:
    timeline, now, was_idle = Timeline(), Moment(), False
    active: dict[str, tuple[SpanKind, Moment]] = {}
    for state, event, seconds in _replay(events):
        worked = seconds if active and not was_idle else 0
        now = Moment(now.work + worked, now.waits, now.clock + seconds)
        refused = event.data["phase"] if event.kind == "refused" else None
        current = _active_phases(state, event)
        is_idle = state.is_halted or ("wait" in current.values() and "work" not in current.values())
        if was_idle and (state.ending or not is_idle):
            now = Moment(now.work, now.waits + 1, now.clock)
        for phase, (kind, start) in list(active.items()):
            if phase == refused or current.get(phase) != kind:
                del active[phase]
                if phase == refused and kind == "work":
                    timeline.lanes[phase].append(TimeSpan("refused", start, now))
                # After its last refusal a phase is open once more, only to fail at once.
                elif not (state.ending and state.phases[phase].refusals and kind == "work"):
                    timeline.lanes[phase].append(TimeSpan(kind, start, now))
        for phase, kind in current.items():
            timeline.lanes.setdefault(phase, [])
            active.setdefault(phase, (kind, now))
        was_idle = is_idle and not state.ending
    # An unfinished phase has no length yet, so it gets the width of a wait.
    timeline.end = Moment(now.work, now.waits + bool(active), now.clock)
    for phase, (kind, start) in active.items():
        timeline.lanes[phase].append(
            TimeSpan("open" if kind == "work" else kind, start, timeline.end)
        )
    return timeline


def implement_timeline(events: Sequence[Event]) -> Timeline:
    """An `implement` run has no phases, so its timeline shows its checks."""

    def at(event: Event, earlier: float = 0) -> Moment:
        seconds = max(seconds_between(events[0], event) - earlier, 0)
        return Moment(seconds, 0, seconds)

    def is_expected(check: dict[str, Any]) -> bool:
        return check["tree"] in noticed if check.get("control") else not has_failed(check)

    noticed = noticed_controls(events)
    spans = [
        TimeSpan("work" if is_expected(e.data) else "refused", at(e, e.data["ms"] / 1000), at(e))
        for e in events
        if e.kind == "checked"
    ]
    return Timeline({"checks": spans} if spans else {}, at(events[-1]))


def convergence(state: RunState, events: Sequence[Event]) -> Convergence | None:
    """Return how the open gaps or findings fell in each round, or `None` if there were none."""
    if not (state.ledger.gaps or (state.rounds and state.ledger.findings)):
        return None
    has_gaps, points, first = bool(state.ledger.gaps), list[float](), 0.0
    for state_then, event, _ in _replay(events):
        ledger = state_then.ledger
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
    # A `stands` event is the only sign in this log that a sub-workflow is waiting.
    waits = state.is_halted or (event.kind == "stands" and event.data["status"] != "running")
    current: dict[str, SpanKind] = {
        phase.id: "wait" if waits else "work" for phase in state.at("open")
    }
    return current | {phase.id: "wait" for phase in state.at("approving", "confirming")}
