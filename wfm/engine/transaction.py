"""What every command does around its own act: find the run, lock it, carry it on, and report."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wfm import user_dirs
from wfm.engine import executor, issue_updates, prompts, status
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
from wfm.files import load_state, save_state
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.locks import lock_directory, lock_if_free
from wfm.paths import LOCAL
from wfm.runs import index
from wfm.runs.log import new_run_id
from wfm.text import short_hash
from wfm.user_dirs import is_run_git_dir

# MERGED engine.acts.repeating: A command that is killed and typed again acts once: a second `skip`
# must not pass over the next
# phase, nor a second `approve` sign what nobody has seen.
#
# An act's events are held back and appended at once. Just before that, a note names the command and
# the heads that the logs are leaving. It stays until a command has carried the run on and answered.


REPEAT_NOTICE = "this command was cut short before; it is finished now, and was not done twice"
_PENDING_FILE = "unanswered"


def _command_key(*command: object) -> str:
    return hashlib.sha256(ascii(command).encode()).hexdigest()


def _is_recorded(root: WorkflowRun, command: str) -> bool:
    """If so, what the killed command recorded counts as this one's, and is reported."""
    note = root.folder / LOCAL / _PENDING_FILE
    noted, *left = note.read_text("ascii", "replace").split(" ") if note.is_file() else [""]
    runs = list(run_tree.loaded_runs(root))
    if noted != command or any(run.events[-1].digest() in left for run in runs):
        return False
    for run in runs:
        since = (number for number, event in enumerate(run.events) if event.previous in left)
        run.events_before = next(since, run.events_before)
    return True


def _buffer_events(root: WorkflowRun) -> None:
    for run in run_tree.loaded_runs(root):
        run.buffer = []


def _commit(root: WorkflowRun, command: str) -> None:
    runs = list(run_tree.loaded_runs(root))
    if left := [str(event.previous) for run in runs for event in run.buffer or ()]:
        root.write_local(_PENDING_FILE, " ".join([command, *left]))
    for run in runs:
        run.flush()


def _clear_pending(root: WorkflowRun) -> None:
    if (note := root.folder / LOCAL / _PENDING_FILE).is_file() and root.is_trusted:
        note.unlink()


def is_unused(run: WorkflowRun) -> bool:
    """Whether no command but the one that began it has worked on it."""
    has_answered = any(event.kind == "stands" for event in run.events[:-1])
    return run.is_trusted and not (has_answered or any("person" in e.data for e in run.events))


@contextlib.contextmanager
def reserve_run_id(
    checkout: Repo, config: RunConfig, agent: str, take_over: Callable[[str, bool], bool]
) -> Iterator[tuple[str, bool]]:
    """The id for a new run; or, with `True`, that of the one which a killed command began.

    `take_over` gets that id, and whether the command was the same. It says whether the run goes
    on, and clears away one that was only half made.
    """
    folder = user_dirs.cache_directory(checkout.git_dir) / "beginning" / config.workflow
    note, command = (
        folder / ("led" if agent else "started"),
        _command_key(config.model_dump(), agent),
    )
    with contextlib.ExitStack() as stack:
        is_held = False
        with contextlib.suppress(OSError):  # An agent's sandbox may forbid the cache.
            folder.mkdir(parents=True, exist_ok=True)
            is_held = stack.enter_context(lock_if_free(folder))
        if not is_held:
            yield new_run_id(), False
            return
        noted = load_state(note)
        is_repeat = bool(noted) and take_over(noted["run"], noted["command"] == command)
        id = noted["run"] if is_repeat else new_run_id()
        save_state(note, {"run": id, "command": command})
        yield id, is_repeat
        with contextlib.suppress(OSError):
            note.unlink()


