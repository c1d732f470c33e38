"""What every command does around its own act: find the run, lock it, carry it on, and report."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm import user_dirs
from wfm.engine import (
    commenter,
    executor,
    issue_updates,
    monitor,
    position,
    prompts,
    protected_paths,
    run_tree,
)
from wfm.engine.commands import INSIDE_A_STEP
from wfm.engine.position import Position
from wfm.engine.run import Run
from wfm.engine.state import Pin
from wfm.engine.turns import Need, Turn, turns
from wfm.errors import InputError, WfmError
from wfm.files import load_state, save_state
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.locks import lock_directory, lock_if_free
from wfm.paths import LOCAL
from wfm.runs import index, locations
from wfm.runs.index import RunSummary
from wfm.runs.locations import FoundRun
from wfm.runs.log import new_run_id
from wfm.text import did_you_mean, short_hash
from wfm.user_dirs import is_run_git_dir

# MERGED engine.acts.repeating: A command that is killed and typed again acts once: a second `skip`
# must not pass over the next
# phase, nor a second `approve` sign what nobody has seen.
#
# An act's events are held back and appended at once. Just before that, a note names the command and
# the heads that the logs are leaving. It stays until a command has carried the run on and answered.


NOTICE = "this command was cut short before; it is finished now, and was not done twice"
_NOTE = "unanswered"


def key(*command: object) -> str:
    return hashlib.sha256(ascii(command).encode()).hexdigest()


def is_on_record(root: Run, command: str) -> bool:
    """If so, what the killed command recorded counts as this one's, and is reported."""
    note = root.folder / LOCAL / _NOTE
    noted, *left = note.read_text("ascii", "replace").split(" ") if note.is_file() else [""]
    runs = list(run_tree.touched(root))
    if noted != command or any(run.events[-1].digest() in left for run in runs):
        return False
    for run in runs:
        since = (number for number, event in enumerate(run.events) if event.previous in left)
        run.known = next(since, run.known)
    return True


def hold(root: Run) -> None:
    for run in run_tree.touched(root):
        run.held = []


def commit(root: Run, command: str) -> None:
    runs = list(run_tree.touched(root))
    if left := [str(event.previous) for run in runs for event in run.held or ()]:
        root.keep_here(_NOTE, " ".join([command, *left]))
    for run in runs:
        run.release()


def forget(root: Run) -> None:
    if (note := root.folder / LOCAL / _NOTE).is_file() and root.is_ours:
        note.unlink()


def is_unused(run: Run) -> bool:
    """Whether no command but the one that began it has worked on it."""
    has_answered = any(event.kind == "stands" for event in run.events[:-1])
    return run.is_ours and not (has_answered or any("person" in e.data for e in run.events))


@contextlib.contextmanager
def run_id(
    checkout: Repo, pin: Pin, agent: str, take_over: Callable[[str, bool], bool]
) -> Iterator[tuple[str, bool]]:
    """The id for a new run; or, with `True`, that of the one which a killed command began.

    `take_over` gets that id, and whether the command was the same. It says whether the run goes
    on, and clears away one that was only half made.
    """
    folder = user_dirs.cache_directory(checkout.git_dir) / "beginning" / pin.workflow
    note, command = folder / ("led" if agent else "started"), key(pin.model_dump(), agent)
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


# MERGED engine.lookup: Which run a command means.


Cwd = str | os.PathLike[str]


def find(checkout: Repo, run: str | None, prefer: tuple[str, ...] = ()) -> FoundRun:
    if not (found := locations.find(checkout, run or _only(checkout, prefer).run)):
        known = [standing.run for standing in locations.all_runs(checkout, 30)]
        raise InputError(
            f'no run is "{run}"', did_you_mean(run or "", known) if known else "there is no run yet"
        )
    return found


def checkout_of(here: Repo, found: FoundRun) -> Repo:
    """A copy of a run's records has no git of its own."""
    if found.home and found.home.is_work_tree:
        return Repo.discover(found.home.root)
    return here


def top_of_id(checkout: Repo, id: str) -> Path | None:
    found = index.folders_named(checkout.root, id)
    return index.top_level_folder(found[0]) if found else None


def _only(checkout: Repo, prefer: tuple[str, ...]) -> RunSummary:
    runs = locations.open_runs(checkout)
    preferred = [standing for standing in runs if standing.status in prefer]
    if len(runs) == 1 or len(preferred) == 1:
        return (preferred or runs)[0]
    if runs:
        listed = "; ".join(standing.describe() for standing in runs[:10])
        raise InputError(f"several runs are open: {listed}", "name one with --run ID")
    if ended := locations.latest(checkout):
        return ended[0]
    raise InputError("no run is open", '`wfm start WORKFLOW "REQUEST"` begins one')


Progress = Callable[[str], None]


