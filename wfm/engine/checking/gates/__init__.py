"""One module for each kind of gate. Each has `check(trial, gate)`, which yields its refusals, and
`describe(scope, gate)` for the prompt. One that must see the phase begin also has `prepare`."""

import importlib
from types import ModuleType


def of_kind(kind: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{kind}")
