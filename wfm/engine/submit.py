"""What an agent may do with a run."""

from pathlib import Path

from wfm import readers
from wfm.engine import answers, monitor, position, protected_paths, run_tree, verify
from wfm.engine.answers import AnswerError
from wfm.engine.position import Position
from wfm.engine.run import Run
from wfm.engine.start import LEVELS, level_of
from wfm.engine.state import Refusal
from wfm.engine.transaction import Cwd, Progress, Visit, visiting
from wfm.engine.turns import Turn
from wfm.errors import InputError
from wfm.globs import matching
from wfm.locks import is_locked
from wfm.text import did_you_mean
from wfm.workflows.model import Phase

_ACTIVE = ("running",)
_CARRIERS = (".json", ".yaml", ".yml", ".txt", ".md", "")


def next_step(
    *,
    run: str | None = None,
    phase: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """The prompt of the phase that is open, or else what the run is waiting for."""
    with visiting(run, cwd, progress, prefer=_ACTIVE) as visit:
        if is_interrupted(visit.root):
            return _halted(visit)
        _open_phase(visit, phase)
        return visit.finish(phase and phase.lower())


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
    """Hand a phase in, with `answer` or the file `output`. wfm then checks its gates.

    `tokens` is what the phase really took since the last such figure, if the agent knows that.
    """
    file = Path(cwd, output).resolve() if output else None
    text = _read(file, str(output)) if file else answer
    if len(text) > answers.MAX_BYTES:
        raise InputError("the answer is larger than 8 MiB", "keep to what the phase asks for")
    with visiting(run, cwd, progress, prefer=_ACTIVE, act=("submit", text, phase)) as visit:
        if visit.is_repeat:
            return visit.finish()
        if visit.root.state.ending:
            raise visit.cannot("nothing is open")
        if visit.root.is_at_home and is_locked(visit.root.root.parent):
            raise InputError("wfm is leading this run", "end your reply with the answer instead")
        members = list(run_tree.members(visit.root))
        if any(member.state.is_halted for member in members):
            return _halted(visit)
        if turn := _open_phase(visit, phase):
            count_answer(turn.run, turn.phase, text, tokens)
            hand_in(turn.run, turn.phase, text, file)
        return visit.finish(phase and phase.lower())


def ask(question: str, *, run: str | None = None, cwd: Cwd = ".") -> Position:
    """Put a question to the person. The run waits until `answer`."""
    if not question.strip():
        raise InputError("the question is empty", "say what you need to know")
    with visiting(run, cwd, prefer=_ACTIVE, act=("ask", question)) as visit:
        if visit.is_repeat:
            return visit.finish()
        turn = visit.turn("agent")
        if not turn or turn.run.state.is_halted:
            raise visit.cannot("no phase is open to ask in")
        turn.run.record("asked", phase=turn.phase.id, question=question.strip())
        return visit.finish()


def checkpoint(*, run: str | None = None, cwd: Cwd = ".") -> Position:
    """Pause the run, to be resumed in a fresh context or in another clone."""
    with visiting(run, cwd, prefer=_ACTIVE) as visit:
        root = visit.root
        if root.state.ending:
            raise visit.cannot("there is nothing to pause")
        if not root.state.pause:
            reason = f"saved; to go on in another clone, commit {root.writer.tracked_directory}"
            root.look()
            root.record("paused", kind="checkpoint", reason=f"{reason} with the work")
        now = visit.finish()
    now.exit_code = 0
    return now


def resume(
    *,
    run: str | None = None,
    yes: bool = False,
    autonomy: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Go on after a checkpoint or a kill. A run from elsewhere shows its commands until `yes`."""
    with visiting(run, cwd, progress, prefer=("paused",), foreign=True) as visit:
        waiting = None if visit.root.state.ending else take_up(visit, yes=yes, autonomy=autonomy)
        return waiting or visit.finish()


def take_up(visit: Visit, *, yes: bool, autonomy: str | None) -> Position | None:
    """Returns the commands to review, if that must come first."""
    if (level := level_of(autonomy)) == "dry-run":
        raise InputError("a run that has begun cannot become a dry run", "`wfm abort` ends it")
    root, members = visit.root, list(run_tree.members(visit.root))
    if not run_tree.is_ours(root):
        if not yes:
            return for_review(root, run_tree.awaited(root))
        adopt(visit)
    raises = level and LEVELS.index(level) > LEVELS.index(root.state.autonomy)
    by = {"person": visit.person("raise a run's autonomy")} if raises else {}
    for member in members:
        member.record("resumed", autonomy=level, **by)
        member.rebase_if_needed()
    return None


def adopt(visit: Visit) -> None:
    """A person accepts the commands of a run that was last written elsewhere."""
    open = list(run_tree.members(visit.root))
    person = visit.person("take up a run from elsewhere")
    for member in run_tree.awaited(visit.root):
        if member in open:
            member.record("adopted", person=person, **member.unknown_files())
        else:  # Its log is closed.
            member.vouch(member.events[-1].digest())


def is_interrupted(root: Run) -> bool:
    """For a caller that holds the lock: nobody is running the command that the log names."""
    return any(member.state.busy for member in run_tree.members(root))


def _halted(visit: Visit) -> Position:
    now = position.locate(visit.root)
    now.exit_code = 3
    return now


def _open_phase(visit: Visit, phase: str | None) -> Turn | None:
    turn = visit.turn("agent", phase=phase)
    if phase and not turn and (open := position.locate(visit.root, with_prompt=False).open_phases):
        raise InputError(f'phase "{phase}" is not open', did_you_mean(phase, open))
    return turn


def count_answer(run: Run, phase: Phase, text: str, tokens: int | None) -> None:
    """The agent's own figure comes last, since it replaces the estimates before it."""
    if text:
        run.record("spent", phase=phase.id, on="answers", tokens=monitor.estimate_tokens(text))
    if tokens is not None:
        run.record("spent", phase=phase.id, on="reported", tokens=tokens)


def hand_in(run: Run, phase: Phase, text: str, file: Path | None = None) -> None:
    state = run.state
    if state.mending:
        run.record("mended")
        return
    if phase.doer != "agent":
        run.record("submitted", phase=phase.id, answer=None)
        return
    protected_paths.follow(run)
    if file:
        _set_aside(run, phase, file)
    try:
        answer = answers.read(state, phase, text, run.root)
    except AnswerError as error:
        refusals = [Refusal("output", problem, is_fault=True) for problem in error.problems]
        verify.refuse(run, phase, refusals)
    else:
        run.record("submitted", phase=phase.id, answer=answer)


def _set_aside(run: Run, phase: Phase, file: Path) -> None:
    """A file that was written only to carry the answer is no part of the work."""
    state = run.state
    if not file.is_relative_to(run.root):
        return
    path = file.relative_to(run.root).as_posix()
    is_new = path not in state.trees[state.phases[phase.id].start].files
    is_wanted = any(path in (gate.file or ()) for gate in phase.gates)
    is_carrier = phase.output or file.suffix == ".json" or any(g.unchanged for g in phase.gates)
    is_guarded = any(matching([path], freeze.patterns) for freeze in state.freezes.values())
    if is_wanted or is_guarded or path in state.litter or file.suffix.lower() not in _CARRIERS:
        return
    if is_new and is_carrier and not run.checkout.tracked(path):
        run.record("littered", paths=[path])


def _read(file: Path, shown: str) -> str:
    try:
        data = readers.read_file_prefix(file, answers.MAX_BYTES)
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror}", "give a file, or - for stdin") from None
    readers.check_size(len(data), answers.MAX_BYTES, shown, "keep to what the phase asks for")
    return readers.decode_strict(data, shown)


def for_review(root: Run, members: list[Run]) -> Position:
    now = position.locate(root)
    now.status, now.waiting_for, now.prompt, now.exit_code = "paused", "resume", None, 3
    now.message = "This run was last written elsewhere. Taking it up lets wfm execute these:"
    now.commands = list(dict.fromkeys(c for m in members for c in position.commands(m.state)))
    now.choices, now.refusals = [f"wfm resume --yes --run {root.id}"], []
    return now
