"""The gate `protected`."""

from collections.abc import Iterator
from dataclasses import asdict

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Freeze, Refusal
from wfm.workflows.model import Gate


def describe_protected(scope: Scope, gate: Gate) -> str:
    return ""  # The prompt lists all that is protected, whichever phase protected it.


def prepare_protected(trial: Trial, gate: Gate) -> None:
    state, scope = trial.run.state, trial.scope
    if (trial.phase.id, trial.gate) not in state.freezes:
        start = state.phases[trial.phase.id].start
        freeze = Freeze(start, scope.paths(gate.protected or ()), scope.paths(gate.exceptions))
        trial.run.record("froze", phase=trial.phase.id, gate=trial.gate, freeze=asdict(freeze))


def check_protected(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`protected: PATHS` stay as they are from this phase to the run's end. `except` spares
    some."""
    # `invariants.py` checks every freeze, for every phase.
    return iter(())


PROTECTED_GATE = GateKind(check_protected, describe_protected, prepare_protected)
