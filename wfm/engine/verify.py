"""Puts a phase through its gates, and checks earlier evidence again when the tree has moved on."""

import functools
from collections.abc import Iterator
from dataclasses import asdict, replace

from wfm.engine import freshness, gates, memory_events, next_step, protected_paths
from wfm.engine.answers import RAW
from wfm.engine.gates import coverage, tests
from wfm.engine.gates.base import Trial
from wfm.engine.headless import completion
from wfm.engine.run import Run
from wfm.engine.state import Refusal
from wfm.engine.variables import Scope
from wfm.git.branch_tree import BranchError
from wfm.text import count
from wfm.workflows.model import GATE_KINDS, Gate, Phase
from wfm.workflows.validate import gate_command

MAX_MENDS = 10


def prepare(run: Run, phase: Phase) -> None:
    """Let the gates see the phase begin. Each does so once."""
    trial = Trial(run, phase, Scope(run.state, phase))
    for gate in _applicable(trial, _in_order(phase)):
        if begin := gates.of_kind(gate.kind).prepare:
            begin(trial, gate)


def judge(run: Run, phase: Phase) -> None:
    """Records that the submitted answer is refused, awaits approval, or has passed."""
    state = run.state
    run.look()
    prepare(run, phase)
    trial, refusals = _try(run, phase)
    if not refusals and trial.found["tree"] != state.tree:
        # One of its commands has edited files, so the others saw another tree.
        trial, refusals = _try(run, phase)
    approval = "no" if refusals else next_step.needs_approval(state, phase, trial.scope)
    later = map(state.workflow.phase, state.graph.after(phase.id))
    if approval == "yes" and not any(other.doer == "agent" for other in later):
        # A person should approve the work as it will end.
        refusals = completion.before_approval(run, functools.partial(_stale, run))
        if not refusals and trial.found["tree"] != state.tree:
            trial, refusals = _try(run, phase)
    if refusals:
        refuse(run, phase, refusals)
    elif approval == "yes":
        run.record("cleared", phase=phase.id, **trial.found)
    else:
        waived = {"waived": True} if approval == "waived" else {}
        run.record("passed", phase=phase.id, **trial.found, **waived)


def refuse(run: Run, phase: Phase, refusals: list[Refusal], *, again: bool = False) -> None:
    """`again` is for earlier evidence that no longer holds."""
    state, more = run.state, {"again": True} if again else {}
    is_first = not (state.phases[phase.id].attempts or state.faults or state.mends)
    run.record("refused", phase=phase.id, refusals=list(map(asdict, refusals)), **more)
    used = state.mends if again else state.phases[phase.id].attempts
    limit = MAX_MENDS if again else max(Scope(state, phase).number(phase.attempts), 1)
    if is_first:
        memory_events.note_failure(run, refusals)
    if used >= limit:
        reason = f"{phase.id} was refused {count(used, 'time')}: {refusals[0].message}"
        run.record("ended", status="failed", phase=phase.id, reason=reason)


def still_holds(run: Run, phase: Phase) -> bool:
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


def _undone_so_far(run: Run, phase: Phase) -> list[Refusal]:
    refusals = _undone(run, phase)
    above = run.parent if phase.release else None
    while above and not refusals:
        refusals, above = _undone(above, above.state.at("open")[0]), above.parent
    return refusals


def _undone(run: Run, phase: Phase) -> list[Refusal]:
    run.look()
    return protected_paths.violations(Trial(run, phase, Scope(run.state, phase))) or _stale(run)


def _try(run: Run, phase: Phase) -> tuple[Trial, list[Refusal]]:
    answer = run.state.phases[phase.id].submitted or {}
    trial = Trial(run, phase, Scope(run.state, phase, answer), answer.get(RAW, answer))
    trial.found["tree"] = run.state.tree
    refusals = protected_paths.violations(trial)
    for gate in _applicable(trial, _in_order(phase)):
        if refusals and gate_command(gate):
            break  # No command is worth its time until the rest is in order.
        found = list(gates.of_kind(gate.kind).check(trial, gate))
        if found and gate.why:
            found[0] = _with_reason(found[0], trial.scope.text(gate.why))
        if gate.into and not any(refusal.is_fault for refusal in found):
            trial.set(gate.into, not found)
            complaint = "\n".join(f"{r.message}\n{r.output[-1500:]}".strip() for r in found)
            trial.set(f"{gate.into}_complaint", complaint)
        else:
            refusals += found
    return trial, refusals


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


def _applicable(trial: Trial, numbered: list[tuple[int, Gate]]) -> Iterator[Gate]:
    """Each in its turn, since a `when` may read what the gate before it found."""
    for number, gate in numbered:
        if trial.scope.holds(gate.when):
            trial.gate = number
            yield gate


def _stale(run: Run) -> list[Refusal]:
    state = run.state
    for _ in range(2):  # The second time is for a check that edits files.
        tree = state.tree
        if not (claims := freshness.outdated(run, state.claims.values())):
            return []
        proved: set[str] = set()
        for claim in claims:
            phase = state.workflow.phase(claim.phase)
            trial = Trial(run, phase, Scope(state, phase), gate=claim.gate or 0)
            gate = None if claim.gate is None else phase.gates[claim.gate]
            if gate and gate.coverage:
                refusals = coverage.check_coverage(trial, gate)
            elif claim.command.shown in proved:  # A server may write ignored files all the time.
                continue
            else:
                proved.add(claim.command.shown)
                refusals = tests.prove(trial, claim.command)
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
