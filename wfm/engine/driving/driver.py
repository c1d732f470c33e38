"""Carries a run on until it is an agent's or a person's turn."""

from dataclasses import asdict

from wfm.engine.checking import freshness, judge, renames
from wfm.engine.deciding import monitor, planner
from wfm.engine.deciding.planner import Record, Work
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Claim, Freeze
from wfm.engine.driving import doers, memories
from wfm.engine.outcome import closing
from wfm.engine.run import Run
from wfm.engine.subworkflows import collecting, family, handoffs
from wfm.workflows.model import Phase


def advance(run: Run) -> None:
    state = run.state
    if not state.ending:
        _set_out(run)
        renames.follow(run)
    if not state.is_halted and (state.at("routing") or planner.ready(state)):
        run.look()  # A condition may read `changed`.
    _make_moves(run)
    if state.is_working:
        for phase in state.at("open"):  # After a kill, or for a phase's next item.
            judge.prepare(run, phase)
        _watch(run)
    for child in family.abandoned(run):
        if not child.state.ending:
            child.record("ended", status="aborted", reason=f"{run.id} no longer needs it")
        advance(child)
    if state.ending:
        handoffs.measure(run)
        closing.close(run)


def _make_moves(run: Run) -> None:
    idle: frozenset[str] = frozenset()
    while move := planner.next_move(run.state, idle):
        if isinstance(move, Record):
            run.record(move.kind, **move.data)
            if move.kind == "jumped":
                _watch(run)
        elif not _work(run, move):
            idle |= {move.phase.id}
        elif move.phase.workflow:
            idle = frozenset()  # One that has failed may have been waiting for this one.


def _set_out(run: Run) -> None:
    state = run.state
    if not state.tree:
        run.look()
    if state.workflow.protected and ("", 0) not in state.freezes:
        freeze = Freeze(state.first_tree, Scope(state).paths(state.workflow.protected))
        run.record("froze", phase="", gate=0, freeze=asdict(freeze))
    if not (state.task or any(progress.visits for progress in state.phases.values())):
        memories.open_task(run)


def _work(run: Run, move: Work) -> bool:
    """False if the phase has to wait for another run."""
    state, phase = run.state, move.phase
    if move.kind == "open":
        _begin(run, phase)
    elif move.kind == "pass":
        _pass_approved(run, phase)
    elif move.kind == "confirm":
        _confirm(run, phase)
    elif move.kind == "finish":
        if judge.still_holds(run, phase):
            run.record("ended", status="completed", tree=state.tree)
    elif state.phases[phase.id].submitted is not None:
        judge.judge(run, phase)
    elif phase.workflow:
        return _delegate(run, phase)
    elif phase.release and run.look().tree != state.phases[phase.id].start:
        run.record("outdated", phase=phase.id)
    else:
        doers.perform(run, phase)
    return True


def _begin(run: Run, phase: Phase) -> None:
    progress = run.state.phases[phase.id]
    if phase.release and not judge.still_holds(run, phase):
        return
    if phase.release and progress.approved_tree != run.state.tree:
        run.record("outdated", phase=phase.id)
    else:
        _open(run, phase)


def _open(run: Run, phase: Phase) -> None:
    run.look()
    scope, facts = Scope(run.state, phase), {}
    if phase.each:
        facts["items"] = scope.items(phase.each)
        if not facts["items"]:
            run.record("skipped", phase=phase.id, why=f"`{phase.each}` is empty")
            return
        scope.variables |= {"item": facts["items"][0], "index": 1}
    said = {"announce": text} if (text := scope.text(phase.announce)) else {}
    run.record("opened", phase=phase.id, **facts, **said)
    judge.prepare(run, phase)


def _pass_approved(run: Run, phase: Phase) -> None:
    cleared = run.state.phases[phase.id].cleared
    if run.look().tree != cleared["tree"]:
        run.say("the code has changed since its checks")
        judge.judge(run, phase)
    elif freshness.outdated(run, Claim.all_in(cleared)):
        run.say("an ignored file has changed since the checks")
        judge.judge(run, phase)
    if (progress := run.state.phases[phase.id]).step == "approving":
        run.record("passed", **progress.cleared)


def _confirm(run: Run, phase: Phase) -> None:
    if phase.release and not judge.still_holds(run, phase):
        return
    if not planner.asks_first(run.state, phase):
        _open(run, phase)
    elif run.state.autonomy == "autonomous":
        run.record("approved", phase=phase.id, tree=run.state.tree, waived=True)
    else:
        run.record("confirming", phase=phase.id)


def _delegate(run: Run, phase: Phase) -> bool:
    child = family.child_for(run, phase)
    advance(child)
    if not child.state.ending:
        return False
    is_fatal = child.state.outcome != "completed" and not phase.may_fail
    if is_fatal and len(list(family.members(run))) > 1:
        return False  # Those beside it finish first, so that their work is not lost.
    collecting.collect(run, phase, child)
    return True


def _watch(run: Run) -> None:
    """Every event is a checkpoint, so the state is safe before any signal is acted on."""
    for signal in monitor.new_signals(run.state):
        run.record("signalled", **asdict(signal))
