"""`approval: true` waits for a person once the other gates have passed. An autonomous run waives
it, on record, unless it is `always`."""

from collections.abc import Iterator

from wfm.engine.checking.gates.trial import Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.workflows.model import Gate


def describe(scope: Scope, gate: Gate) -> str:
    is_waived = scope.variables["run"]["autonomy"] == "autonomous" and gate.approval != "always"
    return "a person approves" if gate.approval and not is_waived else ""


def check(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """It refuses nothing: the run waits instead."""
    return iter(())
