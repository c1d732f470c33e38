"""`(state, event) -> state`, with no I/O.

The run is in a state that can be carried on from after any one event, so a kill can come anywhere.
"""

import itertools
from collections.abc import Callable, Sequence
from datetime import datetime

from wfm.engine.deciding.fold import people, phases, trees, watching
from wfm.engine.deciding.ledger import Ledger
from wfm.engine.deciding.state import Data, Pin, Progress, State
from wfm.store.runs import Event
from wfm.workflows.model import Workflow

DAMAGE = (LookupError, ValueError, TypeError, AttributeError, StopIteration)
"""What following a log raises if its events are not as wfm wrote them."""

HANDLERS: dict[str, Callable[[State, Data], None]] = {
    "tree": trees.tree,
    "rebased": trees.rebased,
    "littered": trees.littered,
    "renamed": trees.renamed,
    "confirming": phases.confirming,
    "outdated": phases.outdated,
    "opened": phases.opened,
    "froze": phases.froze,
    "baselined": phases.baselined,
    "delegated": phases.delegated,
    "collected": phases.collected,
    "skipped": phases.skipped,
    "submitted": phases.submitted,
    "working": phases.working,
    "checked": phases.checked,
    "refused": phases.refused,
    "mended": phases.mended,
    "rechecked": phases.rechecked,
    "cleared": phases.cleared,
    "passed": phases.passed,
    "went_on": phases.went_on,
    "jumped": phases.jumped,
    "ended": phases.ended,
    "approved": people.approved,
    "asked": people.asked,
    "answered": people.answered,
    "modified": people.modified,
    "retried": people.retried,
    "paused": people.paused,
    "resumed": people.resumed,
    "adopted": people.adopted,
    "led": watching.led,
    "used": watching.used,
    "rolled_back": watching.rolled_back,
    "agent_committed": watching.agent_committed,
    "hooks_ran": watching.hooks_ran,
    "set_aside": watching.set_aside,
    "unlittered": watching.unlittered,
    "spent": watching.spent,
    "signalled": watching.signalled,
    "decided": watching.decided,
    "remembered": watching.remembered,
    "drew_on": watching.drew_on,
    "stands": watching.stands,
}
"""The handler of each kind of event after the first. Logs hold the keys, so they never change."""


def fold(id: str, events: Sequence[Event]) -> State:
    pin = Pin.model_validate(events[0].data)
    workflow = Workflow.model_validate(pin.definitions[pin.workflow])
    ledger = Ledger(f"{workflow.findings.prefix or 'F'}-{events[0].at[:4]}")
    progress = {phase.id: Progress() for phase in workflow.phases}
    state = State(id, pin, workflow, progress, ledger, (ledger, ""), pin.autonomy, pin.harness)
    for previous, event in itertools.pairwise(events):
        apply(state, event, previous)
    return state


def apply(state: State, event: Event, previous: Event) -> None:
    if state.is_working and event.kind not in ("resumed", "adopted"):
        state.worked += seconds_between(previous, event)
    if event.kind not in ("tree", "littered", "stands"):
        state.busy = None
    HANDLERS[event.kind](state, event.data)


def seconds_between(earlier: Event, later: Event) -> float:
    span = datetime.fromisoformat(later.at) - datetime.fromisoformat(earlier.at)
    return max(span.total_seconds(), 0)
