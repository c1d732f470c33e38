"""The gate `approval`."""

from collections.abc import Iterator

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.workflows.model import Gate


def describe_approval(scope: Scope, gate: Gate) -> str:
    is_waived = scope.variables["run"]["autonomy"] == "autonomous" and gate.approval != "always"
    return "a person approves" if gate.approval and not is_waived else ""


def check_approval(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`approval: true` waits for a person once the other gates have passed. An autonomous run
    waives it, on record, unless it is `always`."""
    # It refuses nothing: the run waits instead.
    return iter(())


APPROVAL_GATE = GateKind(check_approval, describe_approval)
