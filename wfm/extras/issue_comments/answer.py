"""`wfm comments`: finds the unanswered commands on issues, and executes each once.

A reply is posted before its command is executed, and edited afterwards. It is the claim that stops
jobs in other clones from executing the command too.
"""

import functools
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from wfm import user_dirs
from wfm.engine import issue_updates
from wfm.engine.headless import final_checks, loop
from wfm.engine.headless.launch import AgentOptions
from wfm.engine.status import Position
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun, checkout_of
from wfm.errors import GitError, InputError, WfmError
from wfm.extras.issue_comments import thread
from wfm.extras.issue_comments.dispatch import WORKFLOW, Dispatcher
from wfm.extras.issue_comments.thread import IssueCommand, Receipt, Thread, has_marker
from wfm.files import load_state, save_state
from wfm.forges import NO_FORGE, find_forge, find_issue, text
from wfm.forges.base import Comment, Forge, ForgeError
from wfm.git import hooks, objects
from wfm.git.repo import Repo
from wfm.locks import lock_directory
from wfm.redaction.redact import Redactor
from wfm.runs import index, locations

LEASE = timedelta(hours=6)
"""How long another clone's unfinished claim is respected."""
_INTERRUPTED = 130

Outcome = Literal["obeyed", "refused", "ignored", "pending", "failed"]


@dataclass(frozen=True)
class HandledComment:
    issue: int
    comment: int
    author: str
    command: str
    outcome: Outcome
    reason: str = ""
    run: str | None = None
    status: str | None = None
    phase: str | None = None


@dataclass(frozen=True)
class CommentsReport:
    comments: list[HandledComment] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return int(any(each.outcome == "failed" for each in self.comments))


