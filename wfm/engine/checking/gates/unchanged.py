"""The gate `unchanged`."""

from collections.abc import Iterator

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.globs import matching
from wfm.wording import some
from wfm.workflows.model import Gate


def describe_unchanged(scope: Scope, gate: Gate) -> str:
    but = f", except {', '.join(spared)}" if (spared := scope.paths(gate.exceptions)) else ""
    if gate.unchanged is True:
        return f"no file changes{but}"
    return f"nothing changes in {', '.join(patterns_of(scope, gate))}{but}"


def check_unchanged(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`unchanged: PATHS` stay as the phase found them; `true` is all. `except` spares some."""
    state = trial.run.state
    changed = trial.run.state.changed_since(state.phases[trial.phase.id].start)
    spared = [*trial.scope.paths(gate.exceptions), *state.allowed]
    if paths := matching(changed, patterns_of(trial.scope, gate), spared):
        message = f"this phase may not change {some(paths, 10)}; undo that"
        yield Refusal("unchanged", message, remedy="undo", targets=paths[:10])


def patterns_of(scope: Scope, gate: Gate) -> list[str]:
    return ["*"] if gate.unchanged is True else scope.paths(gate.unchanged or ())


UNCHANGED_GATE = GateKind(check_unchanged, describe_unchanged)
