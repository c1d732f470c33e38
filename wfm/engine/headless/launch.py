"""Starts a headless run, and resumes one."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from wfm import agents
from wfm.agents.base import AgentError
from wfm.checks import scripts
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.config import Config, Limits
from wfm.engine import notify, start, status, transaction
from wfm.engine.headless import loop, tree_files, work_tree
from wfm.engine.resume import resume as resume_interactive
from wfm.engine.resume import resume_in, review_position
from wfm.engine.state.model import HeadlessConfig, RunConfig
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.transaction import open_transaction
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun, find_run
from wfm.errors import InputError, WfmError
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.paths import CONFIG_PATH
from wfm.runs import index, locations
from wfm.runs.locations import RunLocation


@dataclass(frozen=True)
class AgentOptions:
    """The agent, model and limits that were given as options. The settings supply the rest."""

    agent: str | None
    model: str | None
    limits: Mapping[str, float | None]
    web: bool | None = None
    """`None` keeps a resumed run's choice. The settings have no say, as a branch can edit them."""

    def resolve(
        self, settings: Config, branch: str, earlier: HeadlessConfig | None = None
    ) -> HeadlessConfig:
        """Combine the options with the settings.

        A resumed run keeps its agents unless one is given, since an agent is a command too.
        """
        stated = {name: value for name, value in self.limits.items() if value is not None}
        if any(not value > 0 for value in stated.values()):
            raise InputError("a limit must be above 0", "leave it out for the default")
        stated = (earlier.chosen_limits if earlier else {}) | stated
        bounds = {
            "limits": Limits(**settings.limits.model_dump() | stated),
            "chosen_limits": stated,
            "web": bool(earlier and earlier.web) if self.web is None else self.web,
        }
        if earlier and not self.agent:
            return earlier.model_copy(update=bounds | {"model": self.model or earlier.model})
        if not (chosen := self.agent or settings.agent):
            raise InputError(
                "no agent is chosen",
                f"give --agent, such as claude or cmd:COMMAND, or set `agent:` in {CONFIG_PATH}",
            )
        for role in settings.roles.values():
            agents.get_driver(role.agent or chosen)
        require_installed(chosen)
        model = self.model or settings.model_for(chosen)
        roles = {name.lower(): role for name, role in settings.roles.items()}
        who = {"branch": branch, "agent": chosen, "model": model, "roles": roles}
        return HeadlessConfig.model_validate(who | bounds)


def require_installed(agent: str) -> None:
    """Report a missing agent program as bad input, before any work starts."""
    try:
        agents.require_driver(agent)
    except AgentError as error:
        raise InputError(error.message, error.hint) from None


def launch(
    source: Repo,
    config: RunConfig,
    notices: list[str],
    options: AgentOptions,
    confirm: Callable[[list[str]], bool] | None,
    progress: Progress | None,
) -> Position:
    """Drive a new run on its own branch, until it ends or needs a person."""
    settings, report = Config.load(source.root), progress or (lambda message: None)
    take_over = functools.partial(_take_over, source, config.workflow)
    with transaction.reserve_run_id(source, config, repr(options), take_over) as (id, is_repeat):
        location = locations.locate(source, id, locations.branch_for(config.workflow, id))
        headless = options.resolve(settings, location.branch)
        source.require_commit().require_identity()
        if not is_repeat:
            source.free_branch(location.branch, default=location.branch)
        commands = [
            *status.describe_commands(start.initial_state(config)),
            *status.describe_hooks(source),
        ]
        if confirm and not confirm([headless.agent, *commands]):
            raise WfmError("the run was not started")
        if source.status():
            notices.append(
                "the run does not see what is uncommitted here, be it code or the memory bank"
            )
        notices += [transaction.REPEAT_NOTICE] if is_repeat else []
        for notice in notices:
            report(notice)
        watch = CheckoutWatch(source.root)
        if not is_repeat:
            _create(source, location, config, headless, watch)
        report(f"{config.workflow} {id}, on the branch {location.branch}")
        position = loop.run_headless(source, location, report, watch)
    position.notices[:0] = notices
    return position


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
    web: bool | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Continue after a pause or a kill. A run from elsewhere shows its commands until `yes`.

    The run is headless if it was before, or if `agent` is given. With `self`, the caller drives it.
    """
    source = Repo.discover(cwd)
    found = find_run(source, run, ("paused",))
    stored = WorkflowRun.open(source, index.top_level_folder(found.folder))
    state, location = stored.state, found.location
    is_over = state.ending and not (location and state.ending["status"] == "failed")
    is_checked_out = (
        state.headless and state.headless.branch == source.branch and not (is_over or location)
    )
    if is_checked_out and agent not in (None, "self"):
        raise InputError(
            f"run {stored.id} cannot be headless while its branch is checked out here",
            "switch to another branch first, or leave --agent out and drive it yourself",
        )
    if is_over or agent == "self" or not (location or agent):
        position = resume_interactive(
            run=stored.id, yes=yes, autonomy=autonomy, cwd=cwd, progress=progress
        )
        if is_checked_out:
            position.notices.append(
                "wfm starts no agent while the run's branch is checked out here"
            )
        return continue_headless(position, cwd=cwd, progress=progress) if is_over else position
    options = AgentOptions(
        agent, model, {"agent_timeout": timeout, "turns": max_turns, "cost": max_cost}, web
    )
    return _resume_headless(
        source, stored, location, options, yes=yes, autonomy=autonomy, progress=progress
    )


def continue_headless(
    position: Position, *, cwd: Cwd = ".", progress: Progress | None = None
) -> Position:
    """After a person's decision on a headless run: keep driving it, or clean up after its end."""
    source = Repo.discover(cwd)
    if position.work_tree and (tree := BranchTree.at(source.root)):
        if not is_locked(tree.root.parent):
            loop.save_in_place(tree, position)
        return position
    found = index.find(source, position.run) if position.run and position.work_tree else None
    if not (found and found.location) or is_locked(found.location.root.parent):
        return position
    later = loop.run_headless(source, found.location, progress or (lambda message: None))
    later.notices[:0] = position.notices
    later.checkout_changes = sorted({*position.checkout_changes, *later.checkout_changes})
    later.exit_code = later.exit_code or int(bool(later.checkout_changes))
    return later


