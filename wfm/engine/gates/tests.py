"""The gate `passes`, and the rule that tests which were seen to fail must be seen to pass."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from wfm.checks import scripts
from wfm.checks.recording import Request
from wfm.engine import commands
from wfm.engine.commands import Execution
from wfm.engine.gates import freshness
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Refusal, RunState
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import WorkflowRun
from wfm.text import join_first
from wfm.workflows.model import Gate
from wfm.workflows.templates import ShellCommand

_NAMES_KEPT = 5


def describe_passes(scope: Scope, gate: Gate) -> str:
    but = ", apart from tests that failed before" if gate.allow_failing else ""
    return f"`{scope.command(gate.passes or '').shown}` passes{but}"


def check_passes(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`passes: COMMAND` succeeds, and runs the tests that an earlier phase saw fail. With
    `allow_failing: true`, tests that failed in the same way before the run do not count."""
    command = context.scope.command(gate.passes or "")
    return require_pass(context, command, allow_failing=gate.allow_failing)


def require_pass(
    context: GateContext, command: ShellCommand, *, allow_failing: bool = False
) -> Iterator[Refusal]:
    run = context.run
    if not command.script.strip():
        yield Refusal("passes", "the command is empty, which proves nothing", is_fault=True)
        return
    has_passed = run.state.last_passes.get(command.shown) == run.state.tree
    has_passed = has_passed or (allow_failing and _was_excused(run, command))
    if not (has_passed and freshness.is_fresh(run, "passes", command)):
        execution, refusal = run_to_pass(context, "passes", command, allow_failing=allow_failing)
        if refusal:
            yield refusal
            return
        freshness.record_pass(run, "passes", command, since=execution.started)
    context.mark_passed(command)


def run_to_pass(
    context: GateContext,
    kind: str,
    command: ShellCommand,
    *,
    allow_failing: bool,
    measure: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> tuple[Execution, Refusal | None]:
    """Run and record the command of a gate of this `kind`."""
    run, needs_names = context.run, bool(allow_failing or _awaited(context.run.state, command))
    request = Request(None, tuple(measure), "continue" if allow_failing else "as configured")
    execution = commands.check(
        run, context.phase.id, command, request, env, needs_names=needs_names
    )
    result, facts = execution.result, dict[str, object]()
    if result.outcome == "passed":
        refusal = None
    elif allow_failing and result.outcome == "failed" and result.recording.having("failed"):
        excused, refusal = _excuse(context, kind, execution)
        facts = {} if refusal else _excuse_facts(run, execution, excused)
    else:
        refusal = execution.refusal(kind)
    hidden = require_awaited(context, command, result.recording.having("passed"))
    if not refusal and (missing := next(hidden, None)):
        refusal, facts = replace(missing, gate=kind, output=result.output), {}
    context.log(execution, holds=kind == "passes" and not refusal, **facts)
    return execution, refusal


def require_awaited(
    context: GateContext, command: ShellCommand, passed: Collection[str]
) -> Iterator[Refusal]:
    """The tests that an earlier phase saw fail under `command` must be among those `passed`."""
    state = context.run.state
    released = {PurePosixPath(path).stem for path in state.allowed}
    missing = [
        name
        for name in _awaited(state, command)
        if released.isdisjoint(_parts(name)) and not any(covers(name, test) for test in passed)
    ]
    if missing:
        message = (
            f"`{command.shown}` succeeded without running {join_first(missing, 5)}, which "
            "failed before; undo what hides it, or have the user `wfm modify --allow` its file"
        )
        yield Refusal("passes", message)


def _awaited(state: RunState, command: ShellCommand) -> list[str]:
    """Without their parameters, which may come from the code and change with it."""
    by_phase = state.awaited_tests.values()
    names = (name for tests in by_phase for name in tests.get(command.shown, ()))
    return list(dict.fromkeys(name.partition("[")[0] for name in names))


def covers(awaited: str, test: str) -> bool:
    """Whether `test` is the awaited one, or is in the awaited file that could not be loaded."""
    if f"{test.partition('[')[0]}::".startswith(f"{awaited}::"):
        return True
    # Logs of format 1 may have a module's dotted name, or a name within a crate, and no path.
    has_path = re.search(r"/|\.(?:py|rs|[cm]?[jt]sx?)(?:::|$)|^\.", awaited)
    return not has_path and f".{'.'.join(_parts(awaited))}." in f".{'.'.join(_parts(test))}."


def _parts(name: str) -> list[str]:
    return re.split(r"\.py::|::|[./]", name.partition("[")[0])


def _excuse(
    context: GateContext, kind: str, execution: Execution
) -> tuple[list[str], Refusal | None]:
    """The failing tests that are not the run's fault, and a refusal if there are others."""
    from wfm.engine import scratch_tests  # Slow to import.

    run, command = context.run, execution.command
    failing, awaited = execution.result.recording.having("failed"), _awaited(run.state, command)
    if any(covers(name, test) for name in awaited for test in failing):
        return [], execution.refusal(kind)
    excused = scratch_tests.failed_at_start(run, context.phase.id, command, [*failing.values()])
    refusal = execution.refusal(kind)
    if not excused:
        return [], refusal
    if new := [name for name in failing if name not in excused]:
        message = (
            f"`{command.shown}` newly fails {join_first(new, 5)}; "
            f"what failed before the run does not count ({join_first(excused, 3)})"
        )
        return excused, replace(refusal, message=message)
    if not execution.result.recording.having("passed"):
        return excused, replace(refusal, message=f"`{command.shown}` passes no test at all")
    return excused, None


def _excuse_facts(run: WorkflowRun, execution: Execution, names: list[str]) -> dict[str, object]:
    shown = f"`{execution.command.shown}`"
    without_parameters = list(dict.fromkeys(name.partition("[")[0] for name in names))
    listed = join_first(without_parameters, _NAMES_KEPT)
    text = f"these tests failed before the run too, and do not count: {listed}"
    if execution.is_cut_short:
        text += f". They stop {shown} before its last `&&`, so the steps after them did not run"
    elif scripts.digests(run.root, [execution.command.shown]):
        text += f". If the script behind {shown} has steps after the tests, those may not have run"
    return {"excused": text, "output": ""}


def _was_excused(run: WorkflowRun, command: ShellCommand) -> bool:
    """Whether the command's last run was on this tree, and failed only as it did before."""
    checks = (event.data for event in reversed(run.events) if event.kind == "checked")
    last = next((data for data in checks if data["command"] == command.shown), None)
    return last is not None and "excused" in last and last["tree"] == run.state.tree


PASSES_GATE = GateKind(check_passes, describe_passes)
