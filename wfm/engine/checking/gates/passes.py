"""The gate `passes`."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from wfm.engine.checking import freshness
from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.engine.driving import commands
from wfm.engine.driving.commands import Execution
from wfm.wording import some
from wfm.workflows.model import Gate
from wfm.workflows.shell import Command


def describe_passes(scope: Scope, gate: Gate) -> str:
    return f"`{scope.command(gate.passes or '').shown}` passes"


def check_passes(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`passes: COMMAND` succeeds, and runs the tests that an earlier phase saw fail."""
    return prove(trial, trial.scope.command(gate.passes or ""))


def prove(trial: Trial, command: Command) -> Iterator[Refusal]:
    state = trial.run.state
    if not command.script.strip():
        yield Refusal("passes", "the command is empty, which proves nothing", is_fault=True)
        return
    has_passed = state.proofs.get(command.shown) == state.tree
    if not (has_passed and freshness.is_fresh(trial.run, "passes", command)):
        execution = commands.check(trial.run, trial.phase.id, command)
        unseen = _unseen(trial, execution)
        trial.log(execution, holds=not unseen)
        if execution.result.outcome != "passed":
            yield execution.refusal("passes")
            return
        if unseen:
            message = (
                f"`{command.shown}` succeeded without running {some(unseen, 5)}, which failed "
                "before; undo whatever hides it, or have the user `wfm modify --allow` its file"
            )
            yield Refusal("passes", message, execution.result.output)
            return
        freshness.note_pass(trial.run, "passes", command)
    trial.claim(command)


def _unseen(trial: Trial, execution: Execution) -> list[str]:
    """A module that could not be imported counts as seen once any test of it passes."""
    state = trial.run.state
    by_phase = state.awaited_tests.values()
    awaited = [name for tests in by_phase for name in tests.get(execution.command.shown, ())]
    # A test's parameters may come from the code, and change with it.
    passed = {case.name.partition("[")[0] for case in execution.cases if case.passed}
    released = {PurePosixPath(path).stem for path in state.allowed}
    return [
        name
        for name in dict.fromkeys(name.partition("[")[0] for name in awaited)
        if name not in passed and released.isdisjoint(re.split(r"\.|::", name))
        if not any(other.startswith((f"{name}::", f"{name}.")) for other in passed)
    ]


PASSES_GATE = GateKind(check_passes, describe_passes)
