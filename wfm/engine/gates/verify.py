"""Checks a phase's gates, and rechecks earlier gates when the tree has changed."""

import functools
from collections.abc import Iterator
from dataclasses import asdict, replace

from wfm.engine import gates, memory_bank
from wfm.engine.answers import RAW
from wfm.engine.gates import freshness, protected_paths, tests
from wfm.engine.gates.base import GateContext
from wfm.engine.headless import final_checks
from wfm.engine.state import next_step
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.branch_tree import BranchError
from wfm.text import count
from wfm.workflows.model import GATE_KINDS, Gate, Phase
from wfm.workflows.validate import gate_command

MAX_RECHECK_FAILURES = 10


def prepare_gates(run: WorkflowRun, phase: Phase) -> None:
    """Let each gate record what it needs from the start of the phase. Safe to repeat."""
    context = GateContext(run, phase, Scope(run.state, phase))
    for gate in _applicable(context, _in_order(phase)):
        if begin := gates.of_kind(gate.kind).prepare:
            begin(context, gate)


def check_phase(run: WorkflowRun, phase: Phase) -> None:
    """Record that the submitted answer is refused, waits for approval, or has passed."""
    state = run.state
    run.record_tree()
    prepare_gates(run, phase)
    context, refusals = _run_gates(run, phase)
    if not refusals and context.found["tree"] != state.tree:
        # One of its commands has edited files, so the others saw another tree.
        context, refusals = _run_gates(run, phase)
    approval = "no" if refusals else next_step.needs_approval(state, phase, context.scope)
    approval = "yes" if context.doubts and not refusals else approval
    later = map(state.workflow.phase, state.graph.after(phase.id))
    if approval == "yes" and not any(other.performer == "agent" for other in later):
        # A person should approve the work as it will end.
        refusals = final_checks.before_approval(run, functools.partial(_rerun_passed_gates, run))
        if not refusals and context.found["tree"] != state.tree:
            context, refusals = _run_gates(run, phase)
    if refusals:
        refuse(run, phase, refusals)
    elif approval == "yes":
        doubts = {"doubts": context.doubts} if context.doubts else {}
        run.record("cleared", phase=phase.id, **context.found, **doubts)
    else:
        waived = {"waived": True} if approval == "waived" else {}
        run.record("passed", phase=phase.id, **context.found, **waived)


def refuse(run: WorkflowRun, phase: Phase, refusals: list[Refusal], *, again: bool = False) -> None:
    """Record a refusal, and fail the run if it has no attempts left. `again` marks a recheck."""
    state, more = run.state, {"again": True} if again else {}
    is_first = not (state.phases[phase.id].attempts or state.faults or state.recheck_failures)
    run.record("refused", phase=phase.id, refusals=list(map(asdict, refusals)), **more)
    used = state.recheck_failures if again else state.phases[phase.id].attempts
    limit = MAX_RECHECK_FAILURES if again else max(Scope(state, phase).number(phase.attempts), 1)
    if is_first:
        memory_bank.record_failure(run, refusals)
    if used >= limit:
        reason = f"{phase.id} was refused {count(used, 'time')}: {refusals[0].message}"
        run.record("ended", status="failed", phase=phase.id, reason=reason)


def recheck(run: WorkflowRun, phase: Phase) -> bool:
    """Whether all earlier gates still pass on the current tree. If not, record a refusal."""
    recheck = functools.partial(_recheck_with_parents, run, phase)
    try:
        is_last = phase.release or not run.parent
        refusals = final_checks.check(run, recheck) if is_last else recheck()
    except BranchError as error:
        final_checks.pause(run, error)
        return False
    if refusals:
        refuse(run, phase, refusals, again=True)
    return not refusals


def _recheck_with_parents(run: WorkflowRun, phase: Phase) -> list[Refusal]:
    refusals = _recheck_run(run, phase)
    above = run.parent if phase.release else None
    while above and not refusals:
        refusals, above = _recheck_run(above, above.state.at("open")[0]), above.parent
    return refusals


