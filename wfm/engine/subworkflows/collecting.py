"""What a run takes from a sub-workflow that has ended."""

from dataclasses import asdict, replace
from typing import Any

from wfm.engine.checking import answers, invariants, judge
from wfm.engine.checking.entries import AnswerError
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Freeze, Refusal, State
from wfm.engine.outcome import closing
from wfm.engine.run import Run
from wfm.engine.subworkflows import accounts
from wfm.workflows.model import Phase
from wfm.workflows.shapes import LEDGERS


def collect(run: Run, phase: Phase, child: Run) -> None:
    """Records the phase's answer, a refusal, or the run's failure."""
    ending = child.state.ending or {}
    is_complete = ending["status"] == "completed"
    if litter := sorted(child.state.litter - run.state.litter):
        run.record("littered", paths=litter)
    evidence = _evidence(child.state, run.look().tree) if is_complete else {}
    if phase.follows is not None:
        evidence["account"] = accounts.account_of(child, run).model_dump()
    run.record("collected", phase=phase.id, child=child.id, **evidence)
    for freeze in evidence.get("freezes", {}).values():
        if freeze["of_tests"]:
            invariants.keep_copies(run, Freeze(**freeze))
    if not (is_complete or phase.may_fail):
        reason = f"{child.state.workflow.name} {child.id} {ending['status']}: {ending['reason']}"
        run.record("ended", status="failed", phase=phase.id, reason=reason)
        return
    try:
        answer = _answer(run, phase, child)
    except AnswerError as error:
        if is_complete:
            judge.refuse(run, phase, [Refusal("output", str(error), is_fault=True)])
            return
        answer = {}
    outcome = {"outcome": ending["status"], "child": child.id}
    run.record("submitted", phase=phase.id, answer=answer | outcome)


def _answer(run: Run, phase: Phase, child: Run) -> dict[str, Any]:
    theirs, shape = Scope(child.state).variables, phase.output or {}
    given = {name: theirs.get(name) for name in shape if name not in LEDGERS}
    lists = {"findings": closing.final_findings(child), "gaps": child.state.ledger.open_gaps}
    for name in shape.keys() & lists.keys():
        given[name] = [{k: v for k, v in entry.items() if k != "id"} for entry in lists[name]]
    return answers.checked(run.state, shape, given, run.root)


def _evidence(child: State, tree: str) -> dict[str, Any]:
    """Its freezes held when it ended, so they go on from `tree`. Its coverage was its own goal."""
    claims = [
        {"gate": None, "command": asdict(claim.command)}
        for claim in child.claims.values()
        if claim.gate is None or child.workflow.phase(claim.phase).gates[claim.gate].passes
    ]
    # Numbered below 0, where none of the phase's own gates is.
    freezes = {
        -number: asdict(replace(freeze, tree=tree))
        for number, (owner, freeze) in enumerate(child.freezes.items(), start=1)
        if owner[0]
    }
    return {"tree": child.tree, "claims": claims, "freezes": freezes, "harness": child.harness}
