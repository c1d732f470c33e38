"""`protected: PATHS` stay as they are from this phase to the run's end. `except` spares some."""

from collections.abc import Iterator
from dataclasses import asdict

from wfm.engine.checking.gates.trial import Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Freeze, Refusal
from wfm.workflows.model import Gate


def describe(scope: Scope, gate: Gate) -> str:
    return ""  # The prompt lists all that is protected, whichever phase protected it.


def prepare(trial: Trial, gate: Gate) -> None:
    state, scope = trial.run.state, trial.scope
    if (trial.phase.id, trial.gate) not in state.freezes:
        start = state.phases[trial.phase.id].start
        freeze = Freeze(start, scope.paths(gate.protected or ()), scope.paths(gate.exceptions))
        trial.run.record("froze", phase=trial.phase.id, gate=trial.gate, freeze=asdict(freeze))


def check(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`invariants.py` checks every freeze, for every phase."""
    return iter(())
