"""The gates on an answer: `schema`, `condition` and `approval`."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.errors import InputError
from wfm.text import one_line
from wfm.workflows import templates
from wfm.workflows.model import Gate

_SHOWN = 10


def _describe_approval(scope: Scope, gate: Gate) -> str:
    is_waived = scope.variables["run"]["autonomy"] == "autonomous" and gate.approval != "always"
    return "a person approves" if gate.approval and not is_waived else ""


def _check_approval(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`approval: true` waits for a person once the other gates have passed. An autonomous run
    waives it, on record, unless it is `always`."""
    # It refuses nothing: the run waits instead.
    return iter(())


def _describe_condition(scope: Scope, gate: Gate) -> str:
    return f"`{gate.condition}` holds"


def _check_condition(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`condition: EXPRESSION` holds. Give it a `why`, which is what the agent is told."""
    try:
        if context.scope.holds(gate.condition):
            return
    except InputError as error:  # The answer may lack what the expression reads.
        yield Refusal("condition", error.message)
        return
    used = templates.references(gate.condition or "", is_template=False)
    names = dict.fromkeys(path[0] if len(path) == 1 else ".".join(path) for path, _ in used)
    values = [
        f"{name} is {one_line(repr(context.scope.value(f'{name} | default(none)')), 80)}"
        for name in names
        if all(part.isidentifier() for part in name.split("."))
    ]
    yield Refusal("condition", "; ".join([f"`{gate.condition}` does not hold", *values]))


def _describe_schema(scope: Scope, gate: Gate) -> str:
    return f"the answer is JSON that fits {json.dumps(gate.json_schema, separators=(',', ':'))}"


def _check_schema(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`schema: JSON_SCHEMA` fits the answer, for what the short notation of `output` cannot say."""
    import jsonschema  # Slow to import.
    import referencing.exceptions

    schema: Any = gate.json_schema
    # An empty registry, or a `$ref` would be fetched from the network.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    try:
        for error in itertools.islice(validator.iter_errors(context.answer), _SHOWN):
            yield Refusal("schema", f"{error.json_path}: {one_line(error.message, 300)}")
    except referencing.exceptions.Unresolvable as error:
        yield Refusal("schema", f"the schema refers to {error.ref}, outside itself", is_fault=True)


APPROVAL_GATE = GateKind(_check_approval, _describe_approval)
CONDITION_GATE = GateKind(_check_condition, _describe_condition)
SCHEMA_GATE = GateKind(_check_schema, _describe_schema)
