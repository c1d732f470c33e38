"""Decides what happens next, from the state alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wfm.engine.state.model import RunState
from wfm.engine.state.variables import Scope
from wfm.text import count
from wfm.workflows.model import MAX_DELAY_SECONDS, Jump, Phase

MAX_REPEATS = 1000


@dataclass(frozen=True)
class RecordEvent:
    """A step that only records an event."""

    kind: str
    data: dict[str, Any] = field(default_factory=dict)
    delay: float = 0
    """The seconds to wait first."""


@dataclass(frozen=True)
class DoWork:
    """A step that needs I/O."""

    kind: Literal["confirm", "open", "perform", "pass", "finish"]
    phase: Phase


def next_move(state: RunState, idle: frozenset[str]) -> RecordEvent | DoWork | None:
    """The next step, or `None` on an agent's or a person's turn. `idle` phases wait for a child."""
    if state.is_halted or state.failed_recheck:
        return None
    if routing := state.at("routing"):
        return _route(state, routing[0])
    if approved := [p for p in state.at("approving") if state.phases[p.id].approved_tree]:
        return DoWork("pass", approved[0])
    if waiting := ready_phases(state):
        return _begin(state, waiting[0])
    for phase in state.at("open"):
        progress = state.phases[phase.id]
        is_automatic = phase.performer != "agent" and not progress.refusals
        if (is_automatic or progress.submitted is not None) and phase.id not in idle:
            return DoWork("perform", phase)
    if all(progress.is_done for progress in state.phases.values()):
        last = next(reversed(state.values), state.workflow.phases[-1].id)
        return DoWork("finish", state.workflow.phase(last))
    return None


def ready_phases(state: RunState) -> list[Phase]:
    """The phases whose dependencies are all done."""
    done = {id for id, progress in state.phases.items() if progress.is_done}
    return [p for p in state.at("pending", "confirmed") if done.issuperset(state.graph.needs[p.id])]


def needs_approval(state: RunState, phase: Phase, scope: Scope) -> Literal["yes", "waived", "no"]:
    wanted = {gate.approval for gate in phase.gates if gate.approval and scope.holds(gate.when)}
    if not wanted:
        return "no"
    return "waived" if state.autonomy == "autonomous" and "always" not in wanted else "yes"


def needs_confirmation(state: RunState, phase: Phase) -> bool:
    return Scope(state, phase).holds(phase.confirm) if phase.confirm else phase.release


def rejection_target(state: RunState, phase: Phase) -> str:
    """The phase that a rejection returns to: the nearest agent phase, which can act on it."""
    if phase.on_reject:
        return phase.on_reject
    earlier = state.graph.ancestors[phase.id]
    done = [id for id in state.values if id in earlier]
    options = done if state.phases[phase.id].step == "confirming" else [*done, phase.id]
    return next(
        (id for id in options[::-1] if state.workflow.phase(id).performer == "agent"), phase.id
    )


def retry_target(state: RunState, phase: Phase, ending: Mapping[str, Any]) -> str | None:
    """The phase that a retry must return to, or `None` if it can stay where it is."""
    step = state.phases[phase.id].step
    is_stuck = step in ("approving", "pending") or (step == "routing" and not ending.get("by_rule"))
    return rejection_target(state, phase) if is_stuck and not state.failed_recheck else None


def _begin(state: RunState, phase: Phase) -> RecordEvent | DoWork:
    if state.phases[phase.id].step == "confirmed":
        return DoWork("open", phase)
    scope = Scope(state, phase)
    if not (state.phases[phase.id].is_forced or scope.holds(phase.when)):
        return RecordEvent("skipped", {"phase": phase.id, "why": f"not `{phase.when}`"})
    if phase.each and not scope.items(phase.each):
        return RecordEvent("skipped", {"phase": phase.id, "why": f"`{phase.each}` is empty"})
    if phase.ask and not (phase.each or scope.text(phase.ask)):
        return RecordEvent("skipped", {"phase": phase.id, "why": "there is no question"})
    if phase.release and state.autonomy == "assist":
        reason = f"an assisted run stops before {phase.id}"
        return RecordEvent("paused", {"kind": "assist", "phase": phase.id, "reason": reason})
    return DoWork("confirm" if phase.release or phase.confirm else "open", phase)


def _route(state: RunState, phase: Phase) -> RecordEvent:
    scope = Scope(state, phase)
    for number, jump in enumerate(phase.then):
        if scope.holds(jump.when) and (move := _take_jump(state, phase, jump, number, scope)):
            return move
    if (rounds := phase.rounds) and not (rounds.until and scope.holds(rounds.until)):
        rule = f"{phase.id}/rounds"
        if state.jumps[rule] + 1 < min(scope.number(rounds.max or "1"), MAX_REPEATS):
            back = {"phase": phase.id, "to": rounds.start or phase.id, "by_rule": rule}
            return RecordEvent(
                "jumped", back | {"kind": "round", "standing": _round_summary(state, scope)}
            )
        return RecordEvent("went_on", {"phase": phase.id, "exhausted": bool(rounds.until)})
    return RecordEvent("went_on", {"phase": phase.id})


def _round_summary(state: RunState, scope: Scope) -> str:
    """The progress notice at the end of a round."""
    ledger, round = state.ledger, state.round_so_far(state.ledger)
    parts = [count(len(ledger.active), "finding")] if ledger.findings else []
    if ledger.gaps:
        closed = f"{len(ledger.gaps) - len(ledger.open_gaps)} of {count(len(ledger.gaps), 'gap')}"
        trend = scope.variables["convergence"]["state"].lower()
        parts += [f"{closed} closed, {round.opened} new, {trend}"]
    done = f"{state.workflow.name} has done round {scope.variables['round']}"
    return f"{done}: {'; '.join(parts)}" if parts else ""


def _take_jump(
    state: RunState, phase: Phase, jump: Jump, number: int, scope: Scope
) -> RecordEvent | None:
    why, here = scope.text(jump.why), {"phase": phase.id}
    if jump.end == "failed":
        reason = why or f"{phase.id}: {jump.when or 'it ends the run'}"
        return RecordEvent("ended", here | {"status": "failed", "reason": reason})
    if jump.goto is None:
        return RecordEvent("went_on", {**here, "over": list(state.phases), "why": why})
    if not state.graph.leads_back(phase.id, jump.goto):
        over = state.graph.between(phase.id, jump.goto)
        return RecordEvent("went_on", {**here, "over": over, "why": why})
    rule = f"{phase.id}/{number}"
    if state.jumps[rule] < min(scope.number(jump.max or "0"), MAX_REPEATS):
        given = state.values.get(phase.id, {})
        reasons = [why, *(given.get(f"{gate.into}_complaint") for gate in phase.gates)]
        text = "\n".join(filter(None, reasons)) or f"{phase.id} wants this done again"
        back = {"to": jump.goto, "by_rule": rule, "kind": "sent back", "why": text}
        delay = min(max(scope.number(jump.delay_seconds or "0"), 0), MAX_DELAY_SECONDS)
        return RecordEvent("jumped", here | back, delay)
    if jump.exhausted == "continue":
        return None
    reason = f"{phase.id} has sent the run back to {jump.goto} {count(state.jumps[rule], 'time')}"
    reason += f", which is the limit: {why}" if why else ", which is the limit"
    return RecordEvent("ended", here | {"status": "failed", "reason": reason, "by_rule": rule})