def _recheck_run(run: WorkflowRun, phase: Phase) -> list[Refusal]:
    run.record_tree()
    context = GateContext(run, phase, Scope(run.state, phase))
    return protected_paths.violations(context) or _prove_again(run) or _rerun_passed_gates(run)


def _prove_again(run: WorkflowRun) -> list[Refusal]:
    if not run.state.proof or run.state.proof.tree == run.state.tree:
        return []
    from wfm.engine.gates import proof  # Slow to import.

    return proof.recheck(run)


def _run_gates(run: WorkflowRun, phase: Phase) -> tuple[GateContext, list[Refusal]]:
    answer = run.state.phases[phase.id].submitted or {}
    context = GateContext(run, phase, Scope(run.state, phase, answer), answer.get(RAW, answer))
    context.found["tree"] = run.state.tree
    refusals = protected_paths.violations(context)
    for gate in _applicable(context, _in_order(phase)):
        if refusals and (gate_command(gate) or gate.tested):
            break  # Run no command until the cheaper gates pass.
        found = list(gates.of_kind(gate.kind).check(context, gate))
        if found and gate.why:
            found[0] = _with_reason(found[0], context.scope.text(gate.why))
        if gate.into and not any(refusal.is_fault for refusal in found):
            context.set(gate.into, not found)
            complaint = "\n".join(f"{r.message}\n{r.output[-1500:]}".strip() for r in found)
            context.set(f"{gate.into}_complaint", complaint)
        else:
            refusals += found
    return context, refusals


def _with_reason(refusal: Refusal, why: str) -> Refusal:
    """Add the gate's `why`. It replaces a condition's expression, which would tell an agent
    little.
    """
    is_condition = refusal.gate == "condition"
    return replace(
        refusal, message=f"Required: {why}" if is_condition else f"{why} ({refusal.message})"
    )


def _in_order(phase: Phase) -> list[tuple[int, Gate]]:
    """Cheap gates first, but a condition comes after the gates whose variables it may read."""
    gives = any(gate.into or gate.coverage or gate.prove for gate in phase.gates)
    last = len(GATE_KINDS)
    return sorted(
        enumerate(phase.gates),
        key=lambda pair: last if gives and pair[1].condition else GATE_KINDS.index(pair[1].kind),
    )


def _applicable(context: GateContext, numbered: list[tuple[int, Gate]]) -> Iterator[Gate]:
    """Yield the gates that apply, lazily, since a `when` may read an earlier gate's result."""
    for number, gate in numbered:
        if context.scope.holds(gate.when):
            context.gate = number
            yield gate


def _rerun_passed_gates(run: WorkflowRun) -> list[Refusal]:
    state = run.state
    for _ in range(2):  # The second time is for a check that edits files.
        tree = state.tree
        if not (outdated := freshness.outdated(run, state.passed_gates.values())):
            return []
        rerun: set[str] = set()
        for passed in outdated:
            phase = state.workflow.phase(passed.phase)
            context = GateContext(run, phase, Scope(state, phase), gate=passed.gate or 0)
            gate = None if passed.gate is None else phase.gates[passed.gate]
            if gate and gate.coverage:
                refusals = gates.of_kind(gate.kind).check(context, gate)
            elif passed.command.shown in rerun:  # A server may write ignored files all the time.
                continue
            else:
                rerun.add(passed.command.shown)
                allow_failing = state.allows_failing(passed)
                refusals = tests.require_pass(context, passed.command, allow_failing=allow_failing)
            for refusal in refusals:
                when = (
                    "before an ignored file changed" if passed.tree == tree else "on an older tree"
                )
                return [
                    replace(refusal, message=f"{phase.id} passed {when}; now {refusal.message}")
                ]
        if state.tree == tree:
            run.record("rechecked", tree=tree)
            return []
    return [
        Refusal("passes", "the checks keep undoing each other's edits, so no tree passes them all")
    ]
