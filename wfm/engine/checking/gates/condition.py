"""The gate `condition`."""

from collections.abc import Iterator

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.errors import InputError
from wfm.wording import one_line
from wfm.workflows import language
from wfm.workflows.model import Gate


def describe_condition(scope: Scope, gate: Gate) -> str:
    return f"`{gate.condition}` holds"


def check_condition(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`condition: EXPRESSION` holds. Give it a `why`, which is what the agent is told."""
    try:
        if trial.scope.holds(gate.condition):
            return
    except InputError as error:  # The answer may lack what the expression reads.
        yield Refusal("condition", error.message)
        return
    used = language.references(gate.condition or "", is_template=False)
    names = dict.fromkeys(path[0] if len(path) == 1 else ".".join(path) for path, _ in used)
    values = [
        f"{name} is {one_line(repr(trial.scope.value(f'{name} | default(none)')), 80)}"
        for name in names
        if all(part.isidentifier() for part in name.split("."))
    ]
    yield Refusal("condition", "; ".join([f"`{gate.condition}` does not hold", *values]))


CONDITION_GATE = GateKind(check_condition, describe_condition)