def answer_comments(
    issues: Sequence[int] = (),
    *,
    agent: str | None = None,
    model: str | None = None,
    days: float = 7,
    own_account: bool = False,
    dry_run: bool = False,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> CommentsReport:
    """Obey the commands that people with write access have written on issues, and answer them.

    Those older than `days` are left alone. So are those of the token's own account, unless
    `own_account`: anything that can read the token, even an agent, could have written them.
    """
    if os.environ.get("WFM_RUN"):
        raise WfmError("a run's agent or command cannot act on comments", "leave that to a person")
    if not 0 < days <= 3650:
        raise InputError(f"--days cannot be {days:g}", "give more than 0, and at most 3650")
    source = Repo.discover(cwd)
    if not (forge := find_forge(source.root)):
        raise InputError(NO_FORGE, "add one, or set `forge` in the settings")
    since = datetime.now(UTC) - timedelta(days=days)
    options, report = AgentOptions(agent, model, {}), progress or (lambda message: None)
    responder = _Responder(source, forge, options, report, own_account, dry_run)
    with lock_directory(responder.folder):
        numbers = [find_issue(forge, number).number for number in issues]
        numbers = numbers or [c.number for c in forge.comments(since=since) if _command_in(c)]
        return CommentsReport(
            [h for n in dict.fromkeys(numbers) for h in responder.process_issue(n, since)]
        )


class _Responder:
    def __init__(
        self,
        source: Repo,
        forge: Forge,
        options: AgentOptions,
        progress: Progress,
        own_account: bool,
        dry_run: bool,
    ) -> None:
        self.folder = user_dirs.cache_directory(source.common_dir) / "comments"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._source, self._forge, self._options, self._progress = source, forge, options, progress
        self._own_account, self._dry_run = own_account, dry_run
        self._me, self._can_write = forge.me(), functools.cache(forge.can_write)
        self._redact = Redactor.for_checkout(source.root)
        self._clone = load_state(self.folder / "clone.json").get("id") or secrets.token_hex(8)
        save_state(self.folder / "clone.json", {"id": self._clone})

    def process_issue(self, issue: int, since: datetime) -> Iterator[HandledComment]:
        """Execute an issue's commands in order, stopping at one that is pending or fails."""
        thread = self._thread(issue)
        for comment in thread.comments:
            if comment.created < since or not (command := _command_in(comment)):
                continue
            if (reply := thread.reply_to(comment)) and reply[1].is_done:
                continue
            handled = functools.partial(
                HandledComment, issue, comment.id, comment.author, command.verb
            )
            if why := self._why_ignored(comment.author):
                yield handled("ignored", why)
            elif self._dry_run:
                yield handled("pending")
            else:
                yield (last := self._process(comment, command, handled))
                if last.outcome in ("pending", "failed"):
                    return

    def _why_ignored(self, author: str) -> str | None:
        if author == self._me and not self._own_account:
            return "it is from the token's own account, which only --own-account obeys"
        if author.endswith("[bot]") or not self._can_write(author):
            return "its author is not a person with write access"
        return None

    def _thread(self, issue: int) -> Thread:
        def is_trusted(author: str) -> bool:
            # Only an administrator installs an app, and none counts as a collaborator.
            return author == self._me or author.endswith("[bot]") or self._can_write(author)

        return Thread(self._forge.comments(issue), is_trusted)

    def _process(
        self, comment: Comment, command: IssueCommand, handled: "functools.partial[HandledComment]"
    ) -> HandledComment:
        try:
            if not (claim := self._claim(comment, command)):
                return handled("pending", "another job has claimed it")
            dispatcher, reply, receipt = claim
            self._progress(f"issue {comment.number}: {comment.author} says {command.verb}")
            position, refusal = self._execute(dispatcher)
            summary = (
                self._describe(position) if position else f"Not done: {text.plain(refusal, 1000)}."
            )
            receipt, push_note = (
                self._push(dispatcher, position, reply, receipt) if position else (receipt, "")
            )
            done = receipt.model_copy(update={"is_done": True})
            self._forge.edit_comment(
                reply, done.render(comment, _heading(dispatcher) + summary + push_note)
            )
        except WfmError as error:
            return handled("failed", self._describe_error(error))
        if position and position.exit_code == _INTERRUPTED:
            raise KeyboardInterrupt
        if not position:
            return handled("refused", refusal)
        return handled("obeyed", "", position.run, position.status, position.phase)

    def _claim(
        self, comment: Comment, command: IssueCommand
    ) -> tuple[Dispatcher, Comment, Receipt] | None:
        now, claimed_at = datetime.now(UTC), None
        receipt = Receipt(clone=self._clone, at=now.isoformat(timespec="seconds"))
        working = f"Working on {text.plain(comment.author)}'s {text.plain(command.verb, 40)}."
        if earlier := self._thread(comment.number).reply_to(comment):
            reply, old = earlier
            if old.is_done or (old.clone != self._clone and now - old.time < LEASE):
                return None
            claimed_at = old.time
            is_own = old.clone == self._clone
            receipt = old if is_own else receipt.model_copy(update={"run": old.run, "tip": old.tip})
            self._forge.edit_comment(reply, receipt.render(comment, working))
        else:
            reply = self._forge.comment(comment.number, receipt.render(comment, working))
        thread = self._thread(comment.number)
        first, holder = thread.reply_to(comment) or (reply, receipt)
        if first.id != reply.id:
            lost = receipt.model_copy(update={"is_done": True})
            self._forge.edit_comment(reply, lost.render(comment, "Another job is handling this."))
        if first.id != reply.id or holder.clone != self._clone:
            return None
        parts = (thread, comment, command, self._options, self._progress, claimed_at)
        return Dispatcher(self._source, self._forge, *parts), reply, receipt

    def _execute(self, dispatcher: Dispatcher) -> tuple[Position | None, str]:
        # It may also have been edited or deleted while an earlier command was running.
        comments = dispatcher.thread.comments
        current = next((each for each in comments if each == dispatcher.comment), None)
        if not current or self._forge.is_edited(current):
            return None, "the comment was edited, perhaps by somebody else; write a new one"
        try:
            with issue_updates.acting_for(dispatcher.comment.author):
                return dispatcher.execute(), ""
        except (ForgeError, GitError):
            raise  # These may be temporary, so the command stays open.
        except WfmError as error:
            return None, self._describe_error(error)

    def _push(
        self, dispatcher: Dispatcher, position: Position, reply: Comment, receipt: Receipt
    ) -> tuple[Receipt, str]:
        """Push the run's branch. Returns the receipt, and a note if the pre-commit hook refused.

        The tip is recorded in the reply first, so that a kill cannot leave a pushed commit
        untrusted. A run that somebody started at a terminal stays in their clone.
        """
        receipt = receipt.model_copy(update={"run": position.run})
        if not (
            position.run
            and (dispatcher.command.verb == "run" or dispatcher.thread.tips(position.run))
        ):
            return receipt, ""
        branch, remote = locations.branch_for(WORKFLOW, position.run), self._forge.remote
        tip = objects.commit_id(self._source.root, f"refs/heads/{branch}")
        if dispatcher.command.verb == "status" or not tip or tip == (pushed := remote.tip(branch)):
            return receipt, ""
        tip, reason = self._run_commit_hooks(position.run, tip)
        receipt = receipt.model_copy(update={"tip": tip})
        if reason:
            return receipt, f"\n\nThe run's branch is not pushed: {reason}."
        saving = f"{_heading(dispatcher)}Pushing the run's branch."
        self._forge.edit_comment(reply, receipt.render(dispatcher.comment, saving))
        # A squash may have replaced what wfm pushed before. Another job's newer push is not here.
        is_ours = pushed in dispatcher.thread.tips(position.run) and objects.commit_id(
            self._source.root, pushed
        )
        remote.push(tip, branch, replaces=pushed if is_ours else None)
        return receipt, ""

    def _run_commit_hooks(self, id: str, tip: str) -> tuple[str, str | None]:
        """The commit to push, and why the hook rejects it."""
        source = self._source
        if not (hooks.blocking_hooks(source) and (found := index.find(source, id))):
            return tip, None
        run = WorkflowRun.open(checkout_of(source, found), found.folder)
        base = run.state.config.base
        rejection = final_checks.try_hooks(run, source.root, base, tip).rejection if base else None
        if found.location and found.location.is_work_tree:
            tip = loop.apply_hook_verdict(found.location, tip, is_accepted=not rejection)
        return tip, rejection.reason if rejection else None

    def _describe(self, position: Position) -> str:
        if not position.run:
            return f"\n\n{text.block(position.message)}"
        more = [f"Pull request: {url}"] if (url := position.results.get("pull_request")) else []
        more += [f"Merged {text.plain(how)}."] if (how := position.results.get("merged")) else []
        return "\n\n".join([f"{issue_updates.headline(position)}.", *more])

    def _describe_error(self, error: WfmError) -> str:
        return self._redact(error.describe())


def _command_in(comment: Comment) -> IssueCommand | None:
    return None if has_marker(comment) else thread.parse_command(comment.body)


def _heading(dispatcher: Dispatcher) -> str:
    author, verb = dispatcher.comment.author, dispatcher.command.verb
    return f"To {text.plain(author)}'s **{text.plain(verb, 40)}**: "
