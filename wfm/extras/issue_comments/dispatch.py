"""Does what one command says to the run of its issue."""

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

# MERGED manager.comments.recovering: Brings a run that another clone has pushed into this one.
#
# A run's log names commands and an agent. So only a commit that wfm has named on the issue as its
# own is taken up: nothing that was pushed on top of it ever runs.


def _fetch_run(source: Repo, remote: Remote, home: RunLocation, vouched: Collection[str]) -> None:
    """Make the local branch as new as the pushed one. This runs nothing."""
    pushed, local = remote.fetch(home.branch), _tip(source, home)
    if not pushed or (local and history.is_ancestor(source.root, pushed, local)):
        return
    _require_trusted_tip(home, pushed, vouched)
    remote.deepen(home.branch)
    repo = Repo.discover(source.root).require_commit()
    if local and not (history.is_ancestor(source.root, local, pushed) and _is_clean(home)):
        raise InputError(
            f"run {home.run} has gone on both in this clone and on the pushed {home.branch}",
            "go on from a fresh clone",
        )
    if home.is_work_tree:
        loop.require_idle(home)
        work_tree.remove(source, home)
    if repo.is_checked_out(home.branch):
        raise InputError(f"{home.branch} is checked out here", "switch to another branch")
    repo.publish(home.branch, pushed, replaces=local or "")


def _adopt_run(source: Repo, home: RunLocation, vouched: Collection[str]) -> None:
    """Give the run a work tree here. Unlike `wfm resume`, this leaves it waiting as it was."""
    if home.is_work_tree:
        loop.require_idle(home)
    if not (home.is_work_tree and _is_trusted(home)):
        _require_trusted_tip(home, _tip(source, home), vouched)
        work_tree.create(source, home, None)
        with open_transaction(home.run, home.root, allow_untrusted=True) as txn:
            resume._adopt(txn)
    with open_transaction(home.run, home.root) as txn:
        work_tree.set_up(source, home, txn.root)


def _require_trusted_tip(home: RunLocation, tip: str | None, vouched: Collection[str]) -> None:
    if tip not in vouched:
        raise InputError(
            f"{home.branch} is not as wfm left it, so nothing on it is run for a comment",
            f"fetch it, and review it with `wfm resume --run {home.run}`",
        )


def _tip(source: Repo, home: RunLocation) -> str | None:
    return objects.commit_id(source.root, f"refs/heads/{home.branch}")


def _is_clean(home: RunLocation) -> bool:
    paths = Repo.discover(home.root).status() if home.is_work_tree else ()
    return all(is_run_record(path) for path in paths)


def _is_trusted(home: RunLocation) -> bool:
    with open_transaction(home.run, home.root, allow_untrusted=True) as txn:
        return run_tree.all_trusted(txn.root)


WORKFLOW = "faber"
_ENDED = ("completed", "aborted")