@dataclass
class Transaction:
    root: WorkflowRun
    target: WorkflowRun
    """The run that was asked for, which may be a child of `root`."""
    command: str = ""
    """Of an act that must not be done twice, its key."""
    is_repeat: bool = False
    """Whether a command that was killed has put this very act on record."""
    has_acted: bool = False
    is_read_only: bool = False
    """At a run that ended elsewhere. Closing it would write, and post, what its log dictates."""

    def detect_repeat(self, act: tuple[object, ...]) -> None:
        """Find out whether `act`, a command and its arguments, repeats one that was killed."""
        self.command = _command_key(self.root.id, *act)
        self.is_repeat = self.root.is_trusted and _is_recorded(self.root, self.command)

    def find_turn(self, *needs: Need, phase: str | None = None) -> Turn | None:
        inside = {member.id for member in run_tree.active_runs(self.target)}
        waiting = (t for t in pending_turns(self.root) if t.need in needs and t.run.id in inside)
        return next((t for t in waiting if not phase or t.phase.id == phase.lower()), None)

    def state_error(self, what: str) -> InputError:
        root = self.root
        is_closed = (root.folder / index.STATUS_FILE).exists()
        if root.state.ending and not (is_closed or root.state.headless) and root.is_trusted:
            self.finish()  # This repeats the command that ended it, and was killed.
        now = status.current_position(root)
        where = f" at {now.phase}" if now.phase else ""
        hint = " or ".join(f"`{choice}`" for choice in now.choices[:2])
        return InputError(
            f"{what}: run {now.run} is {now.status}{where}",
            f"it takes {hint}" if hint else '`wfm start WORKFLOW "REQUEST"` begins another',
        )

    def require_person(self, act: str) -> str:
        """Who is acting. Whatever wfm itself has started for this run is no person."""
        if os.environ.get("WFM_RUN") in {run.id for run in run_tree.active_runs(self.root)}:
            raise WfmError(f"only a person can {act}", "stop, and tell the user what the run needs")
        return issue_updates.current_commenter() or self.root.checkout.user_name or "a person"

    def finish(self, phase: str | None = None) -> Position:
        """Where the run has a work tree, this reports what its commands write to the checkout."""
        if not (tree := BranchTree.at(self.root.root)):
            return self.finish_without_watch(phase)
        from wfm.checks.checkout_watch import CheckoutWatch  # Few commands need it.

        with (watch := CheckoutWatch(tree.source)).watching():
            now = self.finish_without_watch(phase)
        now.add_writes(watch)
        return now

    def finish_without_watch(self, phase: str | None = None) -> Position:
        root = self.root
        if self.is_read_only:
            now = status.current_position(root)
            now.exit_code = int(now.status == "failed")
            return now
        _commit(root, self.command)
        self.has_acted = True
        # A child is carried on by its parent, unless it has ended or the parent has halted.
        for member in reversed(list(run_tree.loaded_runs(root))):
            if member is root or member.state.ending:
                executor.advance(member)
        turn = self.find_turn("agent", phase=phase) or self.find_turn("agent")
        now = status.current_position(root, turn)
        refused = any(
            e.kind == "refused"
            for r in run_tree.loaded_runs(root)
            for e in r.events[r.events_before :]
        )
        if turn and now.prompt and not root.state.headless:
            self._count(turn, now, refused=refused)
        for member in run_tree.active_runs(root):
            own = now if member is root else status.current_position(member, with_prompt=False)
            member.record_status(own.status or "", own.phase)
        for member in run_tree.loaded_runs(root):
            protected_paths.publish_rules(member)
            now.notices += issue_updates.post_updates(member)
        now.notices += [REPEAT_NOTICE] if self.is_repeat else []
        is_refusal = now.status == "failed" or (refused and now.status == "running")
        now.exit_code = 1 if is_refusal else 3 if now.status in ("waiting", "paused") else 0
        return now

    def _count(self, turn: Turn, now: Position, *, refused: bool) -> None:
        """A prompt that is shown twice in one context counts once."""
        prompt = now.prompt or ""
        digest = short_hash(prompt, 12)
        if digest not in turn.run.state.shown:
            is_repeat = refused and turn.phase.doer == "agent"
            text = prompts.describe_refusals(now.refusals) if is_repeat else prompt
            tokens, on = monitor.estimate_tokens(text), "refusals" if is_repeat else "prompts"
            turn.run.record("spent", phase=turn.phase.id, on=on, tokens=tokens, digest=digest)
            now.tokens = dict(self.root.state.tokens)


@contextlib.contextmanager
def open_transaction(
    run: str | None,
    cwd: Cwd,
    progress: Progress | None = None,
    *,
    prefer: tuple[str, ...] = (),
    foreign: bool = False,
    act: tuple[object, ...] = (),
) -> Iterator[Transaction]:
    """Without `run`, it is the only open one, or the only one whose status is in `prefer`.

    With `act`, the command and its arguments, nothing is stored until `Visit.finish`.
    """
    here = Repo.discover(cwd)
    found = find_run(here, run, prefer)
    checkout, folder = checkout_of(here, found), found.folder
    top = index.top_level_folder(folder)
    if (inside := os.environ.get(INSIDE_A_STEP)) and root_folder_of(checkout, inside) == top:
        raise InputError("a run's own command cannot work on that run", "take wfm out of it")
    if found.home and not found.home.is_work_tree and not (top / index.STATUS_FILE).exists():
        raise InputError(
            f"run {top.name} is on the branch {found.home.branch}, and has no work tree here",
            f"`wfm resume --run {top.name}` makes one; to drop the run, delete the branch",
        )
    with lock_directory(top):
        root = WorkflowRun.open(checkout, top)
        if (
            root.has_own_work_tree
            and (lead := root.state.headless)
            and not is_run_git_dir(checkout.git_dir)
        ):
            BranchTree(root.root, lead.branch).convert_if_linked(here)
            root = WorkflowRun.open(Repo.discover(root.root), top)
        root.progress = progress or root.progress
        members = list(run_tree.active_runs(root))
        if not (foreign or root.state.ending or run_tree.all_trusted(root)):
            raise InputError(
                f"run {root.id} was last written elsewhere, or by something other than wfm",
                f"`wfm resume --run {root.id}` shows its commands, and takes it up here",
            )
        txn = Transaction(root, next((m for m in members if m.folder == folder), root))
        txn.is_read_only = bool(root.state.ending) and not (foreign or root.is_trusted)
        if act:
            txn.detect_repeat(act)
            _buffer_events(root)
        try:
            yield txn
        except InputError:  # That is an answer too, and the same would come of every repetition.
            if txn.has_acted:
                _clear_pending(root)
            raise
        if txn.has_acted:
            _clear_pending(root)
