"""Applies one command from a comment to the run of its issue.

A run's log names commands and an agent. So a pushed run is adopted only at a commit that wfm has
recorded on the issue as its own, and nothing that was pushed on top of that ever runs.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from wfm.autonomy import AUTONOMY_LEVELS, parse_autonomy
from wfm.engine import approvals, issue_updates, resume, start, status
from wfm.engine.headless import launch, loop, work_tree
from wfm.engine.headless.launch import AgentOptions
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.transaction import open_transaction
from wfm.engine.workflow_run import Progress, WorkflowRun, checkout_of
from wfm.errors import InputError
from wfm.extras.issue_comments.thread import IssueCommand, Thread
from wfm.forges.base import Comment, Forge
from wfm.git import history, objects
from wfm.git.remote import Remote
from wfm.git.repo import Repo
from wfm.paths import is_run_record
from wfm.runs import index, locations
from wfm.runs.index import FoundRun
from wfm.runs.locations import RunLocation

WORKFLOW = "faber"
_ENDED = ("completed", "aborted")


@dataclass(frozen=True)
class Dispatcher:
    """One command and its context. `execute` raises `InputError` to refuse it."""

    source: Repo
    forge: Forge
    thread: Thread
    comment: Comment
    command: IssueCommand
    options: AgentOptions
    progress: Progress
    claimed_at: datetime | None
    """When an earlier job, which was then killed, claimed this command."""

    def execute(self) -> Position:
        self.command.check()
        if self.command.verb == "run":
            return self._run()
        if not (found := self._find()):
            runs = self.thread.runs()
            raise InputError(
                f"run {runs[-1]} is in another clone" if runs else "this issue has no run",
                "continue it there" if runs else "/wfm run starts one",
            )
        position = status.observed_position(self.source, found)
        if self.command.verb == "status" or (self.claimed_at and position.status in _ENDED):
            return position
        if position.status in _ENDED:
            raise InputError(f"run {position.run} is {position.status}", "/wfm run starts another")
        stored = WorkflowRun.open(checkout_of(self.source, found), found.folder)
        if not self._applies(stored, position):
            if self.claimed_at:
                return self._continue(found)
            if stored.is_trusted:
                issue_updates.post_updates(stored)  # In case its prompt comment was never posted.
            raise InputError(
                f"this was written before run {position.run} stopped at {position.phase}",
                "see what it waits for now, and write the command again",
            )
        self._adopt(found)
        return self._act(found)

    def _run(self) -> Position:
        number = self.comment.number
        if started := self._started_before():
            return self._continue(started)
        runs = self.thread.runs()
        if self.claimed_at and runs and not self.thread.follows(self.comment, f"run:{runs[-1]}"):
            problem = f"the job that started run {runs[-1]} ended before it had pushed the work"
            raise InputError(problem, "/wfm run starts another")
        if found := self._find():
            position = status.observed_position(self.source, found)
            if position.status not in (*_ENDED, "failed"):
                raise InputError(
                    f"run {position.run} is still {position.status}", "/wfm cancel ends it"
                )
        config, notices = start.prepare(self.source, WORKFLOW, str(number), {}, None)
        level = parse_autonomy(self.command.argument.removeprefix("--autonomy").lstrip("= "))
        if level and AUTONOMY_LEVELS.index(level) > AUTONOMY_LEVELS.index(config.autonomy):
            problem = f"a comment cannot raise the autonomy above {config.autonomy}"
            raise InputError(problem, "the project's settings can")
        config = config.model_copy(update={"autonomy": level or config.autonomy})
        if config.autonomy == "dry-run":
            return start.dry_run(config)
        return launch.launch(self.source, config, notices, self.options, None, self.progress)

    def _started_before(self) -> FoundRun | None:
        """The run that the killed job had started for this comment."""
        for run in index.all_runs(self.source) if self.claimed_at else ():
            is_ours = (run.workflow, run.request) == (WORKFLOW, str(self.comment.number))
            if is_ours and self.claimed_at and datetime.fromisoformat(run.began) >= self.claimed_at:
                return index.find(self.source, run.run)
        earlier = self.thread.reply_to(self.comment)
        return self._find() if earlier and earlier[1].tip else None

    def _find(self) -> FoundRun | None:
        """The issue's latest run, if this clone has it or can fetch it."""
        if not (runs := self.thread.runs()):
            return None
        if trusted_tips := self.thread.tips(id := runs[-1]):
            location = locations.locate(self.source, id, locations.branch_for(WORKFLOW, id))
            _fetch_run(self.source, self.forge.remote, location, trusted_tips)
        return index.find(self.source, id)

    def _applies(self, stored: WorkflowRun, position: Position) -> bool:
        """Whether the command was written after the run's current request for a decision."""
        verb, state = self.command.verb, stored.state
        if verb == "cancel":
            return True
        if position.status == "running":
            raise InputError(f"run {position.run} is running, and is not waiting for a decision")
        if position.waiting_for == "resume" and (state.running_command or not state.pause):
            if verb != "resume" and not self.claimed_at:
                raise InputError(f"run {position.run} was interrupted", "/wfm resume continues it")
            return verb == "resume"
        return self.thread.follows(self.comment, issue_updates.prompt_key(stored))

    def _adopt(self, found: FoundRun) -> None:
        if found.location:
            _adopt_run(self.source, found.location, self.thread.tips(found.location.run))

    def _continue(self, found: FoundRun) -> Position:
        position = status.observed_position(self.source, found)
        state = WorkflowRun.open(checkout_of(self.source, found), found.folder).state
        if position.status != "paused" or (state.pause and state.pause["kind"] != "checkpoint"):
            return position
        self._adopt(found)
        return launch.resume(run=position.run, cwd=self.source.root, progress=self.progress)

    def _act(self, found: FoundRun) -> Position:
        run, cwd, report = found.folder.name, self.source.root, self.progress
        argument, here = (
            self.command.argument,
            WorkflowRun.open(checkout_of(self.source, found), found.folder),
        )
        match self.command.verb:
            case "approve":
                if here.take_snapshot().tree != here.state.tree:
                    problem = f"the code has changed since run {run} asked"
                    raise InputError(problem, f"look at it, and `wfm approve --run {run}` there")
                position = approvals.approve(run=run, cwd=cwd, progress=report)
            case "reject":
                position = approvals.reject(argument, run=run, cwd=cwd, progress=report)
            case "answer":
                position = approvals.answer(argument, run=run, cwd=cwd, progress=report)
            case "retry":
                position = approvals.retry(
                    phase=argument or None, run=run, cwd=cwd, progress=report
                )
            case "skip":
                position = approvals.skip(argument, run=run, cwd=cwd, progress=report)
            case "cancel":
                position = approvals.abort(argument, run=run, cwd=cwd)
            case _:
                level = "guarded" if (here.state.pause or {}).get("kind") == "assist" else None
                return launch.resume(run=run, autonomy=level, cwd=cwd, progress=report)
        return launch.continue_headless(position, cwd=cwd, progress=report)


