"""Puts a phase through its gates, and checks earlier evidence again when the tree has moved on."""

import functools
from collections.abc import Iterator
from dataclasses import asdict, replace

from wfm.engine import gates, memory_bank
from wfm.engine.answers import RAW
from wfm.engine.gates import coverage, freshness, protected_paths, tests
from wfm.engine.gates.base import GateContext
from wfm.engine.headless import completion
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
    """Let the gates see the phase begin. Each does so once."""
    context = GateContext(run, phase, Scope(run.state, phase))
    for gate in _applicable(context, _in_order(phase)):
        if begin := gates.of_kind(gate.kind).prepare:
            begin(context, gate)


def check_phase(run: WorkflowRun, phase: Phase) -> None:
    """Records that the submitted answer is refused, awaits approval, or has passed."""
    state = run.state
    run.record_tree()
    prepare_gates(run, phase)
    context, refusals = _try(run, phase)
    if not refusals and context.found["tree"] != state.tree:
        # One of its commands has edited files, so the others saw another tree.
        context, refusals = _try(run, phase)
    approval = "no" if refusals else next_step.needs_approval(state, phase, context.scope)
    later = map(state.workflow.phase, state.graph.after(phase.id))
    if approval == "yes" and not any(other.doer == "agent" for other in later):
        # A person should approve the work as it will end.
        refusals = completion.before_approval(run, functools.partial(_stale, run))
        if not refusals and context.found["tree"] != state.tree:
            context, refusals = _try(run, phase)
    if refusals:
        refuse(run, phase, refusals)
    elif approval == "yes":
        run.record("cleared", phase=phase.id, **context.found)
    else:
        waived = {"waived": True} if approval == "waived" else {}
        run.record("passed", phase=phase.id, **context.found, **waived)


def refuse(run: WorkflowRun, phase: Phase, refusals: list[Refusal], *, again: bool = False) -> None:
    """`again` is for earlier evidence that no longer holds."""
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
    """Whether all that has passed does so on the tree as it is now. If not, it is refused."""
    recheck = functools.partial(_undone_so_far, run, phase)
    try:
        is_last = phase.release or not run.parent
        refusals = completion.check(run, recheck) if is_last else recheck()
    except BranchError as error:
        completion.pause(run, error)
        return False
    if refusals:
        refuse(run, phase, refusals, again=True)
    return not refusals


def _undone_so_far(run: WorkflowRun, phase: Phase) -> list[Refusal]:
    refusals = _undone(run, phase)
    above = run.parent if phase.release else None
    while above and not refusals:
        refusals, above = _undone(above, above.state.at("open")[0]), above.parent
    return refusals


def _undone(run: WorkflowRun, phase: Phase) -> list[Refusal]:
    run.record_tree()
    return protected_paths.violations(GateContext(run, phase, Scope(run.state, phase))) or _stale(
        run
    )


def _try(run: WorkflowRun, phase: Phase) -> tuple[GateContext, list[Refusal]]:
    answer = run.state.phases[phase.id].submitted or {}
    context = GateContext(run, phase, Scope(run.state, phase, answer), answer.get(RAW, answer))
    context.found["tree"] = run.state.tree
    refusals = protected_paths.violations(context)
    for gate in _applicable(context, _in_order(phase)):
        if refusals and gate_command(gate):
            break  # No command is worth its time until the rest is in order.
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
    """An expression means little to whoever has not read the workflow."""
    is_condition = refusal.gate == "condition"
    return replace(
        refusal, message=f"Required: {why}" if is_condition else f"{why} ({refusal.message})"
    )


def _in_order(phase: Phase) -> list[tuple[int, Gate]]:
    """Cheap gates first, but a condition comes after the gates whose variables it may read."""
    gives = any(gate.into or gate.coverage for gate in phase.gates)
    last = len(GATE_KINDS)
    return sorted(
        enumerate(phase.gates),
        key=lambda pair: last if gives and pair[1].condition else GATE_KINDS.index(pair[1].kind),
    )


def _applicable(context: GateContext, numbered: list[tuple[int, Gate]]) -> Iterator[Gate]:
    """Each in its turn, since a `when` may read what the gate before it found."""
    for number, gate in numbered:
        if context.scope.holds(gate.when):
            context.gate = number
            yield gate


def _stale(run: WorkflowRun) -> list[Refusal]:
    state = run.state
    for _ in range(2):  # The second time is for a check that edits files.
        tree = state.tree
        if not (claims := freshness.outdated(run, state.passed_gates.values())):
            return []
        proved: set[str] = set()
        for claim in claims:
            phase = state.workflow.phase(claim.phase)
            context = GateContext(run, phase, Scope(state, phase), gate=claim.gate or 0)
            gate = None if claim.gate is None else phase.gates[claim.gate]
            if gate and gate.coverage:
                refusals = coverage.check_coverage(context, gate)
            elif claim.command.shown in proved:  # A server may write ignored files all the time.
                continue
            else:
                proved.add(claim.command.shown)
                refusals = tests.prove(context, claim.command)
            for refusal in refusals:
                when = (
                    "before an ignored file changed" if claim.tree == tree else "on an older tree"
                )
                return [
                    replace(refusal, message=f"{phase.id} passed {when}; now {refusal.message}")
                ]
        if state.tree == tree:
            run.record("rechecked", tree=tree)
            return []
    return [Refusal("passes", "the checks keep undoing each other's edits, so they prove no tree")]
