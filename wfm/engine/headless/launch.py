"""Starts a run that wfm leads, and takes one up again."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from wfm import agents
from wfm.agents.base import AgentError
from wfm.checks import scripts
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.config import Config, Limits
from wfm.engine import position, run_tree, start, submit, transaction
from wfm.engine.headless import leftovers, loop, work_tree
from wfm.engine.position import Position
from wfm.engine.run import Run
from wfm.engine.state import Lead, Pin
from wfm.engine.transaction import Cwd, Progress, find, visiting
from wfm.errors import InputError, WfmError
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.paths import CONFIG_PATH
from wfm.runs import index, locations
from wfm.runs.locations import RunLocation

# MERGED conductor.hiring: Which agents a run that wfm leads gets, and within what limits.


@dataclass(frozen=True)
class Hire:
    """What was given as options. The settings supply the rest."""

    agent: str | None
    model: str | None
    limits: Mapping[str, float | None]

    def lead(self, config: Config, branch: str, earlier: Lead | None = None) -> Lead:
        """Who is started stays as it was unless an agent is given, since those are commands too."""
        stated = {name: value for name, value in self.limits.items() if value is not None}
        if any(not value > 0 for value in stated.values()):
            raise InputError("a limit must be above 0", "leave it out for the default")
        stated = (earlier.chosen_limits if earlier else {}) | stated
        bounds = {"limits": Limits(**config.limits.model_dump() | stated), "chosen_limits": stated}
        if earlier and not self.agent:
            return earlier.model_copy(update=bounds | {"model": self.model or earlier.model})
        if not (chosen := self.agent or config.agent):
            raise InputError(
                "no agent is chosen",
                f"give --agent, such as claude or cmd:COMMAND, or set `agent:` in {CONFIG_PATH}",
            )
        for role in config.roles.values():
            agents.get_driver(role.agent or chosen)
        require_installed(chosen)
        model = self.model or config.model_for(chosen)
        roles = {name.lower(): role for name, role in config.roles.items()}
        who = {"branch": branch, "agent": chosen, "model": model, "roles": roles}
        return Lead.model_validate(who | bounds)


def require_installed(agent: str) -> None:
    """Before any work, a missing program is bad input."""
    try:
        agents.require_driver(agent)
    except AgentError as error:
        raise InputError(error.message, error.hint) from None


def launch(
    source: Repo,
    pin: Pin,
    notices: list[str],
    hire: Hire,
    confirm: Callable[[list[str]], bool] | None,
    progress: Progress | None,
) -> Position:
    """Lead a new run on a branch of its own, until it ends or needs a person."""
    config, say = Config.load(source.root), progress or (lambda message: None)
    take_over = functools.partial(_take_over, source, pin.workflow)
    with transaction.run_id(source, pin, repr(hire), take_over) as (id, is_repeat):
        home = RunLocation.of(source, id, locations.branch_for(pin.workflow, id))
        lead = hire.lead(config, home.branch)
        repo = Repo.discover(source.root).require_commit()
        repo.require_identity()
        if not is_repeat:
            repo.free_branch(home.branch, default=home.branch)
        commands = [*position.commands(start.blank_state(pin)), *position.hooks(source)]
        if confirm and not confirm([lead.agent, *commands]):
            raise WfmError("the run was not started")
        if source.status():
            notices.append(
                "the run does not see what is uncommitted here, be it code or the memory bank"
            )
        notices += [transaction.NOTICE] if is_repeat else []
        for notice in notices:
            say(notice)
        watch = CheckoutWatch(source.root)
        if not is_repeat:
            _create(source, home, pin, lead, watch)
        say(f"{pin.workflow} {id}, on the branch {home.branch}")
        now = loop.lead(source, home, say, watch)
    now.notices[:0] = notices
    return now


def _create(source: Repo, home: RunLocation, pin: Pin, lead: Lead, watch: CheckoutWatch) -> None:
    try:
        work_tree.make(source, home, source.head)
        own = {"branch": home.branch, "harness": scripts.digests(home.root, pin.commands.values())}
        there = Repo.discover(home.root)
        begun = Run.create(there, home.run, pin.model_copy(update=own), led=lead.model_dump())
        work_tree.furnish(source, home, begun, watch)
    except BaseException:
        work_tree.discard(home)
        source.ask("branch", "-D", home.branch)
        raise


def _take_over(source: Repo, workflow: str, id: str, is_same: bool) -> bool:
    home = RunLocation.of(source, id, locations.branch_for(workflow, id))
    if home.is_work_tree and (standing := index.run_summary(home.root, id)):
        return is_same and standing.status in ("running", "completed")
    # It was killed as it made its work tree, or removed it. Only an empty branch is deleted.
    work_tree.remove(source, home)
    if not locations.find(source, id):
        source.ask("branch", "-d", home.branch)
    return False


def resume(
    *,
    run: str | None = None,
    yes: bool = False,
    autonomy: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    timeout: float | None = None,
    max_turns: int | None = None,
    max_cost: float | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Go on after a pause or a kill. A run from elsewhere shows its commands until `yes`.

    wfm leads the run if it did so before, or if `agent` is given. With `self`, the caller does.
    """
    source = Repo.discover(cwd)
    found = find(source, run, ("paused",))
    stored = Run.open(source, index.top_level_folder(found.folder))
    state, home = stored.state, found.home
    is_over = state.ending and not (home and state.ending["status"] == "failed")
    is_checked_out = state.lead and state.lead.branch == source.branch and not (is_over or home)
    if is_checked_out and agent not in (None, "self"):
        raise InputError(
            f"wfm cannot lead run {stored.id} while its branch is checked out here",
            "switch to another branch first, or leave --agent out and lead it yourself",
        )
    if is_over or agent == "self" or not (home or agent):
        now = submit.resume(run=stored.id, yes=yes, autonomy=autonomy, cwd=cwd, progress=progress)
        if is_checked_out:
            now.notices.append("wfm starts no agent while the run's branch is checked out here")
        return carry_on(now, cwd=cwd, progress=progress) if is_over else now
    hire = Hire(agent, model, {"agent_timeout": timeout, "turns": max_turns, "cost": max_cost})
    return _lead_again(source, stored, home, hire, yes=yes, autonomy=autonomy, progress=progress)