def _create(
    source: Repo,
    location: RunLocation,
    config: RunConfig,
    headless: HeadlessConfig,
    watch: CheckoutWatch,
) -> None:
    try:
        work_tree.create(source, location, source.head)
        own = {
            "branch": location.branch,
            "harness": scripts.digests(location.root, config.commands.values()),
        }
        there = Repo.discover(location.root)
        begun = WorkflowRun.create(
            there, location.run, config.model_copy(update=own), led=headless.model_dump()
        )
        notify.accept(begun)
        work_tree.set_up(source, location, begun, watch)
    except BaseException:
        work_tree.discard(location)
        source.delete_branch(location.branch)
        raise


def _take_over(source: Repo, workflow: str, id: str, is_same: bool) -> bool:
    location = locations.locate(source, id, locations.branch_for(workflow, id))
    if location.is_work_tree and (summary := index.run_summary(location.root, id)):
        return is_same and summary.status in ("running", "completed")
    # It was killed as it made its work tree, or removed it. Only an empty branch is deleted.
    work_tree.remove(source, location)
    if not index.find(source, id):
        source.delete_branch(location.branch, only_if_merged=True)
    return False


def _resume_headless(
    source: Repo,
    stored: WorkflowRun,
    earlier: RunLocation | None,
    options: AgentOptions,
    *,
    yes: bool,
    autonomy: str | None,
    progress: Progress | None,
) -> Position:
    """Resume headless. `earlier` is `None` for a run that was not headless so far."""
    report = progress or (lambda message: None)
    has_tree = earlier and earlier.is_work_tree
    if earlier and has_tree:
        loop.require_idle(earlier)
    if not (has_tree or yes or (not earlier and stored.is_trusted)):
        return review_position(stored, run_tree.awaited_runs(stored))
    location = earlier or _new_location(source, stored)
    if not (has_tree and stored.is_trusted):
        options = replace(options, web=bool(options.web))
    headless = options.resolve(Config.load(source.root), location.branch, stored.state.headless)
    if not has_tree:
        for notice in work_tree.create(source, location, None if earlier else source.head):
            report(notice)
    with open_transaction(stored.id, location.root, progress, allow_untrusted=True) as txn:
        if waiting := resume_in(txn, yes=yes or not has_tree, autonomy=autonomy):
            return waiting
        for member in run_tree.active_runs(txn.root):
            if headless != member.state.headless:
                member.record("led", **headless.model_dump())
    return loop.run_headless(source, location, report)


def _new_location(source: Repo, stored: WorkflowRun) -> RunLocation:
    """Choose the branch and work tree. They begin at HEAD, so everything must be committed."""
    if not stored.tracked or tree_files.uncommitted_files(stored):
        raise InputError(
            f"run {stored.id} can only be handed to wfm from a clean checkout",
            "commit its work and its folder first",
        )
    return locations.locate(
        source, stored.id, locations.branch_for(stored.state.workflow.name, stored.id)
    )
