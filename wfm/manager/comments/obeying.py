"""Does what one command says to the run of its issue."""

from dataclasses import dataclass
from datetime import datetime

from wfm.conductor import launching
from wfm.conductor.hiring import Hire
from wfm.engine.acts import by_person, looking, starting
from wfm.engine.acts.starting import LEVELS
from wfm.engine.acts.visit import Progress
from wfm.engine.lookup import checkout_of
from wfm.engine.run import Run
from wfm.engine.telling import reporting
from wfm.engine.telling.position import Position
from wfm.errors import InputError
from wfm.forges.protocol import Comment, Forge
from wfm.git.checkout import Checkout
from wfm.manager.comments import recovering
from wfm.manager.comments.commands import Command
from wfm.manager.comments.thread import Thread
from wfm.store import homes
from wfm.store.homes import Found, Home

WORKFLOW = "faber"
_OVER = ("completed", "aborted")


@dataclass(frozen=True)
class Order:
    """A command, with all that is needed to obey it. `InputError` says why it is not obeyed."""

    source: Checkout
    forge: Forge
    thread: Thread
    comment: Comment
    command: Command
    hire: Hire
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
        now = looking.position_of(self.source, found)
        if self.command.verb == "status" or (self.begun and now.status in _OVER):
            return now
        if now.status in _OVER:
            raise InputError(f"run {now.run} is {now.status}", "/wfm run starts another")
        stored = Run.open(checkout_of(self.source, found), found.folder)
        if not self._applies(stored, now):
            if self.begun:
                return self._carry_on(found)
            if stored.is_ours:
                reporting.report(stored)  # In case its call never arrived.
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
            now = looking.position_of(self.source, found)
            if now.status not in (*_OVER, "failed"):
                raise InputError(f"run {now.run} is still {now.status}", "/wfm cancel ends it")
        pin, notices = starting.prepare(self.source, WORKFLOW, str(number), {}, None)
        level = starting.level_of(self.command.words.removeprefix("--autonomy").lstrip("= "))
        if level and LEVELS.index(level) > LEVELS.index(pin.autonomy):
            problem = f"a comment cannot raise the autonomy above {pin.autonomy}"
            raise InputError(problem, "the project's settings can")
        pin = pin.model_copy(update={"autonomy": level or pin.autonomy})
        if pin.autonomy == "dry-run":
            return starting.preview(pin)
        return launching.launch(self.source, pin, notices, self.hire, None, self.progress)

    def _started_before(self) -> Found | None:
        """The run that the ended job had started for this very comment."""
        for run in homes.all_runs(self.source) if self.begun else ():
            is_ours = (run.workflow, run.request) == (WORKFLOW, str(self.comment.number))
            if is_ours and self.begun and datetime.fromisoformat(run.began) >= self.begun:
                return homes.find(self.source, run.run)
        earlier = self.thread.reply_to(self.comment)
        return self._find() if earlier and earlier[1].tip else None

    def _find(self) -> Found | None:
        """The issue's latest run, if this clone has it or can fetch it."""
        if not (runs := self.thread.runs()):
            return None
        if vouched := self.thread.tips(id := runs[-1]):
            home = Home.of(self.source, id, homes.branch_for(WORKFLOW, id))
            recovering.fetch(self.source, self.forge.remote, home, vouched)
        return homes.find(self.source, id)

    def _applies(self, stored: Run, now: Position) -> bool:
        """An answer to a call is for that call alone. An interrupted run has made none."""
        verb, state = self.command.verb, stored.state
        if verb == "cancel":
            return True
        if now.status == "running":
            raise InputError(f"run {now.run} is at work, and waits for nothing")
        if now.waiting_for == "resume" and (state.busy or not state.pause):
            if verb != "resume" and not self.begun:
                raise InputError(f"run {now.run} was interrupted", "/wfm resume goes on")
            return verb == "resume"
        return self.thread.follows(self.comment, reporting.call_key(stored))

    def _take_up(self, found: Found) -> None:
        if found.home:
            recovering.take_up(self.source, found.home, self.thread.tips(found.home.run))

    def _carry_on(self, found: Found) -> Position:
        now = looking.position_of(self.source, found)
        state = Run.open(checkout_of(self.source, found), found.folder).state
        if now.status != "paused" or (state.pause and state.pause["kind"] != "checkpoint"):
            return now
        self._take_up(found)
        return launching.resume(run=now.run, cwd=self.source.root, progress=self.progress)

    def _act(self, found: Found) -> Position:
        run, cwd, say = found.folder.name, self.source.root, self.progress
        words, here = self.command.words, Run.open(checkout_of(self.source, found), found.folder)
        match self.command.verb:
            case "approve":
                if here.peek().tree != here.state.tree:
                    problem = f"the code has changed since run {run} asked"
                    raise InputError(problem, f"look at it, and `wfm approve --run {run}` there")
                now = by_person.approve(run=run, cwd=cwd, progress=say)
            case "reject":
                now = by_person.reject(words, run=run, cwd=cwd, progress=say)
            case "answer":
                now = by_person.answer(words, run=run, cwd=cwd, progress=say)
            case "retry":
                now = by_person.retry(phase=words or None, run=run, cwd=cwd, progress=say)
            case "skip":
                now = by_person.skip(words, run=run, cwd=cwd, progress=say)
            case "cancel":
                now = by_person.abort(words, run=run, cwd=cwd)
            case _:
                level = "guarded" if (here.state.pause or {}).get("kind") == "assist" else None
                return launching.resume(run=run, autonomy=level, cwd=cwd, progress=say)
        return launching.carry_on(now, cwd=cwd, progress=say)
