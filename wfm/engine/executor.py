"""Advances a run until it is an agent's or a person's turn, and performs wfm's own phases."""

import functools
import time
from dataclasses import asdict
from typing import Any

from wfm.engine import actions, answers, commands, memory_bank, starting_point
from wfm.engine.answers import AnswerError
from wfm.engine.gates import freshness, protected_paths, verify
from wfm.engine.headless import final_checks
from wfm.engine.outcome import proof_summary
from wfm.engine.reports import summary
from wfm.engine.state import monitor, next_step
from wfm.engine.state.model import Freeze, PassedGate, Refusal
from wfm.engine.state.next_step import DoWork, RecordEvent
from wfm.engine.state.variables import Scope
from wfm.engine.subworkflows import child_results, run_tree
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import WfmError
from wfm.text import one_line
from wfm.workflows.model import Phase

_CODE_INPUTS = ("findings", "answers")


def advance(run: WorkflowRun) -> None:
    """Take every step that needs no agent or person, and close the run if it ends."""
    state = run.state
    if not state.ending:
        _initialize(run)
        protected_paths.follow_renames(run)
    if not state.is_halted and (state.at("routing") or next_step.ready_phases(state)):
        run.record_tree()  # A condition may read `changed`.
    _make_moves(run)
    if state.is_working:
        for phase in state.at("open"):  # After a kill, or for a phase's next item.
            verify.prepare_gates(run, phase)
        _watch(run)
    for child in run_tree.abandoned_children(run):
        if not child.state.ending:
            child.record("ended", status="aborted", reason=f"{run.id} no longer needs it")
        advance(child)
    if state.ending:
        child_results.record_handoff_use(run)
        summary.write_reports(run)
        if state.outcome != "failed":  # That can be retried.
            starting_point.discard(run)


def _perform(run: WorkflowRun, phase: Phase) -> None:
    """Do a `run`, `action` or `ask` phase. Records an answer, a refusal, a question or a pause."""
    scope = Scope(run.state, phase)
    if phase.ask:
        run.record("asked", phase=phase.id, question=scope.text(phase.ask) or phase.ask)
        return
    # A release may have opened before the run was adopted in this clone.
    if phase.release and not verify.recheck(run, phase):
        return
    run.record_tree()
    try:
        outcome = _command(run, phase, scope) if phase.run else _action(run, phase, scope)
    except AnswerError as error:
        outcome = Refusal("output", f"its output does not fit: {error}", is_fault=True)
    except WfmError as error:
        message = run.redact(error.describe())
        if isinstance(error, actions.BlockedError):
            reason = f"{message}\n{run.redact(error.detail or '')[-1500:]}".strip()
            run.record("paused", kind="blocked", phase=phase.id, reason=reason)
            return
        outcome = Refusal("action", message, run.redact(error.detail or ""), is_fault=True)
    if isinstance(outcome, Refusal):
        verify.refuse(run, phase, [outcome])
    else:
        run.record("submitted", phase=phase.id, answer=outcome)


def _command(run: WorkflowRun, phase: Phase, scope: Scope) -> dict[str, Any] | Refusal:
    with final_checks.tracking_build_output(run):
        execution = commands.execute(run, phase.id, scope.command(phase.run or ""))
    facts = execution.facts()
    run.record("checked", phase=phase.id, gate=None, tree=run.state.tree, holds=False, **facts)
    if execution.result.outcome != "passed":
        return execution.refusal("run")
    if phase.output:
        return answers.read_answer(
            run.state, phase, execution.stdout[: answers.MAX_BYTES], run.root
        )
    return {"output": run.redact(execution.stdout)}


def _action(run: WorkflowRun, phase: Phase, scope: Scope) -> dict[str, Any]:
    state, action = run.state, actions.named(phase.action or "")
    inputs = {**action.inputs, **scope.resolve(phase.arguments)}
    # An action may commit or post its inputs, so redact them, except code that it must apply.
    inputs |= run.event_redactor.value({k: v for k, v in inputs.items() if k not in _CODE_INPUTS})
    run.record("working", phase=phase.id, on=one_line(f"the action {phase.action}", 80))
    passed = [command for command, tree in state.last_passes.items() if tree == state.tree]
    current = [gate for gate in state.passed_gates.values() if gate.tree == state.tree]
    lenient = [gate.command.shown for gate in current if state.allows_failing(gate)]
    context = actions.ActionContext(
        checkout=run.checkout,
        run=run.id,
        workflow=state.workflow.name,
        request=run.event_redactor.text(scope.variables["request"]),
        inputs=inputs,
        base=state.config.base,
        changed=state.changed,
        unrelated=sorted(state.trees[state.first_tree].files),
        proven=list(dict.fromkeys([*passed, *lenient])),
        redact=run.redact,
        original=functools.partial(starting_point.original, run),
        may_have_failures=lenient,
        proof=proof_summary(run) if phase.release else None,
    )
    before = state.trees[state.tree]
    try:
        return answers.validate_answer(state, action.output, action.perform(context), run.root)
    finally:
        commands.edits_since(run, before)