@dataclass
class Visit:
    root: Run
    named: Run
    """The run that was asked for, which may be a child of `root`."""
    command: str = ""
    """Of an act that must not be done twice, its key."""
    is_repeat: bool = False
    """Whether a command that was killed has put this very act on record."""
    has_acted: bool = False
    only_looks: bool = False
    """At a run that ended elsewhere. Closing it would write, and post, what its log dictates."""

    def recognise(self, act: tuple[object, ...]) -> None:
        """Find out whether `act`, a command and its arguments, repeats one that was killed."""
        self.command = key(self.root.id, *act)
        self.is_repeat = self.root.is_ours and is_on_record(self.root, self.command)

    def turn(self, *needs: Need, phase: str | None = None) -> Turn | None:
        inside = {member.id for member in run_tree.members(self.named)}
        waiting = (t for t in turns(self.root) if t.need in needs and t.run.id in inside)
        return next((t for t in waiting if not phase or t.phase.id == phase.lower()), None)

    def cannot(self, what: str) -> InputError:
        root = self.root
        is_closed = (root.folder / index.STATUS_FILE).exists()
        if root.state.ending and not (is_closed or root.state.lead) and root.is_ours:
            self.finish()  # This repeats the command that ended it, and was killed.
        now = position.locate(root)
        where = f" at {now.phase}" if now.phase else ""
        hint = " or ".join(f"`{choice}`" for choice in now.choices[:2])
        return InputError(
            f"{what}: run {now.run} is {now.status}{where}",
            f"it takes {hint}" if hint else '`wfm start WORKFLOW "REQUEST"` begins another',
        )

    def person(self, act: str) -> str:
        """Who is acting. Whatever wfm itself has started for this run is no person."""
        if os.environ.get("WFM_RUN") in {run.id for run in run_tree.members(self.root)}:
            raise WfmError(f"only a person can {act}", "stop, and tell the user what the run needs")
        return commenter.login() or self.root.checkout.user_name or "a person"

    def finish(self, phase: str | None = None) -> Position:
        """Where the run has a work tree, this reports what its commands write to the checkout."""
        if not (tree := BranchTree.at(self.root.root)):
            return self.finish_unwatched(phase)
        from wfm.checks.checkout_watch import CheckoutWatch  # Few commands need it.

        with (watch := CheckoutWatch(tree.source)).watching():
            now = self.finish_unwatched(phase)
        now.add_writes(watch)
        return now

    def finish_unwatched(self, phase: str | None = None) -> Position:
        root = self.root
        if self.only_looks:
            now = position.locate(root)
            now.exit_code = int(now.status == "failed")
            return now
        commit(root, self.command)
        self.has_acted = True
        # A child is carried on by its parent, unless it has ended or the parent has halted.
        for member in reversed(list(run_tree.touched(root))):
            if member is root or member.state.ending:
                executor.advance(member)
        turn = self.turn("agent", phase=phase) or self.turn("agent")
        now = position.locate(root, turn)
        refused = any(
            e.kind == "refused" for r in run_tree.touched(root) for e in r.events[r.known :]
        )
        if turn and now.prompt and not root.state.lead:
            self._count(turn, now, refused=refused)
        for member in run_tree.members(root):
            own = now if member is root else position.locate(member, with_prompt=False)
            member.stand(own.status or "", own.phase)
        for member in run_tree.touched(root):
            protected_paths.publish(member)
            now.notices += issue_updates.report(member)
        now.notices += [NOTICE] if self.is_repeat else []
        is_refusal = now.status == "failed" or (refused and now.status == "running")
        now.exit_code = 1 if is_refusal else 3 if now.status in ("waiting", "paused") else 0
        return now

    def _count(self, turn: Turn, now: Position, *, refused: bool) -> None:
        """A prompt that is shown twice in one context counts once."""
        prompt = now.prompt or ""
        digest = short_hash(prompt, 12)
        if digest not in turn.run.state.shown:
            is_repeat = refused and turn.phase.doer == "agent"
            text = prompts.describe(now.refusals) if is_repeat else prompt
            tokens, on = monitor.estimate_tokens(text), "refusals" if is_repeat else "prompts"
            turn.run.record("spent", phase=turn.phase.id, on=on, tokens=tokens, digest=digest)
            now.tokens = dict(self.root.state.tokens)


@contextlib.contextmanager
def visiting(
    run: str | None,
    cwd: Cwd,
    progress: Progress | None = None,
    *,
    prefer: tuple[str, ...] = (),
    foreign: bool = False,
    act: tuple[object, ...] = (),
) -> Iterator[Visit]:
    """Without `run`, it is the only open one, or the only one whose status is in `prefer`.

    With `act`, the command and its arguments, nothing is stored until `Visit.finish`.
    """
    here = Repo.discover(cwd)
    found = find(here, run, prefer)
    checkout, folder = checkout_of(here, found), found.folder
    top = index.top_level_folder(folder)
    if (inside := os.environ.get(INSIDE_A_STEP)) and top_of_id(checkout, inside) == top:
        raise InputError("a run's own command cannot work on that run", "take wfm out of it")
    if found.home and not found.home.is_work_tree and not (top / index.STATUS_FILE).exists():
        raise InputError(
            f"run {top.name} is on the branch {found.home.branch}, and has no work tree here",
            f"`wfm resume --run {top.name}` makes one; to drop the run, delete the branch",
        )
    with lock_directory(top):
        root = Run.open(checkout, top)
        if root.is_at_home and (lead := root.state.lead) and not is_run_git_dir(checkout.git_dir):
            BranchTree(root.root, lead.branch).convert_if_linked(here)
            root = Run.open(Repo.discover(root.root), top)
        root.say = progress or root.say
        members = list(run_tree.members(root))
        if not (foreign or root.state.ending or run_tree.is_ours(root)):
            raise InputError(
                f"run {root.id} was last written elsewhere, or by something other than wfm",
                f"`wfm resume --run {root.id}` shows its commands, and takes it up here",
            )
        visit = Visit(root, next((m for m in members if m.folder == folder), root))
        visit.only_looks = bool(root.state.ending) and not (foreign or root.is_ours)
        if act:
            visit.recognise(act)
            hold(root)
        try:
            yield visit
        except InputError:  # That is an answer too, and the same would come of every repetition.
            if visit.has_acted:
                forget(root)
            raise
        if visit.has_acted:
            forget(root)
