"""What every command on a run does: find it, lock it, record events, advance it, and report.

A command that is killed and typed again acts once: a second `skip` must not skip the next phase,
nor a second `approve` accept work that nobody has seen. So a command's events are buffered and
appended together. Just before that, a pending file names the command and the logs' old heads. It is
deleted once a command has advanced the run and reported the result. A job that has lost its caller
leaves it, so the repeat gets the result.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm import jobs
from wfm.engine import executor, failed_gates, issue_updates, notify, prompts, status
from wfm.engine.commands import INSIDE_A_STEP
from wfm.engine.gates import protected_paths
from wfm.engine.state import monitor
from wfm.engine.state.model import RunConfig
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.subworkflows.run_tree import Need, Turn, pending_turns
from wfm.engine.workflow_run import (
    Cwd,
    Progress,
    WorkflowRun,
    checkout_of,
    find_run,
    root_folder_of,
)
from wfm.errors import InputError, WfmError
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.local_state import LocalState
from wfm.locks import lock_directory, lock_if_free
from wfm.paths import LOCAL, STATUS_FILE
from wfm.runs import index
from wfm.runs.log import new_run_id
from wfm.text import short_hash
from wfm.user_dirs import is_run_git_dir

REPEAT_NOTICE = "this command was interrupted earlier; it is finished now, and was not done twice"
_PENDING_FILE = "unanswered"


@dataclass
class Transaction:
    """One command's access to a locked run."""

    root: WorkflowRun
    target: WorkflowRun
    """The run that was asked for, which may be a child of `root`."""
    command: str = ""
    """The key of a command that must not take effect twice."""
    is_repeat: bool = False
    """Whether the same command was recorded already, and then killed."""
    has_acted: bool = False
    is_read_only: bool = False
    """Set for a run that ended elsewhere. Closing it would write and post untrusted content."""

    @property
    def is_refused(self) -> bool:
        """Whether a gate has refused the work during this command."""
        runs = run_tree.loaded_runs(self.root)
        return any(e.kind == "refused" for run in runs for e in run.events[run.events_before :])

    def detect_repeat(self, command_line: tuple[object, ...]) -> None:
        """Find out whether `command_line`, a command with its arguments, repeats one that was
        killed.
        """
        self.command = _command_key(self.root.id, *command_line)
        self.is_repeat = self.root.is_trusted and _is_recorded(self.root, self.command)

    def repeat_anew(self) -> None:
        """Treat a repeat as a new command, since the first one's result no longer holds."""
        self.is_repeat = False
        for run in run_tree.loaded_runs(self.root):
            run.events_before = len(run.events)

    def find_turn(self, *needs: Need, phase: str | None = None) -> Turn | None:
        inside = {member.id for member in run_tree.active_runs(self.target)}
        waiting = (t for t in pending_turns(self.root) if t.need in needs and t.run.id in inside)
        return next((t for t in waiting if not phase or t.phase.id == phase.lower()), None)

    def state_error(self, what: str) -> InputError:
        """The error for a command that does not apply in the run's current state."""
        root = self.root
        is_closed = (root.folder / STATUS_FILE).exists()
        if root.state.ending and not (is_closed or root.state.headless) and root.is_trusted:
            # This repeats the command that ended it, and was killed. A hook can get here, so it
            # must not notify.
            self.finish_without_watch()
        position = status.current_position(root)
        where = f" at {position.phase}" if position.phase else ""
        hint = " or ".join(f"`{choice}`" for choice in position.choices[:2])
        return InputError(
            f"{what}: run {position.run} is {position.status}{where}",
            f"use {hint}" if hint else '`wfm start WORKFLOW "REQUEST"` begins another',
        )

    def require_person(self, command_line: str) -> str:
        """The name of the person who is acting. Raises inside a process that the run started."""
        if os.environ.get("WFM_RUN") in {run.id for run in run_tree.active_runs(self.root)}:
            raise WfmError(
                f"only a person can {command_line}", "stop, and tell the user what the run needs"
            )
        return issue_updates.current_commenter() or self.root.checkout.user_name or "a person"

    def finish(self, phase: str | None = None) -> Position:
        """Store the events, advance the run, and report its position.

        If the run has its own work tree, this also reports its commands' writes to the user's
        checkout, and leaves notifying to the headless loop, which commits first.
        """
        if not (tree := BranchTree.at(self.root.root)):
            position = self.finish_without_watch(phase)
            position.notices += notify.send(self.root, position, self.root.root)
            return position
        from wfm.checks.checkout_watch import CheckoutWatch  # Few commands need it.

        with (watch := CheckoutWatch(tree.source)).watching():
            position = self.finish_without_watch(phase)
        position.add_writes(watch)
        return position

    def finish_without_watch(self, phase: str | None = None) -> Position:
        root = self.root
        if self.is_read_only:
            position = status.current_position(root)
            position.exit_code = int(position.status == "failed")
            return position
        _commit(root, self.command)
        self.has_acted = True
        # A parent advances its children, unless the child has ended or the parent has halted.
        for member in reversed(list(run_tree.loaded_runs(root))):
            if member is root or member.state.ending:
                executor.advance(member)
        turn = self.find_turn("agent", phase=phase) or self.find_turn("agent")
        position = status.current_position(root, turn)
        refused = self.is_refused
        if turn and position.prompt and not root.state.headless:
            self._count_prompt(turn, position, refused=refused)
        for member in run_tree.active_runs(root):
            own = position if member is root else status.current_position(member, with_prompt=False)
            member.record_status(own.status or "", own.phase)
        for member in run_tree.loaded_runs(root):
            protected_paths.publish_rules(member)
            failed_gates.publish(member)
            position.notices += issue_updates.post_updates(member)
        position.notices += [REPEAT_NOTICE] if self.is_repeat else []
        is_refusal = position.status == "failed" or (refused and position.status == "running")
        position.exit_code = (
            1 if is_refusal else 3 if position.status in ("waiting", "paused") else 0
        )
        return position

    def _count_prompt(self, turn: Turn, position: Position, *, refused: bool) -> None:
        """Count the prompt's tokens, once for each agent context."""
        prompt = position.prompt or ""
        digest = short_hash(prompt, 12)
        if digest not in turn.run.state.shown:
            is_repeat = refused and turn.phase.performer == "agent"
            text = prompts.describe_refusals(position.refusals) if is_repeat else prompt
            tokens, on = monitor.estimate_tokens(text), "refusals" if is_repeat else "prompts"
            turn.run.record("spent", phase=turn.phase.id, on=on, tokens=tokens, digest=digest)
            position.tokens = dict(self.root.state.tokens)


