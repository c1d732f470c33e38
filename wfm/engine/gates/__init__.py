"""The table of gates, by their keys in a workflow."""

import pkgutil
from typing import cast

from wfm.engine.gates.base import GateKind

# Workflows and run logs hold these keys, so they never change.
_GATES = {
    "schema": "wfm.engine.gates.answers:SCHEMA_GATE",
    "condition": "wfm.engine.gates.answers:CONDITION_GATE",
    "file": "wfm.engine.gates.files:FILE_GATE",
    "unchanged": "wfm.engine.gates.files:UNCHANGED_GATE",
    "protected": "wfm.engine.gates.files:PROTECTED_GATE",
    "fails": "wfm.engine.gates.fails:FAILS_GATE",
    "passes": "wfm.engine.gates.tests:PASSES_GATE",
    "prove": "wfm.engine.gates.proof:PROVE_GATE",
    "tested": "wfm.engine.gates.plan:TESTED_GATE",
    "changes": "wfm.engine.gates.plan:CHANGES_GATE",
    "coverage": "wfm.engine.gates.coverage:COVERAGE_GATE",
    "approval": "wfm.engine.gates.answers:APPROVAL_GATE",
}


def of_kind(kind: str) -> GateKind:
    return cast(GateKind, pkgutil.resolve_name(_GATES[kind]))