def _lead_again(
    source: Repo,
    stored: Run,
    earlier: RunLocation | None,
    hire: Hire,
    *,
    yes: bool,
    autonomy: str | None,
    progress: Progress | None,
) -> Position:
    """`earlier` is `None` for a run that an agent has led so far."""
    say = progress or (lambda message: None)
    has_tree = earlier and earlier.is_work_tree
    if earlier and has_tree:
        loop.require_idle(earlier)
    if not (has_tree or yes or (not earlier and stored.is_ours)):
        return submit.for_review(stored, run_tree.awaited(stored))
    home = earlier or _new_home(source, stored)
    lead = hire.lead(Config.load(source.root), home.branch, stored.state.lead)
    if not has_tree:
        for notice in work_tree.make(source, home, None if earlier else source.head):
            say(notice)
    with visiting(stored.id, home.root, progress, foreign=True) as visit:
        if waiting := submit.take_up(visit, yes=yes or not has_tree, autonomy=autonomy):
            return waiting
        for member in run_tree.members(visit.root):
            if lead != member.state.lead:
                member.record("led", **lead.model_dump())
    return loop.lead(source, home, say)


def carry_on(now: Position, *, cwd: Cwd = ".", progress: Progress | None = None) -> Position:
    """After a person's act on a run that wfm leads: go on leading it, or put its end away."""
    source = Repo.discover(cwd)
    if now.work_tree and (tree := BranchTree.at(source.root)):
        if not is_locked(tree.root.parent):
            loop.save_in_place(tree, now)
        return now
    found = locations.find(source, now.run) if now.run and now.work_tree else None
    if not (found and found.home) or is_locked(found.home.root.parent):
        return now
    later = loop.lead(source, found.home, progress or (lambda message: None))
    later.notices[:0] = now.notices
    later.checkout_changes = sorted({*now.checkout_changes, *later.checkout_changes})
    later.exit_code = later.exit_code or int(bool(later.checkout_changes))
    return later


def _new_home(source: Repo, stored: Run) -> RunLocation:
    """The branch begins at HEAD, so what is not committed would be left behind."""
    if not stored.tracked or leftovers.uncommitted(stored):
        raise InputError(
            f"run {stored.id} can only be handed to wfm from a clean checkout",
            "commit its work and its folder first",
        )
    return RunLocation.of(
        source, stored.id, locations.branch_for(stored.state.workflow.name, stored.id)
    )
