"""The table of gates, by their keys in a workflow."""

import pkgutil
from typing import cast

from wfm.engine.checking.gates.trial import GateKind

# Workflows and run logs hold these keys, so they never change.
_GATES = {
    "schema": "wfm.engine.checking.gates.schema:SCHEMA_GATE",
    "condition": "wfm.engine.checking.gates.condition:CONDITION_GATE",
    "file": "wfm.engine.checking.gates.file:FILE_GATE",
    "unchanged": "wfm.engine.checking.gates.unchanged:UNCHANGED_GATE",
    "protected": "wfm.engine.checking.gates.protected:PROTECTED_GATE",
    "fails": "wfm.engine.checking.gates.fails:FAILS_GATE",
    "passes": "wfm.engine.checking.gates.passes:PASSES_GATE",
    "coverage": "wfm.engine.checking.gates.coverage:COVERAGE_GATE",
    "approval": "wfm.engine.checking.gates.approval:APPROVAL_GATE",
}


def of_kind(kind: str) -> GateKind:
    return cast(GateKind, pkgutil.resolve_name(_GATES[kind]))