def _make_moves(run: WorkflowRun) -> None:
    idle: frozenset[str] = frozenset()
    while move := next_step.next_move(run.state, idle):
        if isinstance(move, RecordEvent):
            if move.delay:
                run.progress(f"waiting {move.delay:g} s before trying again")
                time.sleep(move.delay)
            run.record(move.kind, **move.data)
            if move.kind == "jumped":
                _watch(run)
        elif not _do_work(run, move):
            idle |= {move.phase.id}
        elif move.phase.workflow:
            idle = frozenset()  # A failed child may have been waiting for this one.


def _initialize(run: WorkflowRun) -> None:
    state = run.state
    if not state.tree:
        run.record_tree()
        starting_point.save(run)
    if state.workflow.protected and ("", 0) not in state.freezes:
        freeze = Freeze(state.first_tree, Scope(state).paths(state.workflow.protected))
        run.record("froze", phase="", gate=0, freeze=asdict(freeze))
    if not (state.task or any(progress.visits for progress in state.phases.values())):
        memory_bank.open_task(run)


def _do_work(run: WorkflowRun, move: DoWork) -> bool:
    """Do one step. Returns `False` if the phase has to wait for another run."""
    state, phase = run.state, move.phase
    if move.kind == "open":
        _begin(run, phase)
    elif move.kind == "pass":
        _pass_approved(run, phase)
    elif move.kind == "confirm":
        _confirm(run, phase)
    elif move.kind == "finish":
        if verify.recheck(run, phase):
            run.record("ended", status="completed", tree=state.tree)
    elif state.phases[phase.id].submitted is not None:
        verify.check_phase(run, phase)
    elif phase.workflow:
        return _delegate(run, phase)
    elif phase.release and run.record_tree().tree != state.phases[phase.id].start:
        run.record("outdated", phase=phase.id)
    else:
        _perform(run, phase)
    return True


def _begin(run: WorkflowRun, phase: Phase) -> None:
    progress = run.state.phases[phase.id]
    if phase.release and not verify.recheck(run, phase):
        return
    if phase.release and progress.approved_tree != run.state.tree:
        run.record("outdated", phase=phase.id)
    else:
        _open(run, phase)


def _open(run: WorkflowRun, phase: Phase) -> None:
    run.record_tree()
    scope, facts = Scope(run.state, phase), {}
    if phase.each:
        facts["items"] = scope.items(phase.each)
        if not facts["items"]:
            run.record("skipped", phase=phase.id, why=f"`{phase.each}` is empty")
            return
        scope.variables |= {"item": facts["items"][0], "index": 1}
    announcement = {"announce": text} if (text := scope.text(phase.announce)) else {}
    run.record("opened", phase=phase.id, **facts, **announcement)
    verify.prepare_gates(run, phase)


def _pass_approved(run: WorkflowRun, phase: Phase) -> None:
    cleared = run.state.phases[phase.id].cleared
    if run.record_tree().tree != cleared["tree"]:
        run.progress("the code has changed since its checks")
        verify.check_phase(run, phase)
    elif freshness.outdated(run, PassedGate.all_in(cleared)):
        run.progress("an ignored file has changed since the checks")
        verify.check_phase(run, phase)
    if run.state.phases[phase.id].step == "approving":
        run.record("passed", phase=phase.id, as_cleared=True)


def _confirm(run: WorkflowRun, phase: Phase) -> None:
    if phase.release and not verify.recheck(run, phase):
        return
    if not next_step.needs_confirmation(run.state, phase):
        _open(run, phase)
    elif run.state.autonomy == "autonomous":
        run.record("approved", phase=phase.id, tree=run.state.tree, waived=True)
    else:
        run.record("confirming", phase=phase.id)


def _delegate(run: WorkflowRun, phase: Phase) -> bool:
    child = run_tree.child_for(run, phase)
    advance(child)
    if not child.state.ending:
        return False
    is_fatal = child.state.outcome != "completed" and not phase.may_fail
    if is_fatal and len(list(run_tree.active_runs(run))) > 1:
        return False  # Parallel children finish first, so that their work is not lost.
    child_results.collect(run, phase, child)
    return True


def _watch(run: WorkflowRun) -> None:
    """Record the monitor's new signals."""
    for signal in monitor.new_signals(run.state):
        run.record("signalled", **asdict(signal))
