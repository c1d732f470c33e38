"""`wfm approve`, `reject`, `modify`, `answer`, `retry`, `skip`, `abort` and `switch`.

Only a person may run these, and each decision is recorded under their name.
"""

import os
from collections.abc import Mapping
from typing import Any, get_args

from wfm import jobs
from wfm.engine import memory_bank, start, status, transaction
from wfm.engine.state import next_step
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.subworkflows.run_tree import Need, Turn
from wfm.engine.transaction import Transaction, open_transaction
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.paths import METRICS_FILE, STATUS_FILE
from wfm.proof.job import stop_unattended_proofs
from wfm.runs import index
from wfm.text import Strings, as_tuple, did_you_mean
from wfm.workflows.model import Phase

# The key has no arguments, so any approval after a killed one repeats it and accepts nothing new.
_APPROVAL = ("approve",)


def approve(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Approve the phase that waits, or continue after the monitor has stopped the run."""
    with open_transaction(run, cwd, progress, command_line=_APPROVAL) as txn:
        _approve(txn, phase)
        return txn.finish()


def record_approval(*, run: str | None = None, cwd: Cwd = ".") -> Position:
    """`approve` for a hook, which must run no gate. It takes effect at the next `wfm next`."""
    with open_transaction(run, cwd) as txn:
        txn.detect_repeat(_APPROVAL)
        _approve(txn, None)
        position = status.current_position(txn.root)
        txn.root.record_status(position.status or "", position.phase)
        return position


def reject(
    why: str,
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Send the phase that waits back to the agent, with the reason."""
    why = _required(why, "the reason")
    with open_transaction(run, cwd, progress, command_line=("reject", why, phase)) as txn:
        person = txn.require_person("reject")
        if txn.is_repeat:
            return txn.finish()
        _send_back(*_awaiting_approval(txn, phase), "rejected", why, person)
        return txn.finish()


def modify(
    text: str,
    *,
    allow: Strings = (),
    defer: Strings = (),
    run: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Change the scope: every later prompt has `text`, and a phase that waits is done again.

    `allow` lifts the protection of paths, and `defer` sets gaps aside.
    """
    text = _required(text, "the change")
    with open_transaction(run, cwd, progress, command_line=("modify", text, allow, defer)) as txn:
        person = txn.require_person("change the scope")
        if txn.is_repeat:
            return txn.finish()
        if txn.root.state.ending:
            raise txn.state_error("there is nothing to change")
        members = list(run_tree.active_runs(txn.root))
        deferred = [id.upper() for id in as_tuple(defer)]
        known = [id for member in members for id in member.state.ledger.gaps]
        if unknown := [id for id in deferred if id not in known]:
            raise InputError(f'unknown gap "{unknown[0]}"', did_you_mean(unknown[0], known))
        for member in members:
            own = [id for id in deferred if id in member.state.ledger.gaps]
            gaps = [{"id": id, "state": "USER_DEFERRED"} for id in own]
            paths = [path.removeprefix("./") for path in as_tuple(allow)]
            member.record("modified", notes=[text], allow=paths, gaps=gaps, person=person)
        if turn := txn.find_turn("decision"):
            turn.run.record("decided", kind="adjust scope", person=person)
        elif not (allow or defer) and (turn := txn.find_turn("approval")):
            _send_back(turn.run, turn.phase, "modified", text, person)
        return txn.finish()


def answer(
    text: str, *, run: str | None = None, cwd: Cwd = ".", progress: Progress | None = None
) -> Position:
    """Answer the question that the run waits on."""
    text = _required(text, "the answer")
    with open_transaction(run, cwd, progress, command_line=("answer", text)) as txn:
        person = txn.require_person("answer")
        if txn.is_repeat:
            return txn.finish()
        if not ((turn := txn.find_turn("answer")) and (question := turn.run.state.question)):
            raise txn.state_error("no question is open")
        exchange = {"question": question.text, "answer": text}
        turn.run.record("answered", phase=question.phase, person=person, **exchange)
        return txn.finish()


def retry(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Give a run fresh attempts, also after it has failed. With `phase`, go back to that one."""
    with open_transaction(run, cwd, progress, command_line=("retry", phase)) as txn:
        person = txn.require_person("retry")
        if txn.is_repeat:
            return txn.finish()
        if not (turn := _current_turn(txn)):
            raise txn.state_error("there is nothing to retry")
        if phase:
            turn = _turn_with_phase(turn, phase.lower())
        state, here = turn.run.state, turn.phase
        back = phase or next_step.retry_target(state, here, state.ending or {})
        _reopen(turn.run, "retry", person)
        if state.intervention:
            turn.run.record("decided", kind="continue", person=person)
        if back:
            jump = {"to": back.lower(), "by_rule": "person", "kind": "retried"}
            turn.run.record("jumped", phase=here.id, why="The user wants this done again.", **jump)
        elif here.performer != "agent" and state.phases[here.id].step == "open":
            turn.run.record("submitted", phase=here.id, answer=None)
        return txn.finish()


def skip(
    why: str = "",
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Skip the open phase, or the one at which the run failed, without checking its gates."""
    with open_transaction(run, cwd, progress, command_line=("skip", why, phase)) as txn:
        person = txn.require_person("skip a phase")
        if txn.is_repeat:
            return txn.finish()
        if not (turn := _current_turn(txn, phase)):
            raise txn.state_error(f'phase "{phase}" is not open' if phase else "no phase is open")
        if turn.run.state.failed_recheck:
            raise InputError(
                "the recheck of earlier gates cannot be skipped",
                "fix the cause and `wfm submit`, or `wfm abort`",
            )
        if turn.run.state.ending:
            _reopen(turn.run, "skip", person)
        turn.run.record("skipped", phase=turn.phase.id, why=why.strip(), person=person)
        return txn.finish()


def abort(why: str = "", *, run: str | None = None, cwd: Cwd = ".") -> Position:
    """End the run, and any proof that has lost its caller. The work stays in the checkout."""
    if "WFM_RUN" not in os.environ:  # Only a person can abort.
        here = Repo.discover(cwd)
        if not (run or index.open_runs(here)) and stop_unattended_proofs(here):
            return Position(None, None, None, message="`wfm prove` is stopped.")
        checkout, folder = transaction.locate_run(here, run)
        stop_unattended_proofs(here)
        for job in jobs.running(checkout.git_dir, transaction.job_name(folder)):
            job.stop()
    with open_transaction(run, cwd, allow_untrusted=True, command_line=("abort", why)) as txn:
        # Aborting only a child would advance its parent, whose commands nobody has accepted.
        if not run_tree.all_trusted(txn.root):
            txn.target = txn.root
        _abort(txn, why.strip() or "it was aborted")
        position = txn.finish()
    position.exit_code = 0 if position.status == "aborted" else position.exit_code
    return position


def switch(
    workflow: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    run: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Abort the run, and start another workflow on its request."""
    with open_transaction(run, cwd, command_line=("switch", workflow, inputs)) as txn:
        root, state = txn.root, txn.root.state
        if state.headless:
            hint = 'use `wfm abort`, then `wfm run "REQUEST" --workflow NAME`'
            raise InputError("a headless run cannot switch its workflow", hint)
        request = "\n\n".join([state.config.request, *state.notes])
        config, _ = start.prepare(root.checkout, workflow, request, inputs or {}, state.autonomy)
        if config == state.config and transaction.is_unused(root):  # A killed switch started it.
            return txn.finish()
        txn.target = root
        _abort(txn, f"switched to {config.workflow}", switched_to=config.workflow)
        txn.finish()
        return start.begin(root.checkout, config, progress)


def _approve(txn: Transaction, phase: str | None) -> None:
    person = txn.require_person("approve")
    if txn.is_repeat:
        return
    if turn := txn.find_turn("decision", phase=phase):
        turn.run.record("decided", kind="continue", person=person)
    else:
        run, waiting = _awaiting_approval(txn, phase)
        shown, now = run.state.trees[run.state.tree], run.record_tree()
        later = {"since": since[:100]} if (since := now.changed_since(shown)) else {}
        run.record("approved", phase=waiting.id, tree=now.tree, person=person, **later)


def _awaiting_approval(txn: Transaction, phase: str | None) -> tuple[WorkflowRun, Phase]:
    turn = txn.find_turn("approval", phase=phase)
    if not turn:
        raise txn.state_error("nothing waits for approval")
    return turn.run, turn.phase


def _send_back(run: WorkflowRun, phase: Phase, kind: str, why: str, person: str) -> None:
    to = next_step.rejection_target(run.state, phase)
    run.record("jumped", phase=phase.id, to=to, by_rule="person", kind=kind, why=why, person=person)


def _current_turn(txn: Transaction, phase: str | None = None) -> Turn | None:
    """The phase that the run is at, or has failed at."""
    state = txn.root.state
    if not state.ending:
        return txn.find_turn(*get_args(Need), phase=phase)
    failed_at = state.ending["phase"] if state.ending["status"] == "failed" else None
    if failed_at and (not phase or phase.lower() == failed_at):
        return Turn("agent", txn.root, state.workflow.phase(failed_at))
    return None


def _turn_with_phase(turn: Turn, phase: str) -> Turn:
    """The nearest run, from that of `turn` upwards, in which `phase` has begun."""
    begun: list[str] = []
    while True:
        begun += [id for id, progress in turn.run.state.phases.items() if progress.visits]
        if phase in begun:
            return turn
        if not (parent := turn.run.parent):
            raise InputError(f'no phase "{phase}" has begun', did_you_mean(phase, begun))
        waiting = (
            p for p in parent.state.at("open") if parent.state.phases[p.id].child == turn.run.id
        )
        turn = Turn("wfm", parent, next(waiting))


def _reopen(run: WorkflowRun, kind: str, person: str) -> None:
    if ending := run.state.ending:
        if STATUS_FILE in run.tracked or not run.is_trusted:
            raise InputError(
                f"the end of run {run.id} is committed, and a record never changes",
                "start a new run: it begins from the work as it is",
            )
        for name in (STATUS_FILE, METRICS_FILE):
            (run.folder / name).unlink(missing_ok=True)
    run.record("retried", kind=kind, person=person)
    if ending:
        memory_bank.open_task(run)


def _abort(txn: Transaction, reason: str, **more: str) -> None:
    person, run = txn.require_person("abort"), txn.target
    if txn.is_repeat:
        return
    if run.state.headless and run.state.outcome == "failed":
        _reopen(run, "abort", person)  # Its work tree is kept for a retry until then.
    if run.state.ending:
        raise txn.state_error("there is nothing to abort")
    here = turn.phase.id if (turn := _current_turn(txn)) and turn.run is run else None
    run.record("ended", status="aborted", phase=here, reason=reason, person=person, **more)


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise InputError(f"{what} is empty", "say it in a few words")
    return text.strip()
