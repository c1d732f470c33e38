"""What every command does around its own act: find the run, lock it, carry it on, and report."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wfm.engine import commenter
from wfm.engine.acts import repeating
from wfm.engine.checking import fences
from wfm.engine.deciding import monitor
from wfm.engine.driving import driver
from wfm.engine.driving.commands import INSIDE_A_STEP
from wfm.engine.lookup import Cwd, checkout_of, find, top_of_id
from wfm.engine.run import Run
from wfm.engine.subworkflows import family
from wfm.engine.telling import position, prompts, reporting
from wfm.engine.telling.position import Position
from wfm.engine.turns import Need, Turn, turns
from wfm.errors import InputError, WfmError
from wfm.git.branch_tree import BranchTree
from wfm.git.checkout import Checkout
from wfm.git.run_layout import is_run_git_dir
from wfm.store import standings
from wfm.store.locks import lock_directory
from wfm.wording import short_hash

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
        self.command = repeating.key(self.root.id, *act)
        self.is_repeat = self.root.is_ours and repeating.is_on_record(self.root, self.command)

    def turn(self, *needs: Need, phase: str | None = None) -> Turn | None:
        inside = {member.id for member in family.members(self.named)}
        waiting = (t for t in turns(self.root) if t.need in needs and t.run.id in inside)
        return next((t for t in waiting if not phase or t.phase.id == phase.lower()), None)

    def cannot(self, what: str) -> InputError:
        root = self.root
        is_closed = (root.folder / standings.STATUS_FILE).exists()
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
        if os.environ.get("WFM_RUN") in {run.id for run in family.members(self.root)}:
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
        repeating.commit(root, self.command)
        self.has_acted = True
        # A child is carried on by its parent, unless it has ended or the parent has halted.
        for member in reversed(list(family.touched(root))):
            if member is root or member.state.ending:
                driver.advance(member)
        turn = self.turn("agent", phase=phase) or self.turn("agent")
        now = position.locate(root, turn)
        refused = any(
            e.kind == "refused" for r in family.touched(root) for e in r.events[r.known :]
        )
        if turn and now.prompt and not root.state.lead:
            self._count(turn, now, refused=refused)
        for member in family.members(root):
            own = now if member is root else position.locate(member, with_prompt=False)
            member.stand(own.status or "", own.phase)
        for member in family.touched(root):
            fences.publish(member)
            now.notices += reporting.report(member)
        now.notices += [repeating.NOTICE] if self.is_repeat else []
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
    here = Checkout.discover(cwd)
    found = find(here, run, prefer)
    checkout, folder = checkout_of(here, found), found.folder
    top = standings.top_of(folder)
    if (inside := os.environ.get(INSIDE_A_STEP)) and top_of_id(checkout, inside) == top:
        raise InputError("a run's own command cannot work on that run", "take wfm out of it")
    if found.home and not found.home.is_work_tree and not (top / standings.STATUS_FILE).exists():
        raise InputError(
            f"run {top.name} is on the branch {found.home.branch}, and has no work tree here",
            f"`wfm resume --run {top.name}` makes one; to drop the run, delete the branch",
        )
    with lock_directory(top):
        root = Run.open(checkout, top)
        if root.is_at_home and (lead := root.state.lead) and not is_run_git_dir(checkout.git_dir):
            BranchTree(root.root, lead.branch).convert_if_linked(here)
            root = Run.open(Checkout.discover(root.root), top)
        root.say = progress or root.say
        members = list(family.members(root))
        if not (foreign or root.state.ending or family.is_ours(root)):
            raise InputError(
                f"run {root.id} was last written elsewhere, or by something other than wfm",
                f"`wfm resume --run {root.id}` shows its commands, and takes it up here",
            )
        visit = Visit(root, next((m for m in members if m.folder == folder), root))
        visit.only_looks = bool(root.state.ending) and not (foreign or root.is_ours)
        if act:
            visit.recognise(act)
            repeating.hold(root)
        try:
            yield visit
        except InputError:  # That is an answer too, and the same would come of every repetition.
            if visit.has_acted:
                repeating.forget(root)
            raise
        if visit.has_acted:
            repeating.forget(root)