def _fetch_run(
    source: Repo, remote: Remote, location: RunLocation, trusted_tips: Collection[str]
) -> None:
    """Update the run's local branch to the pushed one. This runs nothing."""
    pushed, local = remote.fetch(location.branch), _tip(source, location)
    if not pushed or (local and history.is_ancestor(source.root, pushed, local)):
        return
    _require_trusted_tip(location, pushed, trusted_tips)
    remote.deepen(location.branch)
    repo = Repo.discover(source.root).require_commit()
    if local and not (history.is_ancestor(source.root, local, pushed) and _is_clean(location)):
        raise InputError(
            f"run {location.run} has continued both here and on the pushed {location.branch}",
            "continue from a fresh clone",
        )
    if location.is_work_tree:
        loop.require_idle(location)
        work_tree.remove(source, location)
    if repo.is_checked_out(location.branch):
        raise InputError(f"{location.branch} is checked out here", "switch to another branch")
    repo.publish(location.branch, pushed, replaces=local or "")


def _adopt_run(source: Repo, location: RunLocation, trusted_tips: Collection[str]) -> None:
    """Give the run a work tree here. Unlike `wfm resume`, this leaves it waiting as it was."""
    if location.is_work_tree:
        loop.require_idle(location)
    if not (location.is_work_tree and _is_trusted(location)):
        _require_trusted_tip(location, _tip(source, location), trusted_tips)
        work_tree.create(source, location, None)
        with open_transaction(location.run, location.root, allow_untrusted=True) as txn:
            resume.adopt(txn)
    with open_transaction(location.run, location.root, allow_untrusted=True) as txn:
        # A run whose workflow is lost can only be aborted, which needs no set-up.
        if run_tree.all_trusted(txn.root) and not txn.root.missing_definitions:
            work_tree.set_up(source, location, txn.root)


def _require_trusted_tip(
    location: RunLocation, tip: str | None, trusted_tips: Collection[str]
) -> None:
    if tip not in trusted_tips:
        raise InputError(
            f"{location.branch} is not as wfm left it, so nothing on it is run for a comment",
            f"fetch it, and review it with `wfm resume --run {location.run}`",
        )


def _tip(source: Repo, location: RunLocation) -> str | None:
    return objects.commit_id(source.root, f"refs/heads/{location.branch}")


def _is_clean(location: RunLocation) -> bool:
    paths = Repo.discover(location.root).status() if location.is_work_tree else ()
    return all(is_run_record(path) for path in paths)


def _is_trusted(location: RunLocation) -> bool:
    with open_transaction(location.run, location.root, allow_untrusted=True) as txn:
        return run_tree.all_trusted(txn.root)
