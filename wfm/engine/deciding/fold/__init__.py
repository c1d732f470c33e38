"""`(state, event) -> state`, with no I/O. Each kind of event has a function of its name.

The run is in a state that can be carried on from after any one event, so a kill can come anywhere.
"""

import inspect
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

_HANDLERS: dict[str, Callable[[State, Data], None]] = {
    name: function
    for module in (trees, phases, people, watching)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}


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
    _HANDLERS[event.kind](state, event.data)


def seconds_between(earlier: Event, later: Event) -> float:
    span = datetime.fromisoformat(later.at) - datetime.fromisoformat(earlier.at)
    return max(span.total_seconds(), 0)