@dataclass(frozen=True)
class Dispatcher:
    """A command, with all that is needed to obey it. `InputError` says why it is not obeyed."""

    source: Repo
    forge: Forge
    thread: Thread
    comment: Comment
    command: IssueCommand
    hire: AgentOptions
    progress: Progress
    begun: datetime | None
    """When a job took it on that was then ended, if one did."""

    def obey(self) -> Position:
        self.command.check()
        if self.command.verb == "run":
            return self._run()
        if not (found := self._find()):
            runs = self.thread.runs()
            raise InputError(
                f"run {runs[-1]} is in another clone" if runs else "this issue has no run",
                "go on with it there" if runs else "/wfm run starts one",
            )
        now = status.observed_position(self.source, found)
        if self.command.verb == "status" or (self.begun and now.status in _ENDED):
            return now
        if now.status in _ENDED:
            raise InputError(f"run {now.run} is {now.status}", "/wfm run starts another")
        stored = WorkflowRun.open(checkout_of(self.source, found), found.folder)
        if not self._applies(stored, now):
            if self.begun:
                return self._carry_on(found)
            if stored.is_trusted:
                issue_updates.post_updates(stored)  # In case its call never arrived.
            raise InputError(
                f"this was written before run {now.run} came to stand at {now.phase}",
                "see what it waits for now, and write the command again",
            )
        self._take_up(found)
        return self._act(found)

    def _run(self) -> Position:
        number = self.comment.number
        if started := self._started_before():
            return self._carry_on(started)
        runs = self.thread.runs()
        if self.begun and runs and not self.thread.follows(self.comment, f"run:{runs[-1]}"):
            problem = f"the job that started run {runs[-1]} ended before it had pushed the work"
            raise InputError(problem, "/wfm run starts another")
        if found := self._find():
            now = status.observed_position(self.source, found)
            if now.status not in (*_ENDED, "failed"):
                raise InputError(f"run {now.run} is still {now.status}", "/wfm cancel ends it")
        pin, notices = start.prepare(self.source, WORKFLOW, str(number), {}, None)
        level = parse_autonomy(self.command.words.removeprefix("--autonomy").lstrip("= "))
        if level and AUTONOMY_LEVELS.index(level) > AUTONOMY_LEVELS.index(pin.autonomy):
            problem = f"a comment cannot raise the autonomy above {pin.autonomy}"
            raise InputError(problem, "the project's settings can")
        pin = pin.model_copy(update={"autonomy": level or pin.autonomy})
        if pin.autonomy == "dry-run":
            return start.dry_run(pin)
        return launch.launch(self.source, pin, notices, self.hire, None, self.progress)

    def _started_before(self) -> FoundRun | None:
        """The run that the ended job had started for this very comment."""
        for run in index.all_runs(self.source) if self.begun else ():
            is_ours = (run.workflow, run.request) == (WORKFLOW, str(self.comment.number))
            if is_ours and self.begun and datetime.fromisoformat(run.began) >= self.begun:
                return index.find(self.source, run.run)
        earlier = self.thread.reply_to(self.comment)
        return self._find() if earlier and earlier[1].tip else None

    def _find(self) -> FoundRun | None:
        """The issue's latest run, if this clone has it or can fetch it."""
        if not (runs := self.thread.runs()):
            return None
        if vouched := self.thread.tips(id := runs[-1]):
            home = locations.locate(self.source, id, locations.branch_for(WORKFLOW, id))
            _fetch_run(self.source, self.forge.remote, home, vouched)
        return index.find(self.source, id)

    def _applies(self, stored: WorkflowRun, now: Position) -> bool:
        """An answer to a call is for that call alone. An interrupted run has made none."""
        verb, state = self.command.verb, stored.state
        if verb == "cancel":
            return True
        if now.status == "running":
            raise InputError(f"run {now.run} is at work, and waits for nothing")
        if now.waiting_for == "resume" and (state.running_command or not state.pause):
            if verb != "resume" and not self.begun:
                raise InputError(f"run {now.run} was interrupted", "/wfm resume goes on")
            return verb == "resume"
        return self.thread.follows(self.comment, issue_updates.prompt_key(stored))

    def _take_up(self, found: FoundRun) -> None:
        if found.location:
            _adopt_run(self.source, found.location, self.thread.tips(found.location.run))

    def _carry_on(self, found: FoundRun) -> Position:
        now = status.observed_position(self.source, found)
        state = WorkflowRun.open(checkout_of(self.source, found), found.folder).state
        if now.status != "paused" or (state.pause and state.pause["kind"] != "checkpoint"):
            return now
        self._take_up(found)
        return launch.resume(run=now.run, cwd=self.source.root, progress=self.progress)

    def _act(self, found: FoundRun) -> Position:
        run, cwd, say = found.folder.name, self.source.root, self.progress
        words, here = (
            self.command.words,
            WorkflowRun.open(checkout_of(self.source, found), found.folder),
        )
        match self.command.verb:
            case "approve":
                if here.take_snapshot().tree != here.state.tree:
                    problem = f"the code has changed since run {run} asked"
                    raise InputError(problem, f"look at it, and `wfm approve --run {run}` there")
                now = approvals.approve(run=run, cwd=cwd, progress=say)
            case "reject":
                now = approvals.reject(words, run=run, cwd=cwd, progress=say)
            case "answer":
                now = approvals.answer(words, run=run, cwd=cwd, progress=say)
            case "retry":
                now = approvals.retry(phase=words or None, run=run, cwd=cwd, progress=say)
            case "skip":
                now = approvals.skip(words, run=run, cwd=cwd, progress=say)
            case "cancel":
                now = approvals.abort(words, run=run, cwd=cwd)
            case _:
                level = "guarded" if (here.state.pause or {}).get("kind") == "assist" else None
                return launch.resume(run=run, autonomy=level, cwd=cwd, progress=say)
        return launch.continue_headless(now, cwd=cwd, progress=say)
