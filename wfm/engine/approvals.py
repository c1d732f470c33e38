"""What only a person may do with a run. Each act is on record under their name."""

from collections.abc import Mapping
from typing import Any, get_args

from wfm.engine import memory_events, next_step, position, run_tree, start, summary, transaction
from wfm.engine.digest import SWITCHED
from wfm.engine.position import Position
from wfm.engine.run import Run
from wfm.engine.transaction import Cwd, Progress, Visit, visiting
from wfm.engine.turns import Need, Turn
from wfm.errors import InputError
from wfm.runs.index import STATUS_FILE
from wfm.text import Strings, as_tuple, did_you_mean
from wfm.workflows.model import Phase

# However it is typed, an approval that follows a killed one repeats it, and signs nothing new.
_APPROVAL = ("approve",)


def approve(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Approve the phase that waits, or go on after the monitor has stopped the run."""
    with visiting(run, cwd, progress, act=_APPROVAL) as visit:
        _approve(visit, phase)
        return visit.finish()


def note_approval(*, run: str | None = None, cwd: Cwd = ".") -> Position:
    """`approve` for a hook, which may run no gate. It takes effect at the next `wfm next`."""
    with visiting(run, cwd) as visit:
        visit.recognise(_APPROVAL)
        _approve(visit, None)
        now = position.locate(visit.root)
        visit.root.stand(now.status or "", now.phase)
        return now


def _approve(visit: Visit, phase: str | None) -> None:
    person = visit.person("approve")
    if visit.is_repeat:
        return
    if turn := visit.turn("decision", phase=phase):
        turn.run.record("decided", kind="continue", person=person)
    else:
        run, waiting = _awaiting_approval(visit, phase)
        shown, now = run.state.trees[run.state.tree], run.look()
        since = now.changed_since(shown)[:100]
        run.record("approved", phase=waiting.id, tree=now.tree, since=since, person=person)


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
    with visiting(run, cwd, progress, act=("reject", why, phase)) as visit:
        person = visit.person("reject")
        if visit.is_repeat:
            return visit.finish()
        _send_back(*_awaiting_approval(visit, phase), "rejected", why, person)
        return visit.finish()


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
    with visiting(run, cwd, progress, act=("modify", text, allow, defer)) as visit:
        person = visit.person("change the scope")
        if visit.is_repeat:
            return visit.finish()
        if visit.root.state.ending:
            raise visit.cannot("there is nothing to change")
        members = list(run_tree.members(visit.root))
        deferred = [id.upper() for id in as_tuple(defer)]
        known = [id for member in members for id in member.state.ledger.gaps]
        if unknown := [id for id in deferred if id not in known]:
            raise InputError(f'no gap is "{unknown[0]}"', did_you_mean(unknown[0], known))
        for member in members:
            own = [id for id in deferred if id in member.state.ledger.gaps]
            gaps = [{"id": id, "state": "USER_DEFERRED"} for id in own]
            paths = [path.removeprefix("./") for path in as_tuple(allow)]
            member.record("modified", notes=[text], allow=paths, gaps=gaps, person=person)
        if turn := visit.turn("decision"):
            turn.run.record("decided", kind="adjust scope", person=person)
        elif not (allow or defer) and (turn := visit.turn("approval")):
            _send_back(turn.run, turn.phase, "modified", text, person)
        return visit.finish()


def answer(
    text: str, *, run: str | None = None, cwd: Cwd = ".", progress: Progress | None = None
) -> Position:
    """Answer the question that the run waits on."""
    text = _required(text, "the answer")
    with visiting(run, cwd, progress, act=("answer", text)) as visit:
        person = visit.person("answer")
        if visit.is_repeat:
            return visit.finish()
        if not ((turn := visit.turn("answer")) and (question := turn.run.state.question)):
            raise visit.cannot("no question is open")
        said = {"question": question.text, "answer": text}
        turn.run.record("answered", phase=question.phase, person=person, **said)
        return visit.finish()


def retry(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Give a run fresh attempts, also after it has failed. With `phase`, go back to that one."""
    with visiting(run, cwd, progress, act=("retry", phase)) as visit:
        person = visit.person("retry")
        if visit.is_repeat:
            return visit.finish()
        if not (turn := _here(visit)):
            raise visit.cannot("there is nothing to retry")
        if phase:
            turn = _holder_of(turn, phase.lower())
        state, here = turn.run.state, turn.phase
        back = phase or next_step.retry_target(state, here, state.ending or {})
        _reopen(turn.run, "retry", person)
        if state.intervention:
            turn.run.record("decided", kind="continue", person=person)
        if back:
            jump = {"to": back.lower(), "by_rule": "person", "kind": "retried"}
            turn.run.record("jumped", phase=here.id, why="The user wants this done again.", **jump)
        elif here.doer != "agent" and state.phases[here.id].step == "open":
            turn.run.record("submitted", phase=here.id, answer=None)
        return visit.finish()


def skip(
    why: str = "",
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Pass over the open phase without its gates, also the one at which a run has failed."""
    with visiting(run, cwd, progress, act=("skip", why, phase)) as visit:
        person = visit.person("skip a phase")
        if visit.is_repeat:
            return visit.finish()
        if not (turn := _here(visit, phase)):
            raise visit.cannot(f'phase "{phase}" is not open' if phase else "no phase is open")
        if turn.run.state.mending:
            raise InputError(
                "the last check of earlier evidence cannot be skipped",
                "mend the cause and `wfm submit`, or `wfm abort`",
            )
        if turn.run.state.ending:
            _reopen(turn.run, "skip", person)
        turn.run.record("skipped", phase=turn.phase.id, why=why.strip(), person=person)
        return visit.finish()


def abort(why: str = "", *, run: str | None = None, cwd: Cwd = ".") -> Position:
    """End the run. The work stays in the checkout as it is."""
    with visiting(run, cwd, foreign=True, act=("abort", why)) as visit:
        # Ending only a child would carry its parent on, whose commands nobody has accepted.
        if not run_tree.is_ours(visit.root):
            visit.named = visit.root
        _abort(visit, why.strip() or "it was aborted")
        now = visit.finish()
    now.exit_code = 0 if now.status == "aborted" else now.exit_code
    return now


def switch(
    workflow: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    run: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Abort the run, and start another workflow on its request."""
    with visiting(run, cwd, act=("switch", workflow, inputs)) as visit:
        root, state = visit.root, visit.root.state
        if state.lead:
            hint = 'use `wfm abort`, then `wfm run "REQUEST" --workflow NAME`'
            raise InputError("a run that wfm leads cannot switch its workflow", hint)
        request = "\n\n".join([state.pin.request, *state.notes])
        pin, _ = start.prepare(root.checkout, workflow, request, inputs or {}, state.autonomy)
        if pin == state.pin and transaction.is_unused(root):  # A killed switch has come this far.
            return visit.finish()
        visit.named = root
        _abort(visit, f"{SWITCHED}{pin.workflow}")
        visit.finish()
        return start.begin(root.checkout, pin, progress)


def _awaiting_approval(visit: Visit, phase: str | None) -> tuple[Run, Phase]:
    turn = visit.turn("approval", phase=phase)
    if not turn:
        raise visit.cannot("nothing waits for approval")
    return turn.run, turn.phase


def _send_back(run: Run, phase: Phase, kind: str, why: str, person: str) -> None:
    to = next_step.rejection_target(run.state, phase)
    run.record("jumped", phase=phase.id, to=to, by_rule="person", kind=kind, why=why, person=person)


def _here(visit: Visit, phase: str | None = None) -> Turn | None:
    """The phase that the run stands at, or has failed at."""
    state = visit.root.state
    if not state.ending:
        return visit.turn(*get_args(Need), phase=phase)
    failed_at = state.ending["phase"] if state.ending["status"] == "failed" else None
    if failed_at and (not phase or phase.lower() == failed_at):
        return Turn("agent", visit.root, state.workflow.phase(failed_at))
    return None


def _holder_of(turn: Turn, phase: str) -> Turn:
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


def _reopen(run: Run, act: str, person: str) -> None:
    if ending := run.state.ending:
        if STATUS_FILE in run.tracked or not run.is_ours:
            raise InputError(
                f"the end of run {run.id} is committed, and a record never changes",
                "start a new run: it begins from the work as it is",
            )
        for name in (STATUS_FILE, summary.METRICS_FILE):
            (run.folder / name).unlink(missing_ok=True)
    run.record("retried", kind=act, person=person)
    if ending:
        memory_events.open_task(run)


def _abort(visit: Visit, reason: str) -> None:
    person, run = visit.person("abort"), visit.named
    if visit.is_repeat:
        return
    if run.state.lead and run.state.outcome == "failed":
        _reopen(run, "abort", person)  # Its work tree is kept for a retry until then.
    if run.state.ending:
        raise visit.cannot("there is nothing to abort")
    here = turn.phase.id if (turn := _here(visit)) and turn.run is run else None
    run.record("ended", status="aborted", phase=here, reason=reason, person=person)


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise InputError(f"{what} is empty", "say it in a few words")
    return text.strip()
