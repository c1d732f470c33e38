"""`wfm next`, `submit` and `ask`: the commands with which an agent works through a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from wfm import jobs, readers
from wfm.engine import answers, status
from wfm.engine.answers import AnswerError
from wfm.engine.gates import protected_paths, verify
from wfm.engine.state import monitor
from wfm.engine.state.model import Refusal
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.subworkflows.run_tree import Turn
from wfm.engine.transaction import Transaction, job_name, locate_run, open_transaction
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.globs import matching
from wfm.locks import is_locked
from wfm.text import did_you_mean
from wfm.workflows.model import Phase
from wfm.workflows.variables import gate_fields

_ACTIVE = ("running",)
_ANSWER_SUFFIXES = (".json", ".yaml", ".yml", ".txt", ".md", "")


def next_step(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """The prompt of the phase that is open, or else what the run is waiting for."""
    with open_transaction(run, cwd, progress, prefer=_ACTIVE) as txn:
        if _is_interrupted(txn.root):
            return _halted(txn)
        _open_phase(txn, phase)
        return txn.finish(phase and phase.lower())


def submit(
    answer: str = "",
    *,
    output: Cwd | None = None,
    tokens: int | None = None,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Submit `answer`, or the file `output`, for the open phase. wfm then checks its gates.

    `tokens` is the phase's real token use since the last report, if the agent knows it.
    """
    file = Path(cwd, output).resolve() if output else None
    text = _read(file, str(output)) if file else answer
    if len(text) > answers.MAX_BYTES:
        raise InputError("the answer is larger than 8 MiB", "keep to what the phase asks for")
    with open_transaction(
        run, cwd, progress, prefer=_ACTIVE, command_line=("submit", text, phase)
    ) as txn:
        is_outdated = txn.is_repeat and _has_changed_since_checks(txn.root)
        if is_outdated and txn.is_refused:
            txn.repeat_anew()
        if txn.is_repeat:
            position = txn.finish()
            if is_outdated and txn.root.state.ending:
                position.notices.append("the files have changed since the run's last checks")
            return position
        if txn.root.state.ending:
            raise txn.state_error("nothing is open")
        if txn.root.has_own_work_tree and is_locked(txn.root.root.parent):
            raise InputError("this is a headless run", "end your reply with the answer instead")
        members = list(run_tree.active_runs(txn.root))
        if any(member.state.is_halted for member in members):
            return _halted(txn)
        if turn := _open_phase(txn, phase):
            count_answer_tokens(turn.run, turn.phase, text, tokens)
            submit_answer(turn.run, turn.phase, text, file)
        return txn.finish(phase and phase.lower())


def as_job(
    command: Callable[..., Position],
    caller: jobs.Caller,
    *args: Any,
    run: str | None,
    cwd: Cwd = ".",
    **options: Any,
) -> Position:
    """Call `submit` or `next_step` so that its checks outlive the caller."""
    checkout, folder = locate_run(Repo.discover(cwd), run, _ACTIVE)
    return jobs.Job.named(checkout.git_dir, job_name(folder)).run(
        lambda progress: command(*args, run=folder.name, cwd=cwd, progress=progress, **options),
        caller,
    )


def ask(question: str, *, run: str | None = None, cwd: Cwd = ".") -> Position:
    """Put a question to the person. The run waits until `answer`."""
    if not question.strip():
        raise InputError("the question is empty", "say what you need to know")
    with open_transaction(run, cwd, prefer=_ACTIVE, command_line=("ask", question)) as txn:
        if txn.is_repeat:
            return txn.finish()
        turn = txn.find_turn("agent")
        if not turn or turn.run.state.is_halted:
            raise txn.state_error("no phase is open to ask in")
        turn.run.record("asked", phase=turn.phase.id, question=question.strip())
        return txn.finish()


def count_answer_tokens(run: WorkflowRun, phase: Phase, text: str, tokens: int | None) -> None:
    """Record the estimate first, since the agent's own figure replaces earlier estimates."""
    if text:
        run.record("spent", phase=phase.id, on="answers", tokens=monitor.estimate_tokens(text))
    if tokens is not None:
        run.record("spent", phase=phase.id, on="reported", tokens=tokens)


def submit_answer(run: WorkflowRun, phase: Phase, text: str, file: Path | None = None) -> None:
    """Record `text` as the phase's answer, or refuse it if it does not fit the phase's output."""
    state = run.state
    if state.failed_recheck:
        run.record("mended")
        return
    if phase.performer != "agent":
        run.record("submitted", phase=phase.id, answer=None)
        return
    protected_paths.follow_renames(run)
    if file:
        _exclude_answer_file(run, phase, file)
    try:
        answer = answers.read_answer(state, phase, text, run.root)
    except AnswerError as error:
        refusals = [Refusal("output", problem, is_fault=True) for problem in error.problems]
        verify.refuse(run, phase, refusals)
    else:
        # What was said of the plan's tests and files holds until it is said again.
        earlier, fields = (
            state.phases[phase.id].refused_answer,
            gate_fields(phase, "tested", "changes"),
        )
        kept = {name: earlier[name] for name in fields if earlier.get(name)}
        run.record("submitted", phase=phase.id, answer=kept | answer)


def _has_changed_since_checks(root: WorkflowRun) -> bool:
    """Whether the files differ from those that a repeated command was last judged on."""
    for run in run_tree.loaded_runs(root):
        kinds = [event.kind for event in reversed(run.events[run.events_before :])]
        verdict = next((n for n, kind in enumerate(kinds) if kind in ("refused", "ended")), None)
        if verdict is not None and not run.lacks_base():
            return "tree" in kinds[:verdict] or run.take_snapshot().tree != run.state.tree
    return False


def _is_interrupted(root: WorkflowRun) -> bool:
    """Whether a command was killed. The caller holds the lock, so nobody else is running it."""
    return any(member.state.running_command for member in run_tree.active_runs(root))


def _halted(txn: Transaction) -> Position:
    position = status.current_position(txn.root)
    position.exit_code = 3
    return position


def _open_phase(txn: Transaction, phase: str | None) -> Turn | None:
    turn = txn.find_turn("agent", phase=phase)
    if (
        phase
        and not turn
        and (open := status.current_position(txn.root, with_prompt=False).open_phases)
    ):
        raise InputError(f'phase "{phase}" is not open', did_you_mean(phase, open))
    return turn


def _exclude_answer_file(run: WorkflowRun, phase: Phase, file: Path) -> None:
    """Mark a file that was written only to hold the answer as an artifact, not as work."""
    state = run.state
    if not file.is_relative_to(run.root):
        return
    path = file.relative_to(run.root).as_posix()
    is_new = path not in state.trees[state.phases[phase.id].start].files
    is_wanted = any(path in (gate.file or ()) for gate in phase.gates)
    may_hold_answer = (
        phase.output or file.suffix == ".json" or any(g.unchanged for g in phase.gates)
    )
    is_protected = any(matching([path], freeze.patterns) for freeze in state.freezes.values())
    if (
        is_wanted
        or is_protected
        or path in state.artifacts
        or file.suffix.lower() not in _ANSWER_SUFFIXES
    ):
        return
    if is_new and may_hold_answer and not run.checkout.tracked(path):
        run.record("littered", paths=[path])


def _read(file: Path, shown: str) -> str:
    try:
        data = readers.read_file_prefix(file, answers.MAX_BYTES)
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror}", "give a file, or - for stdin") from None
    readers.check_size(len(data), answers.MAX_BYTES, shown, "keep to what the phase asks for")
    return readers.decode_strict(data, shown)
