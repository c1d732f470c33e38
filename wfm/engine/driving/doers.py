"""The phases that no agent does: a command, wfm itself, or a question to a person."""

from typing import Any

from wfm import actions
from wfm.engine.checking import answers, delivery, judge
from wfm.engine.checking.entries import AnswerError
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.engine.driving import commands
from wfm.engine.run import Run
from wfm.errors import WfmError
from wfm.wording import one_line
from wfm.workflows.model import Phase

_CODE = ("findings", "answers")


def perform(run: Run, phase: Phase) -> None:
    """Records an answer, a refusal, a question or a pause."""
    scope = Scope(run.state, phase)
    if phase.ask:
        run.record("asked", phase=phase.id, question=scope.text(phase.ask) or phase.ask)
        return
    # A release may have been open since before its run was taken up in this clone.
    if phase.release and not judge.still_holds(run, phase):
        return
    run.look()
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
        judge.refuse(run, phase, [outcome])
    else:
        run.record("submitted", phase=phase.id, answer=outcome)


def _command(run: Run, phase: Phase, scope: Scope) -> dict[str, Any] | Refusal:
    with delivery.noting_build(run):
        execution = commands.execute(run, phase.id, scope.command(phase.run or ""))
    facts = execution.facts()
    run.record("checked", phase=phase.id, gate=None, tree=run.state.tree, holds=False, **facts)
    if execution.result.outcome != "passed":
        return execution.refusal("run")
    if phase.output:
        return answers.read(run.state, phase, execution.stdout[: answers.MAX_BYTES], run.root)
    return {"output": run.redact(execution.stdout)}


def _action(run: Run, phase: Phase, scope: Scope) -> dict[str, Any]:
    state, action = run.state, actions.named(phase.action or "")
    inputs = {**action.inputs, **scope.resolve(phase.arguments)}
    # An action may commit or post its inputs. Those that hold code it applies, and needs whole.
    inputs |= run.withholding.value({k: v for k, v in inputs.items() if k not in _CODE})
    run.record("working", phase=phase.id, on=one_line(f"the action {phase.action}", 80))
    job = actions.Job(
        checkout=run.checkout,
        run=run.id,
        workflow=state.workflow.name,
        request=run.withholding.text(scope.variables["request"]),
        inputs=inputs,
        base=state.pin.base,
        changed=state.changed,
        unrelated=sorted(state.trees[state.first_tree].files),
        proven=[command for command, tree in state.proofs.items() if tree == state.tree],
        redact=run.redact,
    )
    before = state.trees[state.tree]
    try:
        return answers.checked(state, action.output, action.perform(job), run.root)
    finally:
        commands.edits_since(run, before)
