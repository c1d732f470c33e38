"""Detects a run in trouble and enforces token budgets, from the state alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wfm.engine.state.model import RunState

STALL_LIMIT = 3
"""How many rounds without progress, or faults in a row, raise a signal."""
WARN, SUGGEST, FORCE = 0.75, 0.85, 0.90
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Signal:
    signal: str
    level: Literal["informational", "advisory", "checkpoint", "blocking"]
    message: str
    key: str
    """Identifies the occurrence, so that it is raised once."""


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def new_signals(state: RunState) -> list[Signal]:
    found = (
        *_round_signals(state),
        *_time_signals(state),
        *_fault_signals(state),
        *_budget_signals(state),
    )
    return [signal for signal in found if signal.key not in state.raised_signals]


def _round_signals(state: RunState) -> Iterator[Signal]:
    number = len(state.rounds)
    recent = state.rounds[state.last_review[0] :][-STALL_LIMIT:]
    if len(recent) == STALL_LIMIT and not any(round.progressed for round in recent):
        message = f"{STALL_LIMIT} rounds have made no progress"
        yield Signal("ROUND_STALL", "blocking", message, f"stall/{number}")
    # The first round is meant to find gaps.
    if number > 1 and (last := state.rounds[-1]).opened > 2 * max(last.closed, 0.5):
        message = (
            f"round {number} opened {last.opened} gaps and closed {last.closed}; "
            'consider narrowing the scope with `wfm modify "TEXT"`'
        )
        yield Signal("GAP_EXPLOSION", "advisory", message, f"explosion/{number}")
    weights = [round.weight for round in state.rounds[-STALL_LIMIT - 1 :]]
    if len(weights) > STALL_LIMIT and 0 < weights[0] <= min(weights[1:]):
        message = (
            f"the open gaps weigh {weights[-1]:g}, no less than {STALL_LIMIT} rounds ago; "
            "consider another approach, or `wfm switch WORKFLOW`"
        )
        yield Signal("CONVERGENCE_FAIL", "advisory", message, f"convergence/{number}")


def _time_signals(state: RunState) -> Iterator[Signal]:
    limit, usual = state.workflow.limits.minutes, state.workflow.expects.minutes
    if limit and state.working_seconds - state.last_review[1] > 60 * limit:
        message = f"the run has worked for more than its {limit:g} minutes"
        yield Signal("TIMEOUT", "blocking", message, f"timeout/{state.last_review[1]}")
    elif usual and state.working_seconds > 2 * 60 * usual:
        message = f"the run has taken over twice the usual {usual:g} minutes"
        yield Signal("SLOW", "informational", message, "slow")


def _fault_signals(state: RunState) -> Iterator[Signal]:
    if state.faults >= STALL_LIMIT:
        refusals = [r for progress in state.phases.values() for r in progress.refusals]
        refusals += state.failed_recheck[1] if state.failed_recheck else []
        message = f"{state.faults} failures in a row, the last being: {refusals[-1].message}"
        yield Signal("ERROR_CASCADE", "blocking", message, f"cascade/{state.last_review[1]}")


def _budget_signals(state: RunState) -> Iterator[Signal]:
    if state.headless:
        return  # Every step has a fresh context already.
    budgets = [("the run", state.context_tokens, state.workflow.limits.tokens, "")]
    for phase in state.awaiting_agent():
        progress = state.phases[phase.id]
        budgets.append((phase.id, progress.context_tokens, phase.tokens, f"{progress.visits}"))
    for name, used, budget, visit in budgets:
        if not budget or used < WARN * budget:
            continue
        usage = f"{name} has used {used / budget:.0%} of its {budget:,} tokens"
        key = f"tokens/{state.contexts}/{name}/{visit}"
        if used >= FORCE * budget:
            message = f"{usage}; continue in a fresh context"
            yield Signal("TOKEN_BUDGET", "checkpoint", message, f"{key}/force")
        elif used >= SUGGEST * budget:
            message = f"{usage}; run `wfm checkpoint`, then `wfm resume` in a fresh context"
            yield Signal("TOKEN_BUDGET", "advisory", message, f"{key}/suggest")
        else:
            yield Signal("TOKEN_BUDGET", "informational", usage, f"{key}/warn")
