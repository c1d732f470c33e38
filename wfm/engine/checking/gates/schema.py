"""The gate `schema`."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.wording import one_line
from wfm.workflows.model import Gate

_SHOWN = 10


def describe_schema(scope: Scope, gate: Gate) -> str:
    return f"the answer is JSON that fits {json.dumps(gate.json_schema, separators=(',', ':'))}"


def check_schema(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`schema: JSON_SCHEMA` fits the answer, for what the short notation of `output` cannot say."""
    import jsonschema  # Slow to import.
    import referencing.exceptions

    schema: Any = gate.json_schema
    # An empty registry, or a `$ref` would be fetched from the network.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    try:
        for error in itertools.islice(validator.iter_errors(trial.answer), _SHOWN):
            yield Refusal("schema", f"{error.json_path}: {one_line(error.message, 300)}")
    except referencing.exceptions.Unresolvable as error:
        yield Refusal("schema", f"the schema refers to {error.ref}, outside itself", is_fault=True)


SCHEMA_GATE = GateKind(check_schema, describe_schema)