def is_unused(run: WorkflowRun) -> bool:
    """Whether only the command that started the run has worked on it."""
    has_answered = any(event.kind == "stands" for event in run.events[:-1])
    return run.is_trusted and not (has_answered or any("person" in e.data for e in run.events))


@contextlib.contextmanager
def reserve_run_id(
    checkout: Repo, config: RunConfig, agent: str, take_over: Callable[[str, bool], bool]
) -> Iterator[tuple[str, bool]]:
    """Yield a new run id and `False`, or the id that a killed start chose and `True`.

    `take_over` gets that id and whether the command was the same. It returns whether to continue
    that run, and deletes one that was only half created.
    """
    state = LocalState(checkout.git_dir, f"beginning/{config.workflow}")
    name, command = "led" if agent else "started", _command_key(config.model_dump(), agent)
    with contextlib.ExitStack() as stack:
        is_held = False
        with contextlib.suppress(OSError):  # An agent's sandbox may forbid every folder.
            state.folder.mkdir(parents=True, exist_ok=True)
            is_held = stack.enter_context(lock_if_free(state.folder))
        if not is_held:
            yield new_run_id(), False
            return
        pending = state.load(name)
        is_repeat = bool(pending) and take_over(pending["run"], pending["command"] == command)
        id = pending["run"] if is_repeat else new_run_id()
        state.save(name, {"run": id, "command": command})
        yield id, is_repeat
        state.delete(name)


