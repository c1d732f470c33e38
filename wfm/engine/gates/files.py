"""The gates on files: `file`, `protected` and `unchanged`."""

import glob
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Freeze, Refusal
from wfm.engine.state.variables import Scope
from wfm.globs import matching
from wfm.text import join_first
from wfm.workflows.model import Gate


def _describe_file(scope: Scope, gate: Gate) -> str:
    paths = scope.paths(gate.file or ())
    return f"{', '.join(paths)} exists" if paths else "the files that you name exist"


def _check_file(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`file: PATHS` exist. A path may be a glob, which at least one file must match."""
    if not (paths := context.scope.paths(gate.file or ())):
        yield Refusal("file", f"no file was named: `{' '.join(gate.file or ())}` is empty")
    for path in paths:
        if not exists(context.run.root, path):
            yield Refusal("file", f"{path} does not exist in the repository; create it")


def exists(root: Path, path: str) -> bool:
    if "\0" in path or len(path) > 1000 or path.startswith("/") or ".." in path.split("/"):
        return False
    names = glob.iglob(path, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    wanted = Path.is_dir if path.endswith("/") else Path.is_file
    files = (root / name for group in ([path], names) for name in group)
    return any(wanted(file) and file.resolve().is_relative_to(root) for file in files)


def _describe_protected(scope: Scope, gate: Gate) -> str:
    return ""  # The prompt lists all that is protected, whichever phase protected it.


def _prepare_protected(context: GateContext, gate: Gate) -> None:
    state, scope = context.run.state, context.scope
    if (context.phase.id, context.gate) not in state.freezes:
        start = state.phases[context.phase.id].start
        freeze = Freeze(start, scope.paths(gate.protected or ()), scope.paths(gate.exceptions))
        context.run.record(
            "froze", phase=context.phase.id, gate=context.gate, freeze=asdict(freeze)
        )


def _check_protected(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`protected: PATHS` stay as they are from this phase to the run's end. `except` exempts
    some."""
    # `protected_paths.violations` checks every freeze, in every phase.
    return iter(())


def _describe_unchanged(scope: Scope, gate: Gate) -> str:
    but = f", except {', '.join(exempt)}" if (exempt := scope.paths(gate.exceptions)) else ""
    if gate.unchanged is True:
        return f"no file changes{but}"
    return f"nothing changes in {', '.join(patterns_of(scope, gate))}{but}"


def _check_unchanged(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`unchanged: PATHS` stay as the phase found them; `true` is all. `except` exempts some."""
    state = context.run.state
    changed = context.run.state.changed_since(state.phases[context.phase.id].start)
    exempt = [*context.scope.paths(gate.exceptions), *state.allowed]
    if paths := matching(changed, patterns_of(context.scope, gate), exempt):
        message = f"this phase may not change {join_first(paths, 10)}; undo that"
        yield Refusal("unchanged", message, remedy="undo", targets=paths[:10])


def patterns_of(scope: Scope, gate: Gate) -> list[str]:
    return ["*"] if gate.unchanged is True else scope.paths(gate.unchanged or ())


FILE_GATE = GateKind(_check_file, _describe_file)
PROTECTED_GATE = GateKind(_check_protected, _describe_protected, _prepare_protected)
UNCHANGED_GATE = GateKind(_check_unchanged, _describe_unchanged)