@contextlib.contextmanager
def open_transaction(
    run: str | None,
    cwd: Cwd,
    progress: Progress | None = None,
    *,
    prefer: tuple[str, ...] = (),
    allow_untrusted: bool = False,
    command_line: tuple[object, ...] = (),
) -> Iterator[Transaction]:
    """Lock a run. Without `run`, it is the only open one, or the only one in a `prefer` status.

    With `command_line`, the command and its arguments, nothing is stored until
    `Transaction.finish`. `allow_untrusted` accepts a run that was last written elsewhere.
    """
    here = Repo.discover(cwd)
    checkout, folder = locate_run(here, run, prefer)
    top = index.top_level_folder(folder)
    with lock_directory(top):
        root = WorkflowRun.open(checkout, top)
        if (
            root.has_own_work_tree
            and (headless := root.state.headless)
            and not is_run_git_dir(checkout.git_dir)
        ):
            BranchTree(root.root, headless.branch).convert_if_linked(here)
            root = WorkflowRun.open(Repo.discover(root.root), top)
        root.progress = progress or root.progress
        members = list(run_tree.active_runs(root))
        if not (allow_untrusted or root.state.ending or run_tree.all_trusted(root)):
            raise InputError(
                f"run {root.id} was last written elsewhere, or by something other than wfm",
                f"`wfm resume --run {root.id}` shows its commands, and resumes it here",
            )
        for member in [] if allow_untrusted or root.state.ending else members:
            member.require_definitions()
        txn = Transaction(root, next((m for m in members if m.folder == folder), root))
        txn.is_read_only = bool(root.state.ending) and not (allow_untrusted or root.is_trusted)
        if command_line:
            txn.detect_repeat(command_line)
            _buffer_events(root)
        try:
            yield txn
        except InputError:  # The error is the result, and a repeat would give it again.
            if txn.has_acted:
                _clear_pending(root)
            raise
        if txn.has_acted and not jobs.is_unattended():
            _clear_pending(root)


def locate_run(here: Repo, run: str | None, prefer: tuple[str, ...] = ()) -> tuple[Repo, Path]:
    """The work tree and the folder of a run that this process may work on."""
    found = find_run(here, run, prefer)
    checkout, top = checkout_of(here, found), index.top_level_folder(found.folder)
    if (inside := os.environ.get(INSIDE_A_STEP)) and root_folder_of(checkout, inside) == top:
        raise InputError(
            "a run's own command cannot work on that run", "remove the wfm call from it"
        )
    if found.location and not found.location.is_work_tree and not (top / STATUS_FILE).exists():
        raise InputError(
            f"run {top.name} is on the branch {found.location.branch}, and has no work tree here",
            f"`wfm resume --run {top.name}` makes one; to drop the run, delete the branch",
        )
    return checkout, found.folder


def job_name(folder: Path) -> str:
    """A run and its children have one job at a time."""
    return f"run-{index.top_level_folder(folder).name}"


def _command_key(*command: object) -> str:
    return hashlib.sha256(ascii(command).encode()).hexdigest()


def _is_recorded(root: WorkflowRun, command: str) -> bool:
    """Whether a killed `command` stored its events. If so, they are reported as this one's."""
    pending_file = root.folder / LOCAL / _PENDING_FILE
    pending, *old_heads = (
        pending_file.read_text("ascii", "replace").split(" ") if pending_file.is_file() else [""]
    )
    runs = list(run_tree.loaded_runs(root))
    if pending != command or any(run.events[-1].digest() in old_heads for run in runs):
        return False
    for run in runs:
        since = (number for number, event in enumerate(run.events) if event.previous in old_heads)
        run.events_before = next(since, run.events_before)
    return True


def _buffer_events(root: WorkflowRun) -> None:
    for run in run_tree.loaded_runs(root):
        run.buffer = []


def _commit(root: WorkflowRun, command: str) -> None:
    runs = list(run_tree.loaded_runs(root))
    if old_heads := [str(event.previous) for run in runs for event in run.buffer or ()]:
        root.write_local(_PENDING_FILE, " ".join([command, *old_heads]))
    for run in runs:
        run.flush()


def _clear_pending(root: WorkflowRun) -> None:
    if (pending_file := root.folder / LOCAL / _PENDING_FILE).is_file() and root.is_trusted:
        pending_file.unlink()
